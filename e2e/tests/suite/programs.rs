//! Whole builds, judged by the disassembly of the GPU code in what they made.

use atomicc_e2e::assembly::{Functions, atomics};
use atomicc_e2e::sandbox::{BINARIES, Sandbox};
use atomicc_e2e::toolchain::{Clang, oracle};

use crate::unchanged::scaffolding_in;
use crate::{Suite, every, only};

pub fn register(suite: &mut Suite) {
    let links_hip = |clang: &Clang| clang.links_hip;
    suite.add_on_one("programs::object-and-executable", links_hip, object_and_executable);
    suite.add_on_one("programs::relocatable-device-code", links_hip, relocatable_device_code);
    suite.add("programs::file-local-copies", every, file_local_copies);
    suite.add("programs::openmp-integers", only(&[14]), openmp_integers);
    suite.add("programs::hipcc", only(&[15]), hipcc);
    suite.add("programs::openmp", |clang| clang.version >= 15, openmp);
}

/// The code for one AMD architecture in an object or executable.
pub fn disassemble(sandbox: &Sandbox, file: &str, architecture: &str) -> Functions {
    let tool = |name: &str, arguments: &str| {
        atomicc_e2e::sandbox::Outcome::of(&sandbox.command(oracle().tool(name), arguments)).clean()
    };
    tool("llvm-objcopy", &format!("--dump-section=.hip_fatbin=bundle {file} /dev/null"));
    let targets = tool("clang-offload-bundler", "--list --type=o --input=bundle");
    let target = targets.lines().find(|target| target.ends_with(architecture)).unwrap();
    tool(
        "clang-offload-bundler",
        &format!("--unbundle --type=o --input=bundle --targets={target} --output=code"),
    );
    Functions::parse(&tool("llvm-objdump", "--disassemble code"))
}

#[track_caller]
pub fn assert_atomics(functions: &Functions, name: &str, expected: &[&str]) {
    let code = functions.reachable_from(name);
    let mut found: Vec<_> =
        atomics(&code).iter().filter_map(|atomic| Some(atomic.split_once("_atomic_")?.1)).collect();
    found.dedup();
    assert_eq!(found, expected, "{name}");
}

pub const LINK: &str = "--ld-path=/usr/bin/ld -lamdhip64 -Wl,-z,noexecstack";

const PROGRAM: &str = r#"
#include <hip/hip_runtime.h>
#include <cstdio>
extern "C" __global__ void k(float *a, float *b, float x) {
  int i = threadIdx.x;
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] { atomicAdd(&a[i], x); }
  atomicAdd(&b[i], x);
}
extern "C" __global__ void lowest(int *p) { atomicMin(p + threadIdx.x, 1); }
int main(int count, char **) {
  if (count > 1) k<<<1, 1>>>(nullptr, nullptr, 1);
  [[clang::atomic(remote_memory)]] { std::puts("ran"); }
}
"#;

fn object_and_executable(sandbox: &Sandbox) {
    sandbox.write("main.hip", PROGRAM);
    let flags = "%hip --offload-arch=gfx90a --offload-arch=gfx906 -Xarch_gfx906 -fatomic=no_remote_memory:off -O2 -g main.hip";
    sandbox.atomicxx(&format!("{flags} -c")).clean();
    sandbox.atomicxx(&format!("{flags} {LINK} -o app")).clean();
    for file in ["main.o", "app"] {
        let (newer, older) = (disassemble(sandbox, file, "gfx90a"), disassemble(sandbox, file, "gfx906"));
        assert_atomics(&newer, "k", &["add_f32", "cmpswap"]);
        assert_atomics(&newer, "lowest", &["smin"]);
        assert_atomics(&older, "k", &["cmpswap"]);
        assert_atomics(&older, "lowest", &["cmpswap"]);
    }
    assert_eq!(sandbox.run(&sandbox.command(sandbox.path("app"), "")).stdout, "ran\n");
}

