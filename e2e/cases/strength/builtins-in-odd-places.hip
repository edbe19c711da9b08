// No macro can add to these calls, so nothing in their functions is narrowed or made to lose a lock.
// RUN: %bare --offload-arch=gfx90a -emit-llvm -O2 -Wall -fatomic=scope:agent,order:relaxed
#include "gpu.h"

template <class... Arguments> __device__ int add(Arguments... arguments) { return __hip_atomic_fetch_add(arguments...); }
template <class T> __device__ auto take(T *lock) -> decltype(__sync_lock_test_and_set(lock, 1)) { return __sync_lock_test_and_set(lock, 1); }

KERNEL from_a_pack(int *p, int v) { add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM); } // NEVER: agent
KERNEL lock(int *p) { while (take(p)) {} } // WANT: xchg .*"agent"\) acquire
KERNEL others(int *p, int v) { __sync_fetch_and_add(p, v); } // WANT: "agent"\) monotonic
