// nvcc, with libcu++'s atomics.
#pragma once

#include <cuda/atomic>

#include "gpu.h"

#include "../arithmetic.h"

// Earlier ones have no atomic_ref of fewer than 32 bits.
#if __CUDACC_VER_MAJOR__ < 13
#define WITHOUT_NARROW_TYPES
#endif

DEVICE u32 block() { return blockIdx.x; }
DEVICE u32 thread() { return threadIdx.x; }
DEVICE void barrier() { __syncthreads(); }
DEVICE void relent() {}

template <Order order> DEVICE void fence() { cuda::atomic_thread_fence(cuda::memory_order(order)); }

template <Order order, Scope scope> struct Ordered {
  static constexpr auto ORDER = cuda::memory_order(order);
  static constexpr auto SCOPE = scope == workgroup ? cuda::thread_scope_block
                                : scope == agent   ? cuda::thread_scope_device
                                                   : cuda::thread_scope_system;
  template <class T> using Ref = cuda::atomic_ref<T, SCOPE>;

  static DEVICE u32 load(u32 *p) { return Ref<u32>(*p).load(ORDER); }
  static DEVICE void store(u32 *p, u32 value) { Ref<u32>(*p).store(value, ORDER); }

  template <class T> static DEVICE bool compare_exchange(T *p, T &expected, T value) {
    return Ref<T>(*p).compare_exchange_strong(expected, value, ORDER);
  }

  template <Op op, class T> static DEVICE T update(T *p, T value) {
    Ref<T> cell(*p);
    if constexpr (op == Op::fetch_add) return cell.fetch_add(value, ORDER);
    else if constexpr (op == Op::fetch_sub) return cell.fetch_sub(value, ORDER);
    else if constexpr (op == Op::fetch_and) return cell.fetch_and(value, ORDER);
    else if constexpr (op == Op::fetch_or) return cell.fetch_or(value, ORDER);
    else if constexpr (op == Op::fetch_xor) return cell.fetch_xor(value, ORDER);
    else if constexpr (op == Op::fetch_min) return cell.fetch_min(value, ORDER);
    else if constexpr (op == Op::fetch_max) return cell.fetch_max(value, ORDER);
    else if constexpr (op == Op::exchange) return cell.exchange(value, ORDER);
    else return update_by_loop<Ordered, op>(p, value);
  }
};
