//! Programs that use the vendors' own libraries and runtimes.

use atomicc_e2e::assembly::{Functions, atomics};
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use atomicc_e2e::toolchain;

use crate::programs::{LINK, disassemble};
use crate::{Suite, is_exhaustive, only};

pub fn register(suite: &mut Suite) {
    // Clang 14 and 15 cannot read CUDA 12's headers.
    suite.add_on_one("libraries::cuda", |clang| clang.version >= 16, cuda);
    let [older, newer] = [&[19][..], &[22]].map(|own| only(if is_exhaustive() { &[19, 22] } else { own }));
    suite.add("libraries::thrust-and-cub", newer, thrust_and_cub);
    suite.add("libraries::ordinary-cuda-is-no-slower", older, ordinary_cuda_is_no_slower);
    suite.add("libraries::rocprim", only(&[15, 19]), rocprim);
    suite.add("libraries::report-keeps-the-code", only(&[19]), report_keeps_the_code);
    suite.add("libraries::openmp-object", only(&[16, 19, 22]), openmp_object);
}

const CUDA: &str = "%cuda -O2 --cuda-gpu-arch=sm_70 --cuda-gpu-arch=sm_80";

fn cuda_link() -> String {
    format!(
        "--ld-path=/usr/bin/ld -L{}/cuda/lib64 -lcudart_static -ldl -lrt -pthread",
        toolchain::root().display()
    )
}

/// The SASS for one architecture in an object or executable.
pub fn nvidia_code(sandbox: &Sandbox, file: &str, architecture: &str) -> String {
    let script = format!(
        "PATH=$TOOLCHAINS/cuda/bin:$PATH cuobjdump --dump-sass --gpu-architecture {architecture} {file}"
    );
    Outcome::of(&sandbox.shell(&script)).clean()
}

fn cuda(sandbox: &Sandbox) {
    let source = |block: &str| {
        format!(
            "#include <cstdio>\nextern \"C\" __global__ void k(float *p) {{ {block} {{ p[threadIdx.x] = erff(*p) * powf(p[1], p[2]) + p[3]; }} }}\n\
             int main(int count, char **) {{ if (count > 1) k<<<1, 1>>>(nullptr); std::puts(\"ran\"); }}\n"
        )
    };
    sandbox.write("k.cu", source(""));
    let [plain, ours] = [Sandbox::clangxx, Sandbox::atomicxx].map(|compile| {
        compile(sandbox, "%cuda --cuda-gpu-arch=sm_80 --cuda-device-only -O0 -c k.cu -o k.cubin").clean();
        nvidia_code(sandbox, "k.cubin", "sm_80")
    });
    assert!(ours == plain, "at -O0");
    let command = format!("{CUDA} -c k.cu");
    sandbox.write("k.cu", source("")).clangxx(&command).clean();
    let plain = std::fs::read(sandbox.path("k.o")).unwrap();
    for block in ["", "/* atomicAdd */", "[[clang::atomic(no_remote_memory)]]"] {
        sandbox.write("k.cu", source(block));
        sandbox.run(&sandbox.with_jobserver(3, &sandbox.wrapper("atomicxx", &command))).clean();
        assert!(std::fs::read(sandbox.path("k.o")).unwrap() == plain, "with block '{block}'");
    }
    sandbox.atomicxx(&format!("--gcc-toolchain=/usr k.o {} -o app", cuda_link())).clean();
    assert!(
        ["sm_70", "sm_80"]
            .iter()
            .all(|architecture| nvidia_code(sandbox, "app", architecture).contains("FFMA"))
    );
    assert_eq!(Outcome::of(&sandbox.shell("./app")).clean(), "ran\n");
}

const THRUST_AND_CUB: &str = r#"
#include <cub/device/device_histogram.cuh>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
struct Add {
  float *total;
  __device__ void operator()(float x) const { [[clang::atomic(no_fine_grained_memory)]] { atomicAdd(total, x); } }
};
void work(float *values, unsigned char *samples, int *bins, size_t size) {
  thrust::for_each(thrust::device, values, values + 99, Add{values});
  cub::DeviceHistogram::HistogramEven(values, size, samples, bins, 17, 0, 256, 99);
}
int main(int count, char **) { if (count > 1) work(nullptr, nullptr, nullptr, 0); }
"#;

fn thrust_and_cub(sandbox: &Sandbox) {
    sandbox.write("k.cu", THRUST_AND_CUB).atomicxx(&format!("{CUDA} -w k.cu {} -o app", cuda_link())).clean();
    for architecture in ["sm_70", "sm_80"] {
        let code = nvidia_code(sandbox, "app", architecture);
        assert!(code.contains("DeviceHistogramSweepKernel") && code.contains(".ADD.F32"), "{architecture}");
    }
    Outcome::of(&sandbox.shell("./app")).clean();
}

const ORDINARY_CUDA: &str = r#"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/scan.h>
__global__ void deposit(double *grid, const float *x, int *order, unsigned *next) {
  atomicAdd(grid + int(x[threadIdx.x]), exp(x[threadIdx.x]) * 2.0 + 1);
  order[atomicAdd(next, 1)] = atomicCAS(order, 0, threadIdx.x);
}
void work(float *values, unsigned char *samples, int *bins, size_t size) {
  thrust::inclusive_scan(thrust::device, values, thrust::max_element(thrust::device, values, values + 99), values);
  cub::DeviceHistogram::HistogramEven(values, size, samples, bins, 17, 0, 256, 99);
  cub::DeviceRadixSort::SortKeys(values, size, bins, bins, 99);
}
"#;

