// atomicAdd's family, under the names that Ordered has.
#pragma once

struct Intrinsic {
  static DEVICE bool compare_exchange(u32 *p, u32 &expected, u32 value) {
    u32 guess = expected;
    expected = atomicCAS(p, guess, value);
    return expected == guess;
  }

  template <Op op, class T> static DEVICE T update(T *p, T value) {
    if constexpr (op == Op::fetch_add) return atomicAdd(p, value);
    else if constexpr (op == Op::fetch_sub) return atomicSub(p, value);
    else if constexpr (op == Op::fetch_and) return atomicAnd(p, value);
    else if constexpr (op == Op::fetch_or) return atomicOr(p, value);
    else if constexpr (op == Op::fetch_xor) return atomicXor(p, value);
    else if constexpr (op == Op::fetch_min) return atomicMin(p, value);
    else if constexpr (op == Op::fetch_max) return atomicMax(p, value);
    else if constexpr (op == Op::exchange) return atomicExch(p, value);
    else if constexpr (op == Op::increment) return atomicInc(p, value);
    else if constexpr (op == Op::decrement) return atomicDec(p, value);
    else return update_by_loop<Intrinsic, op>(p, value);
  }
};
