// What these tests need of CUDA, HIP and Enzyme. On the host, the functions are compiled as they stand.
#if defined(__HIP__)
#define LANE int(__builtin_amdgcn_workitem_id_x())
#elif defined(__CUDA__)
#define LANE int(__nvvm_read_ptx_sreg_tid_x())
#endif

#ifdef LANE
#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global))
#else
#define LANE lane()
#define DEVICE
#endif

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define NOATOMIC __attribute__((annotate("enzyme_noatomic")))

template <class... Arguments> DEVICE void __enzyme_autodiff(void *, Arguments...);

#ifndef PREFIX
#define PREFIX gradient_
#endif
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// The kernel for the gradient of f(y, x, w, n).
#ifndef GRADIENT
#define GRADIENT(f, T, ...)                                                                   \
  KERNEL void JOIN(PREFIX, f)(T *y, T *dy, const T *x, T *dx, const T *w, T *dw, int n) { \
    __enzyme_autodiff((void *)f, y, dy, x, dx, w, dw, n);                                     \
  }
#endif
