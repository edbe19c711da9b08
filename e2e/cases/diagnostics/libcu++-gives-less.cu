// RUN(19-): %cuda --cuda-device-only --cuda-gpu-arch=sm_70 -O2
#include <cuda/atomic>

__global__ void k(cuda::atomic<int, cuda::thread_scope_device> *p, float *f) {
  [[clang::atomic(order(release))]] { p->fetch_add(1, cuda::memory_order_relaxed); } // ERROR 12: 'atom.add.relaxed.gpu.u32'
  [[clang::atomic(scope(system))]] { p->store(1, cuda::memory_order_release); } // ERROR 12: 'st.release.gpu.b32'
  [[clang::atomic(order(release))]] { p->fetch_add(1, cuda::memory_order_release); }
  [[clang::atomic(order(seq_cst), scope(agent))]] { ++*p; }
  [[clang::atomic(order(acq_rel))]] { cuda::atomic_ref<float>(*f).fetch_max(1); }
  [[clang::atomic(order(relaxed), scope(block))]] { ++*p; }
}
