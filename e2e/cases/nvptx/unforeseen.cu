// No word here gives the load away, so the file is first compiled whole. With order 2 older backends crash on that.
// RUN: %ptx --cuda-gpu-arch=sm_70 -O2
// EACH: -DORDER=0 | -DORDER=2
#define KERNEL extern "C" __attribute__((global)) void
#define JOIN(a, b) a##b

KERNEL k(int *p) { p[1] = JOIN(__ato, mic_load_n)(p, ORDER); } // WANT: ld.(relaxed|acquire).sys
