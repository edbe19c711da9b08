// RUN(17-): %bare --offload-arch=gfx942 -O2
#include "gpu.h"
#define ADD_BY_HAND(bits) asm volatile("flat_atomic_add %0, %1" bits : : "v"(p), "v"(1))

KERNEL k(int *p) {
  [[clang::atomic(order(release))]] { ADD_BY_HAND(""); } // ERROR 12: 'flat_atomic_add' in 'k' is less safe
  [[clang::atomic(scope(system))]] { ADD_BY_HAND(""); } // ERROR 12: 'flat_atomic_add' in 'k' is less safe
  [[clang::atomic(scope(system))]] { ADD_BY_HAND(" sc1"); }
  [[clang::atomic(scope(agent), order(relaxed))]] { ADD_BY_HAND(""); }
}
