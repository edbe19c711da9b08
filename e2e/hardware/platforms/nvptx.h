// Clang for NVIDIA GPUs, without CUDA's headers, which old clangs cannot read.
#pragma once

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

#include "gpu.h"

#include "builtins.h"

DEVICE u32 block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE u32 thread() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE void barrier() { __syncthreads(); }
// From sm_70 on, a lane that waits does not hold up the rest of its warp.
DEVICE void relent() {}

// The builtins that clang's own CUDA headers use.
DEVICE u32 atomicAdd(u32 *p, u32 value) { return __nvvm_atom_add_gen_i((i32 *)p, value); }
DEVICE u64 atomicAdd(u64 *p, u64 value) { return __nvvm_atom_add_gen_ll((i64 *)p, value); }
DEVICE f32 atomicAdd(f32 *p, f32 value) { return __nvvm_atom_add_gen_f(p, value); }
DEVICE f64 atomicAdd(f64 *p, f64 value) { return __nvvm_atom_add_gen_d(p, value); }
DEVICE u32 atomicSub(u32 *p, u32 value) { return __nvvm_atom_add_gen_i((i32 *)p, -value); }
DEVICE u32 atomicAnd(u32 *p, u32 value) { return __nvvm_atom_and_gen_i((i32 *)p, value); }
DEVICE u32 atomicOr(u32 *p, u32 value) { return __nvvm_atom_or_gen_i((i32 *)p, value); }
DEVICE u32 atomicXor(u32 *p, u32 value) { return __nvvm_atom_xor_gen_i((i32 *)p, value); }
DEVICE i32 atomicMin(i32 *p, i32 value) { return __nvvm_atom_min_gen_i(p, value); }
DEVICE u32 atomicMax(u32 *p, u32 value) { return __nvvm_atom_max_gen_ui(p, value); }
DEVICE u32 atomicExch(u32 *p, u32 value) { return __nvvm_atom_xchg_gen_i((i32 *)p, value); }
DEVICE u32 atomicCAS(u32 *p, u32 expected, u32 value) {
  return __nvvm_atom_cas_gen_i((i32 *)p, expected, value);
}
DEVICE u32 atomicInc(u32 *p, u32 limit) { return __nvvm_atom_inc_gen_ui(p, limit); }
DEVICE u32 atomicDec(u32 *p, u32 limit) { return __nvvm_atom_dec_gen_ui(p, limit); }
