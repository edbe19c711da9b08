//! Values as bytes that remember where they came from, so that no cast, union or copy hides anything.

use std::rc::Rc;

use crate::ir::sequence;

pub type Value = Vec<Byte>;

#[derive(Debug, Clone, PartialEq)]
pub enum Byte {
    Unknown,
    Known(u8),
    /// This byte of a term.
    Of(Rc<Term>, usize),
}

#[derive(Debug, PartialEq)]
pub enum Term {
    Argument(usize),
    /// What the caller's memory held, from this base on.
    Memory(Base),
    Address(Address),
    Operation {
        name: &'static str,
        ty: String,
        operands: Vec<Value>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub base: Base,
    pub offset: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Base {
    Local(usize),
    Argument(usize),
    /// The pointer of this type that the caller's memory holds there.
    HeldAt(Rc<Address>, String),
}

/// A value that the caller supplies.
#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Argument(usize),
    Memory(Address),
}

impl Term {
    /// Its first `size` bytes.
    pub fn value(self, size: usize) -> Value {
        self.bytes(0, size)
    }

    pub fn bytes(self, offset: usize, size: usize) -> Value {
        let term = Rc::new(self);
        (offset..offset + size).map(|index| Byte::Of(term.clone(), index)).collect()
    }
}

/// The term that `value` is a run of, and where in it the run starts.
pub fn run_of(value: &[Byte]) -> Option<(&Term, usize)> {
    let Byte::Of(term, start) = value.first()? else { return None };
    let follows = |(byte, index): (&Byte, usize)| *byte == Byte::Of(term.clone(), index);
    value.iter().zip(*start..).all(follows).then_some((term, *start))
}

pub fn address(value: &[Byte]) -> Option<&Address> {
    match run_of(value)? {
        (Term::Address(address), 0) => Some(address),
        _ => None,
    }
}

pub fn input(value: &[Byte]) -> Option<Input> {
    match run_of(value)? {
        (&Term::Argument(index), 0) => Some(Input::Argument(index)),
        (Term::Memory(base), offset) => Some(Input::Memory(Address { base: base.clone(), offset })),
        _ => None,
    }
}

pub fn constant(number: u64, size: usize) -> Value {
    number.to_le_bytes().into_iter().take(size).map(Byte::Known).collect()
}

pub fn number(value: &[Byte]) -> Option<u64> {
    value.iter().rev().try_fold(0, |high: u64, byte| match byte {
        Byte::Known(low) => Some(high.checked_mul(256)? | u64::from(*low)),
        _ => None,
    })
}

/// An operation whose result is a `ty` of `size` bytes. One on vectors is one on each element.
pub fn operate(name: &'static str, ty: &str, size: usize, operands: &[Value]) -> Value {
    if let Some((count, element)) = sequence(ty) {
        let lane = |index| {
            let part = |operand: &Value| {
                operand.chunks(operand.len() / count).nth(index).unwrap_or_default().to_vec()
            };
            operate(name, element, size / count, &Vec::from_iter(operands.iter().map(part)))
        };
        return (0..count).flat_map(lane).collect();
    }
    if let Some(narrow) = narrowed(name, ty, operands) {
        return operate("fadd", ty, size, &narrow);
    }
    Term::Operation { name, ty: ty.into(), operands: operands.to_vec() }.value(size)
}

/// The name under which a widening of this type is recorded, if a float has over twice its digits.
pub fn widening(from: &str) -> Option<&'static str> {
    ["half", "bfloat"].into_iter().find(|&ty| ty == sequence(from).map_or(from, |(_, element)| element))
}

/// The operands of a sum that was taken in a float and rounded back to their type. That rounds as their own sum does.
fn narrowed(name: &str, ty: &str, operands: &[Value]) -> Option<Vec<Value>> {
    let operands_of = |value: &[Byte], wanted: &str| match run_of(value)? {
        (Term::Operation { name, ty, operands }, 0)
            if (*name, &**ty, value.len()) == (wanted, "float", 4) =>
        {
            Some(operands.clone())
        }
        _ => None,
    };
    let addends = operands_of(operands.first().filter(|_| name == "fptrunc")?, "fadd")?;
    addends.iter().map(|addend| operands_of(addend, ty)?.pop()).collect()
}
