// The vendor's atomicAdd has a block of its own. The caller's block beats it; mere defaults do not.
// RUN: %bare --offload-arch=gfx90a -fno-atomic-remote-memory -fno-atomic-fine-grained-memory
// EACH: -O0 | -O2 -g
#include <vendor.h>
#define MINE [[clang::atomic(no_remote_memory, no_fine_grained_memory)]]

KERNEL with_a_block(double *sum) { MINE { atomicAdd(sum + LANE, 1); } } // NATIVE: add_f64
KERNEL with_defaults_only(double *sum) { atomicAdd(sum + LANE, 1); } // LOOP
KERNEL defaults_hold_elsewhere(double *sum) { ADD(sum + LANE, 1.); } // NATIVE: add_f64
