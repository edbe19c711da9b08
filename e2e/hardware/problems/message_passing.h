// A lane writes a message and raises a flag. In the next block, who sees the flag must see the message.
#pragma once

#include "handover.h"

template <Way way, Scope scope> struct MessagePassing {
  static constexpr u32 TIMED_ROUNDS = 0, TRIALS = STEPS * LANES / 2;
  enum Outcome : u32 { never_flagged, fresh, stale };

  struct alignas(8) {
    u32 neighbour, text;
  } messages[TRIALS];
  u32 is_ready[TRIALS], flags[TRIALS];
  Outcome outcomes[TRIALS];

#ifndef RUNNER
  DEVICE void run() {
    using Relaxed = Ordered<relaxed, agent>;
    ROLLED for (u32 step = 0; step < STEPS; step++) {
      u32 trial = step * LANES / 2 + block() / 2 * THREADS + thread();
      if (block() % 2) {
        // Reading the neighbour puts the old text in this block's cache, without a race.
        Relaxed::store(&is_ready[trial], messages[trial].neighbour);
        if (wait_until([&] { return Handover<way, scope>::take(&flags[trial]); }))
          outcomes[trial] = messages[trial].text ? fresh : stale;
      } else {
        wait_until([&] { return Relaxed::load(&is_ready[trial]); });
        plain_store(&messages[trial].text, 1);
        Handover<way, scope>::give(&flags[trial]);
      }
    }
  }
#else
  void prepare() {
    for (auto &message : messages) message.neighbour = 1;
  }

  Verdict judge(const MessagePassing &) const {
    auto count = [&](Outcome outcome) { return std::count(outcomes, outcomes + TRIALS, outcome); };
    return Verdict::of_litmus(count(stale), TRIALS - count(never_flagged), way != Way::unordered);
  }
#endif
};
