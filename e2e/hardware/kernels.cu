// One kernel for each row of table.h, on whichever platform the compiler is for.
#include "vocabulary.h"

// A platform gives:
//   DEVICE, KERNEL           what stands before a function
//   on_each_lane(body)       runs the body once on every lane
//   block(), thread()        where this lane is
//   barrier()                waits for the block
//   block_memory<T, n>()     the block's shared array
//   relent()                 ends each turn of a loop that waits for another lane
//   plain_store(p, value)    a store that is not atomic
//   fence<order>(), Ordered, and atomicAdd's family
#if defined(PLATFORM)
#include PLATFORM
#elif defined(ON_CPU)
#include "platforms/cpu.h"
#elif defined(__NVCC__)
#include "platforms/nvcc.h"
#elif defined(__HIP__)
#include "platforms/hip.h"
#else
#include "platforms/nvptx.h"
#endif

#include "platforms/intrinsic.h"

DEVICE u32 lane() { return block() * THREADS + thread(); }

#include "problems/all.h"

#define ROW(name, ...)                                                    \
  extern "C" KERNEL void name(__VA_ARGS__ *problem, u32 rounds) {         \
    on_each_lane([=] {                                                    \
      ROLLED for (u32 round = 0; round < rounds; round++) problem->run(); \
    });                                                                   \
  }
#include "table.h"
