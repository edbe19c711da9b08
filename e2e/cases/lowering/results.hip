// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"

// Each lane gets another old value although the address is the same, so the branch must be per lane.
KERNEL result_is_divergent(float *p, int *out) {
  [[clang::atomic(PROMISES)]] {
    if (ADD(p, 1.f) > 8) out[0] = 1; // WANT: atomic_add_f32[\s\S]*saveexec
  }
}
KERNEL release_still_publishes(float *p, int *data) {
  data[LANE] = 1;
  [[clang::atomic(PROMISES)]] { __atomic_fetch_add(p + LANE, 1.f, __ATOMIC_RELEASE); }
  // WANT: store_dword[\s\S]*buffer_wbl2[\s\S]*s_waitcnt vmcnt\(0\)[\s\S]*atomic_add_f32
}
KERNEL acquire_still_invalidates(int *p, int *data) {
  [[clang::atomic(PROMISES)]] { __atomic_fetch_max(p + LANE, 1, __ATOMIC_ACQUIRE); }
  data[0] = data[LANE]; // WANT: atomic_smax[\s\S]*s_waitcnt vmcnt\(0\)[\s\S]*buffer_invl2[\s\S]*load_dword
}
KERNEL adding_zero_is_safe_anywhere(int *p, int *out) {
  [[clang::atomic(SAFETY)]] { *out = __atomic_fetch_add(p + LANE, 0, __ATOMIC_ACQ_REL); } // NATIVE: add
}
KERNEL narrow_maximum(unsigned char *p) {
  [[clang::atomic(PROMISES)]] { __atomic_fetch_max(p + LANE, 3, __ATOMIC_RELAXED); } // LOOP
}
KERNEL volatile_pointer(volatile int *p) { [[clang::atomic(SAFETY)]] { MIN(p + LANE, 1); } } // WANT: atomic_cmpswap
KERNEL narrow_add(unsigned char *p) {
  [[clang::atomic(PROMISES)]] { __atomic_fetch_add(p + LANE, 3, __ATOMIC_RELAXED); } // LOOP
}
KERNEL narrow_subtract(short *p) {
  [[clang::atomic(PROMISES)]] { __atomic_fetch_sub(p + LANE, 3, __ATOMIC_RELAXED); } // LOOP
}
KERNEL narrow_exchange(short *p, short *old) {
  [[clang::atomic(PROMISES)]] { *old = __atomic_exchange_n(p + LANE, 3, __ATOMIC_RELAXED); } // LOOP
}
KERNEL narrow_or(unsigned char *p) {
  [[clang::atomic(PROMISES)]] { __atomic_fetch_or(p + LANE, 3, __ATOMIC_RELAXED); } // NATIVE: or
}
KERNEL narrow_in_shared_memory(short *out) {
  __shared__ short cell;
  [[clang::atomic(PROMISES)]] { *out = __atomic_fetch_add(&cell, 3, __ATOMIC_RELAXED); } // WANT: ds_cmpst
}
