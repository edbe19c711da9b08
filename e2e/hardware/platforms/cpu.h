// Clang for the host, which tests the checks where there is no GPU.
#pragma once

#include "threads.h"

#include "builtins.h"

DEVICE void relent() { nap(); }
DEVICE void plain_store(u32 *p, u32 value) { *p = value; }
