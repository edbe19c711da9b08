// Without -fgpu-rdc no other file can replace a weak function.
// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"

__attribute__((weak)) __device__ void lower(int *p) { MIN(p, 1); }
KERNEL k(int *p) { [[clang::atomic(SAFETY, through_calls)]] { lower(p + LANE); } } // LOOP
