// RUN: %ptx --cuda-gpu-arch=sm_70 -O2
#include "gpu.h"
#define THREAD __nvvm_read_ptx_sreg_tid_x()
struct View { int size; int *data; };

KERNEL relaxed_is_no_barrier(int *__restrict data, int *__restrict count) {
  *data = 1;
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); // WANT: red.add.relaxed.sys.global.u32
  *data += 1; // NEVER: \bld.global|st.global[\s\S]*st.global
}
KERNEL acquire_is_one(int *data, int *flag, int *out) {
  int before = *data;
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
  *out = before + *data; // WANT: ld.global[\s\S]*ld.acquire.sys.global[\s\S]*ld.global
}
KERNEL release_is_one(int *data, int *flag) {
  *data = 1;
  __atomic_fetch_add(flag, 1, __ATOMIC_RELEASE);
  *data = 2; // WANT: st.global[\s\S]*red.add.release.sys[\s\S]*st.global
}
KERNEL relaxed_load_stays_in_its_loop(int *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) {} // WANT: :\n+ld.relaxed.sys[\s\S]*bra
}
KERNEL fence_acquires_through_it(int *p, int n) {
  __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); // WANT: atom.add.relaxed
  if (n) __atomic_thread_fence(__ATOMIC_ACQUIRE);
  __atomic_fetch_or(p, n, __ATOMIC_RELAXED); // WANT: red.or.relaxed
}
NOINLINE __device__ void acquire() { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
NOINLINE __device__ void arrive(int *p) { __atomic_fetch_or(p, 1, __ATOMIC_RELAXED); }
KERNEL fence_in_another_function(int *p) {
  __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); // NEVER: \bred\.
  arrive(p); // WANT: atom.or
  acquire();
}
KERNEL in_a_struct(View view) {
  for (int *p = view.data; p < view.data + view.size; p += THREAD) __nvvm_atom_add_gen_i(p, 1); // WANT: red\S*.global
}
KERNEL either_memory(int *p, int n) {
  __shared__ int tile[64];
  __nvvm_atom_add_gen_i(n ? p : tile + THREAD, 1); // WANT: red.add.relaxed.gpu.u32
}
KERNEL on_the_stack(int *out, int n) {
  int cells[64] = {};
  for (int i = 0; i < n; ++i) __atomic_fetch_add(cells + out[i], 1, __ATOMIC_SEQ_CST); // NEVER: \b(atom|red)\.
  *out = cells[n];
}
