// The header's macro is valid, and only this use of it is not.
// RUN: %bare --offload-arch=gfx90a
// RUN: -x c++ -std=c++17
#include "block-macro.h"

void f(int *p) {
  SAFE { ++*p; }
  SAFE ++*p; // ERROR 3: only applies to compound statements
}
