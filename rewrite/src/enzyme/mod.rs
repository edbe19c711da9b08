//! Gradients that Enzyme makes: which accumulate without atomics, and what is asked of the atomics that remain.
//!
//! Enzyme gives each read's gradient an `atomicrmw fadd` that inherits nothing but the read's source location.
//! So a location carries what we know of a read. The optimiser loses locations, and is run before they are set.
//!
//! 1. [`annotations`] become attributes, and [`crate::resolve()`] notes the block around each read.
//! 2. [`Gradients::hold`] keeps both from being optimised away, and clang simplifies the module.
//! 3. [`Gradients::mark`] settles what is to become of each read, and Enzyme runs.
//! 4. [`Gradients::finish`] rewrites or tags each of Enzyme's atomics.

mod accumulate;
pub(crate) mod annotations;
mod blocks;
mod derivation;
mod exact;
mod hold;
mod known;
mod marks;
mod math;
mod reads;
mod uniform;

use atomicc_parser::ENZYME_CALL;

pub use accumulate::Finished;
pub(crate) use blocks::Notes;

use crate::ir::{Call, Kind, Module};
use crate::{Error, Notice, Target};

/// Enzyme's functions that accumulate. A program declares them under any name that holds one of these.
const REVERSE_MODES: [&str; 3] = ["__enzyme_autodiff", "__enzyme_reverse", "__enzyme_virtualreverse"];

/// It starts one of OpenMP's parallel regions on a CPU.
const FORK: &str = "@__kmpc_fork_call";

/// Whether a job has an Enzyme.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// None, though a later step of the build may.
    Absent,
    /// It runs within the optimiser unless we run it first.
    InOptimiser,
    /// It runs only if we run it.
    OnRequest,
}

pub(crate) fn is_gradient_call(line: &str) -> bool {
    line.contains(ENZYME_CALL)
        && Call::parse(line).is_some_and(|call| REVERSE_MODES.iter().any(|name| call.callee.contains(name)))
}

/// Whether we have to run Enzyme on this module. `is_asked` is for annotations, blocks and flags.
pub(crate) fn needs_stages(module: &Module, presence: Presence, target: &Target, is_asked: bool) -> bool {
    // On a CPU, Enzyme uses atomics only within OpenMP's parallel regions.
    let makes_atomics = !matches!(target, Target::Cpu) || module.entity(FORK).is_some();
    match presence {
        Presence::Absent => false,
        Presence::InOptimiser => is_asked && makes_atomics && has_function(module, &REVERSE_MODES),
        Presence::OnRequest => has_function(module, &[ENZYME_CALL]),
    }
}

fn has_function(module: &Module, parts: &[&str]) -> bool {
    let mut functions = module.entities.iter().filter(|entity| entity.kind != Kind::Variable);
    functions.any(|function| parts.iter().any(|part| function.name.contains(part)))
}

/// What is known of a module on its way through Enzyme.
pub struct Gradients {
    notes: Notes,
    marks: marks::Marks,
    /// They are told only if the gradients have an atomic left.
    doubts: Vec<Notice>,
}

impl Gradients {
    pub(crate) fn new(notes: Notes) -> Self {
        Gradients { notes, marks: marks::Marks::default(), doubts: Vec::new() }
    }

    /// Takes resolved IR, and returns it ready for the optimiser.
    pub fn hold(&mut self, ir: &str) -> String {
        hold::hold(&self.notes.attach(ir))
    }

    /// Takes simplified IR, and returns it ready for Enzyme.
    pub fn mark(&mut self, ir: &str) -> String {
        let marked;
        (marked, self.doubts) = reads::mark(&hold::without_summary(ir), &self.notes, &mut self.marks);
        hold::loosen(&marked)
    }

    /// Takes Enzyme's output.
    pub fn finish(self, ir: &str, target: &Target) -> Result<Finished, Error> {
        let mut finished = accumulate::finish(
            &math::use_library(&hold::release(ir)),
            &self.marks,
            self.notes.of_unknown_read(),
            target,
        )?;
        if finished.has_atomics {
            finished.notices.extend(self.doubts);
        }
        finished.notices.sort();
        finished.notices.dedup();
        Ok(finished)
    }
}
