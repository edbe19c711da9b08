// What a check found.
#pragma once

#include <cstddef>
#include <string>

struct Verdict {
  // Empty where all is well.
  std::string faults;
  // For a litmus test: its weak outcomes, of how many.
  std::string tally;

  Verdict &forbid(std::size_t count, const std::string &what) {
    if (count) faults += (faults.empty() ? "" : ", ") + std::to_string(count) + " " + what;
    return *this;
  }

  static Verdict of_litmus(std::size_t weak, std::size_t trials, bool forbids_weak) {
    Verdict verdict{trials ? "" : "no two lanes met", std::to_string(weak) + " of " + std::to_string(trials)};
    return verdict.forbid(forbids_weak ? weak : 0, "forbidden outcomes");
  }
};
