// RUN: %bare --offload-arch=gfx90a -O2
#include <vendor.h>

namespace mine {
__device__ inline void bump(float *p) { ADD(p, 1.f); }
}
__device__ inline void indirectly(float *p) { mine::bump(p); }
__device__ inline void no_atomic(float *p) { *p = 1; }
template <class T> __device__ void instantiated_twice(float *p) {
  [[clang::atomic(PROMISES)]] { indirectly(p); } // WARNING 12: calls 'indirectly', which has one; add 'through_calls'.*\[-Watomic-unreached\]
}

KERNEL warns(float *p) {
  [[clang::atomic(PROMISES)]] { mine::bump(p + LANE); } // WARNING 12: calls 'mine::bump'
  VENDOR_CAUTION { [=] { ADD(p, 1.f); }(); } // WARNING 3: calls a function that has one
  instantiated_twice<int>(p); // LOOP
  instantiated_twice<char>(p);
}
KERNEL silent(float *p, double *d, int *q) {
  [[clang::atomic(PROMISES)]] { no_atomic(p); }
  [[clang::atomic(PROMISES)]] { mine::bump(p); atomicAdd(d, 1); }
  [[clang::atomic(PROMISES)]] { mine::bump(p); __atomic_store_n(q, 1, __ATOMIC_RELAXED); }
  [[clang::atomic(PROMISES, through_calls)]] { mine::bump(p); }
  vendor_misses_its_helper(q);
}
inline void host_bump(int *p) { __atomic_fetch_or(p, 1, __ATOMIC_RELAXED); }
void on_the_host(int *p) { [[clang::atomic(PROMISES)]] { host_bump(p); } }
