// RUN: %ptx --cuda-gpu-arch=sm_70
// EACH: -O0 -g | -O2 | -O2 -save-temps
#include "gpu.h"
#define PTX(text) asm volatile(text " [%0], 1;" : : "l"(p) : "memory")

KERNEL k(int *p) {
  [[clang::atomic(order(release))]] { PTX("red.relaxed.gpu.add.u32"); } // ERROR 12: 'red.relaxed.gpu.add.u32' in 'k' is less safe
  [[clang::atomic(scope(system))]] { PTX("red.add.u32"); } // ERROR 12: 'red.add.u32'
  [[clang::atomic(scope(agent))]] { PTX("{ st.release.cta.u32"); } // ERROR 12: 'st.release.cta.u32'
  [[clang::atomic(order(seq_cst))]] { PTX("st.release.gpu.u32"); } // ERROR 12: 'st.release.gpu.u32'
  [[clang::atomic(scope(block), order(relaxed))]] { PTX("red.release.sys.add.u32"); }
  [[clang::atomic(scope(agent), order(acq_rel))]] { PTX("st.release.sys.u32"); }
  [[clang::atomic(order(seq_cst))]] { PTX("fence.sc.gpu;\n\tst.relaxed.gpu.u32"); }
  [[clang::atomic(order(release))]] { __nvvm_membar_gl(); PTX("red.add.u32"); }
}

__device__ inline void atomicAdd(int *p) { PTX("red.relaxed.gpu.add.u32"); }
KERNEL each_call_is_blamed(int *p) {
  [[clang::atomic(order(release))]] { atomicAdd(p); } // ERROR 12: 'red.relaxed.gpu.add.u32'
  [[clang::atomic(order(release))]] { atomicAdd(p); } // ERROR 12: 'red.relaxed.gpu.add.u32'
}
