// One gradient from Enzyme, with and without the annotation. Each item owns its elements.
#include "../platforms/select.h"

#include "workloads.h"

template <class... Arguments> __attribute__((device)) void __enzyme_autodiff(void *, Arguments...);

// Its gradient is x itself.
DEVICE f32 energy(const f32 *x, u32 item) { return x[item] * x[item] / 2; }
[[enzyme::noatomic]] DEVICE f32 annotated_energy(const f32 *x, u32 item) { return energy(x, item); }

#define GRADIENT(name, function)                                                        \
  extern "C" KERNEL void name(f32 *dx, const f32 *x, u32 count) {                       \
    ROLLED for (u32 item = lane(); item < count; item += BENCHMARK_BLOCKS * THREADS) \
      __enzyme_autodiff((void *)function, x, dx, item);                                 \
  }
GRADIENT(enzyme_atomic, energy)
GRADIENT(enzyme_annotated, annotated_energy)
