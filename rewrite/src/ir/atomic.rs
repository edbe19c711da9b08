//! An atomic access to memory, and a fence.

use std::fmt;

use atomicc_parser::Order;

use super::instruction::{Operand, split_result};
use super::lex::split_list;

const ORDERS: [(Order, &str); 5] = [
    (Order::Relaxed, "monotonic"),
    (Order::Acquire, "acquire"),
    (Order::Release, "release"),
    (Order::AcqRel, "acq_rel"),
    (Order::SeqCst, "seq_cst"),
];

/// An `unordered` access only promises not to tear, which every target's plain one does.
pub fn is_atomic(line: &str) -> bool {
    let instruction = split_result(line).1;
    ["atomicrmw ", "cmpxchg ", "load atomic ", "store atomic "]
        .iter()
        .any(|start| instruction.starts_with(start))
        && !instruction.contains(" unordered, align ")
}

pub fn has_fence(text: &str) -> bool {
    text.contains("\n  fence ")
}

/// `syncscope("agent") `, or nothing for system scope.
fn syncscope(scope: &str) -> String {
    if scope.is_empty() { String::new() } else { format!("syncscope(\"{scope}\") ") }
}

fn order_name(order: Order) -> &'static str {
    ORDERS.iter().find(|row| row.0 == order).map_or("", |row| row.1)
}

/// Splits off the order that `text` ends in.
fn split_order(text: &str) -> Option<(&str, Order)> {
    let (rest, word) = text.rsplit_once(' ')?;
    Some((rest, ORDERS.iter().find(|row| row.1 == word)?.0))
}

fn split_scope(text: &str) -> (&str, &str) {
    text.strip_suffix("\")").and_then(|text| text.rsplit_once(" syncscope(\"")).unwrap_or((text, ""))
}

/// It prints without its result's name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub volatile: bool,
    /// `load`, `store`, `cmpxchg`, or the operation of an `atomicrmw`.
    pub operation: String,
    pub pointer: Operand,
    /// A load's has only a type.
    pub value: Operand,
    /// Empty for system scope.
    pub scope: String,
    pub order: Order,
    pub comparison: Option<Comparison>,
    pub align: u32,
    /// Such as `!dbg !12`.
    pub attachments: Vec<String>,
}

/// What only a `cmpxchg` has.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub expected: Operand,
    pub failure: Order,
    pub is_weak: bool,
}

impl Atomic {
    pub fn parse(line: &str) -> Option<Atomic> {
        let (opcode, mut text) = split_result(line).1.split_once(' ')?;
        let mut takes = |word| text.strip_prefix(word).map(|rest| text = rest).is_some();
        let [_, is_weak, volatile] = ["atomic ", "weak ", "volatile "].map(&mut takes);
        let (operation, text) = if opcode == "atomicrmw" { text.split_once(' ')? } else { (opcode, text) };
        let parts = split_list(text, b',');
        let (operands, rest) = parts.split_at(parts.iter().position(|part| part.starts_with("align "))?);
        let (last, order) = split_order(operands.last()?)?;
        let (last, success) = if opcode == "cmpxchg" { split_order(last)? } else { (last, order) };
        let (last, scope) = split_scope(last);
        let (pointer, value, expected) = match (opcode, operands) {
            ("load" | "store", &[value, _]) => (last, value, None),
            ("atomicrmw", &[pointer, _]) => (pointer, last, None),
            ("cmpxchg", &[pointer, expected, _]) => (pointer, last, Some(Operand::typed(expected))),
            _ => return None,
        };
        Some(Atomic {
            volatile,
            operation: operation.into(),
            pointer: Some(Operand::typed(pointer)).filter(Operand::is_pointer)?,
            value: Operand::typed(value),
            scope: scope.into(),
            order: success,
            comparison: expected.map(|expected| Comparison { expected, failure: order, is_weak }),
            align: rest[0].strip_prefix("align ")?.parse().ok()?,
            attachments: rest[1..].iter().map(|&attachment| attachment.into()).collect(),
        })
    }

    /// A relaxed, naturally aligned operation.
    pub fn relaxed(operation: &str, pointer: Operand, value: Operand, scope: &str) -> Atomic {
        let align = value.bits().unwrap_or(64) / 8;
        Atomic {
            volatile: false,
            operation: operation.into(),
            pointer,
            value,
            scope: scope.into(),
            order: Order::Relaxed,
            comparison: None,
            align,
            attachments: Vec::new(),
        }
    }

    pub fn is_rmw(&self) -> bool {
        !matches!(&*self.operation, "load" | "store" | "cmpxchg")
    }

    pub fn is_floating_point(&self) -> bool {
        self.operation.starts_with('f')
    }

