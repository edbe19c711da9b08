// Runs an operation under contention, and prints the line of the first check that fails.
#pragma once
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <thread>
#include <vector>

#define DECLARE(name, T) extern "C" T name(T *, T);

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
