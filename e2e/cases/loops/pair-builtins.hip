// Newer HIP headers add pairs through these builtins, which are native whatever anyone promised.
// RUN(16-16): %bare --offload-arch=gfx940 -O2
// RUN(17-): %bare --offload-arch=gfx942 -O2
#include "gpu.h"
typedef _Float16 halves __attribute__((ext_vector_type(2)));
typedef short bfloats __attribute__((ext_vector_type(2)));
#define ADD_HALVES __builtin_amdgcn_flat_atomic_fadd_v2f16(p[LANE], **p)
#define ADD_BFLOATS __builtin_amdgcn_flat_atomic_fadd_v2bf16(p[LANE], **p)

KERNEL halves_as_written(halves **p) { **p = ADD_HALVES; } // NATIVE: pk_add_f16
KERNEL system_halves(halves **p) {
  [[clang::atomic(PROMISES, scope(system))]] { **p = ADD_HALVES; } // NATIVE: pk_add_f16
} // WANT: pk_add_f16 .* sc1
KERNEL system_bfloats(bfloats **p) {
  [[clang::atomic(PROMISES, scope(system))]] { **p = ADD_BFLOATS; } // NATIVE: pk_add_bf16
} // WANT: pk_add_bf16 .* sc1
KERNEL safe_halves(halves **p) { [[clang::atomic(SAFETY, scope(system))]] { **p = ADD_HALVES; } } // LOOP
KERNEL safe_bfloats(bfloats **p) { [[clang::atomic(SAFETY, scope(system))]] { **p = ADD_BFLOATS; } } // LOOP
