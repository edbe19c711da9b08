//! Carries a block's options from source text to the instruction.
//!
//! 1. [`source`] turns each attribute into a marker that every clang compiles.
//! 2. [`resolve()`] reads the markers in unoptimised IR, and tags each atomic with its options.
//! 3. [`Target::lower`] turns the tags, in optimised IR, into what this backend needs to see.
//!
//! No file or process is touched here, and IR that is not edited is copied byte for byte.

mod aggregate;
mod aggregation_state;
pub mod amdgpu;
mod api;
pub mod block_names;
mod cas_loop;
mod cpu;
pub mod embed;
pub mod enzyme;
mod ir;
mod location;
mod marker;
mod marks;
mod notice;
pub mod nvptx;
mod reach;
pub mod report;
mod request;
mod resolve;
pub mod source;
mod stand_ins;
mod tagging;
mod target;
mod written_loops;

pub use ir::fusion;
pub use location::Location;
pub use notice::{Notice, Severity, Warning};
pub use resolve::{ApiCalls, Flags, Resolved, Settings, TargetRegions, resolve, target_regions};
pub use target::Target;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read this LLVM IR, so its atomic options cannot be honoured: {0}")]
    UnreadableIr(String),
    #[error("more than {0} different combinations of atomic options and scope in one file")]
    TooManyRequests(usize),
    #[error("an atomic builtin names a scope that does not exist")]
    InvalidScope,
    #[error("cannot report an atomic that the backend does not compile on its own:\n{0}")]
    Unreportable(String),
    #[error("cannot write the rewritten IR")]
    Unwritable(#[from] std::io::Error),
}

impl Error {
    fn unreadable(line: &str) -> Error {
        Error::UnreadableIr(line.trim().to_owned())
    }
}
