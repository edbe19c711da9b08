// Each outcome here is the wrapped clang's own.
// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"

KERNEL agent_minimum(int *p) { [[clang::atomic(ignore_denormal_mode)]] { MIN(p + LANE, 1); } } // NATIVE: smin
KERNEL system_minimum(int *p) {
  [[clang::atomic(ignore_denormal_mode)]] { __atomic_fetch_min(p + LANE, 1, __ATOMIC_RELAXED); }
  // NATIVE(-15): smin
  // LOOP(16-21)
  // NATIVE(22-): smin
}
KERNEL double_add(double *p) {
  [[clang::atomic(no_remote_memory)]] { ADD(p + LANE, 1.); }
  // LOOP(-20)
  // NATIVE(21-): add_f64
}
