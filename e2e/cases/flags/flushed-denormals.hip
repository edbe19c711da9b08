// RUN: %bare --offload-arch=gfx90a -O2 -fgpu-flush-denormals-to-zero
#include "gpu.h"

KERNEL needs_no_denormal_promise(float *p) { [[clang::atomic(no_fine_grained_memory)]] { ADD(p + LANE, 1.f); } } // NATIVE: add_f32
