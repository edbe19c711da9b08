//! Installs what `toolchain.toml` lists: all of it, or the packages named as arguments.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use atomicc_e2e::toolchain::{self, TOOLCHAIN};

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
    // The two installers share nothing.
    thread::scope(|scope| {
        let from_pip = scope.spawn(|| {
            packages.iter().try_for_each(|package| {
                install_once(&package.pip, &root.join("pip").join(&package.name), install_from_pip)
            })
        });
        for package in &packages {
            let prefix = root.join("conda").join(&package.name);
            install_once(&package.conda, &prefix, install_from_conda).with_context(|| {
                format!("cannot install {} with micromamba, which has to be on PATH", package.name)
            })?;
            install_once(&package.crates, &root.join("crates").join(&package.name), install_from_crates)?;
            for (name, target) in &package.links {
                let link = root.join(name);
                fs::create_dir_all(link.parent().unwrap_or(&root))?;
                _ = fs::remove_file(&link);
                std::os::unix::fs::symlink(prefix.join(target), link)?;
            }
        }
        from_pip.join().expect("it does not panic")
    })
}

fn install_once(names: &[String], prefix: &Path, install: fn(&[String], &Path) -> Result<()>) -> Result<()> {
    let stamp = prefix.join("installed");
    let specification = names.join(" ");
    if names.is_empty() || fs::read_to_string(&stamp).is_ok_and(|installed| installed == specification) {
        return Ok(());
    }
    eprintln!("installing {specification}");
    _ = fs::remove_dir_all(prefix);
    install(names, prefix)?;
    Ok(fs::write(stamp, specification)?)
}

fn install_from_pip(names: &[String], prefix: &Path) -> Result<()> {
    let options = "-m pip install --quiet --no-deps --no-compile --no-cache-dir --only-binary=:all: --python-version=3.11 --target";
    let arguments =
        options.split(' ').map(OsStr::new).chain([prefix.as_os_str()]).chain(names.iter().map(OsStr::new));
    duct::cmd("python3", arguments).env("PIP_ROOT_USER_ACTION", "ignore").run()?;
    Ok(())
}

fn install_from_crates(names: &[String], prefix: &Path) -> Result<()> {
    fs::create_dir_all(prefix)?;
    fs::write(prefix.join("Cargo.toml"), "[package]\nname = 'sources'\n[lib]\npath = 'none'\n[workspace]\n")?;
    let cargo = |command: &str, arguments: &[String]| {
        let words = [command, "--quiet"].into_iter().chain(arguments.iter().map(String::as_str));
        duct::cmd(env!("CARGO"), words).dir(prefix).stdout_null().run()
    };
    cargo("add", names)?;
    cargo("vendor", &["--respect-source-config".into()])?;
    Ok(())
}

fn install_from_conda(names: &[String], prefix: &Path) -> Result<()> {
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
    duct::cmd("micromamba", arguments.iter().chain(names)).run()?;
    // These point clang at conda's C library. Without them it uses the system's, as the other clangs do.
    for entry in fs::read_dir(prefix.join("bin")).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "cfg") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
