// RUN: %ptx --cuda-gpu-arch=sm_52 -O2
#include "gpu.h"

KERNEL from_cuda(int *p) { __nvvm_atom_add_gen_i(p, 1); } // WANT: red.add.global.u32
KERNEL ordered(double *p) {
  __atomic_fetch_add(p, 1, __ATOMIC_ACQ_REL); // WANT: membar.sys[\s\S]*ld.volatile[\s\S]*atom.cas.global.b64[\s\S]*membar.sys
}
