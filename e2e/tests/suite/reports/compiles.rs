//! What a compile with a report or the warning writes, prints and leaves alone.

use std::fs;

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::{Outcome, Sandbox};

use super::truth::assert_agrees;
use super::{saved, write_source};
use crate::programs::{LINK, disassemble};
use crate::{Suite, every, is_in_share, only};

pub fn register(suite: &mut Suite) {
    suite.add("reports::same-code", every, same_code);
    suite.add("reports::link-time", only(&[15, 19]), link_time);
    suite.add("reports::warning", only(&[19]), warning);
    suite.add("reports::files", only(&[19]), files);
    suite.add("reports::library", only(&[19]), library);
    suite.add("reports::ir-input", only(&[19]), ir_input);
    suite.add("reports::unoptimised-ir", only(&[19]), unoptimised_ir);
    suite.add("reports::buffer", only(&[22]), buffer);
    suite.add("reports::immediate-operand", only(&[22]), immediate_operand);
}

const MIXED: &str = "
KERNEL k(float *p, int *q, int n) {
  for (int i = 0; i < n; ++i) atomicAdd(p + q[i], p[0] * p[1] + p[2]);
  BLOCK { atomicMin(q + *q, n); }
}
";

/// All that the host's side needs of HIP.
const LAUNCH: &str = "struct dim3 { unsigned x, y, z; };\nextern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n";

/// Each takes another way through the driver.
const MODES: [&str; 13] = [
    "%ptx --cuda-gpu-arch=sm_70 -O2 -S",
    "%bare --offload-arch=gfx90a -O2 -S",
    "%bare --offload-arch=gfx90a -O2 -S -DBLOCK=[[clang::atomic(remote_memory)]]",
    "%bare --offload-arch=gfx906 -O0 -S",
    "%bare --offload-arch=gfx90a -O2 -S -g",
    "%bare --offload-arch=gfx90a -O2 -S -emit-llvm",
    "%bare --offload-arch=gfx90a -O2 -c -fgpu-rdc -emit-llvm",
    "%bare --offload-arch=gfx90a -O2 -S -save-temps -DBLOCK=[[clang::atomic(remote_memory)]]",
    "%bare --offload-arch=gfx90a -O2 -S -Rpass=inline -MD",
    "%ptx --cuda-gpu-arch=sm_70 -O0 -S",
    "%ptx --cuda-gpu-arch=sm_70 -O2 -S -emit-llvm",
    "%ptx --cuda-gpu-arch=sm_70 -O2 -S -gline-tables-only",
    "%bare --offload-arch=gfx1030 -O3 -S -fatomic=order:relaxed,aggregate:on",
];

fn same_code(sandbox: &Sandbox) {
    write_source(sandbox, "k.hip", &format!("#ifndef BLOCK\n#define BLOCK\n#endif{MIXED}"));
    sandbox.write("launch.h", LAUNCH);
    let is_taken = |&(index, _): &(usize, &&str)| is_in_share(index + sandbox.clang.version as usize, 5);
    let object = sandbox
        .clang
        .links_hip
        .then_some(&"-x hip %hip --offload-arch=gfx90a -std=c++17 -include launch.h -nogpuinc -O2 -c");
    for mode in MODES.iter().enumerate().filter(is_taken).map(|(_, mode)| mode).chain(object) {
        let [without, with] = ["", "-fatomic-report=../report"].map(|flag| {
            let outcome = sandbox.atomicxx(&format!("{mode} {flag} k.hip -o out"));
            assert_eq!(outcome.code, Some(0), "{mode}\n{}", outcome.stderr);
            (outcome, sandbox.files())
        });
        assert!(with == without, "{mode}");
        let lines: Vec<_> = saved(sandbox, "../report").concat().iter().map(|entry| entry.line).collect();
        assert!(lines.chunks(2).all(|lines| lines == [6, 7]) && !lines.is_empty(), "{mode}: {lines:?}");
    }
}

fn link_time(sandbox: &Sandbox) {
    sandbox.write("k.hip", [include_str!("headers.hip"), "int main() {}\n"].concat());
    let common = "%hip --offload-arch=gfx90a -fgpu-rdc -std=c++17 -O2";
    let [without, with] = ["", "-fatomic-report=report"].map(|flag| {
        sandbox.atomicxx(&format!("{common} {flag} -c k.hip")).clean();
        let link = sandbox.wrapper("atomicxx", &format!("{common} -w --hip-link k.o {LINK} -o app"));
        sandbox.run_leaky(&link).clean();
        disassemble(sandbox, "app", "gfx90a")
    });
    assert!(with.iter().eq(without.iter()));
    let entries = saved(sandbox, "report").concat();
    assert!(entries.iter().all(|entry| entry.at_link_time));
    assert_agrees(&entries, &with);
}

