//! Writes a folder that checks and times atomicc's code on a GPU, and runs it if this machine has one.
//! The argument, if any, is the folder. `docs/hardware.md` describes it.

mod ptx;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use atomicc_e2e::enzyme::{FILTER, write_filter};
use atomicc_e2e::sandbox::{BINARIES, Sandbox};
use atomicc_e2e::toolchain::{self, TOOLCHAIN};
use ptx::{AGGREGATE, BENCHMARK, CHECKS, GRADIENTS, RELAXED};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/hardware");
/// NVIDIA's driver makes one of these, on Linux and under WSL.
const DEVICE_FILES: [&str; 2] = ["/dev/nvidiactl", "/dev/dxg"];
/// The last clang whose backend crashes on fences.
const MIDDLE_CLANG: u32 = 19;

fn main() -> Result<ExitCode> {
    let folder = match &Vec::from_iter(std::env::args_os().skip(1))[..] {
        [] => BINARIES.with_file_name("hardware"),
        [folder] if !folder.as_encoded_bytes().starts_with(b"-") => PathBuf::from(folder),
        _ => bail!("usage: hardware [FOLDER]"),
    };
    write(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    if !DEVICE_FILES.iter().any(|file| Path::new(file).exists()) {
        println!(
            "There is no NVIDIA GPU here, so nothing was run.\n\
             Copy {} to a machine that has one, with nvcc on its PATH, and start `run` in it.",
            folder.display()
        );
        return Ok(ExitCode::SUCCESS);
    }
    let inherited = std::env::var("PATH").unwrap_or_default();
    let path = format!("{inherited}:{}", toolchain::root().join("cuda/bin").display());
    let status = duct::cmd!(folder.join("run")).env("PATH", path).unchecked().run()?.status;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn write(folder: &Path) -> Result<()> {
    if folder.canonicalize().is_ok_and(|folder| folder.starts_with(SOURCES)) {
        bail!("it is among the sources");
    }
    for entry in walkdir::WalkDir::new(SOURCES) {
        let entry = entry?;
        let copy = folder.join(entry.path().strip_prefix(SOURCES)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    let versions = || TOOLCHAIN.clang.iter().map(|clang| clang.version);
    let newest = versions().max();
    std::thread::scope(|scope| {
        let versions = [versions().min(), Some(MIDDLE_CLANG), newest].into_iter().flatten();
        let start = |version| scope.spawn(move || write_ptx(version, Some(version) == newest, folder));
        let jobs = Vec::from_iter(versions.map(start));
        jobs.into_iter().try_for_each(|job| job.join().expect("atomicc compiles the kernels"))
    })
}

/// The runner tells by a file's name how it was built.
fn write_ptx(version: u32, is_newest: bool, folder: &Path) -> Result<()> {
    let sandbox = Sandbox::new(toolchain::clang(version));
    std::os::unix::fs::symlink(SOURCES, sandbox.path("sources"))?;
    let ours = |source, flags| ptx::by_atomicc(&sandbox, source, flags);
    let mut modules = vec![
        (format!("ptx/atomicc-{version}"), ours(CHECKS, "")),
        (format!("ptx/atomicc-{version}-relaxed"), ours(CHECKS, RELAXED)),
        (format!("ptx/clang-{version}"), ptx::by_clang(&sandbox, CHECKS)),
    ];
    if is_newest {
        write_filter(&sandbox);
        modules.extend([
            (format!("benchmark/ptx/atomicc-{version}.gradients"), ours(GRADIENTS, FILTER)),
            (format!("ptx/atomicc-{version}-aggregate"), ours(CHECKS, AGGREGATE)),
            (format!("benchmark/ptx/clang-{version}"), ptx::by_clang(&sandbox, BENCHMARK)),
            (format!("benchmark/ptx/atomicc-{version}"), ours(BENCHMARK, "")),
            (format!("benchmark/ptx/atomicc-{version}-aggregate"), ours(BENCHMARK, AGGREGATE)),
        ]);
    }
    for (name, ptx) in modules {
        let path = folder.join(format!("{name}.ptx"));
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        match ptx {
            Ok(ptx) => {
                println!("{name}: {} kernels", ptx.matches(".entry ").count());
                fs::write(path, ptx)?;
            }
            Err(error) => {
                println!("{name}: no kernels: {error}");
                _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}
