//! The manual's examples compile to what their comments say, its report is a real one, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use atomicc_e2e::enzyme::{FILTER, write_filter};
use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain::{Clang, TOOLCHAIN};
use regex::Regex;

use crate::{Suite, only};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// What the examples name and do not declare.
const SURROUNDINGS: &str = "#pragma clang force_cuda_host_device begin
#include <atomic>
#pragma clang force_cuda_host_device end
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
template <class... A> __device__ void __enzyme_autodiff(void *, A...);
struct Index { __device__ operator int() { return threadIdx.x; } __device__ Index operator[](int) { return {}; } };
struct Amount { float *all; __device__ operator float() { return *all; } __device__ float operator[](int i) { return all[i]; } };
#ifdef __CUDA__
__device__ double atomicMax(double *, double);
#endif
#define EXAMPLE(name) __global__ void name(float *grid, Index cell, Amount charge, int *pinned_lowest, int cost, \\
  float *sum, double *peak, double x, int i, std::atomic<int> *bins, int pixel, double *data, FLAG &ready, std::atomic<int> &lock)
";

pub fn register(suite: &mut Suite) {
    suite.add("manual::examples", only(&[20]), examples);
    suite.add("manual::report", only(&[19]), report);
    suite.add("manual::links", only(&[19]), |_| links());
    suite.add("manual::support", only(&[19]), |_| support());
}

fn pages() -> Vec<(PathBuf, String)> {
    let folders =
        [Path::new(ROOT), &Path::new(ROOT).join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn fenced<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn examples(sandbox: &Sandbox) {
    write_filter(sandbox);
    let pages = pages();
    let examples = Vec::from_iter(pages.iter().flat_map(|(_, page)| fenced(page, "cpp")));
    let in_kernel = |(number, example): (usize, &&str)| match example.contains("__device__") {
        true => example.to_string(),
        false => {
            let flag = if example.contains("ready.") { "std::atomic<int>" } else { "int" };
            format!("#undef FLAG\n#define FLAG {flag}\nEXAMPLE(example{number}) {{\n{example}}}\n")
        }
    };
    sandbox.write(
        "all.cu",
        SURROUNDINGS.to_owned() + &String::from_iter(examples.iter().enumerate().map(in_kernel)),
    );
    let targets = ["-x hip %hip --offload-arch=gfx90a", "%cuda --cuda-gpu-arch=sm_70"];
    let compile = |target| {
        sandbox
            .atomicxx(&format!(
                "{target} --cuda-device-only -std=c++17 -O2 -ffp-contract=off -w {FILTER} -S -o - all.cu"
            ))
            .clean()
    };
    let assembly = targets.map(compile).concat();
    let (instruction, text) = (Regex::new(r"global_atomic_\w+|red\.[\w.]+\w").unwrap(), examples.concat());
    let promised = Vec::from_iter(instruction.find_iter(&text).map(|found| found.as_str()));
    assert!(examples.len() >= 9 && promised.len() >= 3, "{promised:?}");
    promised
        .iter()
        .for_each(|instruction| assert!(assembly.contains(instruction), "{instruction} is missing"));
}

fn report(sandbox: &Sandbox) {
    sandbox.write("particles.hip", include_str!("../../../examples/particles.hip"));
    let architectures = "--offload-arch=gfx90a --offload-arch=gfx1030 --cuda-device-only";
    sandbox.atomicxx(&format!("%hip {architectures} -O2 -c particles.hip -fatomic-report=atomics")).clean();
    let report = sandbox.run(&sandbox.wrapper("atomicc", "report atomics")).clean();
    let shown = fenced(include_str!("../../../README.md"), "text").concat();
    assert!(!shown.is_empty() && shown.split("...\n").all(|part| report.contains(part)), "{report}");
}

fn support() {
    let row = |clang: &Clang| {
        let enzyme =
            TOOLCHAIN.sdk.iter().find(|sdk| sdk.package.name == format!("enzyme-for-{}", clang.version));
        let enzyme = enzyme.and_then(|sdk| sdk.package.pip[0].rsplit('=').next()).unwrap_or("none");
        let links = if clang.links_hip { "yes" } else { "no" };
        format!("| {} | {} | {links} | {enzyme} |\n", clang.version, clang.architectures.join(", "))
    };
    let rows = String::from_iter(TOOLCHAIN.clang.iter().map(row));
    assert!(
        include_str!("../../../docs/support.md").contains(&format!("---|\n{rows}\n")),
        "the rows should be:\n{rows}"
    );
}

fn links() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .filter_map(|line| line.split_once("# "))
                    .any(|(_, heading)| anchor(heading) == wanted.as_str())
            };
            assert!(
                target.exists() && found.get(2).is_none_or(has_heading),
                "{}: {}",
                path.display(),
                &found[0]
            );
        }
    }
}
