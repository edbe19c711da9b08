// RUN: %bare --offload-arch=gfx90a -O2 -munsafe-fp-atomics
#include "gpu.h"

KERNEL keeps_its_meaning(float *p) { ADD(p + LANE, 1.f); } // NATIVE: add_f32
KERNEL under_an_unrelated_key(float *p) { [[clang::atomic(no_remote_memory)]] { ADD(p + LANE, 1.f); } } // NATIVE: add_f32
KERNEL overridden(float *p) { [[clang::atomic(no_ignore_denormal_mode)]] { ADD(p + LANE, 1.f); } } // LOOP
KERNEL double_never_flushes(double *p) { [[clang::atomic(no_ignore_denormal_mode)]] { ADD(p + LANE, 1.); } } // NATIVE: add_f64
KERNEL both_in_one_function(float *p, double *q) {
  ADD(p + LANE, 1.f); // WANT: atomic_add_f32
  [[clang::atomic(fine_grained_memory)]] { ADD(q + LANE, 1.); } // NEVER: atomic_add_f64
}
