// Operations that PTX has only in another width, or not at all.
#define FUNCTION(name, T, expression) extern "C" __attribute__((device, used)) T name(T *p, T v) { return expression; }
#define FETCH(operation, name, T) FUNCTION(operation##name, T, __atomic_fetch_##operation(p, v, __ATOMIC_RELAXED))
#define NARROW(bits, T) \
  FETCH(and, bits, unsigned T) FETCH(or, bits, unsigned T) FETCH(xor, bits, unsigned T) \
  FETCH(add, bits, unsigned T) FETCH(sub, bits, unsigned T) FETCH(nand, bits, unsigned T) \
  FETCH(min, bits, signed T) FETCH(max, bits, unsigned T) \
  FUNCTION(exchange##bits, unsigned T, __atomic_exchange_n(p, v, __ATOMIC_RELAXED)) \
  FUNCTION(multiply##bits, unsigned T, multiply(p, v))

template <class T> __attribute__((device)) T multiply(T *p, T v) {
  T old = __atomic_load_n(p, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(p, &old, T(1u * old * v), false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  return old;
}

NARROW(8, char)
NARROW(16, short)
FETCH(sub, 64, unsigned long long)
FETCH(sub, _f64, double)
extern "C" __attribute__((device, used)) float add_f32(float *p, float v) {
  [[clang::atomic(no_ignore_denormal_mode)]] { return __nvvm_atom_add_gen_f(p, v); }
}
#if __clang_major__ >= 17
FETCH(min, _f64, double)
FETCH(max, _f64, double)
#endif
