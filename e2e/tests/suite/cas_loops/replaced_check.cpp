// Compares the functions of replaced.hip with the loops that they replace, and runs them under contention.
#include "race.h"

#include <cstring>
#include <random>
#include <sys/mman.h>

extern "C" bool is_shared(void *) { return false; }
extern "C" bool is_private(void *) { return false; }

#define BOTH(name, T) DECLARE(name, T) DECLARE(name##_as_written, T)
BOTH(min_f32, float) BOTH(max_f32, float) BOTH(min_f64, double) BOTH(max_f64, double)
BOTH(fmin_f32, float) BOTH(fmax_f64, double) BOTH(add_f64, double) BOTH(sub_f64, double) BOTH(sum_f64, double)
BOTH(choose_f32, float) BOTH(choose_f64, double)
BOTH(add_i64, int64_t) BOTH(min_i64, int64_t) BOTH(max_u32, uint32_t) DECLARE(add_pair, uint32_t) DECLARE(add_half, uint16_t)

template <class T> bool same_bits(T a, T b) { return !std::memcmp(&a, &b, sizeof a); }
// Neither the C library nor arithmetic says which zero or which NaN comes out.
template <class T> bool same_number(T a, T b) { return a == b || (a != a && b != b); }

template <class T> std::vector<T> operands() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> all;
  for (T value : {T(0), T(1), Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()})
    all.insert(all.end(), {value, T(-value)});
  all.push_back(Limits::lowest());
  for (std::mt19937_64 random(7); all.size() < 80;) {
    uint64_t bits = random();
    T value;
    std::memcpy(&value, &bits, sizeof value);
    if (value == value) all.push_back(value);
  }
  return all;
}

template <class T> void compare(Operation<T> ours, Operation<T> loop, bool (*same)(T, T)) {
  for (T start : operands<T>())
    for (T operand : operands<T>()) {
      T cell = start, reference = start;
      CHECK(same(ours(&cell, operand), loop(&reference, operand)) && same(cell, reference));
    }
}
#define COMPARE(name, same) compare(name, name##_as_written, same)

template <class T> T left_by(Operation<T> operation, T cell, T operand) { return operation(&cell, operand), cell; }

// The cell lies in memory that a write would fault on.
template <class T> void check_no_write(Operation<T> operation, T held, T operand) {
  T *cell = (T *)mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *cell = held;
  CHECK(!mprotect(cell, sizeof(T), PROT_READ) && same_bits(operation(cell, operand), held));
}

// A half that counts up to 2048 beside a neighbour that an add of either zero would change.
inline void check_single_half() {
  for (uint16_t neighbour : {0x8000, 0x7c01})
    for (int own : {0, 1}) {
      alignas(4) uint16_t cells[2] = {neighbour, neighbour};
      cells[own] = 0;
      race([&](int, int i) { return i < 2048 / threads ? add_half(cells + own, 0x3c00) : 0; });
      CHECK(cells[own] == 0x6800 && cells[1 - own] == neighbour);
    }
}

int main() {
  COMPARE(min_f32, same_bits), COMPARE(max_f32, same_bits), COMPARE(min_f64, same_bits), COMPARE(max_f64, same_bits);
  COMPARE(add_i64, same_bits), COMPARE(min_i64, same_bits), COMPARE(max_u32, same_bits);
  COMPARE(fmin_f32, same_number), COMPARE(fmax_f64, same_number);
  COMPARE(choose_f32, same_number), COMPARE(choose_f64, same_number);
  COMPARE(add_f64, same_number), COMPARE(sub_f64, same_number), COMPARE(sum_f64, same_number);

  CHECK(left_by<float>(max_f32, 1, NAN) == 1 && std::isnan(left_by<float>(max_f32, -NAN, 1)));
  CHECK(left_by<double>(fmax_f64, 1, NAN) == 1 && left_by<double>(fmax_f64, NAN, 1) == 1);
  CHECK(std::signbit(left_by<float>(max_f32, -0.f, 0)) && std::signbit(left_by<double>(min_f64, 0, -0.)));
  CHECK(std::isnan(left_by<double>(choose_f64, 1, NAN)) && left_by<double>(choose_f64, NAN, 1) == 1);
  check_no_write<float>(max_f32, 2, 1);
  check_no_write<double>(choose_f64, 1, 2);
  check_no_write<double>(min_f64, 2, 2);
  check_no_write<double>(fmax_f64, 2, 1);
  check_no_write<double>(fmax_f64, 2, NAN);

  check_extremes(min_f32, max_f32);
  check_extremes(min_f64, fmax_f64);
  check_add(add_f64);
#if __clang_major__ >= 15
  check_single_half();
  uint32_t pair = 0;
  race([&](int, int i) { return i < 2048 / threads ? add_pair(&pair, 0xb8003c00) : 0; });
  CHECK(pair == 0xe4006800);
#endif
  if (!failed) std::puts("exact");
}
