//! What one run of a function, with no other thread about, has done to memory and learnt of its inputs.

use std::rc::Rc;

use super::samples::Bits;
use super::values::{self, Address, Base, Byte, Term, Value};
use crate::ir::{Atomic, Operand};

/// No atomic API has a larger variable.
const LARGEST_VARIABLE: usize = 256;

/// The lines of the calls that lead to an instruction, and its own, each with its function's index in the module.
pub type Trail = Vec<(usize, usize)>;

/// The one compare-exchange that a run executes, though it may do so again.
#[derive(Debug, Clone, PartialEq)]
pub struct Exchange {
    pub trail: Trail,
    pub instruction: Atomic,
    pub cell: Address,
}

#[derive(Default)]
pub struct State {
    locals: Vec<Value>,
    pub exchange: Option<Exchange>,
    /// What the cell holds, once an exchange has succeeded.
    pub stored: Option<Value>,
    /// The addresses of atomic and volatile loads, which must not be dropped unless they are of the cell.
    pub watched: Vec<Address>,
    /// The indices of the samples that the first and the second input to be compared stand for.
    samples: [usize; 2],
    pub compared: Vec<Value>,
}

impl State {
    pub fn new(samples: [usize; 2]) -> State {
        State { samples, ..State::default() }
    }

    pub fn allocate(&mut self, size: usize) -> Option<Address> {
        self.locals.push((size <= LARGEST_VARIABLE).then(|| vec![Byte::Unknown; size])?);
        Some(Address { base: Base::Local(self.locals.len() - 1), offset: 0 })
    }

    pub fn read(&self, &Address { ref base, offset }: &Address, size: usize) -> Option<Value> {
        let end = offset.checked_add(size).filter(|_| size <= LARGEST_VARIABLE)?;
        match *base {
            Base::Local(index) => Some(self.locals[index].get(offset..end)?.to_vec()),
            // Any of the caller's memory may be the cell.
            _ if self.stored.is_some() => None,
            _ => Some(Term::Memory(base.clone()).bytes(offset, size)),
        }
    }

    /// A pointer that is read from the caller's memory becomes a base of its own.
    pub fn load(&self, address: &Address, ty: &str, size: usize) -> Option<Value> {
        let value = self.read(address, size)?;
        match values::input(&value) {
            Some(values::Input::Memory(holder)) if Operand::new(ty, "").is_pointer() => Some(
                Term::Address(Address { base: Base::HeldAt(Rc::new(holder), ty.into()), offset: 0 })
                    .value(size),
            ),
            _ => Some(value),
        }
    }

    /// Only to a local variable.
    pub fn write(&mut self, &Address { ref base, offset }: &Address, value: &[Byte]) -> Option<()> {
        let Base::Local(index) = *base else { return None };
        self.locals[index].get_mut(offset..)?.get_mut(..value.len())?.clone_from_slice(value);
        Some(())
    }

    /// Returns what the cell held, and whether that was `expected`.
    pub fn exchange(&mut self, exchange: Exchange, expected: &Value, new: Value) -> Option<(Value, bool)> {
        let held = self.stored.clone().or_else(|| self.read(&exchange.cell, new.len()))?;
        if matches!(exchange.cell.base, Base::Local(_))
            || *self.exchange.get_or_insert(exchange.clone()) != exchange
        {
            return None;
        }
        let succeeds = self.compare("icmp", "eq", &held, expected)?;
        if succeeds && self.stored.replace(new).is_some() {
            return None;
        }
        Some((held, succeeds))
    }

    /// `None` if the samples do not settle it for all the values that they stand for.
    pub fn compare(&mut self, opcode: &str, predicate: &str, left: &Value, right: &Value) -> Option<bool> {
        let size = Some(left.len()).filter(|size| (1..=8).contains(size))?;
        if opcode == "icmp" && left == right && values::run_of(left).is_some() {
            let any = Bits { number: 0, size };
            return any.compare(opcode, predicate, any);
        }
        let are_integers =
            opcode == "icmp" && [left, right].iter().all(|side| values::number(side).is_some());
        let mut bits = |side: &Value| match values::number(side) {
            Some(number) => Some(Bits { number, size }).filter(|bits| are_integers || bits.is_zero()),
            None => {
                if values::input(side).is_some() && !self.compared.contains(side) {
                    self.compared.push(side.clone());
                }
                self.sample_of(side)
            }
        };
        bits(left)?.compare(opcode, predicate, bits(right)?)
    }

    /// What an input stood for, if it was compared.
    pub fn sample_of(&self, input: &Value) -> Option<Bits> {
        let index = self.compared.iter().position(|other| other == input)?;
        Some(Bits::sample(*self.samples.get(index)?, input.len()))
    }
}
