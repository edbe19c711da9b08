//! The loops that we generate, moved to the CPU and run under real threads.

use std::collections::BTreeMap;

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::Sandbox;
use regex::Regex;

use crate::cases::CASES;
use crate::{Suite, every, is_in_share, only};

pub fn register(suite: &mut Suite) {
    // Later backends make all of these loops themselves.
    suite.add_on_one("cas-loops::amdgpu", |clang| clang.version <= 21, amdgpu);
    suite.add("cas-loops::nvptx", only(&[14, 19, 23]), nvptx);
    suite.add("cas-loops::replaced-assemble", every, replaced_assemble);
    // The one has only integer instructions, and the other has floats and pairs too.
    for (architecture, versions) in [("gfx906", &[14, 19][..]), ("gfx1200", &[22])] {
        let name = format!("cas-loops::replaced-{architecture}");
        suite.add(&name, only(versions), |sandbox| replaced(sandbox, architecture));
    }
}

fn amdgpu(sandbox: &Sandbox) {
    sandbox.write("loops.hip", include_str!("cas_loops/loops.hip"));
    let ir = sandbox
        .atomicxx(
            "%bare --offload-arch=gfx90a -munsafe-fp-atomics -fgpu-rdc -O2 -S -emit-llvm -o - loops.hip",
        )
        .clean();
    let functions = Functions::parse(&ir);
    assert!(functions.iter().count() >= 20);
    for (name, code) in functions.iter() {
        assert!(
            code.contains("load atomic") && code.contains("cmpxchg") && !code.contains("atomicrmw"),
            "{name} is no loop of ours:\n{code}"
        );
    }

    run_on_cpu(sandbox, &ir, include_str!("cas_loops/check.cpp"));
}

fn nvptx(sandbox: &Sandbox) {
    sandbox.write("ptx.cu", include_str!("cas_loops/ptx.cu"));
    let ir = sandbox.atomicxx("%ptx --cuda-gpu-arch=sm_70 -O2 -S -Xclang -emit-llvm -o - ptx.cu").clean();
    let instruction =
        Regex::new(r#"(\w+) asm sideeffect "([\w.]+)\.relaxed\.\w+(\.\w+) [^"]*", "[^"]*"(\(.*\)).*"#)
            .unwrap();
    let declarations: BTreeMap<_, _> = (instruction.captures_iter(&ir))
        .map(|found| ([&found[2], &found[3]].concat(), found))
        .map(|(name, found)| {
            let types = Regex::new(r" [^ ,]+([,)])").unwrap();
            (name.clone(), format!("\ndeclare {} @{name}{}", &found[1], types.replace_all(&found[4], "$1")))
        })
        .collect();
    let calls = instruction.replace_all(&ir, "$1 @$2$3$4");
    run_on_cpu(
        sandbox,
        &String::from_iter([&*calls].into_iter().chain(declarations.values().map(String::as_str))),
        include_str!("cas_loops/ptx_check.cpp"),
    );
}

/// What replaces an API's loop gives what the loop gives.
fn replaced(sandbox: &Sandbox, architecture: &str) {
    sandbox.write("replaced.hip", include_str!("cas_loops/replaced.hip"));
    let arguments = format!(
        "%bare --offload-arch={architecture} -I {CASES}/include -fgpu-rdc -O2 -S -emit-llvm -o - replaced.hip"
    );
    let ir = sandbox.atomicxx(&arguments).clean();
    let functions = Functions::parse(&ir);
    for name in ["min_f32", "max_f32", "min_f64", "max_f64", "add_i64", "min_i64", "max_u32"] {
        let [promised, as_written] =
            [name, &format!("{name}_as_written")].map(|name| functions.reachable_from(name));
        assert!(!promised.contains("cmpxchg") && !as_written.contains("atomicrmw"), "{name}:\n{promised}");
    }
    run_on_cpu(
        sandbox,
        &ir.replace("@llvm.amdgcn.is.", "@is_"),
        include_str!("cas_loops/replaced_check.cpp"),
    );
}

fn replaced_assemble(sandbox: &Sandbox) {
    sandbox.write("replaced.hip", include_str!("cas_loops/replaced.hip"));
    let common = format!("-I {CASES}/include -O2 -S -o out.s replaced.hip");
    let turns = (sandbox.clang.version as usize..).zip(&sandbox.clang.architectures);
    for (_, architecture) in turns.filter(|&(turn, _)| is_in_share(turn, sandbox.clang.architectures.len())) {
        sandbox.atomicxx(&format!("%bare --offload-arch={architecture} {common}")).clean();
        sandbox.clangxx(&format!("--target=amdgcn-amd-amdhsa -mcpu={architecture} -c out.s")).clean();
    }
    sandbox
        .atomicxx(&format!("%ptx -std=c++17 -D__HIP_MEMORY_SCOPE_AGENT=4 --cuda-gpu-arch=sm_70 {common}"))
        .clean();
    let ptx = sandbox
        .run(&sandbox.shell("$TOOLCHAINS/cuda/bin/ptxas -O0 -arch=sm_70 out.s -o out.cubin && cat out.s"))
        .clean();
    let functions = Functions::parse(&ptx);
    assert!(!functions.reachable_from("max_f32").contains("atom.cas"));
    assert!(sandbox.clang.version < 19 || functions.reachable_from("add_pair").contains(".noftz.f16x2"));
}

fn run_on_cpu(sandbox: &Sandbox, ir: &str, checks: &str) {
    sandbox.write("check.cpp", checks).write("race.h", include_str!("cas_loops/race.h"));
    let gpu_only =
        Regex::new(r#"(?m)^(target |attributes |@|!llvm\.).*| #\d+|syncscope\("[^"]*"\)"#).unwrap();
    sandbox.write("loops.ll", &*gpu_only.replace_all(ir, ""));
    sandbox.clangxx("--gcc-toolchain=/usr -w -std=c++17 -O1 -pthread loops.ll check.cpp -o check").clean();
    assert_eq!(sandbox.run(&sandbox.command(sandbox.path("check"), "")).clean(), "exact\n");
}
