// Each lane of a team writes a message, and after a fence adds its bit to the team's word. In the next block,
// who sees the bit must see the message. Under `aggregate` another lane does the add.
#pragma once

#include "handover.h"

struct Arrivals {
  static constexpr u32 TIMED_ROUNDS = 0, TEAM = 4, TRIALS = STEPS * LANES / 2;
  enum Outcome : u32 { unseen, fresh, stale };

  struct alignas(8) {
    u32 neighbour, text;
  } messages[TRIALS];
  u32 is_ready[TRIALS], arrivals[TRIALS / TEAM], missed_itself[TRIALS];
  Outcome outcomes[TRIALS];

#ifndef RUNNER
  DEVICE void run() {
    using Relaxed = Ordered<relaxed, agent>;
    ROLLED for (u32 step = 0; step < STEPS; step++) {
      u32 trial = step * LANES / 2 + block() / 2 * THREADS + thread();
      u32 *team = &arrivals[trial / TEAM], own = 1 << trial % TEAM;
      if (block() % 2) {
        // Reading the neighbour puts the old text in this block's cache, without a race.
        Relaxed::store(&is_ready[trial], messages[trial].neighbour);
        u32 arrived = 0;
        wait_until([&] { return arrived = Relaxed::load(team); });
        if (!(arrived & own)) continue;
        fence<acquire>();
        outcomes[trial] = messages[trial].text ? fresh : stale;
      } else {
        wait_until([&] { return Relaxed::load(&is_ready[trial]); });
        plain_store(&messages[trial].text, 1);
        fence<release>();
        atomicAdd(team, own);
        missed_itself[trial] = !(Relaxed::load(team) & own);
      }
    }
  }
#else
  void prepare() {
    for (auto &message : messages) message.neighbour = 1;
  }

  Verdict judge(const Arrivals &) const {
    auto count = [&](Outcome outcome) { return std::count(outcomes, outcomes + TRIALS, outcome); };
    return Verdict::of_litmus(count(stale), TRIALS - count(unseen), true)
        .forbid(std::count(missed_itself, missed_itself + TRIALS, 1), "lanes did not see their own update");
  }
#endif
};
