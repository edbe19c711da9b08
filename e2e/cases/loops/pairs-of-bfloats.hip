// RUN(18-): %bare --offload-arch=gfx942
// RUN(18-): %bare --offload-arch=gfx1200
// EACH: -O0 | -O2
#include "loops.h"
#define FAST [[clang::atomic(no_fine_grained_memory)]]

KERNEL add(Pair<__bf16> *p) { FAST { unsafeAtomicAdd(p + LANE, *p); } } // NATIVE: pk_add_bf16
KERNEL with_result(Pair<__bf16> **p) { FAST { **p = unsafeAtomicAdd(p[LANE], *p[1]); } } // NATIVE: pk_add_bf16
KERNEL single(__bf16 *p, __bf16 *v) { FAST { ADD(p + LANE, *v); } } // LOOP
