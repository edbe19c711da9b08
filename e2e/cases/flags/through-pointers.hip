// Flags reach functions that are called through tables, and each function keeps one address.
// RUN: %bare --offload-arch=gfx90a -O2 -fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on
// EACH: -fno-gpu-rdc | -fgpu-rdc -Xclang -S
#include "gpu.h"

__device__ inline void add(float *p) { ADD(p, 1.f); }
__device__ inline void nothing(float *) {}
__device__ inline auto table(int index) {
  static void (*const entries[])(float *) = {add, nothing};
  return entries[index];
}
template <class T> struct Sink { virtual __device__ void put(T *p) { ADD(p, T(1)); } };
template struct Sink<float>;
static __device__ void feed(Sink<float> &&sink, float *p) { sink.put(p); }

KERNEL from_a_table(float *p) { table(0)(p + LANE); } // NATIVE: add_f32
KERNEL virtual_call(float *p) { feed(Sink<float>(), p + LANE); } // NATIVE: add_f32
KERNEL one_address(int *p) { *p = table(0) == add ? 0x1111 : 0x2222; } // WANT: 0x1111
// NEVER: 0x2222
