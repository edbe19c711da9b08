// RUN: %bare --offload-arch=gfx1030 --gcc-toolchain=/usr -std=c++20
// EACH: -O0 -g | -O2
#include <cstdlib>
#include <new>
// Waiting is for the host alone.
#include <bits/atomic_wait.h>
#include "gpu.h"
#pragma clang force_cuda_host_device begin
#include <atomic>
#pragma clang force_cuda_host_device end

KERNEL member(std::atomic<int> *p) {
  [[clang::atomic(remote_memory)]] { p[LANE].fetch_or(2); } // LOOP
}
KERNEL compound_assignment(std::atomic<unsigned> *p) {
  [[clang::atomic(fine_grained_memory)]] { p[LANE] &= 2; } // LOOP
}
KERNEL free_function(std::atomic<int> *p) {
  [[clang::atomic(remote_memory)]] { std::atomic_fetch_xor(p + LANE, 2); } // LOOP
}
KERNEL reference(int *p) {
  [[clang::atomic(remote_memory)]] { std::atomic_ref<int>(p[LANE]).fetch_or(2); } // LOOP
}
KERNEL same_member_promised(std::atomic<int> *p) {
  [[clang::atomic(no_remote_memory)]] { p[LANE].fetch_or(2); } // NATIVE: or
}
