// The flags' promises count as a block's do.
// RUN: %bare --offload-arch=gfx1030
// RUN(15-): %bare --offload-arch=gfx1100
// RUN(18-): %bare --offload-arch=gfx1200
// EACH: -O2 -fatomic=no_fine_grained_memory:on
#include "loops.h"

KERNEL minimum(float *p, float v) { atomicMin(p + LANE, v); } // NATIVE: fmin|min_f32|min_num_f32
KERNEL maximum(float **p, float v) { **p = atomicMax(p[LANE], v); } // NATIVE: fmax|max_f32|max_num_f32
KERNEL wide(double *p, double v) { atomicMax(p + LANE, v); } // NATIVE: fmax_x2|max_i64
