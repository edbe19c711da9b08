//! Gradients from the real Enzyme: their atomics in assembly, and their values on the CPU.

use std::collections::BTreeSet;

use atomicc_e2e::assembly::{self, Functions};
use atomicc_e2e::enzyme::{FILTER, HAS_PLUGIN, PAIRED, build_plugin, write_filter};
use atomicc_e2e::sandbox::{BARE_HIP, Sandbox};
use regex::Regex;

use crate::reports::truth::mnemonics;
use crate::reports::{Entry, saved};
use crate::{STRIDE, Suite, every, is_exhaustive, only};

const AMDGPU: &str = "%bare --offload-arch=gfx90a";
const NVPTX: &str = "%ptx --cuda-gpu-arch=sm_70 -std=c++17";
const PROMISES: &str = "-fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on";

const GRADIENTS: &str = include_str!("enzyme/gradients.cu");

pub fn register(suite: &mut Suite) {
    suite.add_on_each("enzyme::values", only(PAIRED), values);
    suite.add_on_each("enzyme::assembly", only(PAIRED), counts);
    suite.add_on_each("enzyme::options", only(PAIRED), options);
    suite.add_on_each("enzyme::warnings", only(PAIRED), warnings);
    suite.add_on_each("enzyme::guarded", only(PAIRED), guarded);
    suite.add("enzyme::sdk", only(&[20]), sdk);
    suite.add("enzyme::plugin", only(&[HAS_PLUGIN]), plugin);
    suite.add_on_each("enzyme::reach", only(PAIRED), reach);
    suite.add("enzyme::host", only(&[20]), host);
    suite.add("enzyme::failures", only(&[20]), failures);
    suite.add_on_each("enzyme::later", only(PAIRED), later);
    suite.add("enzyme::every-clang", every, every_clang);
}

fn prepare(sandbox: &Sandbox) {
    sandbox.write("gpu.h", include_str!("enzyme/gpu.h")).write("gradients.cu", GRADIENTS);
    sandbox.write("options.cu", include_str!("enzyme/options.cu"));
    if PAIRED.contains(&sandbox.clang.version) {
        write_filter(sandbox);
    }
}

/// Each target with each level, with and without `-g`. Without `ATOMICC_EXHAUSTIVE`, the `share`th quarter of them.
fn configurations(sandbox: &Sandbox, share: usize) -> Vec<String> {
    let share = share * 2 + usize::from(sandbox.clang.version == PAIRED[0]);
    let all = (0..4).flat_map(|level| (0..4).map(move |kind| (level, kind)));
    all.filter(|(level, kind)| is_exhaustive() || (level + kind) % 4 == share)
        .map(|(level, kind)| format!("{} -O{level} {}", [AMDGPU, NVPTX][kind % 2], ["", "-g"][kind / 2]))
        .collect()
}

