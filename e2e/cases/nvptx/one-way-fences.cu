// RUN(21-): %ptx --cuda-gpu-arch=sm_90 -Xclang -target-feature -Xclang +ptx86 -O2
#include "gpu.h"

KERNEL k(int *p) { *p = 1; __atomic_thread_fence(__ATOMIC_RELEASE); } // WANT: fence.release.sys
