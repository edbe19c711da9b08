// RUN: %bare --offload-arch=gfx1010 -O2 -emit-llvm
// RUN: %bare --offload-arch=gfx803 -O0 -emit-llvm
#include "gpu.h"

KERNEL metadata_is_passed_on(float *p) {
  [[clang::atomic(PROMISES)]] { ADD(p + LANE, 1.f); }
  // WANT: atomicrmw fadd .*no\.fine\.grained\.memory.*no\.remote\.memory.*ignore\.denormal\.mode
  // NEVER: amdgcn\.\w+\.atomic|\basm\b
}
KERNEL a_loop_is_no_guess(int *p) {
  [[clang::atomic(SAFETY)]] { MIN(p + LANE, 1); }
  // WANT(-21): load atomic[\s\S]*cmpxchg
  // WANT(22-): atomicrmw min
  // NEVER: amdgpu\.no\.
}
