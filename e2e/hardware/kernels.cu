// One kernel for each row of table.h, on whichever platform the compiler is for.
#include "platforms/select.h"

#include "problems/all.h"

#define ROW(name, ...)                                                    \
  extern "C" KERNEL void name(__VA_ARGS__ *problem, u32 rounds) {         \
    on_each_lane([=] {                                                    \
      ROLLED for (u32 round = 0; round < rounds; round++) problem->run(); \
    });                                                                   \
  }
#include "table.h"
