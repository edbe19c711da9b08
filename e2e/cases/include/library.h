// A system header by its own word, whose block no caller's overrides.
#pragma GCC system_header

__device__ inline void publish(int *p) {
  [[clang::atomic(order(seq_cst))]] { __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }
}
