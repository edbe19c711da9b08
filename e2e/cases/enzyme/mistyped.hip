// RUN: %bare --offload-arch=gfx90a
// RUN(14-15): %ptx --cuda-gpu-arch=sm_70 -std=c++17
// Only IR tells that these are neither functions nor pointer parameters.
#define DEVICE __attribute__((device))
#define NOATOMIC __attribute__((annotate("enzyme_noatomic")))
struct View { const float *p; };
struct Table { NOATOMIC float (*rows)[4]; }; // ERROR 1: not to a field

DEVICE NOATOMIC float global(1); // ERROR 1: not to a variable
DEVICE float number(NOATOMIC float x) { return x; } // ERROR 1: a parameter of another type
DEVICE float view(NOATOMIC View v) { return *v.p; } // ERROR 1: a parameter of another type
DEVICE float local(const float *p, Table *t) {
  NOATOMIC const float *q = (p); // ERROR 3: not to a variable
  return *q + t->rows[0][0];
}
DEVICE __attribute__((annotate("other"))) float fine(NOATOMIC const float *p, __attribute__((annotate("other"))) int i) { return p[i]; }
__attribute__((global)) void kernel(NOATOMIC float *p) { *p = 0; }
