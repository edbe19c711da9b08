; // RUN(15-): --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O2 -fatomic=order:relaxed
; // EACH: -munsafe-fp-atomics | -fatomic=no_fine_grained_memory:on,scope:agent | -fno-atomic-fine-grained-memory
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %p, float %v) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = getelementptr float, ptr addrspace(1) %p, i32 %lane
  %old = atomicrmw fadd ptr addrspace(1) %cell, float %v seq_cst ; // WANT: global_atomic_add_f32
  ret void ; // NEVER: cmpswap|buffer_gl
}

declare i32 @llvm.amdgcn.workitem.id.x()
