//! Gives NVPTX atomics the order and scope that libcu++ would, on backends that drop them or crash.
//!
//! They stay LLVM's own atomics through the optimiser, and become inline PTX after it.

mod acquires;
mod assembly;
mod instructions;
mod lanes;
mod lower;
mod memory;
mod spell;
mod tag;

use atomicc_parser::Scope;

pub(crate) use assembly::{fence_on, is_relaxed_load, scope_of, written_order};
pub(crate) use lanes::Nvptx;
pub(crate) use lower::lower;
pub(crate) use tag::{Tagger, is_atomic_call};

pub struct Target {
    /// The 70 of `sm_70`.
    pub architecture: u32,
    /// The 78 of PTX ISA 7.8.
    pub ptx_version: u32,
    /// The user reads the output as IR, or a link will choose the architecture, so atomics stay LLVM's.
    pub shows_ir: bool,
}

const GENERIC: u32 = 0;
const GLOBAL: u32 = 1;
const SHARED: u32 = 3;
const LOCAL: u32 = 5;

/// Each scope's name in LLVM, and in PTX. The first row that fits counts.
const SCOPES: [(Scope, &str, &str); 6] = [
    (Scope::System, "", "sys"),
    (Scope::Agent, "device", "gpu"),
    (Scope::Cluster, "cluster", "cluster"),
    (Scope::Workgroup, "block", "cta"),
    (Scope::Wavefront, "block", "cta"),
    (Scope::Thread, "singlethread", "cta"),
];

/// False only if no atomic or fence went into this PTX, whichever backend made it.
pub fn may_show_atomics(ptx: &[u8]) -> bool {
    let traces =
        ["atom.", "\tred.", "fence", "membar", ".volatile", ".relaxed", ".acquire", ".release", "__atomic_"];
    traces.iter().any(|trace| memchr::memmem::find(ptx, trace.as_bytes()).is_some())
}

/// A name that LLVM does not know gets the scope that is never too narrow.
pub(crate) fn scope_named(name: &str) -> Scope {
    SCOPES.iter().find(|row| row.1 == name).map_or(Scope::System, |row| row.0)
}

fn name_of(scope: Scope) -> &'static str {
    SCOPES.iter().find(|row| row.0 == scope).map_or("", |row| row.1)
}
