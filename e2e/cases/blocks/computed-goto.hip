// RUN: %bare --offload-arch=gfx90a -emit-llvm
// EACH: -O0 | -O2
#include "gpu.h"

KERNEL k(int *p, int n) {
  static void *const steps[] = {&&first, &&second};
  [[clang::atomic(no_remote_memory)]] { ADD(p, 1); } // WANT: atomicrmw add .*no\.remote\.memory
  goto *steps[n]; // WANT: indirectbr
first:
  p[1] = 1;
second:
  p[2] = 2;
}
