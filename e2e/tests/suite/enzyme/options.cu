// Gradients that keep their atomics. Each name says what the source asks of them.
#include "gpu.h"

#define SIGNATURE(name) static DEVICE void name(float *__restrict y, const float *__restrict x, const float *w, int n)
#define PROMISES no_fine_grained_memory, ignore_denormal_mode

SIGNATURE(silent) { y[LANE] = x[0] * 3; }
GRADIENT(silent, float)

SIGNATURE(fast) { [[clang::atomic(PROMISES)]] { y[LANE] = x[0] * 3; } }
GRADIENT(fast, float)

SIGNATURE(safe) { [[clang::atomic(fine_grained_memory)]] { y[LANE] = x[0] * 3; } }
GRADIENT(safe, float)

SIGNATURE(fast_and_silent) {
  float own;
  [[clang::atomic(PROMISES)]] { own = x[0]; }
  y[LANE] = own * w[0];
}
GRADIENT(fast_and_silent, float)

// The read leaves the loop, and loses its location.
SIGNATURE(fast_hoisted) {
  for (int i = 0; i < n; i++) [[clang::atomic(PROMISES)]] { y[i] = x[0] * i; }
}
GRADIENT(fast_hoisted, float)

// The two reads become one.
SIGNATURE(safe_merged) {
  float own;
  if (LANE & 1) [[clang::atomic(fine_grained_memory)]] { own = x[1]; }
  else [[clang::atomic(PROMISES)]] { own = w[2]; }
  y[LANE] = own * own;
}
GRADIENT(safe_merged, float)

static DEVICE float first(const float *p) { return p[0]; }
static DEVICE APART float second(const float *p, int i) { return p[i] * p[i]; }
static DEVICE float third(const float *p) { return p[2]; }

SIGNATURE(fast_through_calls) { [[clang::atomic(PROMISES, through_calls)]] { y[LANE] = first(x) * second(w, n); } }
GRADIENT(fast_through_calls, float)

SIGNATURE(silent_in_callees) { [[clang::atomic(PROMISES)]] { y[LANE] = first(x) * second(w, n); } }
GRADIENT(silent_in_callees, float)

SIGNATURE(safe_through_calls) { [[clang::atomic(fine_grained_memory, through_calls)]] { y[LANE] = third(x) * 3; } }
GRADIENT(safe_through_calls, float)

// `silent` serves this kernel too.
KERNEL void gradient_fast_at_the_call(float *y, float *dy, const float *x, float *dx, const float *w, float *dw, int n) {
  [[clang::atomic(PROMISES)]] { __enzyme_autodiff((void *)silent, y, dy, x, dx, w, dw, n); }
}

// Its own atomic is at the system's scope, as Enzyme's are, and takes no promise from a flag.
static DEVICE float atomicAdd_system(float *p, float value) { return __atomic_fetch_add(p, value, __ATOMIC_RELAXED); }
KERNEL void gradient_safe_by_name(float *total) { atomicAdd_system(total, 1); }
