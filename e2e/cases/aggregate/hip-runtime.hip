// The real header's float adds are builtins, which up to clang 19 are no `atomicrmw`.
// RUN(-15): -x hip --cuda-device-only --offload-arch=gfx90a %hip -O2 -munsafe-fp-atomics
// RUN(19-20): -x hip --cuda-device-only --offload-arch=gfx90a %hip -O2 -munsafe-fp-atomics
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void
#define AT(p) (p + __builtin_amdgcn_workitem_id_x() / 4)

KERNEL add_float(float *p) { [[clang::atomic(aggregate)]] { atomicAdd(AT(p), 1.f); } } // NATIVE: add_f32
// WANT: ds_bpermute
KERNEL add_double(double *p) { [[clang::atomic(aggregate)]] { unsafeAtomicAdd(AT(p), 1.); } } // NATIVE: add_f64
// WANT: ds_bpermute
KERNEL safely(float *p) { [[clang::atomic(aggregate, fine_grained_memory)]] { atomicAdd(AT(p), 1.f); } } // LOOP
// WANT: ds_bpermute
// The header writes this as a loop, and no promise allows more.
KERNEL maximum(double *p, double v) { [[clang::atomic(aggregate)]] { atomicMax(AT(p), v); } } // LOOP
// WANT: ds_bpermute
KERNEL other_caller(float *p) { atomicAdd(AT(p), 1.f); } // NEVER: ds_bpermute
