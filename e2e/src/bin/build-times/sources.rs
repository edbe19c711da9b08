//! The files that are timed.

pub const BLOCK: &str = "[[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]]";

/// A size of 4 is one function, which takes about as long as four kernels.
pub fn functions(size: usize) -> String {
    let function = |n| {
        format!(
            "static int f{n}(std::vector<int> &v) {{ std::sort(v.begin(), v.end(), [](int a, int b) {{ return a % {n}7 < b; }}); return v[0]; }}
             __attribute__((used)) static auto *keep{n} = f{n};\n"
        )
    };
    format!(
        "#include <algorithm>\n#include <vector>\n{}",
        String::from_iter((1..=size.div_ceil(4)).map(function))
    )
}

/// Each has `block` before its atomic.
pub fn kernels(count: usize, block: &str) -> String {
    let kernel = |n| {
        format!(
            "__global__ void k{n}(float *grid, const int *cell, const float *x, int size) {{
               for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += blockDim.x * gridDim.x)
                 {block} {{ atomicAdd(&grid[cell[i]], expf(x[i] * {n}) / (1 + x[i] * x[i])); }}
             }}\n"
        )
    };
    format!(
        "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n{}",
        String::from_iter((1..=count).map(kernel))
    )
}

/// Kernels that each differentiate a function whose first input has `annotation`.
pub fn gradients(count: usize, annotation: &str) -> String {
    let kernel = |n| {
        format!(
            "__device__ float f{n}({annotation} const float *x, const float *w, int i) {{
               float sum = 0;
               for (int k = 0; k < 3; k++) sum += w[k] * x[3 * i + k] / ({n} + x[3 * i + k] * x[3 * i + k]);
               return sum;
             }}
             __global__ void k{n}(const float *x, float *dx, const float *w, float *dw) {{
               __enzyme_autodiff((void *)f{n}, x, dx, w, dw, int(blockIdx.x * blockDim.x + threadIdx.x));
             }}\n"
        )
    };
    format!(
        "#include <hip/hip_runtime.h>\ntemplate <class... A> __device__ void __enzyme_autodiff(void *, A...);\n{}",
        String::from_iter((1..=count).map(kernel))
    )
}

pub fn without_atomics(count: usize) -> String {
    kernels(count, "").replace("atomicAdd(&grid[cell[i]], ", "grid[cell[i]] += (")
}

/// Kernels, and host code that takes about as long.
pub fn balanced(size: usize, block: &str) -> String {
    kernels(size, block) + "#ifndef __HIP_DEVICE_COMPILE__\n" + &functions(size / 3) + "#endif\n"
}

pub const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.28)
project(timed CXX HIP)
file(GLOB sources *.cpp *.hip)
add_library(timed STATIC ${sources})
";
