// Each function must come out as one of our loops.
#define GLOBAL __attribute__((address_space(1)))
#define LOOP(name, T, expression) \
  extern "C" __attribute__((device)) T name(GLOBAL T *p, T v) { \
    [[clang::atomic(remote_memory, fine_grained_memory)]] { return expression; } \
  }
#define BUILTIN(operation) __hip_atomic_fetch_##operation(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define BITWISE(bits, T) LOOP(and##bits, T, BUILTIN(and)) LOOP(or##bits, T, BUILTIN(or)) LOOP(xor##bits, T, BUILTIN(xor))
#define WIDE(bits, T) \
  BITWISE(bits, unsigned T) \
  LOOP(sub##bits, unsigned T, __atomic_fetch_sub(p, v, __ATOMIC_SEQ_CST)) \
  LOOP(min##bits, T, BUILTIN(min)) LOOP(max##bits, T, BUILTIN(max)) \
  LOOP(umin##bits, unsigned T, BUILTIN(min)) LOOP(umax##bits, unsigned T, BUILTIN(max))

BITWISE(8, unsigned char)
BITWISE(16, unsigned short)
WIDE(32, int)
WIDE(64, long long)

#if __clang_major__ < 20
LOOP(add_f32, float, __builtin_amdgcn_global_atomic_fadd_f32(p, v))
LOOP(add_f64, double, __builtin_amdgcn_global_atomic_fadd_f64(p, v))
LOOP(min_f64, double, __builtin_amdgcn_global_atomic_fmin_f64(p, v))
LOOP(max_f64, double, __builtin_amdgcn_global_atomic_fmax_f64(p, v))
#endif
LOOP(inc32, unsigned, __builtin_amdgcn_atomic_inc32(p, v, __ATOMIC_RELAXED, "agent"))
LOOP(dec32, unsigned, __builtin_amdgcn_atomic_dec32(p, v, __ATOMIC_RELAXED, "agent"))
