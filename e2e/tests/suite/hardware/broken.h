// A platform on which nothing is atomic or ordered, so every check must fail.
#pragma once

#include "platforms/threads.h"

#include "arithmetic.h"

// A lane's stores land when it next waits, or ends, and the last one lands first.
static thread_local struct LateStores {
  struct {
    volatile u32 *p;
    u32 value;
  } stores[4 * STEPS];
  u32 count = 0;

  void land() {
    for (; count; count--) {
      for (u32 naps = 0; naps < 8; naps++) nap();
      *stores[count - 1].p = stores[count - 1].value;
    }
  }
  ~LateStores() { land(); }
} late;

DEVICE void plain_store(u32 *p, u32 value) { late.stores[late.count++] = {p, value}; }
template <Order> DEVICE void fence() {}

DEVICE void relent() {
  late.land();
  nap();
}

// Holds a lane between its read and its write until the others have read too, however busy the machine is.
// Not all of them need come, so it gives up.
DEVICE void let_others_read() {
  static u32 readers;
  u32 all = (__atomic_fetch_add(&readers, 1, relaxed) / LANES + 1) * LANES;
  for (u32 naps = 0; naps < 20 && __atomic_load_n(&readers, relaxed) < all; naps++) nap();
  nap();
}

template <Order, Scope> struct Ordered {
  static u32 load(volatile u32 *p) { return *p; }
  static void store(u32 *p, u32 value) { plain_store(p, value); }

  template <class T> static bool compare_exchange(T *p, T &expected, T value) {
    T old = *(volatile T *)p;
    if (old != expected) return expected = old, false;
    nap();
    *(volatile T *)p = value;
    return true;
  }

  template <Op op, class T> static T update(T *p, T value) {
    T old = *(volatile T *)p, result = result_of<op>(old, value);
    // An exchange may be taking a flag, and must then outrun the late message.
    op == Op::exchange ? nap() : let_others_read();
    // Writing back a taken lock's value could lose the lock for good, and the test would be slow.
    if (result != old) *(volatile T *)p = result;
    // A byte's update also spills into the next.
    if constexpr (sizeof(T) == 1) p[1]++;
    return old;
  }
};
