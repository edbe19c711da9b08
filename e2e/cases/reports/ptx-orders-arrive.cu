// Clang 14 to 22 give all four the same bare instruction, and clang 23 makes the last a loop.
// RUN: %ptx --cuda-gpu-arch=sm_70 -O2
#include "gpu.h"

__device__ inline int atomicAdd(int *p, int v) { return __nvvm_atom_add_gen_i(p, v); }
__device__ inline float atomicAdd(float *p, float v) { return __nvvm_atom_add_gen_f(p, v); }

KERNEL signal(int *done) {
  [[clang::atomic(scope(agent), order(release))]] { atomicAdd(done, 1); } // WANT: red.add.release.gpu
}
KERNEL claim(int *done, int *out) {
  [[clang::atomic(scope(system))]] { *out = __atomic_exchange_n(done, 0, __ATOMIC_ACQUIRE); } // WANT: atom.exch.acquire.sys
}
KERNEL tally(int *n) { atomicAdd(n, 1); } // WANT: red.add.relaxed.gpu
// NEVER: fence|membar
KERNEL total(float *sum, float v) {
  [[clang::atomic(scope(agent), ignore_denormal_mode)]] { atomicAdd(sum, v); } // WANT: red.add.relaxed.gpu.global.f32
}
