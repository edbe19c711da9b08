//! Atomics that are written as calls, and are native whatever anyone promised.

use atomicc_parser::Order;

use super::GLOBAL;
use crate::ir::{Atomic, Builder, Call, Operand};

/// Callees that take a pointer and a value, and what they do.
const POINTER_BUILTINS: [(&str, &str); 11] = [
    ("@llvm.amdgcn.global.atomic.fadd", "fadd"),
    ("@llvm.amdgcn.global.atomic.fmin", "fmin"),
    ("@llvm.amdgcn.global.atomic.fmax", "fmax"),
    ("@llvm.amdgcn.flat.atomic.fadd", "fadd"),
    ("@llvm.amdgcn.flat.atomic.fmin", "fmin"),
    ("@llvm.amdgcn.flat.atomic.fmax", "fmax"),
    ("@llvm.amdgcn.ds.fadd", "fadd"),
    ("@llvm.amdgcn.ds.fmin", "fmin"),
    ("@llvm.amdgcn.ds.fmax", "fmax"),
    ("@llvm.amdgcn.atomic.inc", "uinc_wrap"),
    ("@llvm.amdgcn.atomic.dec", "udec_wrap"),
];

/// LLVM's numbers for the orders, which the increment and decrement take as an argument.
const ORDERS: [(&str, Order); 5] = [
    ("2", Order::Relaxed),
    ("4", Order::Acquire),
    ("5", Order::Release),
    ("6", Order::AcqRel),
    ("7", Order::SeqCst),
];
const SYSTEM_SCOPE_NUMBER: &str = "1";

pub fn is_atomic_call(call: &Call) -> bool {
    pointer_builtin(call).is_some() || !fixed_instructions(call).is_empty()
}

/// The `atomicrmw` that means the same as this call.
pub fn pointer_builtin(call: &Call) -> Option<Atomic> {
    let (_, operation) = POINTER_BUILTINS.iter().find(|(name, _)| call.callee.starts_with(name))?;
    let argument = |index: usize| call.arguments.get(index).map(|text| Operand::parse(text));
    let is = |index, value: &str| argument(index).is_some_and(|argument| argument.value == value);
    let mut rmw = Atomic::relaxed(
        operation,
        argument(0)?,
        argument(1)?,
        if is(3, SYSTEM_SCOPE_NUMBER) { "" } else { "agent" },
    );
    if let Some((_, order)) = ORDERS.iter().find(|(number, _)| is(2, number)) {
        rmw.order = *order;
    }
    rmw.volatile = is(4, "true");
    Some(rmw)
}

/// What [`pointer_builtin`] read, for a pointer into shared memory. Later LLVMs still read these intrinsics.
pub fn on_shared_memory(builder: &mut Builder, rmw: &Atomic) -> Option<Operand> {
    let name = match &*rmw.operation {
        "uinc_wrap" => format!("atomic.inc.{}.{}", rmw.value.overload(), rmw.pointer.overload()),
        "udec_wrap" => format!("atomic.dec.{}.{}", rmw.value.overload(), rmw.pointer.overload()),
        operation => format!("ds.{operation}.{}", rmw.value.overload()),
    };
    let order = Operand::new("i32", ORDERS.iter().find(|(_, order)| *order == rmw.order)?.0);
    let (scope, volatile) =
        (Operand::new("i32", SYSTEM_SCOPE_NUMBER), Operand::new("i1", &rmw.volatile.to_string()));
    Some(builder.call(
        &rmw.value.ty,
        &format!("llvm.amdgcn.{name}"),
        &[&rmw.pointer, &rmw.value, &order, &scope, &volatile],
    ))
}

/// The atomics in inline assembly or a buffer intrinsic, which have no pointer to build a loop on.
/// Each comes with its name and an `atomicrmw` that is safe on the same memory.
pub fn fixed_instructions<'a>(call: &Call<'a>) -> Vec<(&'a str, Atomic)> {
    let named = match call.inline_assembly() {
        Some(assembly) => {
            let words =
                assembly.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
            words
                .filter_map(|word| {
                    Some((
                        word.trim_start_matches(|c: char| !c.is_ascii_lowercase()),
                        word.split_once("_atomic_")?.1,
                    ))
                })
                .collect()
        }
        None => {
            let name = call.callee.strip_prefix('@').filter(|name| name.starts_with("llvm.amdgcn."));
            Vec::from_iter(name.and_then(|name| Some((name, name.split_once(".buffer.atomic.")?.1))))
        }
    };
    named.into_iter().map(|(name, operation)| (name, likeness(operation))).collect()
}

/// `operation` is the end of a mnemonic or of an intrinsic's name: `add_f32`, `smin_x2`, `fadd.v2f16`.
fn likeness(operation: &str) -> Atomic {
    let is_floating_point =
        operation.starts_with('f') || ["f16", "f32", "f64"].iter().any(|ty| operation.contains(ty));
    let (name, ty) = match (is_floating_point, operation.contains("add")) {
        _ if operation.contains("swap") => ("xchg", "i32"),
        (true, true) if operation.contains("f32") => ("fadd", "float"),
        (true, _) => ("fmin", "double"),
        (false, true) => ("add", "i32"),
        (false, false) => ("min", "i32"),
    };
    Atomic::relaxed(
        name,
        Operand::new(&format!("ptr addrspace({GLOBAL})"), "undef"),
        Operand::new(ty, "undef"),
        "agent",
    )
}
