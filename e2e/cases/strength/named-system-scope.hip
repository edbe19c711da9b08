// The IR of most of these is that of an atomic which names no scope.
// RUN: %bare --offload-arch=gfx90a -emit-llvm -Wall -Wextra -pedantic -fatomic=scope:agent
// EACH: -O0 | -O2 -g | -O2 -save-temps
#include "gpu.h"
#define SYSTEM __HIP_MEMORY_SCOPE_SYSTEM
template <class T, int number> constexpr T pick = number;

__device__ inline int atomicAdd_system(int *p, int v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }

KERNEL by_name(int *p, int v) {
  [[clang::atomic(scope(block))]] { atomicAdd_system(p, v); } // NEVER: agent|workgroup
}
KERNEL by_argument(int *p, int v, int order) {
  __hip_atomic_fetch_add(p, v, __ATOMIC_SEQ_CST, SYSTEM); // NEVER: agent|workgroup
  __hip_atomic_fetch_or(p, pick<int, 1>, order, pick<int, SYSTEM>);
  __hip_atomic_compare_exchange_strong(p, &v, 1, __ATOMIC_SEQ_CST, order, sizeof v == 4 ? SYSTEM : 1);
  [[clang::atomic(scope(block))]] { __hip_atomic_store(p, __hip_atomic_load(p, 0, SYSTEM), 0, SYSTEM); }
#ifdef __MEMORY_SCOPE_SYSTEM
  __scoped_atomic_fetch_xor(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
  __scoped_atomic_load(p, &v, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
#endif
}
KERNEL chosen_by_a_condition(int *p, int v, bool is_wide) {
  __hip_atomic_fetch_or(p, v, __ATOMIC_SEQ_CST, is_wide ? SYSTEM : __HIP_MEMORY_SCOPE_WORKGROUP); // WANT: or .*%\w+ seq_cst
}
#define ORDER_AND_SCOPE __ATOMIC_SEQ_CST, SYSTEM
KERNEL from_a_macro(int *p, int v) { __hip_atomic_fetch_add(p, v, ORDER_AND_SCOPE); } // NEVER: agent
KERNEL by_its_name_in_llvm(unsigned *p) { __builtin_amdgcn_atomic_inc32(p, 9, __ATOMIC_RELAXED, ""); } // NEVER: agent
KERNEL unnamed_within_named(int *p, int *q) {
  __hip_atomic_store(p, __atomic_load_n(q, __ATOMIC_RELAXED), __ATOMIC_SEQ_CST, SYSTEM);
  // WANT: load atomic .*"agent"
  // NEVER: store atomic .*syncscope
}
KERNEL known_at_run_time(int *p, int v, int scope) {
  __hip_atomic_fetch_add(p, v, __ATOMIC_SEQ_CST, scope); // WANT: add .*%\w+ seq_cst
  // WANT: "workgroup"
}
