// On gfx90a a float add is a loop by default on every clang, so a native one shows that the block arrived.
// RUN: %bare --offload-arch=gfx90a -Wall -Wextra -Wpedantic -Werror -Wno-c++20-attribute-extensions -Wno-embedded-directive -DFROM_FLAG=[[clang::atomic(PROMISES)]]
// EACH: -O0 | -O1 -g | -O2 | -O3 -g
#include "gpu.h"

#if !__has_extension(clang_atomic_attributes) || !__has_cpp_attribute(clang::atomic) || !__has_attribute(atomic)
#error a feature test is false
#endif
#define MY_HAS_ATTRIBUTE(name) __has_attribute(name)
#define MY_HAS_CPP_ATTRIBUTE(name) __has_cpp_attribute(name)
#if !MY_HAS_ATTRIBUTE(__atomic__) || !MY_HAS_CPP_ATTRIBUTE(_Clang::atomic) || !defined(__atomicc__)
#error a wrapped feature test is false
#endif
#define MY_EXTENSION(name) __has_extension(name)
#define HAVE_BLOCKS (MY_EXTENSION(clang_atomic_attributes) && MY_HAS_ATTRIBUTE(atomic))
static_assert(HAVE_BLOCKS);

KERNEL no_block(float *p) { ADD(p + LANE, 1.f); } // LOOP
KERNEL standard(float *p) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}
KERNEL reserved(float *p) {
  [[_Clang::__atomic__(PROMISES)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}
KERNEL using_prefix(float *p) {
  [[using clang: atomic(PROMISES)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}
KERNEL gnu(float *p) {
  __attribute__((atomic(PROMISES))) { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}
KERNEL negated(float *p) {
  [[clang::atomic(!remote_memory, !fine_grained_memory, !no_ignore_denormal_mode)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}
KERNEL last_mention_wins(float *p) {
  [[clang::atomic(PROMISES, !no_fine_grained_memory)]] { ADD(p + LANE, 1.f); } // LOOP
}
__device__ NOINLINE float one() { return 1; }
KERNEL among_others(float *p, int n) {
  if (n == 1) [[likely, clang::atomic(PROMISES)]] { ADD(p + LANE, 1.f); } // NATIVE: add_f32
  if (n == 2) [[clang::atomic(PROMISES), unlikely]] { ADD(p + LANE, 2.f); }
  if (n == 3) [[using clang: nomerge, atomic(PROMISES)]] { ADD(p + LANE, one()); }
  if (n == 4) __attribute__((atomic(PROMISES), nomerge)) { ADD(p + LANE, one()); }
  if (n == 5) [[clang::atomic(ignore_denormal_mode)]] [[clang::atomic(no_fine_grained_memory)]] [[likely]] { ADD(p + LANE, 5.f); }
}
KERNEL oddly_spaced(float *p) {
  [ [ clang /* why not */ ::
	  atomic ( no_remote_memory , // first
#if 1
	           no_fine_grained_memory,
#endif
	           ignore_denormal_mode ) ]
  ]
  { ADD(p + LANE, 1.f); } // NATIVE: add_f32
}

#define WHOLE(statement, ...) do { [[clang::atomic(__VA_ARGS__)]] { statement; } } while (0)
#define BRACKETED(attribute) [[attribute]]
#define NAME clang::atomic
#define FORWARD(code) SAME(code)
#define SAME(code) code
KERNEL from_macros(float *p) {
  WHOLE(ADD(p + LANE, 1.f), PROMISES); // NATIVE: add_f32
  BRACKETED(clang::atomic(PROMISES)) { ADD(p + LANE, 2.f); }
  [[NAME(PROMISES)]] { ADD(p + LANE, 3.f); }
  FORWARD([[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] { ADD(p + LANE, 4.f); })
  FROM_FLAG { ADD(p + LANE, 5.f); }
}
