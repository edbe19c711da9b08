// RUN: --gcc-toolchain=/usr -std=c++17 -emit-llvm -O1 -Wno-atomic-alignment
// RUN: --gcc-toolchain=/usr -std=c++17 -emit-llvm -O1 -g -Wno-atomic-alignment -fatomic=scope:agent,order:relaxed
#include <atomic>
#include <string>
#define KERNEL extern "C" void
#define WITH(...) [[clang::atomic(__VA_ARGS__)]]
struct Large { long words[4]; };

KERNEL stronger(std::atomic<int> *p, const char *text) {
  WITH(order(release), scope(agent)) {
    std::string may_throw(text);
    p->store(may_throw.size(), std::memory_order_relaxed); // WANT: store atomic .*%\w+ release
  }
}
KERNEL other_callers(std::atomic<int> *p) { p->store(1, std::memory_order_relaxed); } // WANT: monotonic
KERNEL never_weaker(std::atomic<int> *p) {
  WITH(order(acquire), scope(thread)) { ++*p; } // WANT: i32 1 seq_cst
}
KERNEL in_the_runtime(Large *p, Large *value) {
  WITH(order(release)) { __atomic_store(p, value, __ATOMIC_RELAXED); } // WANT: @__atomic_store\(.*, i32 5\)
}
void helper(int *p) { __atomic_store_n(p, 1, __ATOMIC_RELAXED); }
KERNEL no_warning(int *p) { WITH(order(release)) { helper(p); } } // WANT: monotonic
