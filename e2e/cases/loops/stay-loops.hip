// What only looks like an update keeps its loop, and so does an update whose promises fall short.
// RUN: %bare --offload-arch=gfx90a -O2
// RUN(-20): %bare --offload-arch=gfx90a -O2 -munsafe-fp-atomics
#include "loops.h"
#define FAST [[clang::atomic(PROMISES)]]

__device__ int calls;
namespace RAJA {
UPDATE(atomicMaxOfMagnitudes, double, u64, __builtin_fabs(a) < __builtin_fabs(b) ? b : a)
UPDATE(atomicMaxKeepingNaN, double, u64, b != b || a < b ? b : a)
UPDATE(atomicMaxTakingEitherZero, double, u64, b >= a ? b : a)
UPDATE(atomicMaxUpToLimit, int, u32, a < b && b != 1000 ? b : a)
UPDATE(atomicMaxOfPositives, int, u32, a < b && b > 0 ? b : a)
UPDATE(atomicAddTwice, double, u64, a + b + b)
UPDATE(atomicSubFrom, double, u64, b - a)
UPDATE(atomicAddFirstHalf, half2, u32, (half2{halves{_Float16(a.both.x + b.both.x), a.both.y}}))
UPDATE(atomicAddCrosswise, half2, u32, {a.both + b.both.yx})
INLINE double atomicAddCounted(double *p, double v) {
  double seen = load(p);
  do ++calls;
  while (!replace(p, seen, seen + v));
  return seen;
}
INLINE bool atomicMaxTellsIfItWon(int *p, int v) {
  for (int seen = load(p); seen < v;)
    if (replace(p, seen, v)) return true;
  return false;
}
}
UPDATE(safeAtomicAdd, double, u64, a + b)
UPDATE(not_an_api, double, u64, a + b)

KERNEL magnitudes(double *p, double v) { FAST { RAJA::atomicMaxOfMagnitudes(p + LANE, v); } } // LOOP
KERNEL keeps_nan(double *p, double v) { FAST { RAJA::atomicMaxKeepingNaN(p + LANE, v); } } // LOOP
KERNEL either_zero(double *p, double v) { FAST { RAJA::atomicMaxTakingEitherZero(p + LANE, v); } } // LOOP
KERNEL limit(int *p, int v) { FAST { RAJA::atomicMaxUpToLimit(p + LANE, v); } } // LOOP
KERNEL positives(int *p, int v) { FAST { RAJA::atomicMaxOfPositives(p + LANE, v); } } // LOOP
KERNEL twice(double *p, double v) { FAST { RAJA::atomicAddTwice(p + LANE, v); } } // LOOP
KERNEL reversed(double *p, double v) { FAST { RAJA::atomicSubFrom(p + LANE, v); } } // LOOP
KERNEL half_a_pair(half2 *p) { FAST { RAJA::atomicAddFirstHalf(p + LANE, *p); } } // LOOP
KERNEL crosswise(half2 *p) { FAST { RAJA::atomicAddCrosswise(p + LANE, *p); } } // LOOP
KERNEL side_effect(double *p, double v) { FAST { RAJA::atomicAddCounted(p + LANE, v); } } // LOOP
KERNEL other_result(int *p, int v) { FAST { *p = RAJA::atomicMaxTellsIfItWon(p + LANE, v); } } // LOOP
KERNEL safe(double *p, double v) { FAST { safeAtomicAdd(p + LANE, v); } } // LOOP
KERNEL unknown(double *p, double v) { [[clang::atomic(PROMISES, through_calls)]] { not_an_api(p + LANE, v); } } // LOOP

KERNEL unpromised(double *p, double v) { atomicAdd(p + LANE, v); } // LOOP
KERNEL no_default_counts(double *p, double v) { [[clang::atomic(no_remote_memory)]] { atomicAdd(p + LANE, v); } } // LOOP
KERNEL no_memory_promise(u32 *p, u32 v) { [[clang::atomic(ignore_denormal_mode)]] { desul::atomic_fetch_max(p + LANE, v); } } // LOOP
KERNEL keeps_denormals(float *p, float v) { [[clang::atomic(no_fine_grained_memory)]] { atomicAdd(p + LANE, v); } } // LOOP
KERNEL ordered(double *p, double v) { [[clang::atomic(PROMISES, order(release))]] { atomicMax(p + LANE, v); } } // LOOP
