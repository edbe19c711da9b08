// printf's atomics talk to the host, so no promise may reach them.
// RUN(15-22): -x hip --cuda-device-only --offload-arch=gfx90a %hip -O0 -emit-llvm -fatomic=no_remote_memory:on
#include <hip/hip_runtime.h>
#define KERNEL extern "C" __global__ void

KERNEL prints(int n) {
  [[clang::atomic(no_fine_grained_memory, through_calls)]] { printf("%d", n); } // WANT: atomicrmw
} // NEVER(-19): atomicrmw.*amdgpu\.no\.
