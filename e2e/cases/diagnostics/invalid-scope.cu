// RUN: %ptx --cuda-gpu-arch=sm_70
#include "gpu.h"

KERNEL k(int *p) { __hip_atomic_store(p, 1, __ATOMIC_RELAXED, 9); } // ERROR 63: scope argument to atomic operation is invalid
