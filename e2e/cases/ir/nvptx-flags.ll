; // RUN(17-): --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70 --cuda-path=/nonexistent -O2 -fatomic=scope:agent,order:relaxed
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @lowered(ptr %p, <2 x half> %v) {
  %1 = atomicrmw umax ptr %p, i64 7 seq_cst ; // WANT: red.max.relaxed.gpu.global.u64
  %2 = atomicrmw fmin ptr %p, float 1.0 release ; // WANT: ld.relaxed.gpu.global.b32[\s\S]*atom.cas.release.gpu.global.b32
  %3 = atomicrmw fadd ptr %p, half 1.0 monotonic ; // WANT: red.add.relaxed.gpu.global.noftz.f16
  ret void
}
