// Asking for either kind of memory also withdraws the compiler's default promise about the other.
// RUN: %bare --offload-arch=gfx90a -O2
// EACH: -fatomic=no_fine_grained_memory:off | -fatomic=no_remote_memory:off -munsafe-fp-atomics | -fatomic-remote-memory
// EACH: -fatomic=no_fine_grained_memory:on -fatomic-fine-grained-memory | -Xclang -fatomic-fine-grained-memory
#include <vendor.h>

KERNEL integer(int *p) { MIN(p + LANE, 1); } // LOOP
KERNEL floating(double *p) { ADD(p + LANE, 1.); } // LOOP
KERNEL add_needs_no_loop(int *p) { ADD(p + LANE, 1); } // NATIVE: add
KERNEL reaches_unsafe(double *p) { unsafeAtomicAdd(p + LANE, 1); } // LOOP
KERNEL block_overrides(double *p) { [[clang::atomic(PROMISES)]] { ADD(p + LANE, 1.); } } // NATIVE: add_f64
