//! The compilers and SDKs of `toolchain.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;

pub static TOOLCHAIN: LazyLock<Toolchain> =
    LazyLock::new(|| toml::from_str(include_str!("../../toolchain.toml")).expect("toolchain.toml is valid"));

#[derive(Deserialize)]
pub struct Toolchain {
    pub sdk: Vec<Sdk>,
    pub clang: Vec<Clang>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    #[serde(default)]
    pub apt: Vec<String>,
    #[serde(default)]
    pub conda: Vec<String>,
    #[serde(default)]
    pub pip: Vec<String>,
    #[serde(default)]
    pub crates: Vec<String>,
    #[serde(default)]
    pub links: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Deserialize)]
pub struct Sdk {
    #[serde(flatten)]
    pub package: Package,
    #[serde(default)]
    flags: Vec<String>,
}

#[derive(Deserialize)]
pub struct Clang {
    #[serde(flatten)]
    pub package: Package,
    pub version: u32,
    pub architectures: Vec<String>,
    hip_flags: Vec<String>,
    pub links_hip: bool,
}

pub fn root() -> PathBuf {
    let default = || dirs::cache_dir().expect("there is a home folder").join("atomicc-toolchains");
    std::env::var_os("ATOMICC_TOOLCHAINS").map_or_else(default, PathBuf::from)
}

pub fn clang(version: u32) -> &'static Clang {
    TOOLCHAIN.clang.iter().find(|clang| clang.version == version).expect("toolchain.toml lists it")
}

/// The compiler whose AMDGPU code is the reference.
pub fn oracle() -> &'static Clang {
    clang(22)
}

impl Clang {
    /// A missing compiler is a failure, never a reason to skip.
    pub fn tool(&self, name: &str) -> PathBuf {
        let path = root().join(format!("clang/{}/{name}", self.version));
        assert!(path.is_file(), "{} is missing; run `cargo run --bin install-toolchains`", path.display());
        path
    }

    /// What it takes to include `<hip/hip_runtime.h>`.
    pub fn hip_flags(&self) -> Vec<String> {
        [sdk_flags("hip"), with_root(&self.hip_flags)].concat()
    }
}

/// What any clang needs to find this SDK.
pub fn sdk_flags(name: &str) -> Vec<String> {
    with_root(
        &TOOLCHAIN.sdk.iter().find(|sdk| sdk.package.name == name).expect("toolchain.toml lists it").flags,
    )
}

fn with_root(flags: &[String]) -> Vec<String> {
    flags.iter().map(|flag| flag.replace("{root}", &root().to_string_lossy())).collect()
}
