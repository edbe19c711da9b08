// RUN: %bare --offload-arch=gfx90a
// EACH: -O0 | -O2
#include "gpu.h"
#define SUBTRACT(p, v) __atomic_fetch_sub(p, v, __ATOMIC_RELAXED)

KERNEL promised(float *p, float v) { [[clang::atomic(PROMISES)]] { SUBTRACT(p + LANE, v); } } // NATIVE: add_f32
KERNEL negated(double *p) { [[clang::atomic(PROMISES)]] { SUBTRACT(p + LANE, 2.0); } } // NATIVE: add_f64
// WANT: -2\.0|0xc0000000|0x80000000
KERNEL nothing_promised(double *p, double v) { SUBTRACT(p + LANE, v); } // LOOP
KERNEL too_little_promised(float *p, float v) { [[clang::atomic(ignore_denormal_mode)]] { SUBTRACT(p + LANE, v); } } // LOOP
KERNEL on_chip(float *out, float v) {
  __shared__ float tile[64];
  [[clang::atomic(scope(block))]] { out[LANE] = SUBTRACT(tile + LANE, v); } // NATIVE: add_rtn_f32
}
