// What the kernels and the runner both know. It includes nothing, so that clang needs no SDK.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

template <class T> constexpr bool is_float = T(0.5) != T(0);

#ifdef ON_CPU
constexpr u32 BLOCKS = 2, THREADS = 8;
#else
// Few enough for all blocks to be resident at once, as the litmus tests want.
constexpr u32 BLOCKS = 128, THREADS = 128;
#endif
constexpr u32 LANES = BLOCKS * THREADS;
// How many times each lane does its part.
constexpr u32 STEPS = 16;

// The values are those of __ATOMIC_RELAXED and its kin.
enum Order { relaxed = 0, acquire = 2, release = 3, acq_rel = 4, seq_cst = 5 };
// `unnamed` is the system's, unless a flag narrows it.
enum Scope { workgroup, agent, unnamed };

enum class Op {
  fetch_add,
  fetch_sub,
  fetch_and,
  fetch_or,
  fetch_xor,
  fetch_min,
  fetch_max,
  exchange,
  // An addition, by a loop in the source.
  compare_exchange,
  increment,
  decrement,
};

// Atomics by the compiler's builtins, or by cuda::atomic_ref.
template <Order order, Scope scope> struct Ordered;
// atomicAdd and its family.
struct Intrinsic;
