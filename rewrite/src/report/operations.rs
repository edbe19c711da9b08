//! What an atomic does, in the report's words, which are LLVM's.

use atomicc_parser::{Order, Scope};

use super::format::UNKNOWN;
use super::outcomes::Outcome;
use crate::ir::{Atomic, Fence};
use crate::{Target, amdgpu, nvptx};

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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Operation {
    pub name: String,
    pub ty: String,
    pub scope: Option<Scope>,
    pub order: Option<Order>,
}

fn scope_named(name: &str, target: &Target) -> Option<Scope> {
    match target {
        Target::Amdgpu(_) => amdgpu::scope_named(name),
        _ => Some(nvptx::scope_named(name)),
    }
}

impl Operation {
    /// Such as `float add` or `64-bit min`.
    pub fn in_words(&self) -> String {
        let (ty, name) = (&*self.ty, &*self.name);
        let name = match name.trim_start_matches(['f', 'u']) {
            "sub" => "subtract",
            "xchg" => "exchange",
            "cmpxchg" => "compare-exchange",
            "inc_wrap" => "increment",
            "dec_wrap" => "decrement",
            name => name,
        };
        ty.strip_prefix('i')
            .map_or_else(|| format!("{ty} {name}"), |bits| format!("{bits}-bit atomic {name}"))
    }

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
                None if matches!(target, Target::Amdgpu(_)) => (None, None),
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
        let is_unsigned = ty.starts_with('u');
        let ty = PTX_TYPES.iter().find(|row| row.0.contains(&ty)).map_or(ty, |row| row.1);
        let name = name.map_or(family, |row| if ty.starts_with('i') { row.1 } else { row.2 });
        Operation {
            name: if is_unsigned && matches!(name, "min" | "max") { format!("u{name}") } else { name.into() },
            ty: ty.into(),
            scope: Some(nvptx::scope_of(&mnemonic)),
            order: Some(nvptx::written_order(&mnemonic).unwrap_or(Order::Relaxed)),
        }
    }
}
