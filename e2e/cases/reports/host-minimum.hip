// PCIe carries add, swap and compare-and-swap. Any other atomic on mapped host memory is lost.
// RUN: %bare --offload-arch=gfx1030 -O2
#include "gpu.h"

__device__ inline int atomicMin(int *p, int v) { return MIN(p, v); }
__device__ inline int atomicAdd(int *p, int v) { return ADD(p, v); }

KERNEL on_the_host(int *lowest, int *count, const int *value) {
  [[clang::atomic(remote_memory, fine_grained_memory)]] {
    atomicMin(lowest + LANE / 2, value[LANE]); // WANT: atomic_cmpswap
    atomicAdd(count + LANE / 2, 1); // WANT: global_atomic_add\b
  } // NEVER: atomic_smin
}
KERNEL on_the_device(int *lowest, const int *value) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory)]] { atomicMin(lowest + LANE / 2, value[LANE]); } // NATIVE: smin
}