/// The name of each gradient of `gradients.cu`, and the shadows that keep their atomics.
fn expectations() -> Vec<(&'static str, &'static str)> {
    let row = Regex::new(r#"(?m)^GRADIENT\((\w+), \w+, "(.*)"\)"#).unwrap();
    row.captures_iter(GRADIENTS)
        .map(|found| found.extract().1)
        .map(|[name, shadows]| (name, shadows))
        .collect()
}

/// GPU IR as a CPU runs it, with calls in place of the lane's number and of atomic adds.
fn for_cpu(ir: &str) -> String {
    let edits = [
        (
            r"(?m)^(target |attributes |!llvm\.module|!nvvm|@llvm\.|declare .*(@llvm\.(nvvm|amdgcn)\.|__enzyme_)).*",
            "",
        ),
        (r",? addrspace\(\d\)| #\d+|(amdgpu|ptx)_kernel ", ""),
        (r"(?m)^define (protected |dso_local |hidden )*(.*@_Z)", "define internal $2"),
        (r"internal (internal|linkonce_odr( hidden| dso_local)*)", "internal"),
        (r" comdat", ""),
        (r"addrspacecast", "bitcast"),
        (r"@llvm\.(nvvm\.read\.ptx\.sreg\.tid|amdgcn\.workitem\.id)\.x", "@lane"),
        (r"@llvm\.amdgcn\.is\.\w+", "@is_special"),
        (r"atomicrmw fadd (ptr .*), (\w+) (\S+)( sync\S+)? monotonic.*", "call $2 @atomic_add_$2($1, $2 $3)"),
    ];
    let edit =
        |ir: String, (from, to): (&str, &str)| Regex::new(from).unwrap().replace_all(&ir, to).into_owned();
    edits.into_iter().fold(ir.to_owned(), edit)
        + "declare i32 @lane()\ndeclare float @atomic_add_float(ptr, float)\ndeclare double @atomic_add_double(ptr, double)\n"
}

fn values(sandbox: &Sandbox) {
    prepare(sandbox);
    let host = "--gcc-toolchain=/usr --ld-path=/usr/bin/ld -w";
    sandbox.write("check.cpp", include_str!("enzyme/check.cpp"));
    sandbox.clangxx(&format!("{host} -c check.cpp")).clean();
    // The reference never meets atomicc, nor an annotation that a newer Enzyme knows.
    sandbox.write("plain.cu", GRADIENTS.replace("elementwise_read", "noatomic"));
    let plain = "-O2 -fno-unroll-loops -fno-slp-vectorize -fno-vectorize -w -DPREFIX=plain_ -S -emit-llvm -o plain.ll plain.cu";
    sandbox.clangxx(&format!("{NVPTX} {plain}")).clean();
    sandbox.write("plain.ll", for_cpu(&sandbox.run(&sandbox.shell("./enzyme < plain.ll")).clean()));
    sandbox.clangxx("-w -c plain.ll").clean();
    for configuration in configurations(sandbox, 0) {
        let ir = sandbox
            .atomicxx(&format!("{configuration} {FILTER} -w -S -emit-llvm -o - gradients.cu"))
            .success();
        sandbox.write("ours.ll", for_cpu(&ir));
        sandbox.clangxx(&format!("{host} ours.ll plain.o check.o -o check")).success();
        let report = sandbox.run(&sandbox.command(sandbox.path("check"), "")).clean();
        assert_eq!(report, format!("{} checked, 0 failures\n", expectations().len()), "{configuration}");
    }
}

/// The instructions that add to global memory atomically, a loop counting as one.
fn atomic_adds(functions: &Functions, gradient: &str) -> Vec<String> {
    let instruction = Regex::new(r"\b(?:(?:global|flat)_atomic_\w+|(?:atom|red)\.\S+)").unwrap();
    let code = functions.reachable_from(&format!("gradient_{gradient}"));
    instruction.find_iter(&code).map(|found| found.as_str().to_owned()).collect()
}

#[track_caller]
fn assert_counts(assembly: &str, configuration: &str) {
    assert_eq!(crate::unchanged::scaffolding_in(assembly), None);
    let functions = Functions::parse(assembly);
    for (name, shadows) in expectations() {
        let found = atomic_adds(&functions, name);
        // Unoptimised reads each have their own, a loop may be unrolled, and one instruction may serve two shadows.
        let is_exact = !configuration.contains("-O0") && !["cached", "either", "helper_none"].contains(&name);
        let expected = shadows.split_whitespace().count();
        assert!(
            if is_exact || expected == 0 { found.len() == expected } else { !found.is_empty() },
            "{name} has {found:?} with {configuration}"
        );
    }
}

/// Each atomic is told at a read in the source, as removed or as what the assembly has.
fn assert_reported(entries: &[Entry], assembly: &str, configuration: &str) {
    let made = mnemonics(assembly, "far");
    let told: BTreeSet<_> =
        entries.iter().flat_map(|entry| &entry.instructions).map(String::as_str).collect();
    assert_eq!(told, made, "{configuration}");
    assert!(entries.iter().any(|entry| entry.lowering == "removed"), "{configuration}");
    let lost = entries.iter().find(|entry| entry.line == 0 || !entry.file.ends_with("gradients.cu"));
    assert!(lost.is_none(), "{lost:?} with {configuration}");
}

fn counts(sandbox: &Sandbox) {
    prepare(sandbox);
    for configuration in configurations(sandbox, 1) {
        let outcome = sandbox.atomicxx(&format!(
            "{configuration} {FILTER} -Wno-atomic-unreached -fatomic-report=report -S -o - gradients.cu"
        ));
        let assembly = outcome.clean();
        assert_reported(&saved(sandbox, "report").concat(), &assembly, &configuration);
        assert_counts(&assembly, &configuration);
        assert_eq!(assembly.contains(".loc\t"), configuration.ends_with("-g"), "{configuration}");
        assert!(!assembly.contains("discriminator"), "{configuration}");
    }
}

fn options(sandbox: &Sandbox) {
    prepare(sandbox);
    let functions = |arguments: &str| {
        Functions::parse(
            &sandbox
                .atomicxx(&format!("{arguments} {FILTER} -Wno-atomic-unreached -S -o - options.cu"))
                .clean(),
        )
    };
    for (level, flags) in
        [("-O2", ""), ("-O2 -g", PROMISES), ("-O0", ""), ("-O1 -fgpu-rdc -Xclang -S", PROMISES)]
    {
        let functions = functions(&format!("{AMDGPU} {level} {flags}"));
        let names: Vec<_> = functions.iter().filter_map(|(name, _)| name.strip_prefix("gradient_")).collect();
        assert_eq!(names.len(), 11);
        // Clang 23 makes the promises by default, where the source has an atomic.
        for name in names.into_iter().filter(|&name| name != "safe_by_name" || sandbox.clang.version < 21) {
            let found = atomic_adds(&functions, name);
            let wants_native = name.starts_with("fast") || (!flags.is_empty() && !name.starts_with("safe"));
            let wants_loop = name.starts_with("safe") || (flags.is_empty() && name.contains("silent"));
            // Unoptimised, its two reads stay apart.
            let wants_native = wants_native || (name == "safe_merged" && level == "-O0");
            assert_eq!(
                (
                    found.iter().any(|found| found == "global_atomic_add_f32"),
                    assembly::has_loop(&found.concat())
                ),
                (wants_native, wants_loop),
                "{name} has {found:?} with {level} {flags}"
            );
        }
    }
    for (flags, scope) in [("", ".sys"), ("-fatomic=scope:agent", ".gpu")] {
        let found = atomic_adds(&functions(&format!("{NVPTX} -O2 {flags}")), "silent");
        assert!(matches!(&found[..], [only] if only.contains(scope) && only.contains(".add")), "{found:?}");
    }
}

const DOUBTFUL: &str = r#"#include "gpu.h"
DEVICE NOATOMIC void body(float *y, const float *x, const float *w, int n) { y[0] += x[LANE]; }
DEVICE NOATOMIC void offset(float *y, const float *x, const float *w, int n) { y[LANE] = x[n]; }
DEVICE void mixed(float *y, NOATOMIC const float *x, const float *w, int n) { y[LANE] = (n ? x : w)[LANE]; }
DEVICE APART float get(const float **p) { return (*p)[LANE]; }
DEVICE void stored(float *y, NOATOMIC const float *x, const float *w, int n) { y[LANE] = get(&x); }
DEVICE NOATOMIC void first(float *y, const float *x, const float *w, int n) { y[0] = x[0]; }
GRADIENT(body, float) GRADIENT(offset, float) GRADIENT(mixed, float) GRADIENT(stored, float)
KERNEL void own(float *y, float *dy, float *x, float *dx) {
  __enzyme_autodiff((void *)first, y + LANE, dy + LANE, x + LANE, dx + LANE, x, dx, 0);
}"#;

fn warnings(sandbox: &Sandbox) {
    prepare(sandbox);
    sandbox.write("a.cu", DOUBTFUL);
    let summary =
        Regex::new(r"(?m)^a\.cu:(\d+):\d+: (\w+): .*(all threads|not annotated|in memory).*\[(.*)\]")
            .unwrap();
    let told = |arguments: &str| {
        let outcome = sandbox.atomicxx(&format!("{arguments} {FILTER} -S a.cu"));
        let lines = summary.captures_iter(&outcome.stderr).map(|found| found.extract::<4>().1.join(" "));
        (outcome.code, Vec::from_iter(lines))
    };
    let all = [
        "2 warning all threads -Watomic-enzyme-race",
        "3 warning all threads -Watomic-enzyme-race",
        "4 warning not annotated -Watomic-unreached",
        "5 warning in memory -Watomic-unreached",
    ];
    for configuration in [format!("{AMDGPU} -O0"), format!("{NVPTX} -O2")] {
        assert_eq!(told(&configuration), (Some(0), all.map(String::from).to_vec()), "{configuration}");
    }
    let (code, lines) = told(&format!("{AMDGPU} -O2 -Werror=atomic-enzyme-race -Wno-atomic-unreached"));
    assert!(code == Some(1) && lines.len() == 2 && lines[0].contains("error"), "{lines:?}");

    // As under CMake, the source is beside the working folder.
    let script = format!(
        "mkdir build; cd build; atomicc $CLANG {BARE_HIP} --offload-arch=gfx90a -fatomic-enzyme=../enzyme -S $OLDPWD/a.cu"
    );
    let told = sandbox.run(&sandbox.shell(&script)).stderr;
    assert!(
        told.starts_with(&format!("{}:2:", sandbox.path("a.cu").display())) && told.contains("y[0] += x"),
        "{told}"
    );
}

/// A thread that does not read an element must not write its shadow, not even to add zero.
fn guarded(sandbox: &Sandbox) {
    prepare(sandbox);
    let source = r#"#include "gpu.h"
        DEVICE float if_first(NOATOMIC const float &v) { return LANE % 4 == 0 ? v : 1; }
        DEVICE void f(float *y, const float *x, const float *w, int n) { y[LANE] = if_first(x[LANE / 4]) * 3; }
        GRADIENT(f, float)
        typedef float Pair __attribute__((ext_vector_type(2)));
        DEVICE void half(float *y, NOATOMIC const float *x, const float *w, int n) { y[LANE] = ((Pair *)x)[LANE].y * 3; }
        GRADIENT(half, float)"#;
    let ptx = sandbox.write("a.cu", source).atomicxx(&format!("{NVPTX} -O2 {FILTER} -S -o - a.cu")).clean();
    let half = Functions::parse(&ptx).reachable_from("gradient_half");
    assert!(
        !half.contains("global.v2") && !half.contains("global.b64") && half.matches("st.global").count() == 3,
        "{half}"
    );
    let code = Functions::parse(&ptx).reachable_from("gradient_f");
    let loads_by_block = code
        .split("\n$L__")
        .flat_map(|block| block.split(" bra "))
        .map(|block| block.matches("ld.global").count());
    let (is_atomic, loads) =
        (code.contains("atom.") || code.contains("red."), Vec::from_iter(loads_by_block));
    assert!(!is_atomic && loads[0] == 0 && loads.iter().sum::<usize>() >= 3, "{code}");
}

/// Host and device, with the vendors' headers and the device libraries, which Enzyme knows by name.
fn sdk(sandbox: &Sandbox) {
    prepare(sandbox);
    let source = r#"
        template <class... A> __device__ void __enzyme_autodiff(void *, A...);
        __device__ float cube(float v) { return v * v * v; }
        __device__ void body(float *y, [[enzyme::noatomic]] const float *x, const float *w) {
          y[threadIdx.x] = sinf(__ldg(x + threadIdx.x)) * tanhf(cube(powf(2.5f, w[0])));
        }
        extern "C" __global__ void gradient_k(float *y, float *dy, float *x, float *dx, float *w, float *dw) {
          __enzyme_autodiff((void *)body, y, dy, x, dx, w, dw);
        }"#;
    sandbox.write("k.cu", source).write("k.hip", format!("#include <hip/hip_runtime.h>\n{source}"));
    for input in ["%cuda --cuda-gpu-arch=sm_70 k.cu", "%hip --offload-arch=gfx90a k.hip"] {
        sandbox.atomicxx(&format!("{input} -O2 {FILTER} {PROMISES} -save-temps -c")).clean();
    }
    for (name, instruction) in
        [("k-cuda-nvptx64-nvidia-cuda-sm_70.s", ".add"), ("k-hip-amdgcn-amd-amdhsa-gfx90a.s", "_add_f32")]
    {
        let found =
            atomic_adds(&Functions::parse(&std::fs::read_to_string(sandbox.path(name)).unwrap()), "k");
        assert!(matches!(&found[..], [only] if only.contains(instruction)), "{name} has {found:?}");
    }
}

fn plugin(sandbox: &Sandbox) {
    prepare(sandbox);
    build_plugin(sandbox);
    for (target, load) in [(AMDGPU, "-fplugin=./plugin.so"), (NVPTX, "-fpass-plugin=./plugin.so")] {
        let configuration = format!("{target} -O2 {load}");
        assert_counts(
            &sandbox.atomicxx(&format!("{configuration} -w -S -o - gradients.cu")).clean(),
            &configuration,
        );
    }

    let unannotated = "#include \"gpu.h\"\n\
        DEVICE void f(float *y, const float *x, const float *w, int n) { y[LANE] = x[0]; }\nGRADIENT(f, float)\n";
    let with_atomic = format!("{unannotated}KERNEL void k(int *p) {{ __nvvm_atom_add_gen_i(p, 1); }}");
    sandbox.write("plain.cu", unannotated).write("atomic.cu", with_atomic);
    let untouched = format!("{AMDGPU} -O2 -fpass-plugin=./plugin.so -fno-verbose-asm -S -o - plain.cu");
    assert_eq!(sandbox.atomicxx(&untouched), sandbox.clangxx(&untouched));
    sandbox.clangxx(&format!("{AMDGPU} -O2 -S -emit-llvm plain.cu -o plain.ll")).clean();
    for (arguments, instruction) in [
        (format!("{NVPTX} atomic.cu"), ".add"),
        (format!("{AMDGPU} {PROMISES} plain.cu"), "global_atomic_add_f32"),
        (
            format!("--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib {PROMISES} plain.ll"),
            "global_atomic_add_f32",
        ),
    ] {
        let assembly = sandbox.atomicxx(&format!("{arguments} -O2 -fplugin=./plugin.so -S -o -")).clean();
        let found = atomic_adds(&Functions::parse(&assembly), "f");
        assert!(matches!(&found[..], [only] if only.contains(instruction)), "{arguments}: {found:?}");
    }

    sandbox.write_script("enzyme", "echo out of order >&2; exit 1");
    let failed = sandbox.atomicxx(&format!("{AMDGPU} -O2 -fplugin=./plugin.so -S -o failed.s gradients.cu"));
    assert!(
        failed.code == Some(1)
            && failed.stderr.contains("out of order")
            && !sandbox.path("failed.s").exists(),
        "{failed:?}"
    );
}

/// An annotation reaches into OpenMP's regions and through a call of Enzyme, from a precompiled header too.
fn reach(sandbox: &Sandbox) {
    prepare(sandbox);
    let header = "void __enzyme_autodiff(void *, ...);\n\
        [[enzyme::noatomic]] void annotated(double *y, double *dy, double *x, double *dx, int n);";
    let source = "static void square(double *y, double *x, int n) {\n#pragma omp parallel for\n\
        for (int i = 0; i < n; i++) y[i] = x[i] * x[i];\n}\n\
        void NAME(double *y, double *dy, double *x, double *dx, int n) { __enzyme_autodiff((void *)square, y, dy, x, dx, n); }";
    sandbox
        .write("a.h", header)
        .write("a.cpp", source)
        .atomicxx("-O2 -fopenmp -x c++-header a.h -o a.pch")
        .clean();
    let is_atomic = |name| {
        let arguments = format!("-O2 -fopenmp -include-pch a.pch -DNAME={name} {FILTER} -S -o - a.cpp");
        sandbox.atomicxx(&arguments).clean().contains("cmpxchg")
    };
    assert_eq!(["plain", "annotated"].map(is_atomic), [true, false]);
}

/// The filter serves host code too, and is not run for a file that does not call Enzyme.
fn host(sandbox: &Sandbox) {
    prepare(sandbox);
    let source = r#"double __enzyme_autodiff(void *, double);
        [[enzyme::noatomic]] double cube(double v) { return v * v * v; }
        int main() { __builtin_printf("%g\n", __enzyme_autodiff((void *)cube, 2)); }"#;
    sandbox.write("a.cpp", source).write("b.cpp", "int b() { return 1; }");
    sandbox
        .atomicxx(&format!("--gcc-toolchain=/usr --ld-path=/usr/bin/ld -O2 {FILTER} a.cpp b.cpp -o a"))
        .clean();
    assert_eq!(sandbox.run(&sandbox.command(sandbox.path("a"), "")).clean(), "12\n");
    for input in ["b.cpp".to_owned(), format!("{AMDGPU} b.cpp"), format!("{NVPTX} b.cpp")] {
        let arguments = format!("{input} -O2 -S -o -");
        assert_eq!(
            sandbox.atomicxx(&format!("{arguments} -fatomic-enzyme=false")),
            sandbox.clangxx(&arguments)
        );
    }
}

fn failures(sandbox: &Sandbox) {
    prepare(sandbox);
    let source = "#include \"gpu.h\"\nDEVICE float elsewhere(float);\n\
        DEVICE void f(float *y, const float *x, const float *w, int n) { y[LANE] = elsewhere(x[0]); }\nGRADIENT(f, float)";
    sandbox.write("a.cu", source).write_script("garbled", "echo 'define nonsense'");
    for (program, message) in [
        ("./enzyme", "elsewhere"),
        ("false", "Enzyme failed"),
        ("true", "Enzyme wrote no textual IR"),
        ("./garbled", "error: "),
        ("./missing", "cannot run './missing'"),
        ("", "expected a program"),
    ] {
        let outcome = sandbox.atomicxx(&format!("{AMDGPU} -O2 -fatomic-enzyme={program} -S a.cu -o a.s"));
        assert!(
            outcome.code == Some(1) && outcome.stderr.contains(message) && !sandbox.path("a.s").exists(),
            "{outcome:?}"
        );
    }
}

/// IR that one compile leaves keeps the annotations for another.
fn later(sandbox: &Sandbox) {
    prepare(sandbox);
    sandbox
        .atomicxx(&format!(
            "{AMDGPU} -O2 -fno-unroll-loops -fno-slp-vectorize -S -emit-llvm gradients.cu -o a.ll"
        ))
        .clean();
    let configuration = format!("--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 {FILTER}");
    assert_counts(&sandbox.atomicxx(&format!("{configuration} -w -S -o - a.ll")).clean(), &configuration);
    let unreached = sandbox.atomicxx(&format!("{AMDGPU} {PROMISES} -S gradients.cu"));
    assert!(
        unreached.code == Some(0) && unreached.stderr.contains("Enzyme that runs later"),
        "{unreached:?}"
    );
}

/// No packaged Enzyme reads most clangs' IR. Our own stages have to work on all, so they are run around `cat`.
fn every_clang(sandbox: &Sandbox) {
    prepare(sandbox);
    let target = if sandbox.clang.version.is_multiple_of(2) { AMDGPU } else { NVPTX };
    let ir = sandbox.atomicxx(&format!("{target} -O2 -S -emit-llvm -o - gradients.cu")).clean();
    let attributes = r#""enzyme_elementwise_read" "enzyme_noatomic""#;
    let on_parameter =
        Regex::new(&format!(r"(?m)^define .*parameterPf\w+\([^,]+, [^,]+ {attributes} %")).unwrap();
    assert!(on_parameter.is_match(&ir) && !ir.contains("llvm.var.annotation"), "{ir}");
    let group = Regex::new(r"(?m)^define .*wholePf.* (#\d+)").unwrap().captures(&ir).unwrap()[1].to_owned();
    assert!(
        ir.lines().any(|line| line.starts_with(&format!("attributes {group} ")) && line.contains(attributes))
    );

    sandbox.write(
        "both.cu",
        [include_str!("enzyme/options.cu"), GRADIENTS].join("\n#undef SIGNATURE\n").replacen(
            "#include \"gpu.h\"",
            "",
            2,
        ),
    );
    sandbox.write_script("keep", "tee given.ll");
    let level = ["-O0", "-O2 -g", "-O3"][sandbox.clang.version as usize / STRIDE % 3];
    let arguments = format!(
        "{target} {level} -include gpu.h -fatomic-enzyme=./keep -Wno-atomic-unreached -S -emit-llvm -o - both.cu"
    );
    let ir = sandbox.atomicxx(&arguments).clean();
    assert!(!ir.contains("atomicc.") && !ir.contains("\"enzyme_noatomic\""), "{ir}");
    let given = std::fs::read_to_string(sandbox.path("given.ll")).unwrap();
    assert!(given.contains(".read.") && given.contains("!DILexicalBlockFile("), "{given}");
}
