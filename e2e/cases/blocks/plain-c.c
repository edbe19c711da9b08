// RUN: --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -Wall -Wextra -Wpedantic -Wno-c11-extensions -Werror
// EACH: -std=c99 -O0 | -std=gnu11 -O2 -g | -std=c2x -O2
#if !__has_c_attribute(clang::atomic) || !__has_attribute(atomic)
#error a feature test is false
#endif
#define GLOBAL __attribute__((address_space(1)))

void brackets(GLOBAL int *p, int v) {
  [[clang::atomic(remote_memory)]] { __atomic_fetch_or(p, v, __ATOMIC_RELAXED); } // LOOP
}
void gnu(GLOBAL int *p, int v) {
  __attribute__((atomic(no_remote_memory))) { __atomic_fetch_min(p, v, __ATOMIC_RELAXED); } // NATIVE: smin
}
void c11_builtin(GLOBAL _Atomic int *p, int v) {
  [[clang::atomic(fine_grained_memory)]] { __c11_atomic_fetch_and(p, v, __ATOMIC_SEQ_CST); } // LOOP
}
void c11_operator(GLOBAL _Atomic int *p, int v) {
  [[clang::atomic(fine_grained_memory)]] { *p ^= v; } // LOOP
}
void sync_promised(GLOBAL int *p, int v) {
  [[clang::atomic(no_remote_memory)]] { __sync_fetch_and_xor(p, v); } // NATIVE: xor
}
void sync_safe(GLOBAL int *p, int v) {
  [[clang::atomic(remote_memory)]] { __sync_fetch_and_xor(p, v); } // LOOP
}
