// RUN: %ptx --cuda-gpu-arch=sm_70 -O2
#include "gpu.h"
#define AGGREGATE [[clang::atomic(aggregate)]]
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define RELAXED(operation, p, v) __atomic_fetch_##operation(p, v, __ATOMIC_RELAXED)

KERNEL scatter(float *p, int *at, float v) {
  AGGREGATE { __nvvm_atom_add_gen_f(p + at[THREAD], v); } // WANT: activemask[\s\S]*match.any.sync.b64
  // WANT: red.add.relaxed.gpu.global.f32
  // NEVER: isspacep|atom\.|(?s)red\..*red\.
}
KERNEL counts_without_shuffling_values(int *p, int *at) {
  AGGREGATE { RELAXED(add, p + at[THREAD], 1); } // WANT: match.any[\s\S]*popc
}
KERNEL publishes(int *data, int *done, int *at) {
  data[THREAD] = 1;
  __nvvm_membar_gl();
  AGGREGATE { __nvvm_atom_add_gen_i(done + at[THREAD], 1); } // WANT: (?s)st.global.*membar.gl.*activemask.*bar.warp.sync.*red.add
}
KERNEL acquires(int *done, int *at) {
  AGGREGATE { __nvvm_atom_add_gen_i(done + at[THREAD], 1); } // WANT: (?s)atom.add.*bar.warp.sync.*membar.gl
  __nvvm_membar_gl();
}
KERNEL before_a_loop(float *p, int *at, float v) {
  [[clang::atomic(aggregate, no_ignore_denormal_mode)]] { RELAXED(add, p + at[THREAD], v); } // WANT: match.any[\s\S]*atom.cas
}
KERNEL made_relaxed(long *p, int *at) {
  [[clang::atomic(aggregate, order(relaxed))]] { __sync_fetch_and_or(p + at[THREAD], THREAD); } // WANT: match.any
}
KERNEL may_be_local(int **p) { AGGREGATE { RELAXED(add, p[THREAD], 1); } } // WANT: isspacep.local
KERNEL shared_float(int *at, float *out) {
  __shared__ float bins[64];
  AGGREGATE { *out = RELAXED(add, bins + at[THREAD], 1.f); } // WANT: match.any.sync.b32[\s\S]*shared.f32
}
KERNEL one_float(float *p, float *v) { AGGREGATE { RELAXED(add, p, v[THREAD]); } } // WANT: match.any
KERNEL some_lanes(int *p, int *v) { if (v[THREAD] > 0) AGGREGATE { RELAXED(add, p, v[THREAD]); } } // WANT: match.any

// These are left alone.
KERNEL ordered(int *p) { AGGREGATE { __atomic_fetch_add(p + THREAD / 2, 1, __ATOMIC_RELEASE); } } // NEVER: activemask
KERNEL by_default_order(int *p) { AGGREGATE { __sync_fetch_and_add(p + THREAD / 2, 1); } } // NEVER: activemask
KERNEL is_volatile(volatile int *p) { AGGREGATE { RELAXED(add, p + THREAD / 2, 1); } } // NEVER: activemask
KERNEL other_operations(int *p, short *narrow) {
  AGGREGATE {
    __atomic_exchange_n(p + THREAD / 2, 1, __ATOMIC_RELAXED); // NEVER: activemask
    __nvvm_atom_inc_gen_ui((unsigned *)p + THREAD / 4, 9);
    RELAXED(nand, p + THREAD / 8, __atomic_load_n(p, __ATOMIC_RELAXED));
    RELAXED(add, narrow + THREAD / 2, 1);
  }
}
KERNEL opted_out(int *p) {
  AGGREGATE { [[clang::atomic(no_aggregate)]] { RELAXED(add, p + THREAD / 2, 1); } } // NEVER: activemask
}
KERNEL local(int *at, int *out) {
  int bins[64] = {};
  AGGREGATE { RELAXED(add, bins + at[THREAD], 1); } // NEVER: activemask
  *out = bins[*at];
}
KERNEL own(int *p) {
  [[clang::atomic(aggregate, scope(thread))]] { RELAXED(add, p + THREAD, 1); } // NEVER: activemask
}
KERNEL shared_integer(int *at, int *out) {
  __shared__ int bins[64];
  AGGREGATE { *out = RELAXED(add, bins + at[THREAD], 1); } // NEVER: activemask
}
KERNEL combined_by_ptxas(int *p, int v) {
  AGGREGATE { RELAXED(add, p + __nvvm_read_ptx_sreg_ctaid_x(), v); } // NEVER: activemask
}
