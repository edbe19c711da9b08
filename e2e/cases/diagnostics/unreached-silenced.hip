// RUN: %bare --offload-arch=gfx90a -Wno-atomic-unreached -Werror
// RUN: %bare --offload-arch=gfx90a -w
// RUN: -x hip --cuda-host-only -nogpuinc -nogpulib -Werror=atomic-unreached
#include "gpu.h"

__attribute__((host)) __device__ void bump(int *p) { __atomic_fetch_or(p, 1, __ATOMIC_RELAXED); }
__attribute__((host)) __device__ void f(int *p) { [[clang::atomic(PROMISES)]] { bump(p); } }
