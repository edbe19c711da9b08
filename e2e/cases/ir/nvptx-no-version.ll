; // RUN(17-21): --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path=/nonexistent -O2
; // RUN(23-): --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path=/nonexistent -O2
; Without CUDA no PTX version is named, and the architecture implies one. Clang 22 refuses that.
target triple = "nvptx64-nvidia-cuda"

define void @add_half(ptr %p, half %v) {
  %old = atomicrmw fadd ptr %p, half %v monotonic, align 2 ; // WANT: noftz.f16
  ret void ; // NEVER: \.cas
}
