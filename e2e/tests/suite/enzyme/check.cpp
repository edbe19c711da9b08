// Runs each gradient beside plain Enzyme's and finite differences, and sees which shadows it updates atomically.
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

constexpr int LANES = 8, CELLS = 256, N = 5;
static int current, failures, checked;
static std::vector<const void *> atomic_addresses;

extern "C" int lane() { return current; }
template <class T> static T add(T *cell, T value) {
  atomic_addresses.push_back(cell);
  return (*cell += value) - value;
}
extern "C" float atomic_add_float(float *cell, float value) { return add(cell, value); }
extern "C" double atomic_add_double(double *cell, double value) { return add(cell, value); }

template <class T> using Function = void(T *, const T *, const T *, int);
template <class T> using Gradient = void(T *, T *, const T *, T *, const T *, T *, int);

template <class T> static bool check(const char *name, Function<T> *f, Gradient<T> *ours, Gradient<T> *plain, std::string atomic) {
  std::mt19937 random(1);
  auto draw = [&] {
    std::vector<T> cells(CELLS);
    for (T &cell : cells) cell = std::uniform_real_distribution<T>(0.5, 1)(random);
    return cells;
  };
  std::vector<T> inputs[2] = {draw(), draw()}, start = draw(), seed = draw(), before = draw();
  auto fail = [&](const char *what, int cell) { failures += printf("%s: %s %d\n", name, what, cell) > 0; };
  // The shadows do not start at zero, so an overwrite in place of an add shows.
  auto run = [&](Gradient<T> *gradient) {
    std::vector<T> y = start, dy = seed, shadows = before;
    shadows.insert(shadows.end(), before.begin(), before.end());
    atomic_addresses.clear();
    for (current = 0; current < LANES; current++)
      gradient(y.data(), dy.data(), inputs[0].data(), &shadows[0], inputs[1].data(), &shadows[CELLS], N);
    return shadows;
  };
  auto loss = [&] {
    std::vector<T> y = start;
    double sum = 0;
    for (current = 0; current < LANES; current++) f(y.data(), inputs[0].data(), inputs[1].data(), N);
    for (int i = 0; i < LANES; i++) sum += double(y[i]) * seed[i];
    return sum;
  };

  std::vector<T> reference = run(plain), found = run(ours);
  bool is_atomic[3] = {};
  for (const void *address : atomic_addresses)
    is_atomic[address < &found[0] || address > &found.back() ? 2 : address >= &found[CELLS]] = true;
  const char *places[] = {"dx", "dw", "other"};
  for (int place = 0; place < 3; place++)
    if (is_atomic[place] != (atomic.find(places[place]) != atomic.npos)) fail(places[place], is_atomic[place]);
  for (int cell = 0; cell < 2 * CELLS; cell++) {
    T &input = inputs[cell / CELLS][cell % CELLS], kept = input, step = 1.0 / 64;
    input = kept + step;
    double above = loss();
    input = kept - step;
    double slope = (above - loss()) / (2 * step);
    input = kept;
    if (!(std::abs(found[cell] - reference[cell]) <= 1e-5 * std::abs(reference[cell]))) fail("unlike plain Enzyme at", cell);
    if (!(std::abs(found[cell] - before[cell % CELLS] - slope) <= 2e-3 * (1 + std::abs(slope)))) fail("unlike the slope at", cell);
  }
  return ++checked;
}

#define GRADIENT(f, T, atomic)                       \
  extern "C" Gradient<T> gradient_##f, plain_##f; \
  static bool is_checked_##f = check<T>(#f, f, gradient_##f, plain_##f, atomic);
#include "gradients.cu"

int main() { printf("%d checked, %d failures\n", checked, failures); }
