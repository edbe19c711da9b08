// Each kind of remark, at the user's line.
// RUN: %bare --offload-arch=gfx90a -O2 -fatomic-report
// RUN(19-19): %bare --offload-arch=gfx90a -O0 -fatomic-report
#include "loops.h"

template <class T> INLINE T atomicAdd_block(T *p, T v) { return ADD(p, v); }
INLINE float safeAtomicAdd(float *p, float v) { return ADD(p, v); }
namespace Kokkos {
struct Detail { static __device__ NOINLINE void add(float *p) { ADD(p, 1.f); } };
INLINE void atomic_add(float *p) { Detail::add(p); }
} // namespace Kokkos

KERNEL avoidable(float *p) {
#if __clang_major__ < 21
  atomicAdd_block(p + LANE, 1.f); // REMARK(-20) 3: atomicAdd_block \(fadd float, agent, relaxed\) on gfx90a: CAS loop: gfx90a's float add does not work on fine-grained memory and flushes denormals; if neither matters here, wrap it in \[\[clang::atomic\(no_fine_grained_memory, ignore_denormal_mode\)\]\]
#else
  atomicAdd_block(p + LANE, 1.f); // REMARK(21-) 3: flushes denormals; if that does not matter here and the memory is coarse-grained, as the compiler assumes, wrap it in \[\[clang::atomic\(ignore_denormal_mode\)\]\]
#endif
}

KERNEL through_a_real_call(float *p) {
  Kokkos::atomic_add(p + LANE); // REMARK 3: Kokkos::atomic_add \(fadd float.*CAS loop
}

KERNEL promised(double *p) {
  [[clang::atomic(no_fine_grained_memory)]] {
    atomicAdd_block(p + LANE, 1.); // REMARK 5: native: \w+_atomic_add_f64, under no_fine_grained_memory \[
  }
}

KERNEL unpromised(int *p) {
  MIN(p + LANE, 1); // REMARK 3: native: \w+_atomic_smin rests on the compiler's default and not on a promise, and loses updates on host memory; .*remote_memory, fine_grained_memory
}

KERNEL safety(int *p, float *q) {
  [[clang::atomic(remote_memory)]] {
    MIN(p + LANE, 1); // REMARK 5: CAS loop: a block or a flag asks for safety here \[
    atomicMin(q + LANE, 1.f); // REMARK 5: CAS loop: a block or a flag asks for safety here \[
  }
  safeAtomicAdd(q, 1.f); // REMARK 3: CAS loop: 'safeAtomicAdd' takes no promise \[
}

KERNEL lacking(unsigned *p) {
  __atomic_fetch_nand(p + LANE, 3, __ATOMIC_RELAXED); // REMARK 3: CAS loop: gfx90a has no 32-bit atomic nand \[
}

KERNEL in_a_header(double *p, double v) {
  atomicMax(p + LANE, v); // REMARK 3: CAS loop: 'atomicMax' is written as a loop, which only a promise replaces; .*wrap it in
}

KERNEL by_hand(int *p, int n) {
  int seen = p[LANE], expected;
  do {
    expected = seen;
    seen = atomicCAS(p + LANE, expected, expected * n); // REMARK 12: CAS loop: it is written by hand, so no option changes it \[
  } while (seen != expected);
}

KERNEL spin_lock(int *p) {
  while (atomicCAS(p + LANE, 0, 1)) {} // REMARK 10: native: \w+_atomic_cmpswap \[
}

KERNEL in_assembly(float *p) {
  asm volatile("; global_atomic_add is slow\n s_nop 0");
  asm volatile("ds_add_u32 %0, %1" : : "v"(0), "v"(1)); // REMARK 3: inline assembly: ds_add_u32
  asm volatile("buffer_wbl2"); // REMARK 3: buffer_wbl2, which no option changes
  __builtin_amdgcn_buffer_wbinvl1(); // REMARK 3: buffer_wbinvl1, which no option changes
  asm volatile("global_atomic_add_f32 %0, %1, off" : : "v"(p), "v"(1.f)); // REMARK 3: inline assembly: global_atomic_add_f32, which no option reaches \[
}

KERNEL flushes(int *p) {
  __atomic_fetch_add(p + LANE, 1, __ATOMIC_SEQ_CST); // REMARK 3: its order costs .*buffer_wbl2; if it orders no other access, wrap it in \[\[clang::atomic\(order\(relaxed\)\)\]\]
  __hip_atomic_store(p, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM); // REMARK 3: its order costs buffer_wbl2 \[
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); // REMARK 3: fence, agent, acquire on gfx90a: native: buffer_wbinvl1_vol, which no option changes
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KERNEL aggregated(float *p, int *at) {
  [[clang::atomic(aggregate)]] {
    ADD(p + at[LANE], 1.f); // REMARK 5: aggregated: .* for one CAS loop: .*wrap it in
    ADD(at + at[LANE], 1); // REMARK 5: aggregated: .*_atomic_add \[
  }
}

__device__ inline void never_called(float *p) { ADD(p, 1.f); }
