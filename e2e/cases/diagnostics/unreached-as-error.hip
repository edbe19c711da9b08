// RUN: %bare --offload-arch=gfx90a -Werror
// RUN: %bare --offload-arch=gfx90a -Werror=atomic-unreached
#include "gpu.h"

__device__ void bump(int *p) { MIN(p, 1); }
KERNEL k(int *p) {
  [[clang::atomic(PROMISES)]] { bump(p); } // ERROR 12: \[-Werror,-Watomic-unreached\]
}
