// Runs the loops of loops.hip under contention. Prints "exact", or the lines that fail.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <thread>
#include <vector>

#define DECLARE(name, T) extern "C" T name(T *, T);
#define BITWISE(bits) DECLARE(and##bits, uint##bits##_t) DECLARE(or##bits, uint##bits##_t) DECLARE(xor##bits, uint##bits##_t)
#define WIDE(bits) \
  BITWISE(bits) DECLARE(sub##bits, uint##bits##_t) DECLARE(min##bits, int##bits##_t) DECLARE(max##bits, int##bits##_t) \
  DECLARE(umin##bits, uint##bits##_t) DECLARE(umax##bits, uint##bits##_t)
BITWISE(8) BITWISE(16) WIDE(32) WIDE(64) DECLARE(inc32, uint32_t) DECLARE(dec32, uint32_t)
DECLARE(add_f32, float) DECLARE(add_f64, double) DECLARE(min_f64, double) DECLARE(max_f64, double)

constexpr int threads = 4, rounds = 100000, total = threads * rounds;
std::atomic<bool> failed;
#define CHECK(condition) (void)((condition) || failed.exchange(true) || std::printf("line %d: %s\n", __LINE__, __PRETTY_FUNCTION__))
template <class T> using Operation = T (*)(T *, T);

// The results of step(thread, round) from all threads, sorted.
template <class Step> auto race(Step step) {
  std::vector<decltype(step(0, 0))> results(total);
  std::vector<std::thread> pool;
  std::atomic<int> waiting{threads};
  for (int t = 0; t < threads; ++t)
    pool.emplace_back([&, t] {
      for (--waiting; waiting;) std::this_thread::yield();
      for (int i = 0; i < rounds; ++i) results[t * rounds + i] = step(t, i);
    });
  for (auto &thread : pool) thread.join();
  std::sort(results.begin(), results.end());
  return results;
}

// The old values are exactly those that one thread would have seen.
template <class T, class Next> void check_sequence(Operation<T> operation, T start, T operand, Next next) {
  T cell = start, serial = start;
  auto seen = race([&](int, int) { return operation(&cell, operand); });
  std::vector<T> expected;
  for (int i = 0; i < total; ++i, serial = next(serial)) expected.push_back(serial);
  std::sort(expected.begin(), expected.end());
  CHECK(seen == expected && cell == serial);
}

// Each thread owns one bit of each of four neighbouring cells, and always finds it as it left it.
template <class T> void check_bitwise(Operation<T> clear, Operation<T> set, Operation<T> flip) {
  alignas(8) T cells[4] = {1, 1, 1, 1};
  race([&](int t, int i) {
    T bit = T(1) << (sizeof(T) * 8 - 1 - t), *cell = cells + (i + t) % 4;
    CHECK(!(set(cell, bit) & bit) && (flip(cell, bit) & bit) && !(flip(cell, bit) & bit) && (clear(cell, T(~bit)) & bit));
    return 0;
  });
  CHECK(std::count(cells, cells + 4, T(1)) == 4);
}

// The operands cross the sign bit, and a thread never finds the cell behind its own last operand.
template <class T> void check_extremes(Operation<T> min, Operation<T> max) {
  T middle = std::numeric_limits<T>::is_signed ? T(0) : T(std::numeric_limits<T>::max() / 2);
  T low = middle + total, high = middle - total;
  race([&](int t, int i) {
    T step = T(i * threads + t) - T(total / 2);
    T was_low = min(&low, middle - step), was_high = max(&high, middle + step);
    CHECK(i == 0 || (was_low <= T(middle - step + threads) && was_high >= T(middle + step - threads)));
    return 0;
  });
  CHECK(low == T(middle - (total / 2 - 1)) && high == T(middle + (total / 2 - 1)));
}

template <class T> void check_add(Operation<T> add) {
  check_sequence<T>(add, -100, 0.5, [](T value) { return value + T(0.5); });
  T cell = NAN, tiny = std::numeric_limits<T>::denorm_min();
  race([&](int, int) { return CHECK(std::isnan(add(&cell, 1))), 0; });
  cell = -0.0;
  CHECK(std::signbit(add(&cell, -0.0)) && std::signbit(add(&cell, 0.0)) && !std::signbit(cell));
  check_sequence<T>(add, 0, tiny, [=](T value) { return value + tiny; });
}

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
