//! Decides each atomic's options, in IR that no optimisation has touched.

mod api;
mod cleanups;
mod context;
mod graph;
mod instances;
mod openmp;
mod outline;
mod unreached;

pub use context::Flags;
pub use openmp::{TargetRegions, target_regions};

use std::io::Write;

use crate::ir::{Module, Patch, repair_annotations};
use crate::{Error, Location, amdgpu};
use graph::Graph;
use instances::Instances;
use outline::Outlines;

pub struct Settings<'a> {
    pub flags: Flags,
    /// No other file's device code will be linked with this.
    pub is_whole_program: bool,
    /// `None` for a GPU that none of the options affects.
    pub amdgpu: Option<&'a amdgpu::Target>,
    pub target_regions: &'a TargetRegions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// `-Watomic-unreached`.
    Unreached,
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// The block concerned, or `None` for the flags.
    pub location: Option<Location>,
    pub severity: Severity,
    pub message: String,
}

pub struct Resolved {
    /// Whether the IR has atomics that [`amdgpu::lower`] must see before any backend does.
    pub has_tags: bool,
    pub notices: Vec<Notice>,
}

/// Writes `ir` without its markers, and with tags on the atomics that they or the flags govern.
pub fn resolve(ir: &str, settings: &Settings, output: &mut dyn Write) -> Result<Resolved, Error> {
    let ir = repair_annotations(ir);
    let module = Module::parse(&ir);
    let outlines = Outlines::read(&module)?;
    let graph = Graph::new(&module, &outlines);
    let mut patch = Patch::new(&module);
    outlines.remove_marker_data(&graph, &mut patch);
    let outcome = Instances::new(&graph, &outlines, settings).write(&mut patch)?;

    let mut notices = unreached::notices(&graph, &outlines);
    notices.extend(outcome.notices);
    notices.sort();
    notices.dedup();
    patch.write(output)?;
    Ok(Resolved { has_tags: outcome.has_tags, notices })
}
