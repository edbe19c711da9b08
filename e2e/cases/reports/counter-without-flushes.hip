// Counting with std::atomic's defaults flushes the cache each time. The flag that the host polls has to.
// RUN(17-): %bare --offload-arch=gfx942 --gcc-toolchain=/usr -O2
#include <cstdlib>
#include <new>
#include "gpu.h"
#pragma clang force_cuda_host_device begin
#include <atomic>
#pragma clang force_cuda_host_device end

KERNEL count(std::atomic<unsigned> *bins, const int *bin) {
  [[clang::atomic(scope(agent), order(relaxed))]] { bins[bin[LANE]]++; } // NATIVE: add
  // NEVER: buffer_wbl2|buffer_inv|sc1
}
KERNEL count_and_tell(std::atomic<unsigned> *bins, std::atomic<unsigned> *finished) {
  [[clang::atomic(scope(agent), order(relaxed))]] { bins[LANE].fetch_add(1); } // NEVER: buffer_wbl2[\s\S]*_atomic_add
  finished[LANE].store(1, std::memory_order_release); // WANT: buffer_wbl2 sc0 sc1[\s\S]*_store_dword.*sc0 sc1
}
