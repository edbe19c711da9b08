// RUN(16-): %cuda --cuda-device-only --cuda-gpu-arch=sm_70 -Wall -Wextra
// EACH: -O0 | -O2 | -O2 -g -save-temps | -O2 -fgpu-rdc -fatomic=scope:system,order:acq_rel
#define KERNEL extern "C" __global__ void

KERNEL relaxed_at_device_scope(int *i, unsigned *u, unsigned long long *l, float *f, double *d) {
  atomicAdd(i, atomicSub(i, 1) + atomicExch(i, 2) + atomicMin(i, 3) + atomicAnd(i, 4) + atomicOr(i, 5) + atomicXor(i, 6));
  atomicMax(l, atomicInc(u, 9) + atomicDec(u, 9)); // WANT: inc.relaxed.gpu[\s\S]*max.relaxed.gpu\S*.u64|max.relaxed.gpu\S*.u64[\s\S]*inc.relaxed.gpu
  atomicAdd(d, atomicAdd(f, atomicExch(f, 1))); // WANT: add.relaxed.gpu\S*.f32
  // NEVER: fence|membar|acquire|release|acq_rel|\.sys|\.cta|\.cas
}
KERNEL compare(int *p) { atomicCAS(p, 1, 2); } // WANT: atom.cas.relaxed.gpu
// NEVER: fence|membar
KERNEL block(unsigned *p) { atomicMax_block(p, 1); } // WANT: max.relaxed.cta\S*.u32
KERNEL whole_system(float *p) {
  [[clang::atomic(scope(agent))]] { atomicAdd_system(p, 1); } // WANT: add.relaxed.sys\S*.f32
}
KERNEL governed(unsigned *p) {
  [[clang::atomic(scope(system), order(release))]] { atomicInc(p, 9); } // WANT: inc.release.sys
}
