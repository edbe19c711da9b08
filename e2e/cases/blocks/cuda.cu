// The keys about memory mean nothing on NVIDIA GPUs, but the same source has to build there.
// RUN: %ptx --cuda-gpu-arch=sm_70 -emit-llvm -fatomic=no_remote_memory:on
// EACH: -O0 -g | -O2
#include "gpu.h"

__device__ inline float atomicAdd(float *p, float v) { return __nvvm_atom_add_gen_f(p, v); }
__device__ inline void helper(float *p) { atomicAdd(p, 1); }

KERNEL k(float *p) {
  [[clang::atomic(remote_memory, fine_grained_memory)]] { atomicAdd(p, 1); } // WANT: atomicrmw fadd|atomic.add
  [[clang::atomic(PROMISES, through_calls)]] { helper(p); } // NEVER: amdgpu|cmpxchg
  [[clang::atomic(PROMISES)]] { helper(p); } // WARNING 12: governs no atomic
}
