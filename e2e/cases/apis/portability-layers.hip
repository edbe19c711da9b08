// Stand-ins with the libraries' names, each a few calls away from its atomic.
// RUN: %bare --offload-arch=gfx90a
// EACH: -O0 | -O2 -g
#include "gpu.h"

namespace detail { template <class T> __device__ T add(T *p, T v) { return ADD(p, v); } }
namespace desul { template <class T> __device__ T atomic_fetch_add(T *p, T v) { return detail::add(p, v); } }
namespace Kokkos {
template <class T> __device__ void atomic_add(T *p, T v) { desul::atomic_fetch_add(p, v); }
namespace Impl { template <class T> struct AtomicDataElement { T *p; __device__ void operator+=(T v) const { atomic_add(p, v); } }; }
}
namespace RAJA { template <class Policy, class T> __device__ T atomicAdd(T *p, T v) { return detail::add(p, v); } }
namespace amrex::Gpu::Atomic { template <class T> __device__ void AddNoRet(T *p, T v) { detail::add(p, v); } }
static __device__ void gpuAtomicAddNoReturn(float *p, float v) { detail::add(p, v); }
namespace at::native { template <class T> __device__ void fastAtomicAdd(T *p, T v) { gpuAtomicAddNoReturn(p, v); } }
namespace torch::headeronly { template <class T> __device__ void fastSpecializedAtomicAdd(T *p, T v) { detail::add(p, v); } }
namespace amrex::Gpu { template <class T> struct AtomicAdd { __device__ void operator()(T *p, T v) const { Atomic::AddNoRet(p, v); } }; }

KERNEL all_of_them(float *p) {
  [[clang::atomic(PROMISES)]] { // NATIVE: add_f32
    desul::atomic_fetch_add(p + LANE, 1.f);
    Kokkos::atomic_add(p + LANE, 2.f);
    Kokkos::Impl::AtomicDataElement<float>{p + LANE} += 3.f;
    RAJA::atomicAdd<void>(p + LANE, 4.f);
    amrex::Gpu::Atomic::AddNoRet(p + LANE, 5.f);
    at::native::fastAtomicAdd(p + LANE, 6.f);
    torch::headeronly::fastSpecializedAtomicAdd(p + LANE, 7.f);
    amrex::Gpu::AtomicAdd<float>{}(p + LANE, 8.f);
  }
}
KERNEL other_callers_are_unaffected(float *p) { Kokkos::atomic_add(p + LANE, 1.f); } // LOOP
