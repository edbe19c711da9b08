// The order is an argument, and a reference holds the address.
// RUN: %bare --offload-arch=gfx90a --gcc-toolchain=/usr -std=c++20 -O2
#include <cstdlib>
#include <new>
#include <bits/atomic_wait.h>
#include "gpu.h"
#pragma clang force_cuda_host_device begin
#include <atomic>
#pragma clang force_cuda_host_device end

KERNEL member(std::atomic<double> *p) {
  [[clang::atomic(PROMISES)]] { p[LANE].fetch_add(2); } // NATIVE: add_f64
} // WANT: buffer_wbl2
KERNEL relaxed_reference(float *p) {
  [[clang::atomic(PROMISES)]] { std::atomic_ref<float>(p[LANE]).fetch_sub(2, std::memory_order_relaxed); } // NATIVE: add_f32
} // NEVER: buffer_wbl2
KERNEL compound_assignment(std::atomic<double> *p, double *sum) {
  [[clang::atomic(PROMISES)]] { *sum = p[LANE] += 2; } // NATIVE: add_f64
}
