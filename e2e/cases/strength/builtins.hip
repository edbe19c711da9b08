// These functions of the real header are builtins that have no order or scope.
// RUN(17-): -x hip --cuda-device-only --offload-arch=gfx942 -O2 %hip -nogpulib -w
// RUN(-16): -x hip --cuda-device-only --offload-arch=gfx90a -O2 %hip
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void
#define AT(p) (p + __builtin_amdgcn_workitem_id_x())

KERNEL increment(unsigned *p) {
  [[clang::atomic(scope(system), order(acq_rel))]] { atomicInc(AT(p), 9); } // WANT: buffer_wbl2[\s\S]*_atomic_(inc|cmpswap)[\s\S]*buffer_inv
}
KERNEL sum(double *p) {
  [[clang::atomic(scope(system), order(release))]] { __builtin_amdgcn_global_atomic_fadd_f64((__attribute__((address_space(1))) double *)AT(p), 1.); }
  // WANT: buffer_wbl2[\s\S]*_atomic_add_f64
  // WANT(17-): _atomic_add_f64.* sc1
}
