// The real header writes its floating-point minima and maxima as loops.
// RUN: -x hip --cuda-device-only --offload-arch=gfx90a %hip
// EACH: -O0 | -O2 -g
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void
#define FAST [[clang::atomic(no_remote_memory, no_fine_grained_memory)]]
#define AT(p) (p + __builtin_amdgcn_workitem_id_x())

KERNEL maximum(double *p, double v) { FAST { atomicMax(AT(p), v); } } // NATIVE: max_f64
KERNEL minimum(double *p, double *old) { FAST { *AT(old) = atomicMin_system(AT(p), 1.); } } // NATIVE: min_f64
KERNEL on_bits(float *p, float v) {
  FAST { atomicMax(AT(p), v); } // NATIVE: smax
} // NATIVE: umin
KERNEL unpromised(double *p, double v) { atomicMax(AT(p), v); } // LOOP
KERNEL too_little_promised(double *p, double v) { [[clang::atomic(no_remote_memory)]] { atomicMax(AT(p), v); } } // LOOP
