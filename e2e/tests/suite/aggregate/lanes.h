// The instructions that aggregated code uses, for threads that play the lanes of one warp.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>

#include "hardware/vocabulary.h"

inline const char *running = "";
#define CHECK(condition) \
  (void)((condition) || (std::printf("%s: %s\n", running, #condition), std::fflush(stdout), _exit(1), 0))

inline u32 width, reach;

// Lanes that reach the atomic together.
struct Branch {
  u64 mask = 0;
  pthread_barrier_t barrier;
  // One for odd exchanges and one for even, so that each takes only one barrier.
  struct {
    const void *instruction;
    u64 value;
  } posts[2][64];
};

struct Lane {
  // Null if it sits out.
  Branch *branch;
  void *cell;
  bool is_private;
  u32 exchanges;
  // Its earlier accesses are ordered before the other lanes' later ones.
  bool has_synchronised;
  bool has_issued;
  // The lanes that had synchronised when it issued its atomic.
  u64 follows;
};

inline Lane lanes[64];
inline thread_local u32 own;

template <class Test> u64 lanes_where(Test test) {
  u64 mask = 0;
  for (u32 lane = 0; lane < width; lane++)
    if (lanes[own].branch->mask >> lane & 1) mask |= u64(bool(test(lane))) << lane;
  return mask;
}

// Waits for all lanes of the branch, which must be at the same instruction. Returns what each gave.
inline auto exchange(const void *instruction, u64 mask, u64 value) {
  Branch &branch = *lanes[own].branch;
  CHECK(mask == branch.mask);
  auto *posts = branch.posts[lanes[own].exchanges++ % 2];
  posts[own] = {instruction, value};
  pthread_barrier_wait(&branch.barrier);
  CHECK(posts[__builtin_ctzll(mask)].instruction == instruction);
  return posts;
}

#define HERE __builtin_return_address(0)
#define ACTIVE lanes[own].branch->mask

inline u64 ballot(const void *instruction, u64 mask, bool condition) {
  auto *posts = exchange(instruction, mask, condition);
  return lanes_where([&](u32 lane) { return posts[lane].value; });
}

inline u32 shuffle(const void *instruction, u64 mask, u32 value, u32 lane) {
  lane = own / reach * reach + lane % reach;
  auto *posts = exchange(instruction, mask, value);
  return mask >> lane & 1 ? posts[lane].value : 0xDEADBEEF;
}

inline void synchronise(const void *instruction, u64 mask) {
  __atomic_store_n(&lanes[own].has_synchronised, true, seq_cst);
  exchange(instruction, mask, 0);
}

inline u32 count_before(u32 mask, u32 first) {
  return own <= first ? 0 : __builtin_popcountll(mask & ((u64(1) << (own - first)) - 1));
}

// It stands before each atomic. Yielding lets a lane that does not wait for its leader get ahead.
extern "C" void announce() {
  Lane &lane = lanes[own];
  if (lane.has_issued) return;
  sched_yield();
  lane.follows = lanes_where([](u32 other) { return __atomic_load_n(&lanes[other].has_synchronised, seq_cst); });
  __atomic_store_n(&lane.has_issued, true, seq_cst);
}

#define SHIM_AS(function, name, T, parameters, ...) \
  T function parameters asm(name);                  \
  T function parameters { return __VA_ARGS__; }
#define JOIN(a, b) a##b
#define NUMBERED(number) JOIN(shim, number)
#define SHIM(...) SHIM_AS(NUMBERED(__COUNTER__), __VA_ARGS__)

SHIM("amdgcn.mbcnt.lo", u32, (u32 mask, u32 sum), sum + count_before(mask, 0))
SHIM("amdgcn.mbcnt.hi", u32, (u32 mask, u32 sum), sum + count_before(mask, 32))
#define NOT_EQUAL 33
SHIM("amdgcn.icmp.i64.i32", u64, (u32 a, u32 b, u32 how), CHECK(how == NOT_EQUAL), ballot(HERE, ACTIVE, a != b))
SHIM("amdgcn.icmp.i32.i32", u32, (u32 a, u32 b, u32 how), CHECK(how == NOT_EQUAL && width == 32),
     ballot(HERE, ACTIVE, a != b))
SHIM("amdgcn.ds.bpermute", u32, (u32 offset, u32 value), shuffle(HERE, ACTIVE, value, offset / 4))
SHIM("amdgcn.wave.barrier", void, (), synchronise(HERE, ACTIVE))
SHIM("amdgcn.is.private", bool, (void *), lanes[own].is_private)
SHIM("amdgcn.is.shared", bool, (void *), false)

inline u32 match(const void *instruction, u32 mask, u64 value) {
  auto *posts = exchange(instruction, mask, value);
  return lanes_where([&](u32 lane) { return posts[lane].value == value; });
}

SHIM("activemask.b32", u32, (), ACTIVE)
SHIM("match.any.sync.b64", u32, (u64 value, u32 mask), match(HERE, mask, value))
SHIM("nvvm.read.ptx.sreg.laneid", u32, (), own)
SHIM("nvvm.vote.ballot.sync", u32, (u32 mask, u32 condition), ballot(HERE, mask, condition & 1))
SHIM("nvvm.shfl.sync.idx.i32", u32, (u32 mask, u32 value, u32 lane, u32 last), CHECK(last == 31),
     shuffle(HERE, mask, value, lane))
SHIM("nvvm.bar.warp.sync", void, (u32 mask), synchronise(HERE, mask))
SHIM("nvvm.isspacep.local", bool, (void *), lanes[own].is_private)

// PTX's operands are integers of the same width.
#define PTX_UPDATE(operation, type, T, Bits)                                                        \
  SHIM("atom." #operation "." #type, Bits, (T * p, Bits v),                                         \
       __builtin_bit_cast(Bits, __atomic_fetch_##operation(p, __builtin_bit_cast(T, v), relaxed)))  \
  SHIM("red." #operation "." #type, void, (T * p, Bits v),                                          \
       void(__atomic_fetch_##operation(p, __builtin_bit_cast(T, v), relaxed)))
#define PTX_ATOMICS(n)                                                                              \
  PTX_UPDATE(add, u##n, u##n, u##n) PTX_UPDATE(add, f##n, f##n, u##n)                               \
  PTX_UPDATE(and, b##n, u##n, u##n) PTX_UPDATE(or, b##n, u##n, u##n) PTX_UPDATE(xor, b##n, u##n, u##n) \
  PTX_UPDATE(min, u##n, u##n, u##n) PTX_UPDATE(min, s##n, i##n, u##n)                               \
  PTX_UPDATE(max, u##n, u##n, u##n) PTX_UPDATE(max, s##n, i##n, u##n)                               \
  SHIM("ld.b" #n, u##n, (u##n * p), __atomic_load_n(p, relaxed))                                    \
  SHIM("atom.cas.b" #n, u##n, (u##n * p, u##n old, u##n v), __sync_val_compare_and_swap(p, old, v))
PTX_ATOMICS(32)
PTX_ATOMICS(64)
