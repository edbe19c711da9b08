//! The folder that goes to a GPU: all of it builds, and on the CPU its checks tell right from wrong.

use std::collections::BTreeSet;
use std::fs;

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use atomicc_e2e::toolchain;

use crate::{Suite, is_exhaustive, only};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/hardware");
const WRONG: Option<i32> = Some(1);
const NO_GPU: Option<i32> = Some(77);

pub fn register(suite: &mut Suite) {
    suite.add("hardware::nvidia", only(&[19]), nvidia);
    // It takes minutes, and `nvidia` builds the same kernels.
    suite.add("hardware::amd", |clang| is_exhaustive() && clang.version == 19, amd);
    suite.add("hardware::cpu", only(&[19]), cpu);
    suite.add("hardware::histories", only(&[19]), histories);
}

fn nvidia(sandbox: &Sandbox) {
    let command = sandbox.command(env!("CARGO_BIN_EXE_hardware"), "folder");
    let said = sandbox.run_leaky(&command.env("ATOMICC_TOOLCHAINS", toolchain::root())).success();
    let script = r#"mv folder 'far away' && PATH="$PATH:$TOOLCHAINS/cuda/bin" 'far away/run'"#;
    if said.contains("There is no NVIDIA GPU here") {
        assert_passes_or_finds_no("NVIDIA", &sandbox.run_leaky(&sandbox.shell(script)));
    } else {
        assert!(said.contains("All of atomicc's kernels are right."), "{said}");
    }

    let is_ptx = |(path, _): &(std::path::PathBuf, _)| path.extension().is_some_and(|end| end == "ptx");
    let (gradients, modules): (Vec<_>, Vec<_>) = sandbox
        .files()
        .into_iter()
        .filter(is_ptx)
        .partition(|(path, _)| path.to_string_lossy().contains("gradients"));
    let gradients = Functions::parse(&String::from_utf8_lossy(&gradients[0].1));
    let is_atomic =
        |kernel| ["atom.", "red."].iter().any(|word| gradients.reachable_from(kernel).contains(word));
    assert_eq!(["enzyme_atomic", "enzyme_annotated"].map(is_atomic), [true, false]);
    assert_eq!(modules.len(), 13, "{said}");
    let kernels_in = |ptx: &[u8]| String::from_utf8_lossy(ptx).matches(".entry ").count();
    for (path, ptx) in &modules {
        let beside = modules.iter().filter(|(other, _)| other.parent() == path.parent());
        let all = beside.map(|(_, ptx)| kernels_in(ptx)).max().unwrap();
        let ptxas = toolchain::root().join("cuda/bin/ptxas");
        Outcome::of(&duct::cmd!(ptxas, "-O0", "-arch=sm_90", "-o", "/dev/null", sandbox.path(path))).clean();
        let is_ours = path.file_name().unwrap().to_string_lossy().starts_with("atomicc");
        let matches_lanes = String::from_utf8_lossy(ptx).contains("activemask");
        assert_eq!(matches_lanes, path.to_string_lossy().contains("aggregate"), "{}", path.display());
        assert!(kernels_in(ptx) >= if is_ours { all } else { all / 2 }, "{said}");
    }
}

fn amd(sandbox: &Sandbox) {
    let script = format!("'{SOURCES}/run-hip' atomicc $CLANG --offload-arch=gfx90a $HIP_SDK");
    assert_passes_or_finds_no("AMD", &sandbox.run_leaky(&sandbox.shell(&script)));
}

#[track_caller]
fn assert_passes_or_finds_no(vendor: &str, outcome: &Outcome) {
    let finds_none =
        outcome.code == NO_GPU && outcome.stderr.starts_with(&format!("There is no {vendor} GPU"));
    assert!(
        finds_none || outcome.code == Some(0),
        "{:?}\n{}{}",
        outcome.code,
        outcome.stdout,
        outcome.stderr
    );
}

fn cpu(sandbox: &Sandbox) {
    std::os::unix::fs::symlink(SOURCES, sandbox.path("sources")).unwrap();
    sandbox.write("broken.h", include_str!("hardware/broken.h"));
    let common = "--gcc-toolchain=/usr -std=c++17 -Wall -Wextra -DON_CPU -pthread";
    let kernels = format!("{common} -O1 -shared -fPIC -x c++ sources/kernels.cu");
    sandbox.atomicxx(&format!("{kernels} -o atomicc.so")).clean();
    sandbox.clangxx(&format!(r#"{kernels} -O0 -Isources -I. -DPLATFORM="broken.h" -o broken.so"#)).clean();
    sandbox.clangxx(&format!("{common} sources/runner/main.cpp sources/runner/cpu.cpp -o runner")).clean();
    sandbox.clangxx("--gcc-toolchain=/usr -shared -x c++ /dev/null -o atomicc-empty.so").clean();
    fs::copy(sandbox.path("broken.so"), sandbox.path("atomicc-broken.so")).unwrap();
    let run = |modules| sandbox.run(&sandbox.command(sandbox.path("runner"), modules));

    // Another compiler's faults are reported, and fail nothing.
    let report = run("./atomicc.so ./broken.so ./absent.so").success();
    assert!(report.contains("- absent: loading: "), "{report}");
    let first_words = |prefix: &str| -> BTreeSet<_> {
        report.lines().filter_map(|line| line.strip_prefix(prefix)?.split([' ', ':']).next()).collect()
    };
    let caught = first_words("- broken: ");
    let spared = Vec::from_iter(first_words("| ").into_iter().filter(|row| !caught.contains(row)));
    assert_eq!(spared, ["geometric", "kernel", "message_control", "store_buffering_control"], "{report}");
    assert!(report.contains("neighbours changed") && report.contains("(1.00x) | wrong | - |"), "{report}");

    assert_eq!(run("./atomicc-broken.so").code, WRONG);
    assert_eq!(run("./atomicc-empty.so").code, WRONG);

    // A build may have several modules.
    let kernels = kernels.replace("sources/", "sources/benchmark/");
    sandbox.atomicxx(&format!("{kernels} -o atomicc-empty.more.so")).clean();
    sandbox
        .clangxx(&format!(r#"{kernels} -Isources -I. -DPLATFORM="broken.h" -o atomicc-broken.so"#))
        .clean();
    fs::copy(sandbox.path("atomicc-empty.more.so"), sandbox.path("other.so")).unwrap();
    let report = run("--benchmark ./other.so ./atomicc-empty.so ./atomicc-empty.more.so").success();
    assert!(report.contains("| large | Zipf | forces | ") && !report.contains(" - |"), "{report}");
    let outcome = run("--benchmark ./atomicc-broken.so");
    assert!(
        outcome.code == WRONG && outcome.stdout.contains("| one cell | gradient | wrong |"),
        "{outcome:?}"
    );
    assert_eq!(run("--benchmark ./atomicc-empty.so").code, WRONG);
}

fn histories(sandbox: &Sandbox) {
    std::os::unix::fs::symlink(SOURCES, sandbox.path("sources")).unwrap();
    sandbox.write("histories.cpp", include_str!("hardware/histories.cpp"));
    sandbox.clangxx("--gcc-toolchain=/usr -std=c++17 histories.cpp -o histories").clean();
    sandbox.run(&sandbox.command(sandbox.path("histories"), "")).clean();
}
