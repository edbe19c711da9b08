// What each operation means. It needs DEVICE.
#pragma once

#include "vocabulary.h"

// Keeps the PTX small, and the same loop in every compiler's code.
#define ROLLED _Pragma("unroll 1")

// The value that `op` leaves where it finds `old`.
template <Op op, class T> DEVICE T result_of(T old, T value) {
  if constexpr (op == Op::fetch_add || op == Op::compare_exchange) return old + value;
  else if constexpr (op == Op::fetch_sub) return old - value;
  else if constexpr (op == Op::fetch_and) return old & value;
  else if constexpr (op == Op::fetch_or) return old | value;
  else if constexpr (op == Op::fetch_xor) return old ^ value;
  else if constexpr (op == Op::fetch_min) return value < old ? value : old;
  else if constexpr (op == Op::fetch_max) return value > old ? value : old;
  else if constexpr (op == Op::exchange) return value;
  else if constexpr (op == Op::increment) return old >= value ? 0 : old + 1;
  else return old == 0 || old > value ? value : old - 1;
}

// It starts from a guess, so that a failed comparison is tested too. It gives up on a broken one, and the
// check then misses the update.
template <class Access, Op op, class T> DEVICE T update_by_loop(T *p, T value) {
  T old = 0;
  for (u32 tries = 0; tries < LANES * STEPS; tries++)
    if (Access::compare_exchange(p, old, result_of<op>(old, value))) break;
  return old;
}
