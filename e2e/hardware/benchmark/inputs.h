// The benchmark's indices and values.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "../vocabulary.h"

struct Size {
  const char *name;
  u32 items, cells;
};

#ifdef ON_CPU
constexpr Size SIZES[] = {{"small", 1 << 6, 1 << 6}, {"large", 1 << 8, 1 << 7}};
#else
constexpr Size SIZES[] = {{"small", 1 << 20, 1 << 10}, {"large", 1 << 24, 1 << 20}};
#endif

enum class Pattern { one_cell, clustered, zipf, uniform, consecutive, permuted };

constexpr std::pair<Pattern, const char *> PATTERNS[] = {
    {Pattern::one_cell, "one cell"},
    {Pattern::clustered, "clustered"},
    {Pattern::zipf, "Zipf"},
    {Pattern::uniform, "uniform"},
    // In these two, no two lanes of a warp have one cell.
    {Pattern::consecutive, "consecutive"},
    {Pattern::permuted, "permuted"},
};

inline std::vector<u32> indices_in(Pattern pattern, Size size) {
  constexpr u32 MEAN_RUN = 32;
  std::mt19937 random;
  std::vector<u32> shuffled(size.cells), indices(size.items);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  std::shuffle(shuffled.begin(), shuffled.end(), random);
  u32 rank = 0;
  std::discrete_distribution<u32> zipf(size.cells, 0, 1, [&](double) { return 1.0 / ++rank; });
  u32 cell = 0;
  for (u32 item = 0; item < size.items; item++) {
    switch (pattern) {
    case Pattern::one_cell: break;
    case Pattern::clustered: cell = random() % MEAN_RUN ? cell : random() % size.cells; break;
    case Pattern::zipf: cell = shuffled[zipf(random)]; break;
    case Pattern::uniform: cell = random() % size.cells; break;
    case Pattern::consecutive: cell = item % size.cells; break;
    case Pattern::permuted: cell = shuffled[item % size.cells]; break;
    }
    indices[item] = cell;
  }
  return indices;
}

// Quarters around zero, whose sums are exact in any order.
inline std::vector<f32> values_for(Size size) {
  std::mt19937 random(1);
  std::vector<f32> values(size.items);
  for (f32 &value : values) value = f32(i32(random() % 65) - 32) / 4;
  return values;
}
