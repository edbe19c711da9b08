//! When a hardware atomic gives the right result. These are LLVM 22's rules.

use atomicc_parser::Key;

use super::architectures::{Architecture, Feature};
use super::{GENERIC, GLOBAL, PRIVATE, REGION, SHARED, scopes};
use crate::ir::Atomic;
use crate::request::{Promises, Stance, Stances};

pub fn is_on_chip(rmw: &Atomic) -> bool {
    matches!(rmw.pointer.address_space(), SHARED | REGION | PRIVATE)
}

pub fn is_safe(rmw: &Atomic, promises: Promises, architecture: &Architecture) -> bool {
    // PCIe carries these two, and compare-and-swap.
    if is_on_chip(rmw) || matches!(&*rmw.operation, "add" | "xchg") {
        return true;
    }
    let is_coherent = architecture.has(Feature::CoherentAtAgentScope);
    let is_local = promises.has(Key::NoRemoteMemory) && (is_coherent || !rmw.is_floating_point());
    let memory_allows =
        promises.has(Key::NoFineGrainedMemory) || is_local || (is_coherent && !scopes::is_system(rmw));
    let denormals_allow = !may_flush_denormals(rmw)
        || promises.has(Key::IgnoreDenormalMode)
        || architecture.has(Feature::KeepsDenormals);
    memory_allows && denormals_allow
}

pub fn may_flush_denormals(rmw: &Atomic) -> bool {
    rmw.operation == "fadd" && rmw.value.ty == "float"
}

/// Whether what was refused rules the instruction out, even if all that was left open holds.
pub fn needs_loop(
    rmw: &Atomic,
    stances: Stances,
    flushes_denormals: bool,
    architecture: &Architecture,
) -> bool {
    let at_best = stances.promises(&[Stance::Promised, Stance::Assumed, Stance::Open]);
    !is_safe(rmw, at_best.with(Key::IgnoreDenormalMode, flushes_denormals), architecture)
}

/// On 8 or 16 bits only a bitwise operation can be done on the whole word. LLVM 14 and 15 crash on
/// the others, where they should make a loop.
pub fn is_too_narrow(rmw: &Atomic) -> bool {
    rmw.value.bits().is_some_and(|bits| bits < 32) && !matches!(&*rmw.operation, "and" | "or" | "xor")
}

/// Whether the architecture is known to have an instruction for this on global memory.
pub fn has_instruction(rmw: &Atomic, is_result_used: bool, architecture: &Architecture) -> bool {
    let has = |feature| architecture.has(feature);
    let exists = match (&*rmw.operation, &*rmw.value.ty) {
        ("fadd", "float" | "<2 x half>") if has(Feature::AddWithoutResult) => !is_result_used,
        ("fadd", "float") => has(Feature::AddF32),
        ("fadd", "<2 x half>") => has(Feature::AddF16Pair),
        ("fadd", "<2 x bfloat>") => has(Feature::AddBf16Pair),
        ("fadd", "double") => has(Feature::AddF64),
        ("fmin" | "fmax", ty) => architecture.has_extremes(ty),
        (
            "sub" | "and" | "or" | "xor" | "min" | "max" | "umin" | "umax" | "uinc_wrap" | "udec_wrap",
            "i32" | "i64",
        ) => architecture.is_known(),
        _ => false,
    };
    exists && matches!(rmw.pointer.address_space(), GENERIC | GLOBAL)
}

/// Whether that instruction also takes a generic pointer.
pub fn has_flat_instruction(rmw: &Atomic, architecture: &Architecture) -> bool {
    rmw.operation != "fadd" || rmw.value.bits() != Some(32) || architecture.has(Feature::FlatAdd)
}
