// RUN(17-): --target=nvptx64-nvidia-cuda -march=sm_80 -std=c99 -pedantic -Wall -nogpulib --cuda-feature=+ptx70 --cuda-path=/nonexistent
// EACH: -O0 | -O2

void sum(float *p, float v) { __nvvm_atom_add_gen_f(p, v); } // WANT: add.relaxed.gpu.f32
void publish(int *p) { __atomic_store_n(p, 1, __ATOMIC_RELEASE); } // WANT: st.release.sys.b32
