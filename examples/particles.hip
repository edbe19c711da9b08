#include <hip/hip_runtime.h>
#include <rocprim/rocprim.hpp>

__global__ void deposit(float *grid, const int *cell, const float *charge, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    atomicAdd(&grid[cell[i]], charge[i]);
}

__global__ void fastest(double *top, const double *speed) {
  atomicMax(top, speed[threadIdx.x]);
}

__global__ void count_lost(unsigned *lost, const int *cell) {
  if (cell[threadIdx.x] < 0)
    __atomic_fetch_add(lost, 1, __ATOMIC_SEQ_CST);
}

hipError_t spectrum(void *space, size_t &size, const float *energy, unsigned count, unsigned *bins) {
  return rocprim::histogram_even(space, size, energy, count, bins, 65u, 0.f, 1.f);
}
