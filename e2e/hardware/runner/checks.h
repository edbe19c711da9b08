// The host's half of each row of table.h.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "history.h"
#include "verdict.h"

#define RUNNER
#define DEVICE inline
#include "../arithmetic.h"
#include "../problems/all.h"

struct Check {
  const char *name;
  std::size_t size;
  u32 timed_rounds;
  void (*prepare)(void *memory);
  Verdict (*judge)(const void *before, const void *after);

  template <class Problem> static Check of(const char *name) {
    return {name, sizeof(Problem), Problem::TIMED_ROUNDS,
            [](void *memory) { static_cast<Problem *>(memory)->prepare(); },
            [](const void *before, const void *after) {
              return static_cast<const Problem *>(after)->judge(*static_cast<const Problem *>(before));
            }};
  }
};

#define ROW(name, ...) Check::of<__VA_ARGS__>(#name),
inline const std::vector<Check> CHECKS = {
#include "../table.h"
};
