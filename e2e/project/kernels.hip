#include <hip/hip_runtime.h>

#include "tally.h"

extern "C" __global__ void by_block(float *cells) { tally(cells + threadIdx.x, 1); }
extern "C" __global__ void by_flag(int *cells) { atomicMin(cells + threadIdx.x, 1); }

void launch() { by_block<<<1, 1>>>(nullptr); }
