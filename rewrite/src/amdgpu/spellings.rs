//! The ways to write one atomic so that a backend which ignores the metadata still does as asked.

use super::architectures::{Architecture, ScopeBits};
use super::{GENERIC, GLOBAL, PRIVATE, SHARED, rules};
use crate::cas_loop;
use crate::ir::{Builder, Operand, Rmw, syncscope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// The `atomicrmw` itself.
    Plain,
    /// At agent scope between system fences. Some backends loop on every system-scope minimum.
    Fenced,
    /// An intrinsic, which is always native but has no order or scope, between fences.
    Intrinsic(Pointer),
    /// Inline assembly, for an instruction whose scope bits no intrinsic sets.
    Assembly(Pointer),
    Loop,
}

/// What becomes of a generic pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pointer {
    Kept,
    /// Tested at run time, so that the instruction gets a global one.
    Dispatched,
}

/// The spellings that, if native, mean all that `rmw` does. The best comes first.
pub fn native_candidates(rmw: &Rmw, architecture: &Architecture) -> Vec<Spelling> {
    let is_generic = rmw.pointer.address_space() == GENERIC;
    let kept = (!is_generic || rules::has_flat_instruction(rmw, architecture)).then_some(Pointer::Kept);
    let pointers = || kept.into_iter().chain(is_generic.then_some(Pointer::Dispatched));
    let needs_scope_bits = match architecture.scope_bits {
        ScopeBits::None => false,
        ScopeBits::Gfx940 => rules::is_system_scope(rmw),
        ScopeBits::Gfx12 => true,
    };
    let mut candidates = vec![Spelling::Plain];
    if needs_scope_bits {
        // A 64-bit flat atomic is dropped if it lands in private memory.
        let may_be_dropped =
            is_generic && rmw.value.bits() == Some(64) && rmw.attachment("!noalias.addrspace").is_none();
        let pointer = if may_be_dropped { Pointer::Dispatched } else { Pointer::Kept };
        candidates.extend(mnemonic(rmw, architecture).map(|_| Spelling::Assembly(pointer)));
    } else if rmw.is_floating_point() {
        candidates.extend(pointers().map(Spelling::Intrinsic));
    } else if rules::is_system_scope(rmw) {
        candidates.push(Spelling::Fenced);
    }
    candidates
}

/// Emits `rmw` in this spelling. Returns its result, unless that is unused.
pub fn build(
    builder: &mut Builder,
    spelling: Spelling,
    rmw: &Rmw,
    is_result_used: bool,
    architecture: &Architecture,
) -> Option<Operand> {
    let relaxed = Rmw { order: "monotonic".into(), ..rmw.clone() };
    let between_fences =
        |builder: &mut Builder,
         pointer: Pointer,
         instruction: &dyn Fn(&mut Builder, &Rmw) -> Option<Operand>| {
            fence(builder, rmw, "release");
            let instruction =
                |builder: &mut Builder, rmw: &Rmw| instruction(builder, rmw).filter(|_| is_result_used);
            let result = match pointer {
                Pointer::Kept => instruction(builder, &relaxed),
                Pointer::Dispatched => by_address_space(builder, &relaxed, instruction),
            };
            fence(builder, rmw, "acquire");
            result
        };
    match spelling {
        Spelling::Plain => plain(builder, rmw),
        Spelling::Fenced => {
            let scope = if rmw.scope.is_empty() { "agent" } else { "agent-one-as" };
            between_fences(builder, Pointer::Kept, &|builder, rmw| {
                plain(builder, &Rmw { scope: scope.into(), ..rmw.clone() })
            })
        }
        Spelling::Intrinsic(pointer) => between_fences(builder, pointer, &intrinsic),
        Spelling::Assembly(pointer) => between_fences(builder, pointer, &|builder, rmw| {
            assembly(builder, rmw, is_result_used, architecture)
        }),
        Spelling::Loop => safe_loop(builder, rmw, architecture, |builder, rmw| {
            in_address_space(builder, rmw, SHARED, plain)
        }),
    }
}

fn plain(builder: &mut Builder, rmw: &Rmw) -> Option<Operand> {
    Some(builder.value(&rmw.value.ty, rmw))
}

/// The `half` (`release` or `acquire`) of `rmw`'s order, if it has that half.
fn fence(builder: &mut Builder, rmw: &Rmw, half: &str) {
    if [half, "acq_rel", "seq_cst"].contains(&&*rmw.order) {
        builder.emit(format!("fence {}{half}", syncscope(&rmw.scope)));
    }
}

/// A loop, except where a generic pointer turns out to be into shared memory, which needs none.
pub fn safe_loop(
    builder: &mut Builder,
    rmw: &Rmw,
    architecture: &Architecture,
    on_shared_memory: impl FnOnce(&mut Builder, &Rmw) -> Option<Operand>,
) -> Option<Operand> {
    // Before gfx9 the test reads the queue, which the optimiser may have ruled out by now.
    if rmw.pointer.address_space() != GENERIC || !architecture.is_known() {
        return cas_loop::build(builder, rmw);
    }
    let is_shared = points_to(builder, rmw, "shared");
    builder.branch(
        &is_shared,
        |builder| on_shared_memory(builder, rmw),
        |builder| cas_loop::build(builder, rmw),
    )
}

