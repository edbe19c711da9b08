// The three keys mean nothing on NVIDIA GPUs, but the same source has to build there.
// RUN: -x cuda --cuda-gpu-arch=sm_70 --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx70 -emit-llvm -fatomic=no_remote_memory:on
// EACH: -O0 -g | -O2
#include "gpu.h"

__device__ inline float atomicAdd(float *p, float v) { return __nvvm_atom_add_gen_f(p, v); }
__device__ inline void helper(float *p) { atomicAdd(p, 1); }

KERNEL k(float *p) {
  [[clang::atomic(SAFETY)]] { atomicAdd(p, 1); } // WANT: atomicrmw fadd|atomic.add
  [[clang::atomic(PROMISES, through_calls)]] { helper(p); } // NEVER: amdgpu|cmpxchg
  [[clang::atomic(PROMISES)]] { helper(p); } // WARNING 12: governs no atomic
}
