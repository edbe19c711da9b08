// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"

__device__ void by_hand(float *p) { asm volatile("s_nop 0\n\tflat_atomic_add_f64 %0, %1" : : "v"(p), "v"(1.0)); }
KERNEL k(int *p, float *q) {
  [[clang::atomic(SAFETY)]] { asm volatile("flat_atomic_smin %0, %1" : : "v"(p), "v"(1)); } // ERROR 12: 'flat_atomic_smin' in 'k' is less safe
  [[clang::atomic(SAFETY, through_calls)]] { by_hand(q); } // ERROR 12: 'flat_atomic_add_f64' in 'by_hand'
  [[clang::atomic(SAFETY)]] { asm volatile("flat_atomic_add %0, %1" : : "v"(p), "v"(1)); }
  [[clang::atomic(PROMISES)]] { asm volatile("flat_atomic_smin %0, %1" : : "v"(p), "v"(1)); }
}