const LOOPS: &str = "\
KERNEL k(float *p, double *q) {
  atomicAdd(p, 1.f);
  [[clang::atomic(fine_grained_memory)]] { atomicAdd(q, 1.); }
}
";

fn warning(sandbox: &Sandbox) {
    write_source(sandbox, "k.hip", LOOPS);
    let (warning, error) =
        (Some(("warning", "[-Watomic-cas-loop]")), Some(("error", "[-Werror,-Watomic-cas-loop]")));
    for (flags, expected) in [
        ("-Wall -Wextra -Werror", None),
        ("-Weverything -Wno-c++98-compat -Wno-missing-prototypes -Wno-reserved-identifier", None),
        ("-Watomic-cas-loop", warning),
        ("-Watomic-cas-loop -Wno-atomic-cas-loop", None),
        ("-Watomic-cas-loop -Wno-everything", None),
        ("-Werror=atomic-cas-loop -w", None),
        ("-Werror=atomic-cas-loop", error),
        ("-Werror=atomic-cas-loop -emit-llvm", error),
        ("-Watomic-cas-loop -Werror", error),
        ("-Watomic-cas-loop -Werror -Wno-error=atomic-cas-loop", warning),
        ("-Xarch_host -Watomic-cas-loop", None),
        ("-Werror=atomic-cas-loop -fatomic-fine-grained-memory", None),
        ("-Werror=atomic-cas-loop -fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on", None),
    ] {
        let outcome = sandbox.atomicxx(&format!("%bare --offload-arch=gfx90a {flags} -O2 -S k.hip -o out"));
        let found: Vec<_> = outcome.stderr.lines().filter(|line| line.contains("atomic-cas-loop")).collect();
        let fits = |(level, option)| matches!(found[..], [line] if line.starts_with(&format!("k.hip:3:3: {level}: ")) && line.ends_with(option));
        assert!(expected.map_or(found.is_empty(), fits), "{flags}\n{}", outcome.stderr);
        assert_eq!(
            (outcome.code == Some(0), sandbox.path("out").exists()),
            (expected != error, expected != error),
            "{flags}"
        );
    }
    // No promise would remove a loop there.
    sandbox.atomicxx("%bare --offload-arch=gfx906 -Werror=atomic-cas-loop -O2 -S k.hip").clean();
}

fn files(sandbox: &Sandbox) {
    let name = "a b/caf\u{e9}.hip";
    write_source(sandbox, name, "");
    let source = b"\xef\xbb\xbf#include \"prelude.h\"\r\nKERNEL k(float *p) {\r\n\tatomicAdd(p, 1.f); // caf\xe9\r\n}\r\n";
    sandbox.write(name, source).write("host.cpp", "int main() {}\n");
    let compile = |flags: &str| {
        sandbox.atomicxx(&format!("%bare --offload-arch=gfx90a --offload-arch=gfx906 -O2 -S -fatomic-report=new\\ folder/r {flags} a\\ b/caf\u{e9}.hip"))
    };
    let summary = || {
        Vec::from_iter(saved(sandbox, "new folder/r").iter().map(|atomics| {
            Vec::from_iter(
                atomics.iter().map(|entry| format!("{} {} {}", entry.line, entry.arch, entry.lowering)),
            )
            .join(", ")
        }))
    };
    compile("").clean();
    assert_eq!(summary(), ["3 gfx906 cas-loop, 3 gfx90a cas-loop"]);
    assert!(saved(sandbox, "new folder/r")[0][0].file.ends_with(name));
    compile("-fatomic=no_fine_grained_memory:on,ignore_denormal_mode:on").clean();
    assert_eq!(summary(), ["3 gfx906 cas-loop, 3 gfx90a native"]);
    sandbox.atomicxx("-c host.cpp -fatomic-report=new\\ folder/r").clean();
    assert_eq!(summary(), ["3 gfx906 cas-loop, 3 gfx90a native", ""]);
    compile("-fsyntax-only -w").clean();
    assert_eq!(summary().len(), 2);
    assert_eq!(compile("-Xarch_gfx90a -Werror=atomic-cas-loop").code, Some(1));
    assert_eq!(summary(), [""]);

    let blocked = sandbox.atomicxx("-c host.cpp -fatomic-report=host.cpp/r");
    assert!(blocked.code == Some(1) && blocked.stderr.contains("'host.cpp/r"), "{blocked:?}");
    assert!(sandbox.atomicxx("-c host.cpp -fatomic-report=").stderr.contains("expected a folder"));
}

const LIBRARY: &str = "
namespace library {
template <class T> __device__ void accumulate(T *p) { atomicAdd(p, T(1)); }
template <class T> __global__ void fill(T *p) { accumulate(p + 1); }
}
";

