// Spin locks around plain counters, wanted by lanes of the same warp and of other blocks.
#pragma once

#include "handover.h"

template <Way way, Scope scope> struct Lock {
  static constexpr u32 TIMED_ROUNDS = 1, LOCKS = BLOCKS;
  // Far more tries than a lane needs, yet only seconds where a lock is never freed.
  static constexpr u32 PATIENCE = 1 << 20;

  // Apart, so that taking a lock does not fetch its counter.
  struct alignas(128) Line {
    u32 value;
  } is_free[LOCKS], counts[LOCKS];
  u32 turns[LANES];

  static DEVICE u32 lock_of(u32 lane) { return (lane / THREADS + lane % THREADS / 4) % LOCKS; }

#ifndef RUNNER
  DEVICE void run() {
    u32 *flag = &is_free[lock_of(lane())].value, *count = &counts[lock_of(lane())].value;
    u32 taken = 0;
    // One loop takes and frees the lock, so its holder never waits for the lanes beside it.
    ROLLED for (u32 tries = 0; taken < STEPS && tries < PATIENCE; tries++) {
      if (Handover<way, scope>::take(flag)) {
        plain_store(count, *count + 1);
        Handover<way, scope>::give(flag);
        taken++;
      }
      relent();
    }
    turns[lane()] = taken;
  }
#else
  void prepare() {
    for (Line &lock : is_free) lock.value = 1;
  }

  Verdict judge(const Lock &) const {
    std::vector<u32> expected(LOCKS);
    u32 starved = 0, wrong = 0, held = 0;
    for (u32 lane = 0; lane < LANES; lane++) {
      expected[lock_of(lane)] += turns[lane];
      starved += turns[lane] != STEPS;
    }
    for (u32 lock = 0; lock < LOCKS; lock++) {
      wrong += counts[lock].value != expected[lock];
      held += is_free[lock].value != 1;
    }
    return Verdict()
        .forbid(wrong, "counters lost updates")
        .forbid(starved, "lanes gave up")
        .forbid(held, "locks are still held");
  }
#endif
};
