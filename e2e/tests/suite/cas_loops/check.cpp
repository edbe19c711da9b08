// Runs the loops of loops.hip under contention. Prints "exact", or the lines that fail.
#include "race.h"

#define BITWISE(bits) DECLARE(and##bits, uint##bits##_t) DECLARE(or##bits, uint##bits##_t) DECLARE(xor##bits, uint##bits##_t)
#define WIDE(bits) \
  BITWISE(bits) DECLARE(sub##bits, uint##bits##_t) DECLARE(min##bits, int##bits##_t) DECLARE(max##bits, int##bits##_t) \
  DECLARE(umin##bits, uint##bits##_t) DECLARE(umax##bits, uint##bits##_t)
BITWISE(8) BITWISE(16) WIDE(32) WIDE(64) DECLARE(inc32, uint32_t) DECLARE(dec32, uint32_t)
DECLARE(add_f32, float) DECLARE(add_f64, double) DECLARE(min_f64, double) DECLARE(max_f64, double)

int main() {
  check_bitwise(and8, or8, xor8);
  check_bitwise(and16, or16, xor16);
  check_bitwise(and32, or32, xor32);
  check_bitwise(and64, or64, xor64);
  check_sequence<uint32_t>(sub32, 1000, 7, [](uint32_t value) { return value - 7; });
  check_sequence<uint64_t>(sub64, 1000, 1ull << 50, [](uint64_t value) { return value - (1ull << 50); });
  check_sequence<uint32_t>(inc32, 5000, 998, [](uint32_t value) { return value >= 998 ? 0 : value + 1; });
  check_sequence<uint32_t>(dec32, 5000, 998, [](uint32_t value) { return value == 0 || value > 998 ? 998 : value - 1; });
  check_extremes(min32, max32);
  check_extremes(min64, max64);
  check_extremes(umin32, umax32);
  check_extremes(umin64, umax64);
#if __clang_major__ < 20
  check_add(add_f32);
  check_add(add_f64);
  check_extremes(min_f64, max_f64);
  double cell = NAN;
  CHECK(std::isnan(min_f64(&cell, 2)) && max_f64(&cell, NAN) == 2 && cell == 2);
#endif
  if (!failed) std::puts("exact");
}
