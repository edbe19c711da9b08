// RUN: %bare --offload-arch=gfx908 -O2
#include "loops.h"
#define FAST [[clang::atomic(no_fine_grained_memory)]]

KERNEL result_unused(half2 *p, half2 *v) { FAST { atomicAdd(p + LANE, *v); } } // NATIVE: pk_add_f16
KERNEL result_used(half2 *p, half2 *v) { FAST { *v = atomicAdd(p + LANE, *v); } } // LOOP
#if __clang_major__ >= 18
KERNEL bfloats(Pair<__bf16> *p) { FAST { unsafeAtomicAdd(p + LANE, *p); } } // LOOP(18-)
#endif
