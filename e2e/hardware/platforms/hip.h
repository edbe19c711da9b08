// Clang for AMD GPUs, with HIP's headers.
#pragma once

#include <hip/hip_runtime.h>

#include "gpu.h"

#include "builtins.h"

DEVICE u32 block() { return blockIdx.x; }
DEVICE u32 thread() { return threadIdx.x; }
DEVICE void barrier() { __syncthreads(); }
// A wavefront's lanes move together. This keeps the optimiser from making an inner loop of the failed
// tries, in which they would wait for a lock that one of them holds.
DEVICE void relent() { __builtin_amdgcn_wave_barrier(); }

// HIP 5 spells these two with intrinsics that LLVM 17 removed.
#define atomicInc(p, limit) __builtin_amdgcn_atomic_inc32(p, limit, __ATOMIC_RELAXED, "agent")
#define atomicDec(p, limit) __builtin_amdgcn_atomic_dec32(p, limit, __ATOMIC_RELAXED, "agent")
