// The platform that the compiler is for. It gives:
//   DEVICE, KERNEL           what stands before a function
//   on_each_lane(body)       runs the body once on every lane
//   block(), thread()        where this lane is
//   barrier()                waits for the block
//   block_memory<T, n>()     the block's shared array
//   relent()                 ends each turn of a loop that waits for another lane
//   plain_store(p, value)    a store that is not atomic
//   fence<order>(), Ordered, and atomicAdd's family
#pragma once

#include "../vocabulary.h"

#if defined(PLATFORM)
#include PLATFORM
#elif defined(ON_CPU)
#include "cpu.h"
#elif defined(__NVCC__)
#include "nvcc.h"
#elif defined(__HIP__)
#include "hip.h"
#else
#include "nvptx.h"
#endif

#include "intrinsic.h"

DEVICE u32 lane() { return block() * THREADS + thread(); }
