// There are 2^40 paths to the atomic, and two contexts on them.
// RUN: %bare --offload-arch=gfx90a -O0 -emit-llvm
#include "gpu.h"

template <int N> __device__ void descend(float *p) {
  if constexpr (N == 0) {
    ADD(p, 1.f);
  } else {
    [[clang::atomic(no_remote_memory, through_calls)]] { descend<N - 1>(p); }
    [[clang::atomic(remote_memory, through_calls)]] { descend<N - 1>(p); }
  }
}
KERNEL k(float *p) { [[clang::atomic(PROMISES, through_calls)]] { descend<40>(p); } } // WANT: atomicrmw fadd.*no.fine.grained|atomic.fadd
