//! Tells what becomes of each atomic, and what would make it cheaper or safe.
//!
//! It holds no rule of lowering. It lowers a copy of the optimised IR, and asks the backend what the result becomes.

mod advice;
mod callers;
mod entries;
mod format;
mod frames;
mod loops;
mod outcomes;
mod sites;
mod specimens;
mod trials;

use std::path::{Path, PathBuf};

pub use entries::survey;
pub use format::{Entry, Kernel, Lowering, Report, UNKNOWN, VERSION};
pub use outcomes::Sample;

use crate::amdgpu::{self, Backend};
use crate::{Error, Settings, Target, nvptx};

/// The wrapped compiler's code generator, set up for the job's architecture.
pub trait Compiler: Backend {
    /// For each sample its [`Sample::mnemonics`], or `None` if it does not compile.
    fn mnemonics(&mut self, samples: &[Sample]) -> Vec<Option<String>>;
}

/// The files that the job read.
pub trait Sources {
    /// The absolute path of a file that debug information names.
    fn locate(&self, recorded: &Path) -> PathBuf;

    fn is_system_header(&self, file: &Path) -> bool;

    /// Lines count from 1.
    fn line(&self, file: &Path, number: usize) -> Option<Vec<u8>>;
}

/// One job's IR, with source locations if it comes from source.
pub struct Subject<'a> {
    /// As the front end wrote it.
    pub unoptimised: &'a str,
    /// With its tags.
    pub optimised: &'a str,
    pub settings: &'a Settings<'a>,
    pub input: &'a Path,
    pub architecture: &'a str,
    /// The job's output is IR, which a link compiles.
    pub is_for_link: bool,
}

fn lower(ir: &str, target: &Target, backend: &mut dyn Backend) -> Result<String, Error> {
    let mut lowered = Vec::new();
    match target {
        Target::Amdgpu(target) => amdgpu::lower(ir, target, backend, &mut lowered)?,
        Target::Nvptx(target) => _ = nvptx::lower(ir, target, &mut lowered)?,
        Target::Cpu => unreachable!("host code is not reported"),
    }
    Ok(bstr::ByteVec::into_string_lossy(lowered))
}
