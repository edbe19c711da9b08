//! The loops that we generate, moved to the CPU and run under real threads.

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::Sandbox;
use regex::Regex;

use crate::Suite;

pub fn register(suite: &mut Suite) {
    // Later backends make all of these loops themselves.
    suite.add("cas-loops", |clang| clang.version <= 21, run_on_cpu);
}

fn run_on_cpu(sandbox: &Sandbox) {
    sandbox
        .write("loops.hip", include_str!("cas_loops/loops.hip"))
        .write("check.cpp", include_str!("cas_loops/check.cpp"));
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

    let gpu_only =
        Regex::new(r#"(?m)^(target |attributes |@|!llvm\.).*| #\d+|syncscope\("[^"]*"\)"#).unwrap();
    sandbox.write("loops.ll", &*gpu_only.replace_all(&ir, ""));
    sandbox.clangxx("--gcc-toolchain=/usr -w -std=c++17 -O1 -pthread loops.ll check.cpp -o check").clean();
    assert_eq!(sandbox.run(&sandbox.command(sandbox.path("check"), "")).clean(), "exact\n");
}
