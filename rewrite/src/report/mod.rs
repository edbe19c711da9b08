//! Tells what becomes of each atomic, and what would make it cheaper or safe.
//!
//! It holds no rule of lowering. It lowers a copy of the optimised IR, and asks the backend what the result becomes.

mod advice;
mod callers;
mod entries;
mod format;
mod frames;
mod loops;
mod operations;
mod outcomes;
mod sites;
mod specimens;
mod trials;

use std::path::{Path, PathBuf};

use atomicc_parser::Key;

pub use entries::survey;
pub use format::{Entry, Kernel, Lowering, Report, UNKNOWN, VERSION};
pub use outcomes::Sample;

use crate::amdgpu::{self, Backend};
use crate::ir::{Atomic, is_atomic};
use crate::{ApiCalls, Error, Settings, Target};

/// The wrapped compiler's code generator, set up for the job's architecture.
pub trait Compiler: Backend {
    /// For each sample its [`Sample::mnemonics`], or `None` if it does not compile.
    fn mnemonics(&mut self, samples: &[Sample]) -> Vec<Option<String>>;

    /// Whether the job is above `-O0`.
    fn optimises(&self) -> bool;
}

/// The files that the job read.
pub trait Sources {
    /// The absolute path of a file that debug information names.
    fn locate(&self, recorded: &Path) -> PathBuf;

    fn is_system_header(&self, file: &Path) -> bool;

    /// Lines count from 1.
    fn line(&self, file: &Path, number: usize) -> Option<Vec<u8>>;
}

/// What the passes before the optimiser knew, and its output does not show.
#[derive(Default)]
pub struct History {
    pub api_calls: ApiCalls,
    /// The atomics that gradients do without, and the IR that holds their locations.
    pub removed: Vec<String>,
    pub differentiated: String,
}

/// One job's IR, with source locations if it comes from source.
pub struct Subject<'a> {
    /// As the front end wrote it.
    pub unoptimised: &'a str,
    /// With its tags.
    pub optimised: &'a str,
    pub history: &'a History,
    pub settings: &'a Settings<'a>,
    pub input: &'a Path,
    pub architecture: &'a str,
    /// The job's output is IR, which a link compiles.
    pub is_for_link: bool,
}

/// The promises that a front end put on the first atomic of its AMDGPU `ir`.
pub fn assumed_promises(ir: &str) -> Vec<&'static str> {
    let atomic = ir.lines().filter(|line| is_atomic(line)).find_map(Atomic::parse);
    let promises = atomic.map(|mut atomic| amdgpu::metadata::take(&mut atomic)).unwrap_or_default();
    Key::PROMISES.into_iter().filter(|&key| promises.has(key)).map(|key| key.word(true)).collect()
}

fn lower(ir: &str, target: &Target, backend: &mut dyn Backend) -> Result<String, Error> {
    let mut lowered = Vec::new();
    target.lower(ir, backend, &mut lowered)?;
    Ok(bstr::ByteVec::into_string_lossy(lowered))
}
