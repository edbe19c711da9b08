// Prints what each build did, as Markdown.
#pragma once

#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "checks.h"

struct Result {
  Verdict verdict;
  double microseconds = 0;
};

// One compiler's kernels.
struct Build {
  std::string name;
  // By the check's name. A kernel that did not run has none.
  std::map<std::string, Result> results;

  const Result *find(const Check &check) const {
    auto found = results.find(check.name);
    return found == results.end() ? nullptr : &found->second;
  }

  double time_of(const Check &check) const { return find(check) ? find(check)->microseconds : 0; }
};

inline void print_header(const char *title, const std::vector<Build> &builds) {
  std::printf("\n## %s\n\n| kernel |", title);
  for (auto &build : builds) std::printf(" %s |", build.name.c_str());
  std::printf("\n|---|");
  for (std::size_t column = 0; column < builds.size(); column++) std::printf("---|");
  std::printf("\n");
}

inline void print_litmus_tests(const std::vector<Build> &builds) {
  print_header("Weak outcomes", builds);
  for (auto &check : CHECKS) {
    if (check.timed_rounds) continue;
    std::printf("| %s |", check.name);
    for (auto &build : builds)
      std::printf(" %s |", build.find(check) ? build.find(check)->verdict.tally.c_str() : "-");
    std::printf("\n");
  }
}

// Ratios are to the first build.
inline void print_timings(const std::vector<Build> &builds) {
  print_header(("Microseconds, and the ratio to " + builds[0].name).c_str(), builds);
  struct Mean {
    double logarithms = 0;
    int count = 0;
  };
  std::vector<Mean> means(builds.size());
  for (auto &check : CHECKS) {
    if (!check.timed_rounds) continue;
    std::printf("| %s |", check.name);
    for (std::size_t column = 0; column < builds.size(); column++) {
      double time = builds[column].time_of(check), base = builds[0].time_of(check);
      if (time && base) {
        std::printf(" %.0f (%.2fx) |", time, time / base);
        means[column].logarithms += std::log(time / base);
        means[column].count++;
      } else if (time) {
        std::printf(" %.0f |", time);
      } else {
        std::printf(" %s |", builds[column].find(check) ? "wrong" : "-");
      }
    }
    std::printf("\n");
  }
  std::printf("| geometric mean |");
  for (Mean mean : means) {
    if (mean.count) std::printf(" %.2fx |", std::exp(mean.logarithms / mean.count));
    else std::printf(" - |");
  }
  std::printf("\n");
}
