// RUN: %bare --offload-arch=gfx90a -Wall -Wextra -Werror
// EACH: -O0 | -O0 -g | -O2 -g | -O3 -fgpu-rdc -Xclang -S
#include "gpu.h"
#define FAST [[clang::atomic(PROMISES, through_calls)]]

__device__ NOINLINE void leaf(float *p) {
  struct Local { float one; } local{1};
  for (int i = 0; i < 2; ++i) ADD(p + i, local.one);
}
__device__ inline void middle(float *p) { leaf(p); }
template <class F> __device__ void apply(F f) { f(LANE); }
__device__ void odd(float *p, int n);
__device__ NOINLINE void even(float *p, int n) { if (n) odd(p, n - 1); ADD(p, 1.f); }
__device__ NOINLINE void odd(float *p, int n) { if (n) even(p, n - 1); ADD(p, 2.f); }
__device__ inline void cautious(float *p) { [[clang::atomic(fine_grained_memory)]] { leaf(p); ADD(p, 1.f); } }
__device__ inline void completes(float *p) { [[clang::atomic(ignore_denormal_mode)]] { ADD(p, 1.f); } }
struct Flush { float *p; __device__ ~Flush(); };
__device__ Flush::~Flush() { ADD(p, 1.f); }

KERNEL two_levels(float *p) { FAST { middle(p + LANE); } } // NATIVE: add_f32
KERNEL other_caller(float *p) { middle(p + LANE); } // LOOP
KERNEL lambda(float *p) { FAST { apply([=](int i) { ADD(p + i, 1.f); }); } } // NATIVE: add_f32
KERNEL recursion(float *p, int n) { FAST { even(p + LANE, n); } } // NATIVE: add_f32
KERNEL other_recursion(float *p, int n) { odd(p + LANE, n); } // LOOP
KERNEL callees_block_wins(float *p) { FAST { cautious(p + LANE); } } // LOOP
KERNEL callee_adds_a_key(float *p) {
  [[clang::atomic(no_fine_grained_memory, through_calls)]] { completes(p + LANE); } // NATIVE: add_f32
}
KERNEL switched_off(float *p) { FAST { [[clang::atomic(no_through_calls)]] { middle(p + LANE); } } } // LOOP
KERNEL inner_destructor(float *p) { FAST { Flush flush{p + LANE}; } } // NATIVE: add_f32
// Clang puts this destructor's call right before the return, among the block's instructions.
KERNEL outer_destructor(float *p, volatile int *done) {
  Flush flush{p + LANE}; // LOOP
  for (;;) FAST { if (*done) return; }
}
