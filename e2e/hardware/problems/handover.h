// The ways for one lane to hand its plain writes to another, through a flag.
#pragma once

enum class Way {
  // Its `take` leaves the flag up, so it makes no lock.
  load_and_store,
  compare_exchange,
  exchanges,
  fences,
  // atomicExch in a block with an order. Other compilers get the fences that CUDA programmers write.
  blocks,
  // A control: it promises nothing.
  unordered,
};

#ifndef RUNNER
template <Way way, Scope scope> struct Handover {
  using Relaxed = Ordered<relaxed, scope>;
  using Acquire = Ordered<acquire, scope>;
  using Release = Ordered<release, scope>;

  static DEVICE void give(u32 *flag) {
    if constexpr (way == Way::load_and_store || way == Way::compare_exchange) {
      Release::store(flag, 1);
    } else if constexpr (way == Way::exchanges) {
      Release::template update<Op::exchange>(flag, 1u);
    } else if constexpr (way == Way::blocks) {
#ifdef __atomicc__
      [[clang::atomic(order(release))]] { atomicExch(flag, 1u); }
#else
      fence<release>();
      atomicExch(flag, 1u);
#endif
    } else {
      if constexpr (way == Way::fences) fence<release>();
      Relaxed::store(flag, 1);
    }
  }

  // Whether the flag was up.
  static DEVICE bool take(u32 *flag) {
    if constexpr (way == Way::load_and_store) {
      return Acquire::load(flag);
    } else if constexpr (way == Way::compare_exchange) {
      u32 up = 1;
      return Acquire::compare_exchange(flag, up, 0u);
    } else if constexpr (way == Way::exchanges) {
      return Acquire::template update<Op::exchange>(flag, 0u);
    } else if constexpr (way == Way::blocks) {
#ifdef __atomicc__
      [[clang::atomic(order(acquire))]] { return atomicExch(flag, 0u); }
#else
      return fenced(atomicExch(flag, 0u));
#endif
    } else if constexpr (way == Way::fences) {
      return fenced(Relaxed::template update<Op::exchange>(flag, 0u));
    } else {
      return Relaxed::load(flag);
    }
  }

  static DEVICE bool fenced(bool was_up) {
    if (was_up) fence<acquire>();
    return was_up;
  }
};

// Whether `has_happened` came true before the lane's patience ran out.
template <class Test> DEVICE bool wait_until(Test has_happened) {
  ROLLED for (u32 tries = 0; tries < 1 << 14; tries++) {
    if (has_happened()) return true;
    relent();
  }
  return false;
}
#endif
