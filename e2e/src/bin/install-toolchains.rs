//! Installs what `toolchain.toml` lists: all of it, or the packages named as arguments.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomicc_e2e::toolchain::{self, Package, TOOLCHAIN};

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let all = TOOLCHAIN
        .sdk
        .iter()
        .map(|sdk| &sdk.package)
        .chain(TOOLCHAIN.clang.iter().map(|clang| &clang.package));
    let packages: Vec<_> =
        all.filter(|package| wanted.is_empty() || wanted.contains(&package.name)).collect();
    ensure!(packages.len() >= wanted.len(), "toolchain.toml does not list all of {wanted:?}");

    let apt_install = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/apt-install");
    duct::cmd(apt_install, packages.iter().flat_map(|package| &package.apt)).run()?;
    let root = std::path::absolute(toolchain::root())?;
    for package in packages {
        let prefix = root.join("conda").join(&package.name);
        if !package.conda.is_empty() {
            install_from_conda(package, &prefix).with_context(|| {
                format!("cannot install {} with micromamba, which has to be on PATH", package.name)
            })?;
        }
        for (name, target) in &package.links {
            let link = root.join(name);
            fs::create_dir_all(link.parent().unwrap_or(&root))?;
            _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(prefix.join(target), link)?;
        }
    }
    Ok(())
}

fn install_from_conda(package: &Package, prefix: &Path) -> Result<()> {
    let stamp = prefix.join("installed");
    let specification = package.conda.join(" ");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == specification) {
        return Ok(());
    }
    eprintln!("installing {specification}");
    _ = fs::remove_dir_all(prefix);
    let arguments = [
        "create",
        "--quiet",
        "--yes",
        "--override-channels",
        "--channel=conda-forge",
        "--prefix",
        &prefix.to_string_lossy(),
    ]
    .map(String::from);
    duct::cmd("micromamba", arguments.iter().chain(&package.conda)).run()?;
    // These point clang at conda's C library. Without them it uses the system's, as the other clangs do.
    for entry in fs::read_dir(prefix.join("bin")).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "cfg") {
            fs::remove_file(path)?;
        }
    }
    Ok(fs::write(stamp, specification)?)
}
