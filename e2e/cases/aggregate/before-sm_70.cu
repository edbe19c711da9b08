// RUN(19-19): %ptx --cuda-gpu-arch=sm_60 -O2 -fatomic=aggregate:on
#include "gpu.h"

KERNEL scatter(float *p, int *at) {
  __nvvm_atom_add_gen_f(p + at[__nvvm_read_ptx_sreg_tid_x()], 1); // WANT: red.add.gpu.global.f32
  // NEVER: activemask|shfl
}
