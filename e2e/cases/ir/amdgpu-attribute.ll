; // RUN(15-): --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib
; // EACH: -O0 | -O2
target triple = "amdgcn-amd-amdhsa"

define void @by_attribute(float addrspace(1)* %p, float %v) #0 {
  %1 = atomicrmw fadd float addrspace(1)* %p, float %v monotonic ; // NATIVE: add_f32
  %2 = atomicrmw fsub float addrspace(1)* %p, float %v syncscope("agent") monotonic
  ret void
}

define void @by_metadata(float addrspace(1)* %p, float %v) {
  %1 = atomicrmw fadd float addrspace(1)* %p, float %v monotonic, !amdgpu.no.fine.grained.memory !0 ; // NATIVE: add_f32
  ret void
}

define void @no_default(float addrspace(1)* %p, float %v) {
  %1 = atomicrmw fadd float addrspace(1)* %p, float %v monotonic ; // LOOP
  ret void
}

define void @turned_off(float addrspace(1)* %p, float %v) "amdgpu-unsafe-fp-atomics"="false" {
  %1 = atomicrmw fadd float addrspace(1)* %p, float %v monotonic ; // LOOP
  ret void
}

attributes #0 = { "amdgpu-unsafe-fp-atomics"="true" }
!0 = !{}
