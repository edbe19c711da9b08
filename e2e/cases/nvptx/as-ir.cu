// RUN: %ptx --cuda-gpu-arch=sm_70 -emit-llvm
// EACH: -O0 | -O2 -g
#include "gpu.h"

KERNEL from_cuda(int *p, int v) { __nvvm_atom_add_gen_i(p, v); } // WANT: atomicrmw add .* syncscope\("device"\) monotonic
KERNEL governed(int *p, int v) {
  [[clang::atomic(scope(block), order(release))]] { __atomic_store_n(p, v, __ATOMIC_SEQ_CST); } // WANT: syncscope\("block"\) release
}
KERNEL as_written(int *p, int v) { __sync_fetch_and_add(p, v); __sync_synchronize(); } // WANT: %\w+ seq_cst[\s\S]*fence seq_cst
