// A vendor's header that pins its atomics to the safe side, through a macro behind a feature test.
#pragma once
#include "gpu.h"

#if __has_extension(clang_atomic_attributes)
#define VENDOR_BLOCK(...) [[clang::atomic(__VA_ARGS__)]]
#else
#define VENDOR_BLOCK(...)
#endif
#define VENDOR_CAUTION VENDOR_BLOCK(fine_grained_memory, remote_memory)

__device__ inline double atomicAdd(double *p, double v) {
  VENDOR_CAUTION { return ADD(p, v); }
}
__device__ inline double atomicAdd_system(double *p, double v) {
  VENDOR_CAUTION { return __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM); }
}
__device__ inline double unsafeAtomicAdd(double *p, double v) {
  VENDOR_BLOCK(no_fine_grained_memory) { return ADD(p, v); }
}
__device__ inline double safeAtomicAdd(double *p, double v) { return ADD(p, v); }

__device__ inline void vendor_bump(int *p) { MIN(p, 1); }
__device__ inline void vendor_misses_its_helper(int *p) {
  VENDOR_CAUTION { vendor_bump(p); }
}
