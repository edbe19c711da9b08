#include <hip/hip_runtime.h>

// `grid` comes from hipMalloc, so the promises are true of it.
extern "C" __global__ void scatter_add(float *grid, const int *cell, const float *charge) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    atomicAdd(&grid[cell[threadIdx.x]], charge[threadIdx.x]);
  }
}

// `lowest` is pinned host memory, where the hardware's minimum is silently lost.
extern "C" __global__ void report_minimum(int *lowest, const int *cost) {
  [[clang::atomic(remote_memory, fine_grained_memory)]] {
    atomicMin(&lowest[threadIdx.x / 8], cost[threadIdx.x]);
  }
}
