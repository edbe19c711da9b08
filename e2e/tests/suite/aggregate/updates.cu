// Each update of updates.h, with its result used and unused. The pointers are generic.
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

#define UPDATE(name, T, operation, operand)                                                            \
  extern "C" __attribute__((device, used)) T update_##name(T *p, T v) {                                \
    [[clang::atomic(aggregate)]] { return __atomic_fetch_##operation(p, operand, __ATOMIC_RELAXED); }  \
  }                                                                                                    \
  extern "C" __attribute__((device, used)) void update_##name##_unused(T *p, T v) {                    \
    [[clang::atomic(aggregate)]] { __atomic_fetch_##operation(p, operand, __ATOMIC_RELAXED); }         \
  }
#include "updates.h"
