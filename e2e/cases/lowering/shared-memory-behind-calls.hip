// RUN: %bare --offload-arch=gfx1030 -O2
#include "gpu.h"

__device__ inline int atomicMin(int *p, int v) { return MIN(p, v); }
KERNEL k(int *out) {
  __shared__ int cells[64];
  [[clang::atomic(SAFETY)]] { atomicMin(&cells[LANE], 1); } // NATIVE: min_i32
  *out = cells[0]; // NEVER: _atomic_
}
