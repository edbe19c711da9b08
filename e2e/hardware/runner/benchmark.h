// Times each workload of benchmark/table.h on each input, and checks its cells against a serial run.
#pragma once

#include "builds.h"
#include "checks.h"
#include "device.h"

#include "../benchmark/inputs.h"
#include "../benchmark/workloads.h"

namespace benchmark {

struct Serial {
  template <class T> static void add(T *p, T value) { *p += value; }
  template <class T> static void min(T *p, T value) { *p = std::min(*p, value); }
  template <class T> static void max(T *p, T value) { *p = std::max(*p, value); }
};

struct Workload {
  const char *name;
  std::size_t cell_size;
  void (*update)(void *cells, u32 index, f32 value);

  template <class W> static Workload of(const char *name) {
    using Cell = typename W::Cell;
    return {name, sizeof(Cell), [](void *cells, u32 index, f32 value) {
              W::template update<Serial>(static_cast<Cell *>(cells) + index, value);
            }};
  }
};

#define WORKLOAD(name, ...) Workload::of<__VA_ARGS__>(#name),
#define SEPARATE WORKLOAD
inline const std::vector<Workload> WORKLOADS = {
#include "../benchmark/table.h"
};

struct Timing {
  enum { absent, wrong, too_slow, measured } outcome = absent;
  double microseconds = 0;
};

// One workload on one input.
class Trial {
  // A loop's time can grow with the square of the items, so a kernel is dropped once a part takes this long.
  static constexpr double PATIENCE = 50e3;
  const device::Buffer &indices, &values;
  u32 items;
  std::vector<u64> expected;
  device::Buffer cells;

  double launch(void *kernel, u32 count) const {
    return device::launch(kernel, BENCHMARK_BLOCKS, {cells.address(), indices.address(), values.address(), count});
  }

public:
  Trial(const device::Buffer &indices, const device::Buffer &values, u32 items, std::vector<u64> expected)
      : indices(indices), values(values), items(items), expected(expected), cells(expected.size() * sizeof(u64)) {}

  Timing time(void *kernel) const {
    if (!kernel) return {};
    auto from_zeros = [&](u32 count) { return cells.clear(), launch(kernel, count); };
    for (u32 part = 1 << 10; part < items; part *= 4)
      if (double time = from_zeros(part); time > PATIENCE) return {Timing::too_slow, time};
    double time = from_zeros(items);
    std::vector<u64> found(expected.size());
    cells.read(found.data());
    if (found != expected) return {Timing::wrong};
    return {Timing::measured, time > PATIENCE ? time : median_of([&] { return from_zeros(items); })};
  }
};

// Returns whether ours have every kernel, and all are right.
inline bool print_row(const Trial &trial, const Workload &workload, const std::vector<Modules> &builds) {
  bool has_passed = true;
  double best_other = 0, last = 0;
  for (auto &build : builds) {
    auto [outcome, time] = trial.time(build.find_kernel(workload.name));
    if (outcome == Timing::measured) std::printf(" %.1f |", time);
    else if (outcome == Timing::too_slow) std::printf(" over %.0f |", time);
    else std::printf(" %s |", outcome == Timing::wrong ? "wrong" : "-");
    last = outcome == Timing::measured ? time : 0;
    if (build.is_ours()) has_passed &= outcome != Timing::absent && outcome != Timing::wrong;
    else if (last && (!best_other || last < best_other)) best_other = last;
  }
  if (last && best_other) std::printf(" %.2fx |\n", best_other / last);
  else std::printf(" - |\n");
  return has_passed;
}

// The speed-up is the last build's, over the quickest that is not ours.
inline bool run(const std::vector<Modules> &builds) {
  std::printf("\n## Contended kernels, in microseconds\n\n| size | indices | kernel |");
  for (auto &build : builds) std::printf(" %s |", build.name.c_str());
  std::printf(" speed-up |\n|");
  for (std::size_t column = 0; column < builds.size() + 4; column++) std::printf("---|");
  std::printf("\n");
  bool has_passed = true;
  for (Size size : SIZES) {
    std::vector<f32> values = values_for(size);
    device::Buffer device_values(size.items * sizeof(f32)), device_indices(size.items * sizeof(u32));
    device_values.write(values.data());
    for (auto [pattern, pattern_name] : PATTERNS) {
      std::vector<u32> indices = indices_in(pattern, size);
      device_indices.write(indices.data());
      for (auto &workload : WORKLOADS) {
        // An update may reach the cell after its own.
        std::vector<u64> expected((size.cells + 1) * workload.cell_size / sizeof(u64) + 1);
        for (u32 item = 0; item < size.items; item++) workload.update(expected.data(), indices[item], values[item]);
        std::printf("| %s | %s | %s |", size.name, pattern_name, workload.name);
        has_passed &= print_row({device_indices, device_values, size.items, expected}, workload, builds);
      }
    }
  }
  return has_passed;
}

} // namespace benchmark
