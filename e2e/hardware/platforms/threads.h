// The host's threads as lanes.
#pragma once

#include <pthread.h>
#include <unistd.h>

#define DEVICE inline
#define KERNEL

static thread_local u32 own_lane;
static pthread_barrier_t start, barriers[BLOCKS];

DEVICE u32 block() { return own_lane / THREADS; }
DEVICE u32 thread() { return own_lane % THREADS; }
DEVICE void barrier() { pthread_barrier_wait(&barriers[block()]); }
// On a busy machine this is quicker than yielding, which gives away a whole time slice.
DEVICE void nap() { usleep(20); }

template <class T, u32 count> DEVICE T *block_memory() {
  static T memory[BLOCKS][count];
  return memory[block()];
}

template <class Body> void on_each_lane(Body body) {
  struct Lane {
    Body *body;
    u32 index;
    pthread_t thread;
  } lanes[LANES];
  auto enter = [](void *lane) -> void * {
    own_lane = static_cast<Lane *>(lane)->index;
    pthread_barrier_wait(&start);
    (*static_cast<Lane *>(lane)->body)();
    return nullptr;
  };
  pthread_barrier_init(&start, nullptr, LANES);
  for (auto &barrier : barriers) pthread_barrier_init(&barrier, nullptr, THREADS);
  for (u32 index = 0; index < LANES; index++) {
    lanes[index] = {&body, index, {}};
    if (pthread_create(&lanes[index].thread, nullptr, enter, &lanes[index])) __builtin_trap();
  }
  for (auto &lane : lanes) pthread_join(lane.thread, nullptr);
  pthread_barrier_destroy(&start);
  for (auto &barrier : barriers) pthread_barrier_destroy(&barrier);
}

// atomicAdd's family. Access is a parameter because Ordered is defined after this file.
#define INTRINSIC(name, op)                                          \
  template <class T, class Access = Ordered<relaxed, unnamed>>       \
  DEVICE T name(T *p, T value) { return Access::template update<Op::op>(p, value); }
INTRINSIC(atomicAdd, fetch_add)
INTRINSIC(atomicSub, fetch_sub)
INTRINSIC(atomicAnd, fetch_and)
INTRINSIC(atomicOr, fetch_or)
INTRINSIC(atomicXor, fetch_xor)
INTRINSIC(atomicMin, fetch_min)
INTRINSIC(atomicMax, fetch_max)
INTRINSIC(atomicExch, exchange)
INTRINSIC(atomicInc, increment)
INTRINSIC(atomicDec, decrement)

template <class T, class Access = Ordered<relaxed, unnamed>> DEVICE T atomicCAS(T *p, T expected, T value) {
  Access::compare_exchange(p, expected, value);
  return expected;
}
