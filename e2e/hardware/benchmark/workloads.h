// Kernels that atomics dominate. A workload has:
//   Cell                          what one index selects; it starts as zeros
//   update<Atomics>(cell, value)  what one item does to its cell
// It needs DEVICE.
#pragma once

#include "../vocabulary.h"

#ifdef ON_CPU
constexpr u32 BENCHMARK_BLOCKS = BLOCKS;
#else
constexpr u32 BENCHMARK_BLOCKS = 2048;
#endif

struct ScatterAdd {
  using Cell = f32;
  template <class Atomics> static DEVICE void update(Cell *cell, f32 value) { Atomics::add(cell, value); }
};

struct Histogram {
  using Cell = u32;
  template <class Atomics> static DEVICE void update(Cell *cell, f32) { Atomics::add(cell, 1u); }
};

// A pair's force on one particle.
struct Forces {
  struct Cell {
    f64 x, y, z;
  };
  template <class Atomics> static DEVICE void update(Cell *cell, f32 value) {
    Atomics::add(&cell->x, f64(value));
    Atomics::add(&cell->y, f64(value * value));
    Atomics::add(&cell->z, f64(1 - value));
  }
};

// The sum and the least value of each key.
struct Reduction {
  struct Cell {
    f32 sum;
    i32 least;
  };
  template <class Atomics> static DEVICE void update(Cell *cell, f32 value) {
    Atomics::add(&cell->sum, value);
    Atomics::min(&cell->least, i32(value));
  }
};

// The gradient of a linear interpolation, with respect to its table.
struct Gradient {
  using Cell = f32;
  template <class Atomics> static DEVICE void update(Cell *cell, f32 value) {
    f32 seed = i32(value), fraction = value < 0 ? seed - value : value - seed;
    Atomics::add(cell, (1 - fraction) * seed);
    Atomics::add(cell + 1, fraction * seed);
  }
};

// NVIDIA's GPUs have no instruction for this, so it is a compare-and-swap loop or a trick.
struct Maximum {
  using Cell = f32;
  template <class Atomics> static DEVICE void update(Cell *cell, f32 value) { Atomics::max(cell, value); }
};
