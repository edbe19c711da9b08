//! Follows a pointer back through offsets and casts.

use std::collections::HashMap;

use super::function::Function;
use super::instruction::{Operand, split_result};
use super::lex::{parenthesised, split_list, split_type};

/// The instruction that defines each of a function's values.
pub struct Definitions<'a>(HashMap<&'a str, &'a str>);

impl<'a> Definitions<'a> {
    pub fn of(function: &'a Function) -> Self {
        let definitions = function.lines.iter().map(|line| split_result(line));
        Definitions(definitions.filter_map(|(name, instruction)| Some((name?, instruction))).collect())
    }

    /// The address space of what `pointer` is derived from.
    pub fn original_address_space(&self, pointer: &Operand) -> u32 {
        // Unreachable code may define a value by itself.
        const LONGEST_CHAIN: usize = 64;
        let chain = std::iter::successors(Some(pointer.clone()), |pointer| self.source(&pointer.value));
        chain.take(LONGEST_CHAIN).last().map_or(0, |origin| origin.address_space())
    }

    fn source(&self, value: &str) -> Option<Operand> {
        let (opcode, operands) = match self.0.get(value) {
            Some(instruction) => {
                instruction.split_once(' ').map(|(opcode, rest)| (opcode, split_list(rest, b',')))?
            }
            None => (value.split(' ').next()?, parenthesised(&value[value.find(" (")? + 1..])?.0),
        };
        let (ty, value) = split_type(match opcode {
            "getelementptr" => operands.get(1)?,
            "addrspacecast" | "bitcast" => operands.first()?.rsplit_once(" to ")?.0,
            _ => return None,
        });
        Some(Operand::new(ty, value))
    }
}
