// RUN: %bare --offload-arch=gfx90a -O2 -fatomic=aggregate:on
// RUN(19-20): %bare --offload-arch=gfx1100 -O2 -g -fatomic=aggregate:on
#include "gpu.h"

KERNEL scatter(float *p, int *at, float v) {
  [[clang::atomic(PROMISES)]] { ADD(p + at[LANE], v); } // NATIVE: add_f32
  // WANT: ds_bpermute
  // NEVER: (?s)_atomic_.*_atomic_|src_private_base|buffer_(wb|inv|gl)
}
KERNEL before_a_loop(int *p, int *at) {
  [[clang::atomic(SAFETY)]] { MIN(p + at[LANE], LANE); } // LOOP
  // WANT: ds_bpermute
}
KERNEL shared_float(int *at, float *out) {
  __shared__ float bins[64];
  *out = ADD(bins + at[LANE], 1.f); // WANT: ds_bpermute
  // NATIVE: add_rtn_f32
}
// The second has fewer lanes, so it may reuse nothing that the first found out.
KERNEL again_in_a_branch(int *p, int *at) {
  int *cell = p + at[LANE];
  ADD(cell, 1);
  if (at[LANE + 64]) ADD(cell, 1); // WANT: (?s)(v_mul_lo_u32.*){2}
}
// Backends combine this from LLVM 17.
KERNEL one_counter(int *p) {
  ADD(p, 1); // WANT(-16): ds_bpermute
  // WANT: v_mbcnt
  // NEVER(17-): ds_bpermute
}

// These are left alone.
KERNEL opted_out(int *p) { [[clang::atomic(no_aggregate)]] { ADD(p + LANE / 2, 1); } } // NEVER: ds_bpermute
KERNEL ordered(int *p) { [[clang::atomic(order(release))]] { ADD(p + LANE / 2, 1); } } // NEVER: ds_bpermute
KERNEL is_volatile(volatile int *p) { ADD(p + LANE / 2, 1); } // NEVER: ds_bpermute
KERNEL only_reads(int *p, int *out) { *out = ADD(p + LANE / 2, 0); } // NEVER: ds_bpermute|_atomic_or
// LLVM 14 has no atomics there.
#if __clang_major__ >= 15
KERNEL in_private_memory(int *at, int *out) {
  int bins[64] = {};
  ADD(bins + at[LANE], 1); // NEVER(15-): ds_bpermute
  *out = bins[*at];
}
#endif
KERNEL shared_integer(int *at, int *out) {
  __shared__ int bins[64];
  *out = ADD(bins + at[LANE], 1); // NEVER: ds_bpermute
}
