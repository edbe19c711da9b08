//! Aggregated atomics: they assemble for each target, and their IR runs on the CPU with a thread for each lane.

use std::collections::BTreeSet;

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use atomicc_e2e::toolchain;
use regex::{Captures, Regex};

use crate::{Suite, is_exhaustive};

struct Gpu {
    name: &'static str,
    flags: &'static str,
    lanes: u32,
    /// How many lanes a shuffle reaches.
    reach: u32,
    /// Those that it runs on unless the tests are exhaustive.
    clangs: &'static [u32],
}

const GPUS: [Gpu; 6] = [
    Gpu { name: "sm_70", flags: "%ptx --cuda-gpu-arch=sm_70 -O2", lanes: 32, reach: 32, clangs: &[14, 23] },
    Gpu { name: "sm_80-O0", flags: "%ptx --cuda-gpu-arch=sm_80 -O0", lanes: 32, reach: 32, clangs: &[18] },
    Gpu { name: "gfx90a", flags: "%bare --offload-arch=gfx90a -O2", lanes: 64, reach: 64, clangs: &[22] },
    Gpu { name: "gfx906-O0", flags: "%bare --offload-arch=gfx906 -O0", lanes: 64, reach: 64, clangs: &[16] },
    Gpu {
        name: "wave32",
        flags: "%bare --offload-arch=gfx1030 -O2",
        lanes: 32,
        reach: 32,
        clangs: &[14, 19],
    },
    Gpu {
        name: "wave64-in-halves",
        flags: "%bare --offload-arch=gfx1030 -mwavefrontsize64 -O2",
        lanes: 64,
        reach: 32,
        clangs: &[20],
    },
];

pub fn register(suite: &mut Suite) {
    for gpu in &GPUS {
        suite.add(
            &format!("aggregate::on-threads::{}", gpu.name),
            |clang| is_exhaustive() || gpu.clangs.contains(&clang.version),
            move |sandbox| on_threads(sandbox, gpu),
        );
    }
    suite.add("aggregate::assembles", crate::every, assembles);
    suite.add_on_one("aggregate::optimised-again", crate::every, optimised_again);
}

fn write_sources(sandbox: &Sandbox) {
    sandbox.write("updates.h", include_str!("aggregate/updates.h"));
    sandbox.write("updates.cu", include_str!("aggregate/updates.cu"));
}

/// Without `ATOMICC_EXHAUSTIVE`, each clang takes a few updates on one AMD architecture and one NVIDIA's.
fn assembles(sandbox: &Sandbox) {
    write_sources(sandbox);
    let share = |all: &[String]| match is_exhaustive() {
        true => all.to_vec(),
        false => vec![all[sandbox.clang.version as usize % all.len()].clone()],
    };
    let levels = share(&["-O2", "-O0 -g", "-O3 -g"].map(String::from));
    let wide = sandbox.clang.architectures.iter().filter(|name| !name.starts_with("gfx9"));
    let mut architectures = Vec::from_iter(wide.map(|name| format!("{name} -mwavefrontsize64")));
    architectures.extend_from_slice(&sandbox.clang.architectures);
    for level in levels {
        let few = if is_exhaustive() && level == "-O2" { "" } else { "-DFEW" };
        for architecture in share(&architectures) {
            let flags = format!("%bare --offload-arch={architecture} {level} {few} -fno-gpu-rdc");
            let assembly = sandbox.atomicxx(&format!("{flags} -S -o - updates.cu")).clean();
            assert_each_has(&assembly, "ds_bpermute_b32");
            let target = format!("--target=amdgcn-amd-amdhsa -nogpulib -mcpu={architecture}");
            sandbox
                .write("updates.s", assembly)
                .plain("clang", &format!("{target} -w -c updates.s"))
                .success();
        }
        for architecture in share(&["sm_70", "sm_80"].map(String::from)) {
            let flags = format!("%ptx --cuda-gpu-arch={architecture} {level} {few}");
            let ptx = sandbox.atomicxx(&format!("{flags} -S -o - updates.cu")).clean();
            assert_each_has(&ptx, "match.any.sync");
            let file = sandbox.write("updates.ptx", ptx).path("updates.ptx");
            let ptxas = toolchain::root().join("cuda/bin/ptxas");
            Outcome::of(&duct::cmd!(ptxas, "-c", "-O0", "-arch=sm_90", "-o", "/dev/null", file)).success();
        }
    }
}

