// These backends loop at system scope, and would go native at agent scope.
// RUN(16-19): %bare --offload-arch=gfx90a -fatomic=scope:agent
// EACH: -O0 | -O2 | -O2 -munsafe-fp-atomics
#include "gpu.h"

KERNEL minimum(int *p) { __atomic_fetch_min(p + LANE, 1, __ATOMIC_RELAXED); } // LOOP
KERNEL sum(float *p) { __atomic_fetch_add(p + LANE, 1, __ATOMIC_RELAXED); } // LOOP
KERNEL was_native(int *p) { __atomic_fetch_or(p + LANE, 1, __ATOMIC_RELAXED); } // NATIVE: or
KERNEL promised(int *p) {
  [[clang::atomic(no_remote_memory)]] { __atomic_fetch_min(p + LANE, 1, __ATOMIC_RELAXED); } // NATIVE: smin
}
