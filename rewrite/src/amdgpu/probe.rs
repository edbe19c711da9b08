//! Asks a backend whether it compiles one spelling of an atomic to an instruction or to a loop.

use std::collections::BTreeSet;

use super::architectures::Architecture;
use super::spellings::{self, Circumstances, Spelling};
use super::{metadata, scopes};
use crate::ir::{Atomic, Builder, Operand};
use crate::request::Promises;

pub const UNSAFE_FP_ATTRIBUTE: &str = "\"amdgpu-unsafe-fp-atomics\"=\"true\"";

/// A generic target needs a newer code object than some backends make by default.
pub fn module_flags(architecture: &str) -> &'static str {
    const NEWER: &str =
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}\n";
    if architecture.ends_with("-generic") { NEWER } else { "" }
}

/// The wrapped compiler's code generator.
pub trait Backend {
    /// One verdict for each probe, on this architecture.
    fn judge(&mut self, architecture: &str, probes: &[Probe]) -> Vec<Verdict>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Native,
    Loop,
    /// One lane does it for its whole wavefront.
    Combined,
    /// It does not compile.
    Rejected,
}

/// A function that holds one atomic and nothing particular to the user's program.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Probe {
    result_type: String,
    /// Its text after its name.
    definition: String,
    declarations: Vec<String>,
}

impl Probe {
    pub(super) fn new(
        spelling: Spelling,
        rmw: &Atomic,
        promises: Promises,
        circumstances: Circumstances,
        is_unsafe_fp: bool,
        architecture: &Architecture,
    ) -> Probe {
        let ty = &*rmw.value.ty;
        let pointer = Operand::new(&rmw.pointer.ty, "%pointer");
        let scope = if scopes::is_system(rmw) { "" } else { "agent" };
        let mut model = Atomic::relaxed(&rmw.operation, pointer, Operand::new(ty, "%value"), scope);
        metadata::attach(&mut model, promises, "!{}");
        let mut builder = Builder::new("");
        let body = builder.replace("%result = ", ty, |builder| {
            spellings::build(builder, spelling, &model, circumstances, architecture)
        });
        let attribute = if is_unsafe_fp { UNSAFE_FP_ATTRIBUTE } else { "" };
        let result = if circumstances.is_result_used { "%result" } else { "undef" };
        Probe {
            result_type: ty.into(),
            definition: format!(
                "({}, {}) {attribute} {{\n{body}\n  ret {ty} {result}\n}}\n",
                model.pointer, model.value
            ),
            declarations: builder.declarations,
        }
    }

    /// An integer `rmw`, with the same address and value in all lanes.
    pub(super) fn uniform(rmw: &Atomic) -> Probe {
        let pointer = Operand::new(&rmw.pointer.ty, &format!("inttoptr (i64 256 to {})", rmw.pointer.ty));
        let model = Atomic::relaxed(&rmw.operation, pointer, Operand::new(&rmw.value.ty, "1"), "agent");
        let definition = format!("() {{\n  %result = {model}\n  ret void\n}}\n");
        Probe { result_type: "void".into(), definition, declarations: Vec::new() }
    }

    /// Tells this probe from every other.
    pub fn identity(&self) -> &str {
        &self.definition
    }

    /// One module that holds all of `probes`.
    pub fn module(probes: &[&Probe], architecture: &str) -> String {
        let declarations: BTreeSet<_> = probes.iter().flat_map(|probe| &probe.declarations).collect();
        let mut text: String = declarations.into_iter().flat_map(|line| [line, "\n"]).collect();
        for (index, probe) in probes.iter().enumerate() {
            text += &format!("define {} @probe_{index}{}", probe.result_type, probe.definition);
        }
        text + module_flags(architecture)
    }

    /// The verdicts in the assembly of a [`Probe::module`].
    pub fn verdicts(assembly: &str) -> Vec<Verdict> {
        let functions =
            assembly.split("\nprobe_").skip(1).map(|text| text.split(".Lfunc_end").next().unwrap_or(text));
        let verdict = |code: &str| match (code.contains("_atomic_"), code.contains("_atomic_cmpswap")) {
            (_, true) => Verdict::Loop,
            (true, false) if code.contains("v_mbcnt_") => Verdict::Combined,
            (true, false) => Verdict::Native,
            (false, false) => Verdict::Rejected,
        };
        functions.map(verdict).collect()
    }
}
