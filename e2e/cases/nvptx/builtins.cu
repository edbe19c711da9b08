// Up to clang 22 the first two make the same IR.
// RUN: %ptx --cuda-gpu-arch=sm_70 -Weverything -Wno-c++98-compat-pedantic -Wno-missing-prototypes -Wno-reserved-macro-identifier -Wno-atomic-implicit-seq-cst -Wno-unknown-warning-option -Wno-hip-deprecated-builtins
// EACH: -O0 | -O2
#include "gpu.h"

KERNEL from_cuda(int *p, double *d) {
  __nvvm_atom_add_gen_i(p, 1); // WANT: add.relaxed.gpu\S*.u32
  __nvvm_atom_add_gen_d(d, 1); // NEVER: fence
}
KERNEL from_gcc(int *p) { __sync_fetch_and_add(p, 1); } // WANT: fence.sc.sys[\s\S]*atom.add.acquire.sys
KERNEL named_scope(int *p) {
  __hip_atomic_fetch_add(p, 1, __ATOMIC_RELEASE, 3); // WANT: add.release.cta
  // NEVER: \.sys|\.gpu
}
KERNEL named_system_scope(int *p) {
  [[clang::atomic(scope(agent))]] { __hip_atomic_store(p, 1, __ATOMIC_RELAXED, 5); } // WANT: st.relaxed.sys
}
KERNEL fences(int *p) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST); // NEVER: fence.sc|\.cta
  *p = 1;
  __atomic_thread_fence(__ATOMIC_ACQUIRE); // WANT: fence.acq_rel.sys
#if __has_builtin(__scoped_atomic_thread_fence)
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE); // WANT(20-): fence.acq_rel.gpu
#endif
}
KERNEL keeps_denormals(float *p) {
  [[clang::atomic(no_ignore_denormal_mode)]] { __nvvm_atom_add_gen_f(p, 1); } // WANT: ld.relaxed.gpu[\s\S]*atom.cas.relaxed.gpu
}
KERNEL pointers(void **p) {
  void *old = __atomic_exchange_n(p, p, __ATOMIC_ACQ_REL); // WANT: atom.exch.acq_rel.sys\S*.b64
  __atomic_compare_exchange_n(p, &old, nullptr, true, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE); // WANT: atom.cas.acq_rel.sys\S*.b64
}