/// A system header cannot be edited, so its atomics are reached from the caller, or else by a flag.
fn library(sandbox: &Sandbox) {
    sandbox.write("system/library.h", LIBRARY);
    let compile = |block: &str, flag: &str| {
        let body = format!(
            "#include <library.h>\ntemplate __global__ void library::fill(double *);\nKERNEL k(float *p) {{ {block} {{ library::accumulate(p); }} }}\n"
        );
        write_source(sandbox, "k.hip", &body);
        let command = format!(
            "%bare --offload-arch=gfx90a -isystem system -O2 -S -o - -fatomic-report=report {flag} k.hip"
        );
        (Functions::parse(&sandbox.atomicxx(&command).clean()), saved(sandbox, "report").concat())
    };
    let [ours, theirs] = &compile("", "").1[..] else { panic!("there are two atomics") };
    assert!(
        ours.file.ends_with("k.hip")
            && ours.line == 4
            && theirs.file.ends_with("system/library.h")
            && theirs.line == 3
    );
    let last = |remedy: &str, start: &str| remedy[remedy.find(start).unwrap()..].to_owned();
    let (by_block, _) = compile(&last(&ours.remedy, "[["), "");
    assert!(by_block.reachable_from("k").contains("global_atomic_add_f32"));
    let (by_flag, _) = compile("", &last(&theirs.remedy, "-fatomic="));
    assert!(by_flag.reachable_from("_ZN7library4fillIdEEvPT_").contains("global_atomic_add_f64"));
}

/// At `-O0` the backend traces no pointer, whether or not its function is marked `optnone`.
fn unoptimised_ir(sandbox: &Sandbox) {
    let source = "define void @k(ptr addrspace(1) %global) {
        %p = addrspacecast ptr addrspace(1) %global to ptr
        %old = atomicrmw add ptr %p, i32 1 monotonic\n  ret void\n}\n";
    sandbox.write("k.ll", source);
    let command =
        "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O0 -w -S k.ll -o - -fatomic-report=report";
    assert!(sandbox.atomicxx(command).clean().contains("flat_atomic_add"));
    assert_eq!(saved(sandbox, "report").concat()[0].instructions, ["flat_atomic_add"]);
}

fn buffer(sandbox: &Sandbox) {
    let source = "define void @k(<4 x i32> inreg %buffer) {
        %old = call i32 @llvm.amdgcn.raw.buffer.atomic.swap.i32(i32 1, <4 x i32> %buffer, i32 0, i32 0, i32 0)
        ret void\n}\n";
    let command = "--target=amdgcn-amd-amdhsa -mcpu=gfx700 -nogpulib -O1 -w -S k.ll -fatomic-report=report";
    sandbox.write("k.ll", source).atomicxx(command).clean();
    assert_eq!(saved(sandbox, "report").concat()[0].instructions, ["buffer_atomic_swap"]);
}

fn immediate_operand(sandbox: &Sandbox) {
    let fence = "call void @llvm.nvvm.fence.proxy.tensormap_generic.acquire.gpu(ptr %map, i32 128)";
    sandbox.write("k.ll", format!("define void @k(ptr %map) {{\n  {fence}\n  ret void\n}}\n"));
    let target = "--target=nvptx64-nvidia-cuda -march=sm_90 -Xclang -target-feature -Xclang +ptx83 -w";
    let Outcome { code, stderr, .. } = sandbox.atomicxx(&format!("{target} -S k.ll -fatomic-report"));
    assert!(code == Some(0) && stderr.contains("fence.proxy.tensormap"), "{stderr}");
}

fn ir_input(sandbox: &Sandbox) {
    let function = |name| {
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %p, double %v) {{\n  %old = atomicrmw fadd ptr addrspace(1) %p, double %v monotonic, align 8\n  ret void\n}}\n"
        )
    };
    sandbox.write(
        "k.ll",
        ["target triple = \"amdgcn-amd-amdhsa\"\n", &function("one"), &function("two")].concat(),
    );
    let command = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -S k.ll -o k.s";
    let Outcome { stderr, .. } = sandbox.atomicxx(&format!("{command} -fatomic-report"));
    assert!(
        stderr.starts_with("k.ll: remark: in 'one': fadd double, system, relaxed on gfx90a: CAS loop")
            && stderr.contains("in 'two'"),
        "{stderr}"
    );
    let flag = stderr.split(' ').find(|word| word.starts_with("-fatomic=")).unwrap();
    for (flag, lowering) in [("", "cas-loop"), (flag, "native")] {
        sandbox.atomicxx(&format!("{command} -fatomic-report=report {flag}")).clean();
        let entries = saved(sandbox, "report").concat();
        assert!(entries.iter().all(|entry| entry.lowering == lowering));
        assert_agrees(&entries, &Functions::parse(&fs::read_to_string(sandbox.path("k.s")).unwrap()));
    }
}
