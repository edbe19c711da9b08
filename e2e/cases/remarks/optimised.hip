// The optimiser and the user's headers hide where an atomic was written, and what it is for.
// RUN: %bare --offload-arch=gfx90a -O2 -fatomic-report
#include "loops.h"
#include "library.h"

KERNEL merged(int *p, int *q, int c) {
  if (c)
    ADD(p + LANE, 1); // REMARK 5: native
  else
    ADD(q + LANE, 1); // REMARK 5: native
}

KERNEL hash_table(int *slots, int key, int empty) {
  for (int slot = key + LANE;; slot++)
    if (atomicCAS(slots + slot, empty, key) == empty) break; // REMARK 9: native: \w+_atomic_cmpswap \[
}

KERNEL by_the_front_end(_Atomic int *p) {
  p[LANE] *= 3; // REMARK 11: CAS loop: it is written by the compiler's front end
}

KERNEL through_an_integer(int *p) {
  ADD((int *)(unsigned long)p + LANE, 1); // REMARK 3: native: global_atomic_add
}

KERNEL in_a_library(int *p) {
  publish(p + LANE); // REMARK 3: its order costs [\w, ]+ \[
}
