// RUN: %ptx --cuda-gpu-arch=sm_70 -O2 -fatomic-report
#include "gpu.h"

__device__ inline float atomicAdd(float *p, float v) { return __nvvm_atom_add_gen_f(p, v); }
__device__ inline unsigned atomicInc(unsigned *p, unsigned v) { return __nvvm_atom_inc_gen_ui(p, v); }

KERNEL cuda(float *p, unsigned *q) {
  atomicAdd(p, 1.f); // REMARK 3: atomicAdd \(fadd float, agent, relaxed\) on sm_70: native: red.add.relaxed.gpu.global.f32 \[
  *p = atomicInc(q, 9); // REMARK 8: atomicInc \(uinc_wrap i32, agent, relaxed\) on sm_70: native: atom.inc
  [[clang::atomic(no_ignore_denormal_mode)]] {
    atomicAdd(p + 1, 1.f); // REMARK 5: CAS loop: a block or a flag asks for safety here \[
  }
}

KERNEL sequential(int *p, char *q) {
  __atomic_fetch_add(p, 1, __ATOMIC_SEQ_CST); // REMARK 3: its order costs fence.sc.sys; if it orders no other access, wrap it in \[\[clang::atomic\(order\(relaxed\)\)\]\]
  __atomic_fetch_add(q, 1, __ATOMIC_RELAXED); // REMARK 3: CAS loop: sm_70 has no 8-bit atomic add \[
  __nvvm_membar_gl(); // REMARK 3: fence, agent, seq_cst on sm_70: native: (membar.gl|fence.sc.gpu), which no option changes
}

KERNEL in_assembly(int *p) {
  asm volatile("red.release.sys.max.s32 [%0], 1;" : : "l"(p)); // REMARK 3: max i32, system, release on sm_70: inline assembly: red.release.sys.max.s32, which no option reaches
  asm volatile("red.min.u32 [%0], 1;" : : "l"(p)); // REMARK 3: umin i32
}

KERNEL unshared(int *p) {
  int local[8] = {};
  __atomic_fetch_add(local + *p, 1, __ATOMIC_RELAXED); // REMARK 3: removed: no other thread can see this memory
  *p = local[p[1]];
}

KERNEL aggregated(int *p, int *at) {
  int *cell = p + at[__nvvm_read_ptx_sreg_tid_x()];
  [[clang::atomic(aggregate)]] {
    __atomic_fetch_add(cell, 1, __ATOMIC_RELAXED); // REMARK 5: aggregated: lanes that update one address combine their values; red.add
    __atomic_fetch_add(cell, 1, __ATOMIC_RELEASE); // REMARK 5: native: red.add.release.*does not aggregate it: only relaxed atomics are combined
  }
}