const SHARED_HEADER: &str = r#"
#define __device__ __attribute__((device))
__device__ inline void add(float *p) {
  static int calls;
  ++calls;
  __hip_atomic_fetch_add(p + __builtin_amdgcn_workitem_id_x(), 1.f, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
__device__ inline void caller(float *p) { add(p); }
struct Sink { virtual __device__ void put(float *p) { add(p); } };
template <class T> __device__ void instantiated(T *p) { add(p); }
#define KERNEL(name) extern "C" __attribute__((global)) void name(float *p)
"#;

fn relocatable_device_code(sandbox: &Sandbox) {
    let source = |body: &str| format!("#include <hip/hip_runtime.h>\n#include \"shared.h\"\n{body}\n");
    sandbox.write("shared.h", SHARED_HEADER);
    sandbox.write("flag.hip", source("template __device__ void instantiated(float *);\nKERNEL(by_flag) { caller(p); instantiated(p); }"));
    sandbox.write("block.hip", source("KERNEL(by_block) { [[clang::atomic(no_fine_grained_memory, ignore_denormal_mode, through_calls)]] { caller(p); } }"));
    sandbox.write("plain.hip", source("KERNEL(neither) { caller(p); instantiated(p); }\nint main() {}"));
    // Link-time inlining takes this one into a function whose attribute would make it native.
    sandbox.write("safe.hip", source("__device__ void safely(float *p) { [[clang::atomic(fine_grained_memory, through_calls)]] { add(p); } }"));
    sandbox
        .write("unsafe.hip", source("__device__ void safely(float *);\nKERNEL(calls_safe) { safely(p); }"));
    let common = "%hip --offload-arch=gfx90a -fgpu-rdc -O2";
    sandbox
        .atomicxx(&format!("{common} -c flag.hip -fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on"))
        .clean();
    sandbox.atomicxx(&format!("{common} -c unsafe.hip -munsafe-fp-atomics")).clean();
    sandbox.atomicxx(&format!("{common} -c block.hip safe.hip")).clean();
    sandbox.clangxx(&format!("{common} -c plain.hip")).clean();
    for objects in ["flag.o block.o plain.o safe.o unsafe.o", "unsafe.o safe.o plain.o block.o flag.o"] {
        sandbox
            .run_leaky(
                &sandbox.wrapper("atomicxx", &format!("{common} -w --hip-link {objects} {LINK} -o app")),
            )
            .clean();
        let functions = disassemble(sandbox, "app", "gfx90a");
        for (kernel, atomic) in [
            ("by_flag", "add_f32"),
            ("by_block", "add_f32"),
            ("neither", "cmpswap"),
            ("calls_safe", "cmpswap"),
        ] {
            assert_atomics(&functions, kernel, &[atomic]);
        }
    }
    // Older drivers do not look for device code in a static library.
    if sandbox.clang.version >= 17 {
        sandbox.run(&sandbox.command("ar", "rcs libpromises.a flag.o block.o")).clean();
        let link = format!(
            "{common} --hip-link plain.o -Wl,--whole-archive libpromises.a -Wl,--no-whole-archive {LINK} -o archived"
        );
        sandbox.run_leaky(&sandbox.wrapper("atomicxx", &link)).success();
        let functions = disassemble(sandbox, "archived", "gfx90a");
        for (kernel, atomic) in [("by_flag", "add_f32"), ("by_block", "add_f32"), ("neither", "cmpswap")] {
            assert_atomics(&functions, kernel, &[atomic]);
        }
    }
    sandbox.atomicxx(&format!("{common} block.hip plain.hip {LINK} -o at-once")).clean();
    assert_atomics(&disassemble(sandbox, "at-once", "gfx90a"), "by_block", &["add_f32"]);
}

fn file_local_copies(sandbox: &Sandbox) {
    let body = "template __device__ void instantiated(float *);\ntemplate <int> __attribute__((global)) void kernel(float *p) { Sink sink; caller(p); instantiated(p); }\n\
                template __attribute__((global)) void kernel<1>(float *);\n";
    sandbox.write("k.hip", [SHARED_HEADER, body].concat());
    let ir = sandbox.atomicxx("%bare --offload-arch=gfx906 -fgpu-rdc -O0 -g -S -emit-llvm -o - -fatomic=no_remote_memory:on -fatomic-fine-grained-memory k.hip").clean();
    let linkages = |name: &str| {
        let definitions = ir
            .lines()
            .filter(|line| line.starts_with("define ") && line.contains(name))
            .map(|line| line.split(' ').nth(1).unwrap());
        definitions
            .chain(ir.lines().filter_map(|line| line.strip_prefix(name)?.split(' ').nth(2)))
            .collect::<Vec<_>>()
    };
    assert_eq!(linkages("@_Z6callerPf"), ["internal"]);
    assert_eq!(linkages("@_ZN4Sink3putEPf"), ["linkonce_odr"]);
    assert_eq!(linkages("@_Z12instantiated"), ["weak_odr", "internal"]);
    assert_eq!(linkages("@_Z6kernelILi1EEvPf("), ["weak_odr"]);
    assert_eq!(linkages("@_ZZ3addPfE5calls"), ["linkonce_odr"]);
    let functions = Functions::parse(&ir);
    let is_ours = |name: &str| {
        let code = functions.reachable_from(name);
        code.contains("no.remote.memory") && !code.contains("no.fine.grained.memory")
    };
    assert!(is_ours("_Z6callerPf"));
    // The copy that other files may get has this file's safety, but not its promises.
    let public = functions.reachable_from("_Z12instantiatedIfEvPT_");
    assert!(public.contains("atomicrmw") && !public.contains("!amdgpu.no."), "{public}");
}

/// Clang 14 makes its own loop of a float update, and cannot stop at device code.
fn openmp_integers(sandbox: &Sandbox) {
    let source = "void f(int *p) {\n[[clang::atomic(remote_memory)]] {\n#pragma omp target\n#pragma omp atomic\n*p |= 2;\n} }\n";
    let offload = "-fopenmp -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a -nogpulib";
    let bundle =
        sandbox.write("a.cpp", source).atomicxx(&format!("{offload} -O2 -S -emit-llvm -o - a.cpp")).clean();
    let (device, host) = bundle.split_once("__CLANG_OFFLOAD_BUNDLE____END__").unwrap();
    assert!(
        device.contains("cmpxchg") && !device.contains("atomicrmw") && host.contains("atomicrmw or"),
        "{bundle}"
    );
}

fn hipcc(sandbox: &Sandbox) {
    let command = sandbox.write("main.hip", PROGRAM).command(
        BINARIES.join("atomicc"),
        "hipcc --offload-arch=gfx90a -fatomic=no_remote_memory:off -c main.hip",
    );
    sandbox.run(&command).clean();
    let functions = disassemble(sandbox, "main.o", "gfx90a");
    assert_atomics(&functions, "k", &["add_f32", "cmpswap"]);
    assert_atomics(&functions, "lowest", &["cmpswap"]);
}

fn openmp(sandbox: &Sandbox) {
    const BLOCK: &str = "[[clang::atomic(no_fine_grained_memory, ignore_denormal_mode)]]";
    const OFFLOAD: &str = "-fopenmp -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a -nogpulib --offload-device-only";
    const LOOP: &str = "for (int i = 0; i < n; ++i) {\n#pragma omp atomic\np[i / 2] += 1;\n}";
    for (body, is_native) in [
        (format!("#pragma omp target teams distribute parallel for\n{LOOP}"), false),
        (format!("#pragma omp target\n{{ {BLOCK} {{\n#pragma omp parallel for\n{LOOP} }} }}"), true),
        (format!("{BLOCK} {{\n#pragma omp target teams distribute parallel for\n{LOOP} }}"), true),
        (format!("#pragma omp target\n{{ {BLOCK} {{\n#pragma omp task\n{LOOP} }} }}"), true),
        (format!("{BLOCK} {{\n#pragma omp parallel\n#pragma omp target nowait\n{LOOP} }}"), true),
    ] {
        sandbox.write("a.cpp", format!("void f(float *p, int n) {{\n{body}\n}}\n"));

        sandbox.atomicxx(&format!("{OFFLOAD} -O2 -S -emit-llvm -o a.ll a.cpp")).clean();
        let assembly = sandbox
            .plain("clang", "-cc1 -triple amdgcn-amd-amdhsa -target-cpu gfx90a -O2 -S -o - a.ll")
            .clean();
        let found = atomics(&assembly);
        assert!(
            !found.is_empty()
                && found.iter().all(|atomic| atomic.ends_with(if is_native { "add_f32" } else { "cmpswap" })),
            "{body}\n{found:?}"
        );
    }
    // OpenMP allows nothing between these two constructs, and the error must not show what we put there.
    sandbox.write("a.cpp", format!("void f(float *p, int n) {{\n#pragma omp target\n{BLOCK} {{\n#pragma omp teams distribute\n{LOOP} }}\n}}\n"));
    let outcome = sandbox.atomicxx(&format!("{OFFLOAD} -S -emit-llvm -o a.ll a.cpp"));
    assert!(
        outcome.code == Some(1)
            && outcome.stderr.contains(BLOCK)
            && scaffolding_in(&outcome.stderr).is_none(),
        "{}",
        outcome.stderr
    );
}
