// RUN: %bare --offload-arch=gfx90a -Wall -Wextra -Wpedantic -Werror
// EACH: -O0 | -O2 -g
#include "gpu.h"
#define FAST [[clang::atomic(PROMISES)]]

KERNEL inner_block_wins(float *p) {
  FAST { [[clang::atomic(fine_grained_memory)]] { ADD(p + LANE, 1.f); } } // LOOP
}
KERNEL keys_come_from_several_blocks(float *p) {
  [[clang::atomic(no_fine_grained_memory, no_ignore_denormal_mode)]] {
    [[clang::atomic(ignore_denormal_mode)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
  }
}
KERNEL ends_at_its_brace(float *p, int n) {
  FAST { if (n) return; }
  ADD(p + LANE, 1.f); // LOOP
}
KERNEL entered_by_goto(float *p, int n) {
  goto inside;
  FAST {
    p[0] = n;
  inside:
    ADD(p + LANE, 1.f); // NATIVE: add_f32
  }
}
KERNEL holds_case_labels(float *p, int n) {
  switch (n) FAST {
    case 1: ADD(p + LANE, 1.f); break; // NATIVE: add_f32
    default: ADD(p + LANE, 2.f);
  }
}
KERNEL keeps_its_else(float *p, int *q, int n) {
  if (n) FAST { p[0] = 1; } else MIN(q + LANE, 3); // WANT: atomic_smin
  if (n > 1) FAST { p[1] = 1; }
}
KERNEL lambda_body_is_its_own(float *p, int *q) {
  FAST {
    MIN(q + LANE, 1);
    [=] { ADD(p + LANE, 1.f); }(); // NEVER: atomic_add_f32
  }
}
KERNEL block_in_lambda(float *p) {
  [=] { FAST { ADD(p + LANE, 1.f); } }(); // NATIVE: add_f32
}
template <class T> __device__ constexpr T twice(T *p, T v) {
  FAST {
    if (p) ADD(p, v);
    return v + v;
  }
}
static_assert(twice<int>(nullptr, 2) == 4);
KERNEL constexpr_template(float *p) { twice(p + LANE, 1.f); } // NATIVE: add_f32

// Each is the same add, so the optimiser would merge them if it could not tell them apart.
KERNEL not_merged(float *p, int n) {
  if (n) FAST { ADD(p + LANE, 1.f); } // WANT: atomic_add_f32
  else [[clang::atomic(SAFETY)]] { ADD(p + LANE, 1.f); } // WANT: atomic_cmpswap
}
KERNEL loop_inside_a_loop(int *p, int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) [[clang::atomic(SAFETY)]] { sum += i & 1 ? MIN(p + LANE, sum) : MIN(p, i); } // LOOP
  p[0] = sum;
}
KERNEL users_own_annotation(float *p, int n) {
  FAST { ADD(p + __builtin_annotation(n, "mine") + LANE, 1.f); } // NATIVE: add_f32
}
