// RUN: %bare --offload-arch=gfx90a -emit-llvm -fatomic=scope:agent,order:relaxed
// RUN: %bare --offload-arch=gfx90a -emit-llvm -fatomic=scope:warp,order:acquire -Xarch_device -fatomic=scope:device -fatomic=order:relaxed -Xarch_host -fatomic=order:release
// EACH: -O0 | -O2 -g
#include "gpu.h"

KERNEL defaults(int *p, int v) { __sync_fetch_and_add(p, v); } // WANT: syncscope\("agent"\) monotonic
KERNEL never_wider(int *p, int v) {
  __hip_atomic_fetch_add(p, v, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_WORKGROUP); // WANT: syncscope\("workgroup"\) monotonic
}
KERNEL written_order(int *p, int v) { __atomic_fetch_add(p, v, __ATOMIC_ACQ_REL); } // WANT: syncscope\("agent"\) acq_rel
KERNEL block_wins(int *p, int v) {
  [[clang::atomic(scope(system), order(seq_cst))]] { __sync_fetch_and_add(p, v); } // WANT: %\w+ seq_cst,
}
KERNEL fence(int *p) { *p = 1; __sync_synchronize(); } // WANT: fence seq_cst

__device__ inline int atomicOr(int *p, int v) {
  [[clang::atomic(scope(system), order(release))]] { return __sync_fetch_and_or(p, v); }
}
KERNEL block_inside_an_api(int *p, int v) { atomicOr(p, v); } // WANT: syncscope\("agent"\) release
