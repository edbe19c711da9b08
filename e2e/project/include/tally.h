// The tests build this project with each build system, then change the block below and build again.
#pragma once

__device__ inline void tally(float *cell, float amount) {
  [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] { atomicAdd(cell, amount); }
}