/// No kernel gains a fence or a loop, or grows by more than the noise of register allocation.
fn ordinary_cuda_is_no_slower(sandbox: &Sandbox) {
    let command = "%cuda -O2 -w --cuda-gpu-arch=sm_80 --cuda-device-only -c k.cu -o k.cubin";
    sandbox.write("k.cu", ORDINARY_CUDA);
    let [plain, ours] = [Sandbox::clangxx, Sandbox::atomicxx].map(|compile| {
        compile(sandbox, command).clean();
        nvidia_code(sandbox, "k.cubin", "sm_80")
    });
    assert!(ours.matches("ATOMS").count() > 0 && ours.matches("RED.").count() > 0);
    assert_eq!(ours.matches("Function :").count(), plain.matches("Function :").count());
    for (plain, ours) in plain.split("Function :").zip(ours.split("Function :")) {
        let name = ours.lines().next().unwrap_or_default();
        for costly in ["MEMBAR", "CCTL", ".CAS", " ATOM.", ".SYS"] {
            assert!(ours.matches(costly).count() <= plain.matches(costly).count(), "{costly} in {name}");
        }
        let [plain, ours] =
            [plain, ours].map(|code| code.matches(';').count() - code.matches("NOP;").count());
        assert!(ours * 100 <= plain * 101, "{ours} instructions against {plain} in {name}");
    }
}

const ROCPRIM: &str = r#"
#include <hip/hip_runtime.h>
#include <rocprim/rocprim.hpp>
extern "C" __global__ void total(float *sums, const float *values) {
  using Reduce = rocprim::block_reduce<float, 64>;
  __shared__ Reduce::storage_type storage;
  float sum;
  Reduce().reduce(values[threadIdx.x], sum, storage);
  [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode, through_calls)]] { rocprim::detail::atomic_add(sums + threadIdx.x / 64, sum); }
}
extern "C" __global__ void untouched(float *sums) { rocprim::detail::atomic_add(sums + threadIdx.x, 1.f); }
void count(float *values, unsigned *bins, size_t size) { (void)rocprim::histogram_even(values, size, values, 99u, bins, 9u, 0.f, 1.f); }
int main() {}
"#;

fn rocprim(sandbox: &Sandbox) {
    sandbox
        .write("k.hip", ROCPRIM)
        .atomicxx(&format!("%hip --offload-arch=gfx90a -O2 -std=c++17 -w k.hip {LINK} -o app"))
        .clean();
    let functions = disassemble(sandbox, "app", "gfx90a");
    assert_eq!(atomics(&functions.reachable_from("total")), ["global_atomic_add_f32"]);
    assert_eq!(atomics(&functions.reachable_from("untouched")), ["global_atomic_cmpswap"]);
    assert!(functions.iter().any(|(name, _)| name.contains("histogram")));
}

/// The backend's choices for this kernel depend on the order of its values' uses, which textual IR loses.
fn report_keeps_the_code(sandbox: &Sandbox) {
    let source = "#include <hip/hip_runtime.h>\n#include <rocprim/rocprim.hpp>
        void sum(int *p, unsigned *count, size_t size) { (void)rocprim::reduce_by_key(p, size, p, p, 99, p, p, count); }";
    sandbox.write("k.hip", source);
    let [without, with] = ["", "-fatomic-report=report"].map(|flag| {
        let command = "%hip --offload-arch=gfx90a --cuda-device-only -O2 -std=c++17 -w -c k.hip -o k.o";
        sandbox.atomicxx(&format!("{command} {flag}")).clean();
        std::fs::read(sandbox.path("k.o")).unwrap()
    });
    assert!(with == without);
}

/// Linking needs a device runtime that no package has, so the object's device code is compiled as the linker would.
fn openmp_object(sandbox: &Sandbox) {
    let source = "void f(float *p, int n) {\n[[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]] {\n\
                  #pragma omp target teams distribute parallel for\nfor (int i = 0; i < n; ++i) {\n#pragma omp atomic\np[i / 2] += 1;\n} } }\n";
    sandbox.write("a.cpp", source);
    for extra in ["", "-save-temps"] {
        let command = sandbox.wrapper(
            "atomicxx",
            &format!("-fopenmp --offload-arch=gfx90a,gfx906 -nogpulib -O2 {extra} -c a.cpp"),
        );
        sandbox.run(&sandbox.with_jobserver(3, &command)).clean();
        for (architecture, expected) in [("gfx90a", "add_f32"), ("gfx906", "cmpswap")] {
            sandbox.plain("llvm-objcopy", "--dump-section=.llvm.offloading=images a.o /dev/null").clean();
            sandbox
                .plain(
                    "clang-offload-packager",
                    &format!("images --image=file=device.bc,arch={architecture}"),
                )
                .success();
            let generate =
                format!("-cc1 -triple amdgcn-amd-amdhsa -target-cpu {architecture} -O2 -S -o - device.bc");
            let assembly = sandbox.plain("clang", &generate).clean();
            let code: String = Functions::parse(&assembly).iter().map(|(_, code)| code).collect();
            let found = atomics(&code);
            assert!(
                !found.is_empty() && found.iter().all(|atomic| atomic.ends_with(expected)),
                "{extra} {found:?}"
            );
        }
    }
}
