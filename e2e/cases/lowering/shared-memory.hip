// RUN: %bare --offload-arch=gfx90a
// EACH: -O0 | -O1 | -O2 -g | -O3
#include "gpu.h"

KERNEL safe(int *out) {
  __shared__ int cells[64];
  __shared__ float total;
  __shared__ double wide;
  [[clang::atomic(SAFETY)]] {
    MIN(&cells[LANE], 1); // NATIVE: min_(rtn_)?i32
    ADD(&total, 1.f); // WANT: ds_add_(rtn_)?f32
    ADD(&wide, 1.); // WANT: ds_add_(rtn_)?f64
  }
  *out = cells[0] + total + wide;
}
KERNEL promised(float *out) {
  __shared__ float cells[64];
  [[clang::atomic(PROMISES)]] { ADD(&cells[LANE], 1.f); } // NATIVE: add_(rtn_)?f32
  *out = cells[0]; // NEVER: _atomic_
}
KERNEL known_only_at_run_time(float *out, int n) {
  __shared__ float cell;
  [[clang::atomic(PROMISES)]] { ADD(n ? &cell : out + LANE, 1.f); } // NATIVE: add_f32
  *out = cell; // WANT: ds_add_(rtn_)?f32
}
