// Most functions come twice: under the promises, and with the loop that their header wrote.
#include "loops.h"
#define FUNCTION(name, T) extern "C" __attribute__((device, used)) T name(T *p, T v)
#define PROMISED(name, T, expression) FUNCTION(name, T) { [[clang::atomic(PROMISES)]] { return expression; } }
#define BOTH(name, T, expression) PROMISED(name, T, expression) FUNCTION(name##_as_written, T) { return expression; }

BOTH(min_f32, float, atomicMin(p, v))
BOTH(max_f32, float, atomicMax(p, v))
BOTH(min_f64, double, atomicMin(p, v))
BOTH(max_f64, double, atomicMax(p, v))
BOTH(fmin_f32, float, desul::atomic_fetch_min(p, v))
BOTH(fmax_f64, double, desul::atomic_fetch_max(p, v))
BOTH(choose_f32, float, desul::atomic_max_fetch(p, v))
BOTH(choose_f64, double, desul::atomic_fetch_min(p, v))
BOTH(add_f64, double, atomicAdd(p, v))
BOTH(sub_f64, double, atomicSub(p, v))
BOTH(sum_f64, double, desul::atomic_add_fetch(p, v))
BOTH(add_i64, long long, desul::atomic_fetch_add(p, v))
BOTH(min_i64, long long, desul::atomic_fetch_min(p, v))
BOTH(max_u32, u32, desul::atomic_fetch_max(p, v))
#if __clang_major__ >= (defined(__NVPTX__) ? 19 : 15)
PROMISED(add_pair, u32, as<u32>(unsafeAtomicAdd((Pair<_Float16> *)p, as<Pair<_Float16>>(v))))
PROMISED(add_half, unsigned short, as<unsigned short>(ADD((_Float16 *)p, as<_Float16>(v))))
#endif
