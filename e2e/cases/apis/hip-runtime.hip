// Under -munsafe-fp-atomics the real header sends atomicAdd to builtins that are native whatever the metadata says.
// RUN: -x hip --cuda-device-only --offload-arch=gfx90a %hip
// EACH: -O0 | -O2 | -O2 -g -munsafe-fp-atomics
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void
#define FAST [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]]
#define SAFE [[clang::atomic(remote_memory, fine_grained_memory)]]
#define AT(p) (p + __builtin_amdgcn_workitem_id_x())

KERNEL fast_float(float *p) { FAST { atomicAdd(AT(p), 1.f); } } // NATIVE: add_f32
KERNEL fast_system_double(double *p) { FAST { atomicAdd_system(AT(p), 1.); } } // NATIVE: add_f64
KERNEL fast_system_maximum(int *p) { FAST { atomicMax_system(AT(p), 1); } } // NATIVE: smax
KERNEL safe_float(float *p) { SAFE { atomicAdd(AT(p), 1.f); } } // LOOP
KERNEL safe_double(double *p) { SAFE { atomicSub(AT(p), 1.); } } // LOOP
KERNEL keeps_denormals(float *p) { [[clang::atomic(no_ignore_denormal_mode)]] { atomicAdd(AT(p), 1.f); } } // LOOP
KERNEL safe_subtract_is_an_add(int *p, int v) { SAFE { atomicSub(AT(p), v); } } // NATIVE: add
KERNEL safe_increment(unsigned *p) { SAFE { atomicInc(AT(p), 9); } } // LOOP
KERNEL safe_decrement(unsigned *p) { SAFE { atomicDec(AT(p), 9); } } // LOOP
KERNEL safety_reaches_unsafe(float *p) { [[clang::atomic(remote_memory)]] { unsafeAtomicAdd(AT(p), 1.f); } } // LOOP
KERNEL unsafe_stays_native(float *p) { [[clang::atomic(no_remote_memory)]] { unsafeAtomicAdd(AT(p), 1.f); } } // NATIVE: add_f32
KERNEL safe_stays_safe(double *p) { FAST { safeAtomicAdd(AT(p), 1.); } } // LOOP
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
KERNEL safe_without_result(float *p) { SAFE { atomicAddNoRet(AT(p), 1.f); } } // LOOP(15-22)
