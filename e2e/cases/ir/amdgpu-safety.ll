; // RUN: --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -fatomic=no_remote_memory:off
target triple = "amdgcn-amd-amdhsa"

define void @beats_the_attribute(double addrspace(1)* %p, double %v) "amdgpu-unsafe-fp-atomics"="true" {
  %1 = atomicrmw fadd double addrspace(1)* %p, double %v syncscope("agent") monotonic ; // LOOP
  ret void
}
