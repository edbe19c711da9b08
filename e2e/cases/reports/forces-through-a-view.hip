// One side of a pair force is subtracted, through a view inside a lambda.
// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"

struct Cell {
  double *at;
  __device__ void operator+=(double v) const { __atomic_fetch_add(at, v, __ATOMIC_RELAXED); }
  __device__ void operator-=(double v) const { __atomic_fetch_sub(at, v, __ATOMIC_RELAXED); }
};
template <class Body> __device__ void per_lane(Body body) { body(LANE); }
__device__ inline void push_apart(double *force, const int *partner) {
  per_lane([=](int i) { Cell{force + i} += i; Cell{force + partner[i]} -= i; });
}

KERNEL on_the_device(double *force, const int *partner) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, scope(agent), through_calls)]] { push_apart(force, partner); }
  // NATIVE: add_f64[\s\S]*add_f64
}
KERNEL in_managed_memory(double *force, const int *partner) {
  [[clang::atomic(remote_memory, fine_grained_memory, through_calls)]] { push_apart(force, partner); } // LOOP
}
