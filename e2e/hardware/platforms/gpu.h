// What all GPUs' platforms share.
#pragma once

#define DEVICE __device__ inline __attribute__((always_inline))
#define KERNEL __global__

template <class Body> DEVICE void on_each_lane(Body body) { body(); }

template <class T, u32 count> DEVICE T *block_memory() {
  __shared__ __attribute__((aligned(8))) T memory[count];
  return memory;
}

DEVICE void plain_store(u32 *p, u32 value) { *p = value; }
