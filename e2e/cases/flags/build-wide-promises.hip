// RUN: %bare --offload-arch=gfx90a -O2
// EACH: -fatomic=no_remote_memory:on,no_fine_grained_memory:on,ignore_denormal_mode:on
// EACH: -fatomic-fine-grained-memory -fatomic=no_fine_grained_memory:off -fatomic=no_fine_grained_memory:on -Xarch_device -fatomic-ignore-denormal-mode
// EACH: -Xarch_gfx90a -fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on -Xarch_gfx908 -fatomic=no_fine_grained_memory:off -Xarch_host -fatomic-fine-grained-memory
#include <vendor.h>

KERNEL plain(float *p) { ADD(p + LANE, 1.f); } // NATIVE: add_f32
KERNEL block_overrides(float *p) { [[clang::atomic(fine_grained_memory)]] { ADD(p + LANE, 1.f); } } // LOOP
KERNEL overrides_the_header(double *p) { atomicAdd(p + LANE, 1); } // NATIVE: add_f64
KERNEL not_system_functions(double *p) { atomicAdd_system(p + LANE, 1); } // LOOP
KERNEL but_a_block_does(double *p) { [[clang::atomic(PROMISES)]] { atomicAdd_system(p + LANE, 1); } } // NATIVE: add_f64
KERNEL safe_stays_safe(double *p) { safeAtomicAdd(p + LANE, 1); } // LOOP
