#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define KERNEL extern "C" __global__ void
enum { AGENT = 4 };
template <class T> __device__ T atomicAdd(T *p, T v) {
  return __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, AGENT);
}
template <class T> __device__ T atomicMin(T *p, T v) {
  return __hip_atomic_fetch_min(p, v, __ATOMIC_RELAXED, AGENT);
}
