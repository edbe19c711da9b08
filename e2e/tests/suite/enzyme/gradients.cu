// Each function sets y[LANE]. No two lanes read one element of x. After each, the shadows that keep their atomics.
#include "gpu.h"

#define SIGNATURE(name) static DEVICE void name(float *y, const float *x, const float *w, int n)

SIGNATURE(unannotated) { y[LANE] = x[LANE] * w[0]; }
GRADIENT(unannotated, float, "dx dw")

NOATOMIC SIGNATURE(whole) { y[LANE] += x[LANE] * w[LANE]; }
GRADIENT(whole, float, "")

static DEVICE void parameter(float *y, NOATOMIC const float *x, const float *w, int n) { y[LANE] = x[LANE] * w[0]; }
GRADIENT(parameter, float, "dw")

static DEVICE void declared(double *y, const double *x [[enzyme::noatomic]], const double *w, int n);
static DEVICE void declared(double *y, const double *x, const double *w, int n) { y[LANE] = x[LANE] * x[LANE] / w[1]; }
GRADIENT(declared, double, "dw")

[[enzyme::elementwise_read]] static DEVICE INLINED float own(const float *p) { return p[LANE]; }
SIGNATURE(inlined) { y[LANE] = own(x) * w[0]; }
GRADIENT(inlined, float, "dw")

// One helper serves all three.
static DEVICE APART float square(const float *p, int i) { return p[i] * p[i]; }
[[using enzyme: noatomic]] SIGNATURE(helper_all) { y[LANE] = square(x, LANE) + square(w, LANE); }
GRADIENT(helper_all, float, "")
static DEVICE void helper_one(float *y, __attribute__((annotate("enzyme_elementwise_read"))) const float *x, const float *w, int n) {
  y[LANE] = square(x, LANE) + square(w, 0);
}
GRADIENT(helper_one, float, "dw")
SIGNATURE(helper_none) { y[LANE] = square(x, 0) + square(w, 0); }
GRADIENT(helper_none, float, "dx dw")

static DEVICE APART const float &element(const float *p, int i) { return p[i]; }
static DEVICE void returned(float *y, NOATOMIC const float *x, const float *w, int n) { y[LANE] = element(x, LANE) * element(w, 2); }
GRADIENT(returned, float, "dw")

template <class T> static DEVICE T product(NOATOMIC const T &own, const T &shared) { return own * shared; }
static DEVICE void generic(double *y, const double *x, const double *w, int n) { y[LANE] = product(x[LANE], w[3]); }
GRADIENT(generic, double, "dw")

namespace {
struct View {
  const float *data;
  DEVICE NOATOMIC float own() const { return data[LANE]; }
  DEVICE float at(int i) const { return data[i]; }
};
} // namespace
SIGNATURE(member) { y[LANE] = View{x}.own() * View{w}.at(1); }
GRADIENT(member, float, "dw")

SIGNATURE(lambda) { y[LANE] = [=](int i) [[enzyme::noatomic]] { return x[i]; }(LANE) * w[0]; }
GRADIENT(lambda, float, "dw")

// Enzyme keeps the products and the shadows' addresses in a cache.
static DEVICE void cached(float *y, NOATOMIC const float *x, const float *w, int n) {
  float all = 1;
  for (const float *p = x + LANE * 16, *q = w; q < w + n; q++, p += (q - w) % 3 + 1)
    all *= *p + *q;
  y[LANE] = all;
}
GRADIENT(cached, float, "dw")

// The optimiser hoists, promotes and merges these reads.
static DEVICE NOATOMIC void moved(float *__restrict y, const float *__restrict x, const float *__restrict w, int n) {
  for (int i = 0; i < n; i++)
    y[LANE] += x[LANE] * w[LANE * n + i];
  y[LANE] += n & 1 ? x[LANE + 64] : w[LANE + 64];
}
GRADIENT(moved, float, "")

struct Row { double cell[12]; };
static DEVICE void copied(double *y, NOATOMIC const double *x, const double *w, int n) {
  Row mine = reinterpret_cast<const Row *>(x)[LANE];
  y[LANE] = mine.cell[n] * mine.cell[11] * w[0];
}
GRADIENT(copied, double, "dw")

// Two lanes share each pair, and each reads its own half.
typedef float Pair __attribute__((ext_vector_type(2)));
static DEVICE void halves(float *y, NOATOMIC const float *x, const float *w, int n) {
  const Pair *pairs = reinterpret_cast<const Pair *>(x);
  Pair twice = pairs[LANE + 8].yy;
  y[LANE] = pairs[LANE / 2][LANE % 2] * twice.x * twice.y * w[0];
}
GRADIENT(halves, float, "dw")

// The read may be of either, so it keeps its atomic.
static DEVICE void either(float *y, NOATOMIC const float *x, const float *w, int n) {
  const float *p = LANE & 1 ? x + LANE : w;
  y[LANE] = *p * *p;
}
GRADIENT(either, float, "dx dw")

DEVICE static float visits;
NOATOMIC SIGNATURE(counted) {
  y[LANE] = x[LANE] * w[LANE];
  __atomic_fetch_add(&visits, 1.0f, __ATOMIC_RELAXED);
}
GRADIENT(counted, float, "other")
