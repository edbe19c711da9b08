//! Follows a pointer back through offsets, casts and choices.

use std::collections::{HashMap, HashSet};

use super::function::Function;
use super::instruction::{Operand, split_result};
use super::lex::{parenthesised, split_list};

/// The instruction that defines each of a function's values.
pub struct Definitions<'a>(HashMap<&'a str, &'a str>);

impl<'a> Definitions<'a> {
    pub fn of(function: &'a Function) -> Self {
        let definitions = function.lines.iter().map(|line| split_result(line));
        Definitions(definitions.filter_map(|(name, instruction)| Some((name?, instruction))).collect())
    }

    pub fn get(&self, value: &str) -> Option<&'a str> {
        self.0.get(value).copied()
    }

    /// What `judge` says of the pointers that `pointer` may be derived from, if it says the same of all.
    /// A pointer whose type has an address space is not followed further.
    pub fn judge_origins<T: PartialEq>(
        &self,
        pointer: &Operand,
        judge: impl Fn(&Operand) -> Option<T>,
    ) -> Option<T> {
        // This keeps the time linear in the number of atomics.
        const MOST_VALUES: usize = 256;
        let mut seen = HashSet::new();
        let mut pending = vec![pointer.clone()];
        let mut verdict = None;
        while let Some(pointer) = pending.pop() {
            if matches!(&*pointer.value, "null" | "undef" | "poison") || !seen.insert(pointer.value.clone()) {
                continue;
            }
            match self.sources(&pointer).filter(|_| pointer.address_space() == 0) {
                _ if seen.len() > MOST_VALUES => return None,
                Some(sources) => pending.extend(sources),
                None => {
                    let found = judge(&pointer)?;
                    verdict = Some(verdict.is_none_or(|other| other == found).then_some(found)?);
                }
            }
        }
        verdict
    }

    /// The pointers that this one is an offset or a cast of, or a choice among.
    pub fn sources(&self, pointer: &Operand) -> Option<Vec<Operand>> {
        let value = &*pointer.value;
        let (opcode, operands) = match self.get(value) {
            Some(instruction) => {
                instruction.split_once(' ').map(|(opcode, rest)| (opcode, split_list(rest, b',')))?
            }
            None => (value.split(' ').next()?, parenthesised(&value[value.find(" (")? + 1..])?.0),
        };
        match opcode {
            "getelementptr" => Some(vec![Operand::typed(operands.get(1)?)]),
            "addrspacecast" | "bitcast" | "inttoptr" | "ptrtoint" => {
                Some(vec![Operand::typed(operands.first()?.rsplit_once(" to ")?.0)])
            }
            "select" => Some(operands.get(1..3)?.iter().map(|text| Operand::typed(text)).collect()),
            "phi" => {
                let pairs = operands
                    .iter()
                    .filter_map(|text| split_list(text, b' ').pop()?.strip_prefix('[')?.strip_suffix(']'));
                pairs.map(|pair| Some(Operand::new(&pointer.ty, split_list(pair, b',').first()?))).collect()
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_origins_have_to_agree() {
        let function = Function::parse(
            "define void @f(ptr %other) {
  %walk = phi ptr [ addrspacecast (ptr addrspace(3) @tile to ptr), %0 ], [ %next, %1 ], !dbg !1
  %next = getelementptr inbounds [4 x i32], ptr %walk, i64 1
  %either = select i1 %c, ptr %next, ptr %other
}",
        );
        let space = |name| {
            Definitions::of(&function)
                .judge_origins(&Operand::new("ptr", name), |origin| Some(origin.address_space()))
        };
        assert_eq!(["%next", "%other", "%either"].map(space), [Some(3), Some(0), None]);
    }
}
