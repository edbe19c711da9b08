// CUDA has no floating-point minimum or maximum, so programs write their own.
// RUN(16-): -x cuda --cuda-device-only --cuda-gpu-arch=sm_70 %cuda
// EACH: -O2 -fatomic=no_remote_memory:on
#define KERNEL extern "C" __global__ void

__device__ float atomicMax(float *p, float v) {
  int seen = *(int *)p, guess;
  do seen = atomicCAS((int *)p, guess = seen, __float_as_int(fmaxf(v, __int_as_float(seen))));
  while (seen != guess);
  return __int_as_float(seen);
}
__device__ double atomicMin_block(double *p, double v) {
  unsigned long long seen = *(unsigned long long *)p, guess;
  while (v < __longlong_as_double(guess = seen))
    if ((seen = atomicCAS_block((unsigned long long *)p, guess, __double_as_longlong(v))) == guess) break;
  return __longlong_as_double(seen);
}
// As RAJA, which loads with libcu++.
#define ADD_AFTER(type, load)                                                        \
  __device__ type atomicAdd(type *p, type v) {                                       \
    unsigned long long seen, guess;                                                  \
    asm volatile(load " %0,[%1];" : "=l"(seen) : "l"(p) : "memory");                 \
    do guess = seen, seen = ::atomicCAS((unsigned long long *)p, guess, guess + v);  \
    while (seen != guess);                                                           \
    return seen;                                                                     \
  }
namespace RAJA {
ADD_AFTER(long, "ld.relaxed.gpu.b64")
ADD_AFTER(long long, "ld.acquire.gpu.b64")
}

KERNEL loads_in_ptx(long *p, long v) { RAJA::atomicAdd(p, v); } // WANT: red.add.relaxed.gpu.global.u64
// NEVER: cas
KERNEL acquires_in_ptx(long long *p, long long v) { RAJA::atomicAdd(p, v); } // WANT: (?s)ld.acquire.*atom.*cas
KERNEL skips_idle_writes(float *p, float v) { atomicMax(p, v); } // WANT: (?s)ld.relaxed.gpu.*max.f32.*bra.*atom.cas.relaxed.gpu
KERNEL on_bits(double *p, double v) {
  atomicMin_block(p, v); // WANT: red.min.relaxed.cta.global.s64
  // WANT: red.max.relaxed.cta.global.u64
} // NEVER: cas|fence
