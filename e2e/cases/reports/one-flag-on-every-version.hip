// Generated code gets the same instruction from every clang, and keeps the orders that it states.
// RUN(15-): %bare --offload-arch=gfx1100 -O2 -fatomic=no_remote_memory:on,no_fine_grained_memory:on,ignore_denormal_mode:on,scope:agent,order:relaxed
#include "gpu.h"

KERNEL accumulate(float *sums, const int *cell) {
  __atomic_fetch_add(sums + cell[LANE], 1.f, __ATOMIC_SEQ_CST); // NATIVE: add_f32
  // NEVER: buffer_gl
}
KERNEL hand_over(int *tile, unsigned *done) {
  tile[LANE] = 1;
  __atomic_fetch_add(done + LANE, 1, __ATOMIC_RELEASE); // WANT: _store_b32[\s\S]*s_waitcnt_vscnt null, 0x0[\s\S]*_atomic_add_u32
}
KERNEL take_over(int *tile, unsigned *done) {
  if (__atomic_load_n(done + LANE, __ATOMIC_ACQUIRE)) ++tile[LANE]; // WANT: _load_b32.*glc[\s\S]*buffer_gl1_inv
}
