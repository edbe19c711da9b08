//! A compile's report as it is saved. `docs/reports.md` describes each field.
//!
//! Every later release has to read version 1, so a field may be added, with a default, but none may change.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::outcomes::{compares, is_on_chip};

pub const VERSION: u32 = 1;

/// The scope, order or type of an instruction that does not show it.
pub const UNKNOWN: &str = "unknown";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    pub atomics: Vec<Entry>,
    #[serde(default)]
    pub kernels: Vec<Kernel>,
}

impl Default for Report {
    fn default() -> Report {
        Report {
            version: VERSION,
            source: String::new(),
            output: String::new(),
            atomics: Vec::new(),
            kernels: Vec::new(),
        }
    }
}

impl Report {
    /// Takes in the same compile's report for another architecture.
    pub fn append(&mut self, mut other: Report) {
        let indices = other.kernels.iter_mut().flat_map(|kernel| &mut kernel.atomics);
        indices.for_each(|index| *index += self.atomics.len());
        self.atomics.append(&mut other.atomics);
        self.kernels.append(&mut other.kernels);
    }
}

/// What became of one atomic on one architecture.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub file: String,
    pub line: usize,
    #[serde(default)]
    pub column: usize,
    pub function: String,
    pub arch: String,
    pub op: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub scope: String,
    pub order: String,
    pub lowering: Lowering,
    pub reason: String,
    pub remedy: String,
    #[serde(default)]
    pub callee: String,
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub instructions: Vec<String>,
    #[serde(default)]
    pub fences: Vec<String>,
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    pub assumes: Vec<String>,
    #[serde(default)]
    pub in_loop: bool,
    #[serde(default)]
    pub in_library: bool,
    #[serde(default)]
    pub at_link_time: bool,
}

impl Entry {
    /// Such as `atomicAdd (fadd float, agent, relaxed)`.
    pub fn subject(&self) -> String {
        let operation = if self.ty == UNKNOWN { self.op.clone() } else { format!("{} {}", self.op, self.ty) };
        let parts = [&*operation, &self.scope, &self.order].into_iter().filter(|&part| part != UNKNOWN);
        let details = Vec::from_iter(parts).join(", ");
        if self.callee.is_empty() { details } else { format!("{} ({details})", self.callee) }
    }

    /// What it became, and why.
    pub fn cause(&self) -> String {
        format!("{}{}: {}", self.lowering, if self.at_link_time { " at link time" } else { "" }, self.reason)
    }

    pub fn message(&self) -> String {
        let separator = if self.remedy.is_empty() { "" } else { "; " };
        format!("{} on {}: {}{separator}{}", self.subject(), self.arch, self.cause(), self.remedy)
    }

    pub fn is_on_shared_memory(&self) -> bool {
        self.instructions.first().is_some_and(|instruction| is_on_chip(instruction))
    }

    /// Lanes may combine their values for a loop.
    pub fn is_cas_loop(&self) -> bool {
        let has_comparison = || self.instructions.iter().any(|instruction| compares(instruction));
        self.lowering == Lowering::CasLoop || (self.lowering == Lowering::Aggregated && has_comparison())
    }

    /// Whether a promise would remove its loop.
    pub fn is_avoidable_loop(&self) -> bool {
        self.is_cas_loop() && !self.needs.is_empty()
    }
}

/// From the cheapest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lowering {
    Removed,
    Aggregated,
    Native,
    InlineAsm,
    CasLoop,
}

impl fmt::Display for Lowering {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Lowering::Removed => "removed",
            Lowering::Aggregated => "aggregated",
            Lowering::Native => "native",
            Lowering::InlineAsm => "inline assembly",
            Lowering::CasLoop => "CAS loop",
        })
    }
}

/// A kernel that has atomics, and that other files may define too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    pub symbol: String,
    pub name: String,
    pub arch: String,
    /// Indices into the report's.
    pub atomics: Vec<usize>,
}
