//! The atomics and fences of optimised IR. Each gets a number for its location, which lowering hands on to
//! every instruction that it makes.

use atomicc_parser::{Order, Scope};

use super::format::UNKNOWN;
use super::outcomes::Outcome;
use crate::ir::{Atomic, Call, Fence, is_atomic, location};
use crate::request::Request;
use crate::resolve::performs_atomic;
use crate::{Error, Target, amdgpu, nvptx};

const NUMBER: &str = "!dbg !site.";

pub fn attachment(number: usize) -> String {
    format!(", {NUMBER}{number}")
}

pub fn numbered(line: &str, number: usize) -> String {
    match location(line) {
        Some(old) => line.replacen(&format!(", {old}"), &attachment(number), 1),
        None => format!("{line}{}", attachment(number)),
    }
}

pub fn has_numbers(text: &str) -> bool {
    text.contains(NUMBER)
}

pub fn number_of(line: &str) -> Option<usize> {
    line.split_once(NUMBER)?.1.split(',').next()?.parse().ok()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One of LLVM's own.
    Atomic,
    /// An intrinsic that names an instruction.
    Builtin,
    Assembly,
    Fence,
}

impl Kind {
    pub fn of(line: &str) -> Option<Kind> {
        if is_atomic(line) {
            Some(Kind::Atomic)
        } else if performs_atomic(line) {
            let Some(text) = Call::parse(line)?.inline_assembly() else { return Some(Kind::Builtin) };
            // Libraries use `volatile` for data that nobody shares too.
            let instructions = Outcome::of_inline_assembly(text).instructions();
            instructions.iter().any(|mnemonic| !mnemonic.contains(".volatile")).then_some(Kind::Assembly)
        } else if line.contains("@llvm.nvvm.atomic.") {
            Some(Kind::Builtin)
        } else {
            (line.contains("fence") || line.contains("membar"))
                .then(|| nvptx::fence_on(line))?
                .map(|_| Kind::Fence)
        }
    }
}

/// What an atomic does, in the report's words.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Operation {
    pub name: String,
    pub ty: String,
    pub scope: Option<Scope>,
    pub order: Option<Order>,
}

/// The atomic on this line with its real operation and scope, and what its tag asks.
pub fn read_atomic(line: &str) -> Result<Option<(Atomic, Option<Request>)>, Error> {
    let Some((mut atomic, request)) = Request::read(line)? else {
        let builtin = || amdgpu::pointer_builtin(&Call::parse(line)?);
        return Ok(Atomic::parse(line).or_else(builtin).map(|atomic| (atomic, None)));
    };
    // The optimiser may have made a load or a store of it, and a subtraction is what the user wrote.
    if !request.operation.is_empty() && atomic.is_rmw() && atomic.operation != "fsub" {
        atomic.operation = request.operation.clone();
    }
    Ok(Some((atomic, Some(request))))
}

pub fn scope_named(name: &str, target: &Target) -> Option<Scope> {
    match target {
        Target::Amdgpu(_) => amdgpu::scope_named(name),
        _ => Some(nvptx::scope_named(name)),
    }
}

impl Operation {
    pub fn of_atomic(atomic: &Atomic, target: &Target) -> Operation {
        let ty = if atomic.value.is_pointer() { "ptr" } else { &atomic.value.ty };
        let (scope, order) = (scope_named(&atomic.scope, target), Some(atomic.merged_order()));
        Operation { name: atomic.operation.clone(), ty: ty.into(), scope, order }
    }

    /// For a line that is no [`Atomic`], from the instructions that it became.
    pub fn of_other(line: &str, outcome: &Outcome, target: &Target) -> Operation {
        let unknown =
            |name: &str| Operation { name: name.into(), ty: UNKNOWN.into(), scope: None, order: None };
        let Some(mnemonic) = outcome.instructions().into_iter().next() else {
            let (scope, order) = match Fence::parse(line) {
                Some(fence) => (scope_named(fence.scope, target), Some(fence.order)),
                None => (outcome.fences().first().map(|fence| nvptx::scope_of(fence)), nvptx::fence_on(line)),
            };
            return Operation { scope, order, ..unknown("fence") };
        };
        let Some((family, rest)) = mnemonic.split_once('.') else {
            return unknown(mnemonic.split_once("_atomic_").map_or(&mnemonic, |(_, name)| name));
        };
        let words: Vec<_> = rest.split('.').collect();
        let name = PTX_OPERATIONS.iter().find(|row| row.0 == family || words.contains(&row.0));
        let ty = words.last().copied().unwrap_or(UNKNOWN);
        let ty = PTX_TYPES.iter().find(|row| row.0.contains(&ty)).map_or(ty, |row| row.1);
        Operation {
            name: name.map_or(family, |row| if ty.starts_with('i') { row.1 } else { row.2 }).into(),
            ty: ty.into(),
            scope: Some(nvptx::scope_of(&mnemonic)),
            order: Some(nvptx::written_order(&mnemonic).unwrap_or(Order::Relaxed)),
        }
    }
}

/// PTX's name, then LLVM's on integers and on floats.
const PTX_OPERATIONS: [(&str, &str, &str); 12] = [
    ("ld", "load", "load"),
    ("st", "store", "store"),
    ("exch", "xchg", "xchg"),
    ("cas", "cmpxchg", "cmpxchg"),
    ("add", "add", "fadd"),
    ("min", "min", "fmin"),
    ("max", "max", "fmax"),
    ("and", "and", "and"),
    ("or", "or", "or"),
    ("xor", "xor", "xor"),
    ("inc", "uinc_wrap", "uinc_wrap"),
    ("dec", "udec_wrap", "udec_wrap"),
];

const PTX_TYPES: [(&[&str], &str); 10] = [
    (&["b8", "u8", "s8"], "i8"),
    (&["b16", "u16", "s16"], "i16"),
    (&["b32", "u32", "s32"], "i32"),
    (&["b64", "u64", "s64"], "i64"),
    (&["f16"], "half"),
    (&["f16x2"], "<2 x half>"),
    (&["bf16"], "bfloat"),
    (&["bf16x2"], "<2 x bfloat>"),
    (&["f32"], "float"),
    (&["f64"], "double"),
];
