// Clang 14 to 19 crash on each of these.
// RUN: %ptx --cuda-gpu-arch=sm_70 -fatomic=scope:agent
// EACH: -O0 | -O2
#include "gpu.h"

KERNEL consumer(int *ready, int *value) {
  while (!__atomic_load_n(ready, __ATOMIC_ACQUIRE)) {} // WANT: ld.acquire.gpu
  value[1] = *value;
}
KERNEL producer(int *ready, int *value) {
  *value = 1;
  __atomic_store_n(ready, 1, __ATOMIC_RELEASE); // WANT: st.release.gpu
}
KERNEL producer_with_a_fence(int *ready) {
  __atomic_thread_fence(__ATOMIC_RELEASE);
  __atomic_store_n(ready, 1, __ATOMIC_RELAXED); // WANT: fence.acq_rel.sys[\s\S]*st.relaxed.gpu
}
