// RUN: %bare --offload-arch=gfx90a
// RUN(17-): %bare --offload-arch=gfx942
// EACH: -O0 -g | -O2
#include "loops.h"
#define FAST [[clang::atomic(PROMISES)]]

KERNEL add(double *p, double v) { FAST { p[0] = atomicAdd(p + LANE, v); } } // NATIVE: add_f64
KERNEL add_float(float *p) { FAST { atomicAdd(p + LANE, 1.f); } } // NATIVE: add_f32
KERNEL subtract(double *p, double v) { FAST { atomicSub(p + LANE, v); } } // NATIVE: add_f64
KERNEL returns_the_sum(double *p) { FAST { p[0] = desul::atomic_add_fetch(p + LANE, 2.); } } // NATIVE: add_f64
KERNEL maximum(double *p, double v) { FAST { p[0] = atomicMax(p + LANE, v); } } // NATIVE: max_f64
KERNEL ranks_zeros(double *p, double v) { FAST { atomicMin(p + LANE, v); } } // NATIVE: min_f64
KERNEL library_maximum(double *p, double v) { FAST { desul::atomic_fetch_max(p + LANE, v); } } // NATIVE: max_f64
KERNEL stores_nan(double *p, double v) { FAST { desul::atomic_fetch_min(p + LANE, v); } } // NATIVE: min_f64
KERNEL on_bits(float *p) { FAST { atomicMin(p + LANE, 2.f); } } // NATIVE: smin
KERNEL wide_add(long long *p, long long v) { FAST { desul::atomic_fetch_add(p + LANE, v); } } // NATIVE: add_x2
KERNEL wide_minimum(long long *p) { FAST { desul::atomic_fetch_min(p + LANE, 0); } } // NATIVE: smin_x2
KERNEL unsigned_maximum(u32 *p, u32 v) { FAST { desul::atomic_fetch_max(p + LANE, v); } } // NATIVE: umax
KERNEL flip(int *p, int v) { FAST { desul::atomic_fetch_xor(p + LANE, v); } } // NATIVE: xor

// The fences keep the outer function from being one update. The loop inside it still is.
namespace Kokkos {
INLINE void atomic_add(double *p, double v) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
  atomicAdd(p, v);
}
}
KERNEL between_fences(double *p) {
  FAST { Kokkos::atomic_add(p + LANE, 1.); } // NATIVE: add_f64
} // WANT: buffer_wbl2

KERNEL in_shared_memory(double *p) {
  __shared__ double tile[64];
  FAST { *p = atomicMax(tile + LANE, *p); } // WANT(19-): ds_max_rtn_f64
} // WANT(-18): ds_(max|cmpst)_rtn_[fb]64
