//! Times atomicc beside the clang that it wraps. Arguments, if any, pick the rows that contain them.

use std::time::Instant;

use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain;

const RUNS: usize = 9;
const BLOCK: &str = "[[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]]";
const HIP: &str = "%hip --offload-arch=gfx90a -O2 -w -c main.hip";

/// A size's name, and its number of functions.
const SIZES: [(&str, usize); 3] = [("tiny", 1), ("usual", 40), ("10x", 400)];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let sandbox = Sandbox::new(toolchain::clang(19));
    sandbox.write("fast.h", format!("#define FAST {BLOCK}\n"));
    println!("| compile | size | clang, ms | wall time | CPU time |\n|---|---|---|---|---|");
    for (size, count) in SIZES {
        let jobs = [
            ("C++, nothing to do", "main.cpp", functions(count), "-O2 -c main.cpp", ""),
            ("HIP, nothing to do", "main.hip", kernels(count, "", ""), HIP, ""),
            (
                "HIP, `-fatomic=`",
                "main.hip",
                kernels(count, "", ""),
                HIP,
                "-fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on",
            ),
            ("HIP, blocks", "main.hip", kernels(count, "", BLOCK), HIP, ""),
            (
                "HIP, blocks from a header's macro",
                "main.hip",
                kernels(count, "#include \"fast.h\"", "FAST"),
                HIP,
                "",
            ),
        ];
        for (name, file, source, arguments, our_flags) in jobs {
            if wanted.iter().all(|word| format!("{name} {size}").contains(word)) {
                sandbox.write(file, source);
                let (mut plain, mut ours) = (Vec::new(), Vec::new());
                for _ in 0..RUNS {
                    plain.push(time(|| sandbox.clangxx(arguments).clean()));
                    ours.push(time(|| sandbox.atomicxx(&format!("{arguments} {our_flags}")).clean()));
                }
                let [(plain_wall, plain_cpu), (wall, cpu)] = [plain, ours].map(|times| {
                    (median(times.iter().map(|time| time.0)), median(times.iter().map(|time| time.1)))
                });
                println!(
                    "| {name} | {size} | {:.0} | {:.2}x | {:.2}x |",
                    plain_wall * 1e3,
                    wall / plain_wall,
                    cpu / plain_cpu
                );
            }
        }
    }
}

fn functions(count: usize) -> String {
    let function = |n| {
        format!(
            "int f{n}(std::vector<int> &v) {{ std::sort(v.begin(), v.end(), [](int a, int b) {{ return a % {n}7 < b; }}); return v[0]; }}\n"
        )
    };
    (1..=count.div_ceil(4))
        .map(function)
        .fold("#include <algorithm>\n#include <vector>\n".to_owned(), |text, line| text + &line)
}

fn kernels(count: usize, include: &str, block: &str) -> String {
    let kernel = |n| {
        format!(
            "__global__ void k{n}(float *grid, const int *cell, const float *x, int size) {{
               for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += blockDim.x * gridDim.x)
                 {block} {{ atomicAdd(&grid[cell[i]], expf(x[i] * {n}) / (1 + x[i] * x[i])); }}
             }}\n"
        )
    };
    (1..=count)
        .map(kernel)
        .fold(format!("#include <hip/hip_runtime.h>\n{include}\n"), |text, kernel| text + &kernel)
}

/// Wall and CPU seconds.
fn time(run: impl FnOnce() -> String) -> (f64, f64) {
    let (start, cpu_before) = (Instant::now(), children_cpu());
    run();
    (start.elapsed().as_secs_f64(), children_cpu() - cpu_before)
}

fn children_cpu() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, which the call only writes.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
