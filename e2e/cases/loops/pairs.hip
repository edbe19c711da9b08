// RUN: %bare --offload-arch=gfx90a
// RUN(15-19): %bare --offload-arch=gfx940
// RUN(17-): %bare --offload-arch=gfx942
// RUN(18-): %bare --offload-arch=gfx1200
// EACH: -O0 | -O2
#include "loops.h"
#define FAST [[clang::atomic(no_fine_grained_memory)]]

KERNEL add(half2 *p, half2 *v) { FAST { atomicAdd(p + LANE, *v); } } // NATIVE: pk_add_f16
KERNEL with_result(half2 **p, half2 *v) { FAST { *v = atomicAdd(p[LANE], *v); } } // NATIVE: pk_add_f16
KERNEL in_memory(Pair<_Float16> *p) { FAST { unsafeAtomicAdd(p + LANE, *p); } } // NATIVE: pk_add_f16
KERNEL unpromised(half2 *p, half2 *v) { atomicAdd(p + LANE, *v); } // LOOP

// Adding zero to the neighbour would turn its -0.0 into 0.0.
KERNEL single(_Float16 *p, _Float16 *v) { FAST { ADD(p + LANE, *v); } } // LOOP