/// As by a link. An address that is a constant must not turn the votes into constants.
fn optimised_again(sandbox: &Sandbox) {
    let source = "__attribute__((device)) float total;
        extern \"C\" __attribute__((global)) void update_total(float *v) {
          __atomic_fetch_add(&total, v[__builtin_amdgcn_workitem_id_x()], __ATOMIC_RELAXED);
        }";
    let flags = "--offload-arch=gfx1030 -O2 -fatomic=aggregate:on -S -emit-llvm";
    sandbox.write("k.hip", source).atomicxx(&format!("%bare {flags} -o k.ll k.hip")).clean();
    let assembly =
        sandbox.clangxx("--target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx1030 -w -O3 -S -o - k.ll").clean();
    assert!(assembly.contains("ds_bpermute_b32"), "{assembly}");
}

#[track_caller]
fn assert_each_has(assembly: &str, instruction: &str) {
    let functions = Functions::parse(assembly);
    let updates = Vec::from_iter(functions.iter().filter(|(name, _)| name.starts_with("update_")));
    assert!(updates.len() >= 6, "{assembly}");
    for (name, code) in updates {
        assert!(code.contains(instruction), "{name} is not aggregated:\n{code}");
    }
}

fn on_threads(sandbox: &Sandbox, gpu: &Gpu) {
    write_sources(sandbox);
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/hardware"), sandbox.path("hardware"))
        .unwrap();
    // Without -Xclang, NVPTX's atomics would stay LLVM's.
    let ir =
        sandbox.atomicxx(&format!("{} -fgpu-rdc -S -Xclang -emit-llvm -o - updates.cu", gpu.flags)).clean();
    sandbox.write("updates.ll", for_the_cpu(&ir));
    sandbox.write("check.cpp", include_str!("aggregate/check.cpp"));
    sandbox.write("lanes.h", include_str!("aggregate/lanes.h"));
    sandbox.clangxx("--gcc-toolchain=/usr -w -std=c++17 -pthread updates.ll check.cpp -o check").clean();
    let trials = if is_exhaustive() { 18 } else { 6 };
    let arguments = format!("{} {} {trials} {}", gpu.lanes, gpu.reach, sandbox.clang.version);
    let said = sandbox.run(&sandbox.command(sandbox.path("check"), &arguments)).success();
    assert!(said.ends_with("exact\n"), "{said}");
    print!("{}", if is_exhaustive() { &said } else { "" });
}

/// Each GPU instruction becomes a call to `lanes.h`, and each atomic announces itself. All else is as it was.
fn for_the_cpu(ir: &str) -> String {
    let replace =
        |text: &str, pattern, with| Regex::new(pattern).unwrap().replace_all(text, with).into_owned();
    let gpu_only =
        r#"(?m)^(target |attributes |@|!llvm\.).*| #\d+|syncscope\("[^"]*"\)|,? addrspace\(\d\)| immarg"#;
    let atomic = r#"(?m)^.*(= atomicrmw |= cmpxchg |= load atomic | asm sideeffect "(atom|red|ld)\.)"#;
    let ir = replace(&replace(ir, gpu_only, ""), atomic, "  call void @announce()\n$0");
    let ir = replace(&ir, r"@llvm\.(amdgcn|nvvm)\.", "@$1.");
    let ir = ir.replace("addrspacecast", "bitcast").replace("\"=v,0\"", "\"=r,0\"");

    let mut declarations = BTreeSet::from(["declare void @announce()".to_owned()]);
    let instruction = Regex::new(r#"(\w+) asm sideeffect "(\w[\w.]+) [^"]*", "[^"]*"(\(.*\))"#).unwrap();
    let ir = instruction.replace_all(&ir, |found: &Captures| {
        let name = replace(&found[2], r"\.(relaxed|gpu|sys|global)\b", "");
        declarations.insert(format!(
            "declare {} @{name}{}",
            &found[1],
            replace(&found[3], r" [^ ,]+([,)])", "$1")
        ));
        format!("{} @{name}{}", &found[1], &found[3])
    });
    Vec::from_iter([ir.into_owned()].into_iter().chain(declarations)).join("\n")
}
