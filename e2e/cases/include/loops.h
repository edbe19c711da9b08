// Compare-and-swap loops in the manners of the vendors' headers and of portability layers, under their names.
#pragma once
#include "gpu.h"
#define INLINE __device__ inline
using u32 = unsigned;
using u64 = unsigned long long;

template <class T> INLINE T load(T *p) { return __hip_atomic_load(p, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
template <class T> INLINE bool replace(T *p, T &seen, T with) {
  return __hip_atomic_compare_exchange_strong(p, &seen, with, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T> INLINE T atomicCAS(T *p, T seen, T with) { return replace(p, seen, with), seen; }
template <class To, class From> INLINE To as(const From &from) {
  To to;
  __builtin_memcpy((void *)&to, (const void *)&from, sizeof to);
  return to;
}

// It goes round once more after its exchange, and so returns the new value.
INLINE float atomicMin(float *p, float v) {
  float seen = as<float>(load((u32 *)p));
  while (v < seen) seen = atomicCAS(p, seen, v);
  return seen;
}
template <class T> INLINE T atomicMax(T *p, T v) {
  T seen = load(p);
  for (bool done = false; !done && seen < v;) done = replace(p, seen, v);
  return seen;
}
// It takes -0.0 for less than 0.0.
INLINE double atomicMin(double *p, double v) {
  bool is_minus_zero = as<u64>(v) == 1ull << 63;
  double seen = load(p);
  while ((seen > v || (is_minus_zero && seen == 0)) && !replace(p, seen, v)) {}
  return seen;
}

// It starts with a plain load, always writes, and takes its operand by reference.
template <class Word, class T, class Combine> INLINE T update(const Combine &combine, T *p, const T &v) {
  Word found = *(Word *)p, guess;
  do {
    guess = found;
    found = atomicCAS((Word *)p, guess, as<Word>(combine(as<T>(guess), v)));
  } while (found != guess);
  return as<T>(found);
}
#define UPDATE(name, T, Word, expression) \
  INLINE T name(T *p, const T &v) { return update<Word>([](T a, T b) -> T { return expression; }, p, v); }
UPDATE(atomicAdd, double, u64, b + a)
UPDATE(atomicAdd, float, u32, a + b)
UPDATE(atomicSub, double, u64, a - b)
namespace desul {
UPDATE(atomic_fetch_add, long long, u64, u64(a) + u64(b))
UPDATE(atomic_fetch_xor, int, u32, a ^ b)
UPDATE(atomic_fetch_min, long long, u64, a < b ? a : b)
UPDATE(atomic_fetch_max, u32, u32, a > b ? a : b)
UPDATE(atomic_fetch_min, float, u32, __builtin_fminf(a, b))
UPDATE(atomic_fetch_max, double, u64, __builtin_fmax(b, a))
// A NaN on either side makes it store its operand.
UPDATE(atomic_fetch_min, double, u64, a < b ? a : b)
INLINE float atomic_max_fetch(float *p, float v) {
  float seen = load(p);
  while (!(seen > v) && !replace(p, seen, v)) {}
  return seen > v ? seen : v;
}
INLINE double atomic_add_fetch(double *p, double v) {
  double seen = load(p);
  while (!replace(p, seen, seen + v)) {}
  return seen + v;
}
}

typedef _Float16 halves __attribute__((ext_vector_type(2)));
struct half2 { halves both; };
UPDATE(atomicAdd, half2, u32, {a.both + b.both.yx.yx})
// Its copy constructor has it passed and returned in memory.
template <class Half> struct Pair {
  Half x, y;
  Pair() = default;
  __device__ Pair(Half x, Half y) : x(x), y(y) {}
  __device__ Pair(const Pair &other) : x(other.x), y(other.y) {}
};
template <class Half> INLINE Pair<Half> unsafeAtomicAdd(Pair<Half> *p, Pair<Half> v) {
  return update<u32>([](Pair<Half> a, Pair<Half> b) { return Pair<Half>(float(a.x) + float(b.x), a.y + b.y); }, p, v);
}
