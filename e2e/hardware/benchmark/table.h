// The benchmark. WORKLOAD(name, workload) is a kernel that kernels.cu makes. SEPARATE(name, workload) is one that
// comes in a module of its own, and has to leave what the workload does. Both take
// (Cell *cells, const u32 *indices, const f32 *values, u32 count) on BENCHMARK_BLOCKS blocks of THREADS lanes.

WORKLOAD(scatter_add, ScatterAdd)
WORKLOAD(histogram, Histogram)
WORKLOAD(forces, Forces)
WORKLOAD(reduction, Reduction)
WORKLOAD(gradient, Gradient)
WORKLOAD(maximum, Maximum)
