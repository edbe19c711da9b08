// Clang puts an outer scope's cleanups among a block's instructions when the block's return is the only way out.
// RUN: %bare --offload-arch=gfx90a -Wno-atomic-unreached
// EACH: -O0 | -O0 -g | -O2
#include "gpu.h"
#define FAST [[clang::atomic(PROMISES, through_calls)]]
#define SAFE [[clang::atomic(SAFETY, through_calls)]]

__device__ float total;
__device__ int lowest;
struct Count { __device__ ~Count() { ADD(&total + LANE, 1.f); } };
struct Lower { __device__ ~Lower() { MIN(&lowest + LANE, 1); } };
__device__ void count(int *) { ADD(&total + LANE, 1.f); }

__device__ int empty_object(int *p) { Count count; FAST { return *p; } }
__device__ int array(int *p) { Count counts[3]; FAST { return *p; } }
__device__ int attribute(int *p) { int n __attribute__((cleanup(count))) = 0; FAST { return *p + n; } }

KERNEL outer_empty_object(int *p) { *p = empty_object(p); } // LOOP
KERNEL outer_array(int *p) { *p = array(p); } // LOOP
KERNEL outer_cleanup_attribute(int *p) { *p = attribute(p); } // LOOP
KERNEL explicit_destructor_call(int *p) {
  union Slot { Lower lower; __device__ Slot() {} __device__ ~Slot() {} } slot;
  SAFE { slot.lower.~Lower(); } // LOOP
}
KERNEL ordinary_call_on_a_local(int *p) {
  int n = *p;
  FAST { count(&n); } // NATIVE: add_f32
}
