// Two lanes each raise a flag, then read the other's. Under seq_cst at least one sees it up.
#pragma once

#include "handover.h"

template <Order order, Scope scope, bool is_fenced> struct StoreBuffering {
  static constexpr u32 TIMED_ROUNDS = 0, TRIALS = STEPS * LANES / 2;
  enum Outcome : u32 { alone, saw_it_up, saw_it_down };

  u32 has_come[2][TRIALS], flags[2][TRIALS];
  Outcome outcomes[2][TRIALS];

#ifndef RUNNER
  DEVICE void run() {
    using Relaxed = Ordered<relaxed, agent>;
    u32 own = block() % 2, other = 1 - own;
    ROLLED for (u32 step = 0; step < STEPS; step++) {
      u32 trial = step * LANES / 2 + block() / 2 * THREADS + thread();
      // They meet first, so that their stores overlap.
      Relaxed::update<Op::fetch_add>(&has_come[own][trial], 1u);
      if (!wait_until([&] { return Relaxed::load(&has_come[other][trial]); })) continue;
      Ordered<order, scope>::store(&flags[own][trial], 1);
      if constexpr (is_fenced) fence<seq_cst>();
      outcomes[own][trial] = Ordered<order, scope>::load(&flags[other][trial]) ? saw_it_up : saw_it_down;
    }
  }
#else
  void prepare() {}

  Verdict judge(const StoreBuffering &) const {
    u32 weak = 0, met = 0;
    for (u32 trial = 0; trial < TRIALS; trial++) {
      met += outcomes[0][trial] != alone && outcomes[1][trial] != alone;
      weak += outcomes[0][trial] == saw_it_down && outcomes[1][trial] == saw_it_down;
    }
    return Verdict::of_litmus(weak, met, is_fenced || order == seq_cst);
  }
#endif
};
