// RUN: --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -ffreestanding -emit-llvm -Wall -pedantic -fatomic=scope:agent,order:relaxed
// EACH: -O0 | -O2
#include <stdatomic.h>

void take(int *lock, void **owner) {
  while (__sync_lock_test_and_set(lock, 1)) {} // WANT: xchg .* i32 1 syncscope\("agent"\) acquire
  (void)__sync_lock_test_and_set(owner, lock); // NEVER: monotonic|seq_cst
  __sync_lock_release(lock); // WANT: store atomic i32 0, .* release
}
void flag(atomic_flag *lock) {
  while (atomic_flag_test_and_set(lock)) {} // WANT: xchg .* acquire
  atomic_flag_clear(lock); // WANT: store atomic .* release
}
void no_lock(atomic_int *p, int *out) { *out = atomic_exchange(p, 1); } // WANT: monotonic
