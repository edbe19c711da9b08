//! Compiles the kernels, which a sandbox has under `sources`, to PTX.

use anyhow::{Result, bail};
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use regex::{Captures, Regex};

pub const CHECKS: &str = "sources/kernels.cu";
pub const BENCHMARK: &str = "sources/benchmark/kernels.cu";
pub const GRADIENTS: &str = "sources/benchmark/gradients.cu";

pub const AGGREGATE: &str = "-fatomic=aggregate:on";
pub const RELAXED: &str = "-fatomic=scope:agent,order:relaxed";

const FRONT_END: &str = "-x cuda --cuda-gpu-arch=sm_70 --cuda-device-only -nocudainc -nocudalib \
    --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx70 -std=c++17 -O2 -S -o -";
const BACKEND: &str = "-cc1 -triple nvptx64-nvidia-cuda -target-cpu sm_70 -target-feature +ptx70 \
    -O2 -disable-llvm-passes -S -o - kernels.ll";

pub fn by_atomicc(sandbox: &Sandbox, source: &str, flags: &str) -> Result<String> {
    Ok(sandbox.atomicxx(&format!("{FRONT_END} {source} {flags}")).clean())
}

/// Leaves out each kernel on which the backend crashes.
pub fn by_clang(sandbox: &Sandbox, source: &str) -> Result<String> {
    let ir = output(sandbox.clangxx(&format!("{FRONT_END} {source} -emit-llvm")))?;
    let definition = Regex::new(r"(?m)^define (?:dso_local )?((?:ptx_kernel )?void @(\w+)\()")?;
    let kernels = Vec::from_iter(definition.captures_iter(&ir).map(|found| found[2].to_owned()));
    let compile_without = |left_out: &[String]| {
        // A backend skips functions of this linkage.
        let rest = definition.replace_all(&ir, |found: &Captures| {
            let is_left_out = left_out.iter().any(|kernel| *kernel == found[2]);
            if is_left_out { format!("define available_externally {}", &found[1]) } else { found[0].into() }
        });
        let command = sandbox.write("kernels.ll", &*rest).command(sandbox.clang.tool("clang"), BACKEND);
        Outcome::of(&command.env("LLVM_DISABLE_SYMBOLIZATION", "1"))
    };

    // Each try starts after the kernel that ended the one before.
    let (mut crashing, mut tried) = (Vec::new(), 0);
    loop {
        let errors = compile_without(&kernels[..tried]).stderr;
        let is_named = |kernel| errors.contains(&format!("In function: {kernel}\n"));
        let Some(offset) = kernels[tried..].iter().position(is_named) else { break };
        crashing.push(kernels[tried + offset].clone());
        tried += offset + 1;
    }
    output(compile_without(&crashing))
}

fn output(outcome: Outcome) -> Result<String> {
    if outcome.code != Some(0) {
        bail!("{}", outcome.stderr.lines().next().unwrap_or("it crashed"));
    }
    Ok(outcome.stdout)
}
