// RUN: %bare --offload-arch=gfx90a -O2 -fgpu-rdc
#include "gpu.h"

__attribute__((weak)) __device__ void lower(int *p) { MIN(p, 1); }
KERNEL k(int *p) {
  [[clang::atomic(SAFETY, through_calls)]] { lower(p); } // ERROR 12: cannot reach 'lower', which is weak
  [[clang::atomic(PROMISES, through_calls)]] { lower(p); } // WARNING 12: cannot reach 'lower'
}
