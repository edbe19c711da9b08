// One kernel for each workload of table.h. Every compiler gets this same source.
#include "../platforms/select.h"

#include "workloads.h"

struct OnDevice {
  template <class T> static DEVICE void add(T *p, T value) { atomicAdd(p, value); }
  static DEVICE void min(i32 *p, i32 value) { atomicMin(p, value); }
  static DEVICE void max(f32 *p, f32 value) { Ordered<relaxed, agent>::update<Op::fetch_max>(p, value); }
};

#define WORKLOAD(name, Workload)                                                                      \
  extern "C" KERNEL void name(Workload::Cell *cells, const u32 *indices, const f32 *values, u32 count) { \
    on_each_lane([=] {                                                                                \
      ROLLED for (u32 item = lane(); item < count; item += BENCHMARK_BLOCKS * THREADS)                \
        Workload::update<OnDevice>(cells + indices[item], values[item]);                              \
    });                                                                                               \
  }
#define SEPARATE(name, Workload)
#include "table.h"
