// No C++ grammar accepts this file before preprocessing.
// RUN: %bare --offload-arch=gfx90a -O2
#include "gpu.h"
#define BEGIN {
#define END }
#if 0
don't [[clang::atomic(nonsense)]] ) } "
[[clang::atomic()]] int x;
#endif
#define NEVER_USED [[clang::atomic(nonsense)]] ;
const char *text = R"x([[clang::atomic(nonsense)]] ")x"; /* [[clang::atomic(nonsense)]] */

KERNEL k(float *p, int remote_memory) BEGIN
#ifdef SOMETHING
  if (remote_memory) {
#else
  if (!remote_memory) {
#endif
    [[clang::atomic(PROMISES)]] BEGIN ADD(p + LANE, 1'0.f); END // NATIVE: add_f32
  }
END
