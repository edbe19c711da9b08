// Atomics by clang's builtins.
#pragma once

#include "../arithmetic.h"

// Returns the builtin's result, at the scope that `scope` names, in the best way that the compiler has.
#if defined(__atomicc__)
#define RETURN_SCOPED(builtin, ...)                                                  \
  if constexpr (scope == workgroup) {                                                \
    [[clang::atomic(scope(workgroup))]] { return __atomic_##builtin(__VA_ARGS__); }  \
  } else if constexpr (scope == agent) {                                             \
    [[clang::atomic(scope(agent))]] { return __atomic_##builtin(__VA_ARGS__); }      \
  } else                                                                             \
    return __atomic_##builtin(__VA_ARGS__)
#elif defined(__MEMORY_SCOPE_SYSTEM)
#define RETURN_SCOPED(builtin, ...)                                                  \
  return __scoped_atomic_##builtin(__VA_ARGS__, scope == workgroup ? __MEMORY_SCOPE_WRKGRP \
                                                : scope == agent   ? __MEMORY_SCOPE_DEVICE \
                                                                   : __MEMORY_SCOPE_SYSTEM)
#else
#define RETURN_SCOPED(builtin, ...) return __atomic_##builtin(__VA_ARGS__)
#endif

template <Order order> DEVICE void fence() { __atomic_thread_fence(order); }

template <Order order, Scope scope> struct Ordered {
  static DEVICE u32 load(u32 *p) { RETURN_SCOPED(load_n, p, order); }
  static DEVICE void store(u32 *p, u32 value) { RETURN_SCOPED(store_n, p, value, order); }

  template <class T> static DEVICE bool compare_exchange(T *p, T &expected, T value) {
    constexpr Order on_failure = order == release ? relaxed : order == acq_rel ? acquire : order;
    RETURN_SCOPED(compare_exchange, p, &expected, &value, false, order, on_failure);
  }

  template <Op op, class T> static DEVICE T update(T *p, T value) {
    // Clang 17 is the first to take floats in __atomic_fetch_min and __atomic_fetch_max.
    constexpr bool compares = !is_float<T> || __clang_major__ >= 17;
    if constexpr (op == Op::fetch_add) { RETURN_SCOPED(fetch_add, p, value, order); }
    else if constexpr (op == Op::fetch_sub) { RETURN_SCOPED(fetch_sub, p, value, order); }
    else if constexpr (op == Op::fetch_and) { RETURN_SCOPED(fetch_and, p, value, order); }
    else if constexpr (op == Op::fetch_or) { RETURN_SCOPED(fetch_or, p, value, order); }
    else if constexpr (op == Op::fetch_xor) { RETURN_SCOPED(fetch_xor, p, value, order); }
    else if constexpr (op == Op::fetch_min && compares) { RETURN_SCOPED(fetch_min, p, value, order); }
    else if constexpr (op == Op::fetch_max && compares) { RETURN_SCOPED(fetch_max, p, value, order); }
    else if constexpr (op == Op::exchange) { RETURN_SCOPED(exchange_n, p, value, order); }
    else return update_by_loop<Ordered, op>(p, value);
  }
};
