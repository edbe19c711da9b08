// RUN: %bare --offload-arch=gfx90a -emit-llvm
// EACH: -O0 | -O2 | -O2 -fgpu-rdc
#include "gpu.h"

NOINLINE __device__ inline void count(int *p, int v) { __sync_fetch_and_add(p, v); }
struct Guard { int *p; __device__ ~Guard() { __sync_fetch_and_or(p, *p); } };

KERNEL governed(int *p, int v) {
  [[clang::atomic(order(relaxed), scope(agent), through_calls)]] { count(p, v); } // NEVER: seq_cst
}
KERNEL other_caller(int *p, int v) { count(p, v); } // NEVER: monotonic
KERNEL object_from_outside(int *p, int v) {
  Guard guard{p};
  [[clang::atomic(order(relaxed), scope(agent), through_calls)]] { count(p, v); return; } // WANT: or .*%\w+ seq_cst
}