    /// Whether it is a floating-point minimum or maximum that prefers a number to NaN.
    pub fn is_float_extreme(&self) -> bool {
        matches!(&*self.operation, "fmin" | "fmax")
    }

    pub fn is_aligned(&self) -> bool {
        self.value.bits().is_none_or(|bits| self.align >= bits / 8)
    }

    /// As much of `order` as this operation can carry.
    pub fn fit(&self, order: Order) -> Order {
        match &*self.operation {
            "load" => order.for_load(),
            "store" => order.for_store(),
            _ => order,
        }
    }

    /// The one order that covers a comparison's success and its failure.
    pub fn merged_order(&self) -> Order {
        self.comparison.as_ref().map_or(self.order, |comparison| comparison.failure.join(self.order))
    }

    /// Gives it this order, whatever its outcome.
    pub fn set_order(&mut self, order: Order) {
        self.order = self.fit(order);
        self.comparison.iter_mut().for_each(|comparison| comparison.failure = order.for_load());
    }

    /// For a subtraction, the add that does the same with the value negated.
    pub fn as_add(&self) -> Option<Atomic> {
        matches!(&*self.operation, "sub" | "fsub")
            .then(|| Atomic { operation: self.operation.replace("sub", "add"), ..self.clone() })
    }

    pub fn result_type(&self) -> String {
        match &*self.operation {
            "store" => "void".into(),
            "cmpxchg" => format!("{{ {}, i1 }}", self.value.ty),
            _ => self.value.ty.clone(),
        }
    }

    pub fn attachment(&self, kind: &str) -> Option<&str> {
        self.attachments
            .iter()
            .map(String::as_str)
            .find(|attachment| attachment.split(' ').next() == Some(kind))
    }

    /// This in the place of the instruction on `line`.
    pub fn in_place_of(&self, line: &str) -> String {
        split_result(line).0.map_or_else(|| format!("  {self}"), |result| format!("  {result} = {self}"))
    }
}

impl fmt::Display for Atomic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Atomic { operation, pointer, value, align, .. } = self;
        let volatile = if self.volatile { "volatile " } else { "" };
        let ordering = syncscope(&self.scope) + order_name(self.order);
        match (&**operation, &self.comparison) {
            ("load", _) => write!(formatter, "load atomic {volatile}{}, {pointer} {ordering}", value.ty),
            ("store", _) => write!(formatter, "store atomic {volatile}{value}, {pointer} {ordering}"),
            (_, None) => write!(formatter, "atomicrmw {volatile}{operation} {pointer}, {value} {ordering}"),
            (_, Some(Comparison { expected, failure, is_weak })) => {
                let (weak, failure) = (if *is_weak { "weak " } else { "" }, order_name(*failure));
                write!(
                    formatter,
                    "cmpxchg {weak}{volatile}{pointer}, {expected}, {value} {ordering} {failure}"
                )
            }
        }?;
        write!(formatter, ", align {align}")?;
        self.attachments.iter().try_for_each(|attachment| write!(formatter, ", {attachment}"))
    }
}

pub struct Fence<'a> {
    pub scope: &'a str,
    pub order: Order,
}

impl<'a> Fence<'a> {
    pub fn parse(line: &'a str) -> Option<Fence<'a>> {
        let text = line.starts_with("  fence ").then(|| split_list(line, b',')[0])?;
        let (rest, order) = split_order(text)?;
        Some(Fence { scope: split_scope(rest).1, order })
    }
}

impl fmt::Display for Fence<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "fence {}{}", syncscope(self.scope), order_name(self.order))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_atomic_prints_as_it_was_read() {
        for (line, address_space) in [
            (
                "  %1 = atomicrmw volatile fadd ptr addrspace(1) %p, float 1.0 syncscope(\"agent\") seq_cst, align 4, !dbg !3",
                1,
            ),
            ("  %1 = atomicrmw xchg i8 addrspace(1)** %p, i8 addrspace(1)* null monotonic, align 8", 0),
            (
                "  %1 = atomicrmw fadd ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @\"a, b\" to ptr), i64 4), <2 x half> <half 0xH0, half 0xH0> acquire, align 4",
                0,
            ),
            (
                "  %v = load atomic volatile i8*, i8* addrspace(3)* %p syncscope(\"block\") acquire, align 8, !tbaa !1",
                3,
            ),
            ("  store atomic i16 7, ptr addrspace(1) @g release, align 2", 1),
            (
                "  %2 = cmpxchg weak volatile ptr %p, ptr null, ptr @g syncscope(\"a b\") release acquire, align 8",
                0,
            ),
        ] {
            let atomic = Atomic::parse(line).unwrap();
            assert_eq!(
                (atomic.in_place_of(line).as_str(), atomic.pointer.address_space()),
                (line, address_space)
            );
        }
    }
}
