// RUN: %bare --offload-arch=gfx90a -emit-llvm -O1
// RUN: %bare --offload-arch=gfx90a -emit-llvm -O0 -g -fatomic=scope:thread,order:acquire
#include "gpu.h"
#define WITH(...) [[clang::atomic(__VA_ARGS__)]]

__device__ inline int atomicAdd(int *p, int v) { return ADD(p, v); }

KERNEL stronger(int *p, int v) {
  WITH(scope(system), order(release)) { atomicAdd(p, v); } // WANT: add .*%\w+ release,
  // NEVER: one-as|monotonic
}
KERNEL weaker(_Atomic int *p) {
  WITH(scope(warp), order(relaxed)) { ++*p; } // WANT: add .* syncscope\("wavefront"\) monotonic
}
KERNEL written_order_joins(int *p, int v) {
  WITH(scope(block), order(release)) { __atomic_fetch_add(p, v, __ATOMIC_ACQUIRE); } // WANT: syncscope\("workgroup"\) acq_rel
}
KERNEL written_order_stays(int *p, int v) {
  WITH(scope(device), order(relaxed)) { __atomic_store_n(p, v, __ATOMIC_RELEASE); } // WANT: store atomic .* syncscope\("agent"\) release
}
KERNEL as_much_as_fits(int *p, int *q) {
  WITH(scope(thread), order(acq_rel)) {
    int v = __atomic_load_n(p, __ATOMIC_SEQ_CST); // WANT: load atomic .* syncscope\("singlethread"\) acquire,
    __atomic_store_n(q, v, __ATOMIC_RELAXED); // WANT: store atomic .* release,
    __sync_val_compare_and_swap(p, v, 1); // WANT: cmpxchg .* acq_rel acquire,
  }
}
KERNEL failure_order_stays(int *p, int v) {
  WITH(order(relaxed)) { __atomic_compare_exchange_n(p, &v, 1, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE); } // WANT: acquire acquire,
}
KERNEL each_key_from_the_innermost(int *p, int v) {
  WITH(scope(agent), order(seq_cst)) { WITH(order(release)) { ADD(p, v); } } // WANT: syncscope\("agent"\) release,
}
KERNEL fences_stay(int *p, int v) {
  WITH(scope(agent), order(relaxed)) { __atomic_thread_fence(__ATOMIC_SEQ_CST); ADD(p, v); } // WANT: fence seq_cst
}
