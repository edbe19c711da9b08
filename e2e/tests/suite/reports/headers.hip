#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void
#define AT (p + threadIdx.x)

// As in ROCm 7's headers, a block that only the caller can overrule.
__device__ inline double atomicAdd_block(double *p, double v) {
  [[clang::atomic(remote_memory, fine_grained_memory)]] {
    return __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }
}

KERNEL float_add(float *p) {
  atomicAdd(AT, 1.f);
}
KERNEL double_add(double *p, int n) {
  for (int i = 0; i < n; ++i)
    atomicAdd(AT + 64 * i, 1.);
}
KERNEL int_min(int *p) {
  atomicMin(AT, 1);
}
KERNEL system_max(unsigned long long *p) {
  atomicMax_system(AT, 1ull);
}
KERNEL loop_in_header(double *p, double v) {
  atomicMax(AT, v);
}
KERNEL block_in_header(double *p) {
  atomicAdd_block(AT, 1.);
}
KERNEL on_shared(float *p) {
  __shared__ float tile[64];
  atomicAdd(tile + threadIdx.x / 2, *AT);
  *AT = tile[threadIdx.x];
}
KERNEL exchange(int *p) {
  *p = atomicCAS(AT, 0, 1);
}
KERNEL sequential(int *p) {
  __atomic_fetch_add(AT, 1, __ATOMIC_SEQ_CST);
}
KERNEL release(int *p) {
  __atomic_store_n(AT, 1, __ATOMIC_RELEASE);
}
KERNEL fence(int *p) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
struct Functor { float *p; char padding[100]; };
KERNEL from_functor(Functor functor) {
  atomicAdd(functor.p + threadIdx.x, 1.f);
}
struct Wide { double *p; char padding[100]; };
KERNEL double_from_functor(Wide functor) {
  atomicAdd(functor.p + threadIdx.x, 1.);
}
