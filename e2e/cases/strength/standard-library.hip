// RUN: %bare --offload-arch=gfx90a --gcc-toolchain=/usr -std=c++20 -O2 -emit-llvm -fatomic=scope:agent,order:relaxed
#include <cstdlib>
#include <new>
// Waiting is for the host alone.
#include <bits/atomic_wait.h>
#include "gpu.h"
#pragma clang force_cuda_host_device begin
#include <atomic>
#pragma clang force_cuda_host_device end

KERNEL defaults(std::atomic<long> *p, double *q, std::atomic<char> *c) {
  ++*p;
  p[1] = p[2].exchange(p[3]) + c->exchange(1);
  std::atomic_ref<double>(*q).fetch_add(1); // WANT: cmpxchg .* syncscope\("agent"\) monotonic monotonic
  // NEVER: seq_cst|acquire|release|[^)c] monotonic
}
KERNEL written(std::atomic<int> *p) {
  p[0].store(p[1].load(std::memory_order_acquire), std::memory_order_release); // WANT: acquire[\s\S]*release
}
KERNEL lock(std::atomic_flag *flag) {
  while (flag->test_and_set()) {} // WANT: xchg .* syncscope\("agent"\) acquire
  flag->clear(); // WANT: store atomic .* syncscope\("agent"\) release
}
KERNEL stronger(std::atomic<int> *p) {
  [[clang::atomic(order(release))]] { p->fetch_add(1, std::memory_order_relaxed); } // WANT: add .* release
}
