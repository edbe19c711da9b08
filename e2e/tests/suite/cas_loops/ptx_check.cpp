// Runs the functions of ptx.cu, with one of these in the place of each PTX instruction.
#include "race.h"

#include <cstring>

#define INSTRUCTION(name, mnemonic, T, parameters, expression) \
  T name parameters asm(mnemonic); \
  T name parameters { return expression; }
#define LOAD(bits, Register) INSTRUCTION(ld##bits, "ld.b" #bits, Register, (uint##bits##_t * p), __atomic_load_n(p, __ATOMIC_RELAXED))
#define CAS(bits, T) INSTRUCTION(cas##bits, "atom.cas.b" #bits, T, (T * p, T old, T v), __sync_val_compare_and_swap(p, old, v))
#define BITWISE(op) INSTRUCTION(op##_word, "atom." #op ".b32", uint32_t, (uint32_t * p, uint32_t v), __sync_fetch_and_##op(p, v))
LOAD(8, uint16_t) LOAD(16, uint16_t) LOAD(32, uint32_t) LOAD(64, uint64_t)
CAS(16, uint16_t) CAS(32, uint32_t) CAS(64, uint64_t)
BITWISE(and) BITWISE(or) BITWISE(xor)
INSTRUCTION(add_long, "atom.add.u64", uint64_t, (uint64_t * p, uint64_t v), __sync_fetch_and_add(p, v))
INSTRUCTION(add_double, "atom.add.f64", uint64_t, (double *p, uint64_t v),
            __builtin_bit_cast(uint64_t, __atomic_fetch_add(p, __builtin_bit_cast(double, v), __ATOMIC_RELAXED)))

#define NARROW(bits, T) \
  DECLARE(and##bits, T) DECLARE(or##bits, T) DECLARE(xor##bits, T) DECLARE(add##bits, T) DECLARE(sub##bits, T) DECLARE(nand##bits, T) \
  DECLARE(min##bits, int##bits##_t) DECLARE(max##bits, T) DECLARE(exchange##bits, T) DECLARE(multiply##bits, T)
NARROW(8, uint8_t) NARROW(16, uint16_t)
DECLARE(sub64, uint64_t) DECLARE(sub_f64, double) DECLARE(add_f32, float) DECLARE(min_f64, double) DECLARE(max_f64, double)

// Each thread has a cell of its own among neighbours that the others change.
template <class T, class Next> void check_neighbours(Operation<T> operation, Next next) {
  alignas(8) T cells[threads] = {1, 3, 5, 7}, mine[threads] = {1, 3, 5, 7};
  race([&](int t, int i) {
    T operand = T((i * 40503u + t) | 1);
    CHECK(operation(cells + t, operand) == mine[t]);
    return mine[t] = T(next(mine[t], operand));
  });
  CHECK(!std::memcmp(cells, mine, sizeof cells));
}

#define NEIGHBOURS(operation, expression) \
  check_neighbours(operation##8, [](auto a, auto b) { return expression; }); \
  check_neighbours(operation##16, [](auto a, auto b) { return expression; })

int main() {
  check_bitwise(and8, or8, xor8);
  check_bitwise(and16, or16, xor16);
  NEIGHBOURS(add, a + b);
  NEIGHBOURS(sub, a - b);
  NEIGHBOURS(nand, ~(a & b));
  NEIGHBOURS(min, std::min(a, b));
  NEIGHBOURS(max, std::max(a, b));
  NEIGHBOURS(exchange, b);
  NEIGHBOURS(multiply, 1u * a * b);
  check_sequence<uint8_t>(add8, 9, 7, [](uint8_t value) { return value + 7; });
  check_sequence<uint8_t>(multiply8, 1, 3, [](uint8_t value) { return value * 3; });
  check_sequence<uint64_t>(sub64, 1000, 1ull << 50, [](uint64_t value) { return value - (1ull << 50); });
  check_sequence<double>(sub_f64, 100, 0.5, [](double value) { return value - 0.5; });
  check_add(add_f32);
#if __clang_major__ >= 17
  check_extremes(min_f64, max_f64);
#endif
  if (!failed) std::puts("exact");
}
