// RUN: %bare --offload-arch=gfx90a -O2
// EACH: -g0 | -g
#include "gpu.h"
#define FAST [[clang::atomic(PROMISES, through_calls)]]

static __device__ float bump(float *p, int by) { return ADD(p, float(by)); }
static __device__ void call(float (*f)(float *, int), float *p) { f(p, 1); }
struct Sink { virtual __device__ void put(float *p) const = 0; };
struct Adder : Sink { __device__ void put(float *p) const override { ADD(p, 1.f); } };
static __device__ void feed(const Sink &sink, float *p) { sink.put(p); }

KERNEL pointer(float *p) { FAST { call(bump, p + LANE); } } // NATIVE: add_f32
KERNEL pointer_elsewhere(float *p) { call(bump, p + LANE); } // LOOP
KERNEL pointer_that_escapes(float *p) {
  float (*f)(float *, int);
  FAST { f = bump; }
  f(p + LANE, 1); // LOOP
}
KERNEL virtual_call(float *p) { FAST { feed(Adder(), p + LANE); } } // NATIVE: add_f32
KERNEL virtual_call_elsewhere(float *p) { feed(Adder(), p + LANE); } // LOOP
