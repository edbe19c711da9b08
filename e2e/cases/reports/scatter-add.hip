// One kernel adds both to device memory and to a total in pinned host memory, so no flag can serve it.
// RUN: -x hip --cuda-device-only --offload-arch=gfx90a %hip -O2
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void

KERNEL deposit(float *charge, double *energy, const int *cell, const float *amount) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    atomicAdd(charge + cell[threadIdx.x], amount[threadIdx.x]); // NATIVE: add_f32
    atomicAdd(energy + cell[threadIdx.x], 0.5); // NATIVE: add_f64
  }
}
KERNEL deposit_and_tell_the_host(float *charge, double *pinned, const int *cell) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    atomicAdd(charge + cell[threadIdx.x], 1.f); // WANT: global_atomic_add_f32
  }
  [[clang::atomic(remote_memory, fine_grained_memory)]] {
    atomicAdd(pinned + threadIdx.x, 1.); // WANT: atomic_cmpswap_x2
  } // NEVER: atomic_add_f64
}
KERNEL deposit_without_a_block(float *charge) { atomicAdd(charge + threadIdx.x, 1.f); } // LOOP
