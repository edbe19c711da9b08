//! Decides each atomic's options, in IR that no optimisation has touched.

mod cleanups;
mod context;
mod graph;
mod instances;
mod openmp;
mod outline;
mod unreached;

pub use context::Flags;
pub(crate) use graph::performs_atomic;
pub use openmp::{TargetRegions, target_regions};

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;

use atomicc_parser::Options;

use crate::enzyme::{self, Gradients, Notes, Presence, annotations};
use crate::ir::{Module, Patch, has_fence, repair_annotations};
use crate::{Error, Notice, Severity, Target};
use graph::Graph;
use instances::Instances;
use outline::Outlines;

pub struct Settings<'a> {
    pub flags: Flags,
    /// No other file's device code will be linked with this.
    pub is_whole_program: bool,
    pub target: &'a Target,
    pub target_regions: &'a TargetRegions,
    pub enzyme: Presence,
}

/// What blocks and flags ask of each call of an atomic API, by its location. The API's own blocks do not count.
/// Of a call in several contexts, only the requests for safety are kept.
pub type ApiCalls = HashMap<String, Options>;

pub struct Resolved {
    /// Whether the IR has to be lowered before any backend sees it.
    pub has_tags: bool,
    /// Whether any atomic is not as it was.
    pub is_changed: bool,
    pub notices: Vec<Notice>,
    pub api_calls: ApiCalls,
    /// If Enzyme has to be run on the IR before anything else.
    pub gradients: Option<Gradients>,
}

/// Writes `ir` without its markers, and with tags on the atomics that they or the flags govern.
pub fn resolve(ir: &str, settings: &Settings, output: &mut dyn Write) -> Result<Resolved, Error> {
    let ir = repair_annotations(ir);
    let (ir, misplaced) = annotations::to_attributes(&ir, settings.enzyme);
    let module = Module::parse(&ir);
    let outlines = Outlines::read(&module, |block| settings.target.relevant(block))?;
    let graph = Graph::new(&module, &outlines);
    let mut patch = Patch::new(&module);
    outlines.remove_marker_data(&graph, &mut patch);
    let is_annotated = annotations::has_attribute(&ir);
    let has_options = !settings.flags.is_empty() || graph.reaches_block.contains(&true);
    let has_stages =
        enzyme::needs_stages(&module, settings.enzyme, settings.target, is_annotated || has_options);
    let mut resolved =
        Instances::new(&graph, &outlines, settings, has_stages.then(Notes::default)).write(&mut patch)?;

    resolved.notices.extend(misplaced);
    resolved.notices.extend(unreached::notices(&graph, &outlines));
    if settings.enzyme == Presence::Absent {
        resolved.notices.extend(unreached::later_gradients(&graph, settings.flags));
    }
    resolved
        .notices
        .retain(|notice| notice.severity == Severity::Error || !matches!(settings.target, Target::Cpu));
    resolved.notices.sort();
    resolved.notices.dedup();
    resolved.has_tags |= matches!(settings.target, Target::Nvptx(_)) && has_fence(&ir);
    resolved.is_changed |= resolved.has_tags || has_stages || matches!(ir, Cow::Owned(_));
    patch.write(output)?;
    Ok(resolved)
}
