// Lanes draw indices from one counter. Each index must be drawn exactly once.
#pragma once

template <class Access> struct Allocator {
  static constexpr u32 TIMED_ROUNDS = 4, INDICES = STEPS * LANES;

  u32 next;
  u32 drawn[STEPS][LANES];

#ifndef RUNNER
  DEVICE void run() {
    // Lanes draw at different times, so that the compiler cannot count on a whole warp.
    ROLLED for (u32 turn = 0; turn < STEPS + 2; turn++) {
      u32 step = turn - lane() % 3;
      if (step < STEPS) drawn[step][lane()] = Access::template update<Op::fetch_add>(&next, 1u);
    }
  }
#else
  void prepare() {}

  Verdict judge(const Allocator &) const {
    std::vector<u32> draws(INDICES);
    for (auto &step : drawn)
      for (u32 index : step)
        if (index < INDICES) draws[index]++;
    return Verdict()
        .forbid(INDICES - std::count(draws.begin(), draws.end(), 1), "indices were not drawn exactly once")
        .forbid(next != INDICES, "counter ends at a wrong value");
  }
#endif
};