fn by_address_space(
    builder: &mut Builder,
    rmw: &Rmw,
    on_global_memory: impl FnOnce(&mut Builder, &Rmw) -> Option<Operand>,
) -> Option<Operand> {
    let is_shared = points_to(builder, rmw, "shared");
    builder.branch(
        &is_shared,
        |builder| in_address_space(builder, rmw, SHARED, plain),
        |builder| {
            let is_private = points_to(builder, rmw, "private");
            builder.branch(
                &is_private,
                |builder| in_address_space(builder, rmw, PRIVATE, without_atomicity),
                |builder| in_address_space(builder, rmw, GLOBAL, on_global_memory),
            )
        },
    )
}

fn points_to(builder: &mut Builder, rmw: &Rmw, memory: &str) -> Operand {
    let pointer = builder.cast("bitcast", &rmw.pointer, &rmw.pointer.pointer_type("i8", GENERIC));
    builder.call("i1", &format!("llvm.amdgcn.is.{memory}"), &[&pointer])
}

pub fn in_address_space(
    builder: &mut Builder,
    rmw: &Rmw,
    address_space: u32,
    build: impl FnOnce(&mut Builder, &Rmw) -> Option<Operand>,
) -> Option<Operand> {
    let pointer =
        builder.cast("addrspacecast", &rmw.pointer, &rmw.pointer.pointer_type(&rmw.value.ty, address_space));
    build(builder, &Rmw { pointer, ..rmw.clone() })
}

fn without_atomicity(builder: &mut Builder, rmw: &Rmw) -> Option<Operand> {
    let old =
        builder.value(&rmw.value.ty, format!("load {}, {}, align {}", rmw.value.ty, rmw.pointer, rmw.align));
    let new = cas_loop::apply(builder, rmw, &old)?;
    builder.emit(format!("store {new}, {}, align {}", rmw.pointer, rmw.align));
    Some(old)
}

fn segment(rmw: &Rmw) -> &'static str {
    if rmw.pointer.address_space() == GENERIC { "flat" } else { "global" }
}

fn intrinsic(builder: &mut Builder, rmw: &Rmw) -> Option<Operand> {
    let (value, pointer) = (rmw.value.overload(), rmw.pointer.overload());
    let name = format!("llvm.amdgcn.{}.atomic.{}.{value}.{pointer}.{value}", segment(rmw), rmw.operation);
    Some(builder.call(&rmw.value.ty, &name, &[&rmw.pointer, &rmw.value]))
}

/// Operation, type, and the mnemonic's end on gfx940 and on gfx12.
const MNEMONICS: [(&str, &str, Option<&str>, Option<&str>); 13] = [
    ("min", "i32", Some("smin"), Some("min_i32")),
    ("max", "i32", Some("smax"), Some("max_i32")),
    ("umin", "i32", Some("umin"), Some("min_u32")),
    ("umax", "i32", Some("umax"), Some("max_u32")),
    ("min", "i64", Some("smin_x2"), Some("min_i64")),
    ("max", "i64", Some("smax_x2"), Some("max_i64")),
    ("umin", "i64", Some("umin_x2"), Some("min_u64")),
    ("umax", "i64", Some("umax_x2"), Some("max_u64")),
    ("fadd", "float", None, Some("add_f32")),
    ("fmin", "float", None, Some("min_num_f32")),
    ("fmax", "float", None, Some("max_num_f32")),
    ("fmin", "double", Some("min_f64"), None),
    ("fmax", "double", Some("max_f64"), None),
];

fn mnemonic(rmw: &Rmw, architecture: &Architecture) -> Option<&'static str> {
    let &(_, _, gfx940, gfx12) =
        MNEMONICS.iter().find(|row| (row.0, row.1) == (&rmw.operation, &rmw.value.ty))?;
    match architecture.scope_bits {
        ScopeBits::None => None,
        ScopeBits::Gfx940 => gfx940,
        ScopeBits::Gfx12 => gfx12,
    }
}

/// The backend does not see into inline assembly, so the text itself waits for the instruction to
/// finish and, on gfx940, for a matrix instruction that may just have written an operand.
fn assembly(
    builder: &mut Builder,
    rmw: &Rmw,
    is_result_used: bool,
    architecture: &Architecture,
) -> Option<Operand> {
    let (before, returning, scope, after) = match (architecture.scope_bits, rules::is_system_scope(rmw)) {
        (ScopeBits::Gfx12, is_system) => {
            let scope = if is_system { " scope:SCOPE_SYS" } else { " scope:SCOPE_DEV" };
            (
                "",
                " th:TH_ATOMIC_RETURN",
                scope,
                if is_result_used { "s_wait_loadcnt_dscnt 0x0" } else { "s_wait_storecnt_dscnt 0x0" },
            )
        }
        _ => {
            ("s_nop 7\\0A\\09s_nop 7\\0A\\09s_nop 3\\0A\\09", " sc0", " sc1", "s_waitcnt vmcnt(0) lgkmcnt(0)")
        }
    };
    let (operands, returning, output) =
        if is_result_used { ("$0, $1, $2", returning, "=&v,") } else { ("$0, $1", "", "") };
    let base = if rmw.pointer.address_space() == GENERIC { "" } else { ", off" };
    let text = format!(
        "{before}{}_atomic_{} {operands}{base}{returning}{scope}\\0A\\09{after}",
        segment(rmw),
        mnemonic(rmw, architecture)?
    );
    let call =
        format!("asm sideeffect \"{text}\", \"{output}v,v,~{{memory}}\"({}, {})", rmw.pointer, rmw.value);
    if !is_result_used {
        builder.emit(format!("call void {call}"));
        return None;
    }
    Some(builder.value(&rmw.value.ty, format!("call {} {call}", rmw.value.ty)))
}
