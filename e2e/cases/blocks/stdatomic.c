// RUN: --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -ffreestanding -O2
#include <stdatomic.h>

void safe(atomic_int *p, int v) {
  [[clang::atomic(remote_memory)]] { atomic_fetch_or(p, v); } // LOOP
}
void promised(atomic_int *p, int v) {
  [[clang::atomic(no_remote_memory)]] { atomic_fetch_or_explicit(p, v, memory_order_relaxed); } // NATIVE: or
}
