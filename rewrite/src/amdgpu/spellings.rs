//! The ways to write one atomic so that a backend which ignores the metadata still does as asked.

use atomicc_parser::Order;

use super::architectures::Architecture;
use super::assembly::segment;
use super::{GENERIC, GLOBAL, PRIVATE, SHARED, rules, scopes};
use crate::cas_loop;
use crate::ir::{Atomic, Builder, Fence, Operand};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// The `atomicrmw` itself.
    Plain,
    /// At agent scope between system fences. Some backends loop on every system-scope minimum.
    Fenced,
    /// An intrinsic, which is always native but has no order or scope, between fences.
    Intrinsic(Pointer),
    /// Inline assembly between fences.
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

/// What a spelling has to know of an atomic besides its text.
#[derive(Debug, Clone, Copy)]
pub struct Circumstances {
    pub is_result_used: bool,
    /// This LLVM has no `atomicrmw` for its operation and type.
    pub is_foreign: bool,
}

/// The spellings that, if native, mean all that `rmw` does. The best comes first.
pub fn native_candidates(rmw: &Atomic, architecture: &Architecture) -> Vec<Spelling> {
    let is_generic = rmw.pointer.address_space() == GENERIC;
    let kept = (!is_generic || rules::has_flat_instruction(rmw, architecture)).then_some(Pointer::Kept);
    let pointers = kept.into_iter().chain(is_generic.then_some(Pointer::Dispatched));
    let mut candidates = vec![Spelling::Plain];
    if architecture.dialect.is_none_or(|dialect| dialect.scope_operand(rmw).is_empty()) {
        // The intrinsics take a pair of bfloats for integers, and every backend that has them takes assembly.
        if rmw.is_floating_point() && !rmw.value.ty.contains("bfloat") {
            candidates.extend(pointers.map(Spelling::Intrinsic));
        } else if !rmw.is_floating_point() && scopes::is_system(rmw) {
            candidates.push(Spelling::Fenced);
        }
    }
    // A 64-bit flat atomic is dropped if it lands in private memory.
    let may_be_dropped =
        is_generic && rmw.value.bits() == Some(64) && rmw.attachment("!noalias.addrspace").is_none();
    let pointer = if may_be_dropped { Pointer::Dispatched } else { Pointer::Kept };
    candidates.extend(
        architecture.dialect.and_then(|dialect| dialect.mnemonic(rmw)).map(|_| Spelling::Assembly(pointer)),
    );
    candidates
}

/// Emits `rmw` in this spelling. Returns its result, unless that is unused.
pub fn build(
    builder: &mut Builder,
    spelling: Spelling,
    rmw: &Atomic,
    Circumstances { is_result_used, is_foreign }: Circumstances,
    architecture: &Architecture,
) -> Option<Operand> {
    let on_shared_memory = |builder: &mut Builder, rmw: &Atomic| match is_foreign || rules::is_too_narrow(rmw)
    {
        true => cas_loop::build(builder, rmw, &Builder::atomic),
        false => builder.atomic(rmw),
    };
    let relaxed = Atomic { order: Order::Relaxed, ..rmw.clone() };
    let between_fences =
        |builder: &mut Builder,
         pointer: Pointer,
         instruction: &dyn Fn(&mut Builder, &Atomic) -> Option<Operand>| {
            fence(rmw, Order::Release).inspect(|fence| builder.emit(fence));
            let instruction =
                |builder: &mut Builder, rmw: &Atomic| instruction(builder, rmw).filter(|_| is_result_used);
            let result = match pointer {
                Pointer::Kept => instruction(builder, &relaxed),
                Pointer::Dispatched => by_address_space(builder, &relaxed, on_shared_memory, instruction),
            };
            fence(rmw, Order::Acquire).inspect(|fence| builder.emit(fence));
            result
        };
    match spelling {
        Spelling::Plain => builder.atomic(rmw),
        Spelling::Fenced => {
            let scope = if rmw.scope.is_empty() { "agent" } else { "agent-one-as" };
            between_fences(builder, Pointer::Kept, &|builder, rmw| {
                builder.atomic(&Atomic { scope: scope.into(), ..rmw.clone() })
            })
        }
        Spelling::Intrinsic(pointer) => between_fences(builder, pointer, &intrinsic),
        Spelling::Assembly(pointer) => between_fences(builder, pointer, &|builder, rmw| {
            architecture.dialect?.build(builder, rmw, is_result_used)
        }),
        Spelling::Loop => safe_loop(builder, rmw, architecture, on_shared_memory),
    }
}

/// The `half` (release or acquire) of `rmw`'s order, if it has that half.
pub fn fence(rmw: &Atomic, half: Order) -> Option<Fence<'_>> {
    (rmw.order.join(half) == rmw.order).then_some(Fence { scope: &rmw.scope, order: half })
}

/// A loop, except where a generic pointer turns out to be into shared memory, which needs none.
pub fn safe_loop(
    builder: &mut Builder,
    rmw: &Atomic,
    architecture: &Architecture,
    on_shared_memory: impl FnOnce(&mut Builder, &Atomic) -> Option<Operand>,
) -> Option<Operand> {
    // Before gfx9 the test reads the queue, which the optimiser may have ruled out by now.
    if rmw.pointer.address_space() != GENERIC || !architecture.is_known() {
        return cas_loop::build(builder, rmw, &Builder::atomic);
    }
    let is_shared = points_to(builder, rmw, "shared");
    builder.branch(
        &is_shared,
        |builder| in_address_space(builder, rmw, SHARED, on_shared_memory),
        |builder| cas_loop::build(builder, rmw, &Builder::atomic),
    )
}

fn by_address_space(
    builder: &mut Builder,
    rmw: &Atomic,
    on_shared_memory: impl FnOnce(&mut Builder, &Atomic) -> Option<Operand>,
    on_global_memory: impl FnOnce(&mut Builder, &Atomic) -> Option<Operand>,
) -> Option<Operand> {
    let is_shared = points_to(builder, rmw, "shared");
    builder.branch(
        &is_shared,
        |builder| in_address_space(builder, rmw, SHARED, on_shared_memory),
        |builder| {
            let is_private = points_to(builder, rmw, "private");
            builder.branch(
                &is_private,
                |builder| in_address_space(builder, rmw, PRIVATE, cas_loop::without_atomicity),
                |builder| in_address_space(builder, rmw, GLOBAL, on_global_memory),
            )
        },
    )
}

fn points_to(builder: &mut Builder, rmw: &Atomic, memory: &str) -> Operand {
    let pointer = builder.cast("bitcast", &rmw.pointer, &rmw.pointer.pointer_type("i8", GENERIC));
    builder.call("i1", &format!("llvm.amdgcn.is.{memory}"), &[&pointer])
}

pub fn in_address_space(
    builder: &mut Builder,
    rmw: &Atomic,
    address_space: u32,
    build: impl FnOnce(&mut Builder, &Atomic) -> Option<Operand>,
) -> Option<Operand> {
    let pointer =
        builder.cast("addrspacecast", &rmw.pointer, &rmw.pointer.pointer_type(&rmw.value.ty, address_space));
    build(builder, &Atomic { pointer, ..rmw.clone() })
}

fn intrinsic(builder: &mut Builder, rmw: &Atomic) -> Option<Operand> {
    let (value, pointer) = (rmw.value.overload(), rmw.pointer.overload());
    let name = format!("llvm.amdgcn.{}.atomic.{}.{value}.{pointer}.{value}", segment(rmw), rmw.operation);
    Some(builder.call(&rmw.value.ty, &name, &[&rmw.pointer, &rmw.value]))
}
