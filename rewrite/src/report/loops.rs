//! The loops of a function, and whether one is there to retry an instruction.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::ir::{Function, address, label, opcode, operands, split_result, targets};

pub struct Loops<'a> {
    function: &'a Function<'a>,
    /// The lines of each basic block.
    blocks: Vec<Range<usize>>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

/// For each block, whether it is in.
type Blocks = Vec<bool>;

impl<'a> Loops<'a> {
    pub fn of(function: &'a Function<'a>) -> Self {
        let lines = &function.lines;
        let starts: Vec<_> = (0..lines.len()).filter(|&at| at == 0 || label(&lines[at]).is_some()).collect();
        let ends = starts.iter().skip(1).copied().chain([lines.len()]);
        let blocks: Vec<_> = starts.iter().zip(ends).map(|(&start, end)| start..end).collect();
        let numbers: HashMap<_, _> =
            starts.iter().enumerate().filter_map(|(block, &at)| Some((label(&lines[at])?, block))).collect();
        let (mut successors, mut predecessors) =
            (vec![Vec::new(); blocks.len()], vec![Vec::new(); blocks.len()]);
        for (block, range) in blocks.iter().enumerate() {
            let jumps = lines[range.clone()].iter().filter(|line| line.contains("label %"));
            for &target in jumps.flat_map(|line| targets(line)).filter_map(|name| numbers.get(name)) {
                successors[block].push(target);
                predecessors[target].push(block);
            }
        }
        Loops { function, blocks, successors, predecessors }
    }

    /// The loops around a line, from the outermost.
    pub fn around(&self, line: usize) -> Vec<Blocks> {
        let block = self.blocks.partition_point(|block| block.end <= line);
        let mut nest = Vec::new();
        let mut allowed = vec![true; self.blocks.len()];
        loop {
            let [after, before] =
                [&self.successors, &self.predecessors].map(|edges| reach(block, edges, &allowed));
            if !after[block] {
                return nest;
            }
            let body: Blocks = after.iter().zip(before).map(|(&after, before)| after && before).collect();
            // The inner loops are the cycles that do not pass where this one is entered.
            let is_inner = |at: usize| body[at] && self.predecessors[at].iter().all(|&from| body[from]);
            allowed = (0..body.len()).map(is_inner).collect();
            let is_unreachable = allowed == body;
            nest.push(body);
            if is_unreachable {
                return nest;
            }
        }
    }

    fn lines_of(&self, block: usize) -> impl Iterator<Item = &str> {
        self.function.lines[self.blocks[block].clone()].iter().map(|line| &**line)
    }

    fn lines_in(&self, body: &Blocks) -> impl Iterator<Item = &str> {
        (0..body.len()).filter(|&block| body[block]).flat_map(|block| self.lines_of(block))
    }

    /// Whether these values decide when the loop with this body ends.
    pub fn ends_by(&self, body: &Blocks, values: impl IntoIterator<Item = impl Into<String>>) -> bool {
        let derived = self.derived_in(body, values.into_iter().map(Into::into).collect());
        let is_exit = |&block: &usize| body[block] && self.successors[block].iter().any(|&next| !body[next]);
        let mut exits = (0..body.len()).filter(is_exit).flat_map(|block| self.lines_of(block));
        exits.any(|line| matches!(opcode(line), "br" | "switch") && reads(&derived, line))
    }

    /// Whether a value is computed from what the loop carries from one round to the next.
    pub fn changes(&self, body: &Blocks, value: &str) -> bool {
        let carried =
            self.lines_in(body).filter(|line| opcode(line) == "phi").filter_map(|line| split_result(line).0);
        self.derived_in(body, carried.map(Into::into).collect()).contains(value)
    }

    /// These values, and all that the body computes from them.
    fn derived_in(&self, body: &Blocks, mut derived: HashSet<String>) -> HashSet<String> {
        let mut known = 0;
        while known < derived.len() {
            known = derived.len();
            for line in self.lines_in(body) {
                // Unoptimised code hands values on through its stack.
                let written = match split_result(line).0 {
                    _ if !reads(&derived, line) => None,
                    None => address(line).map(|place| place.value),
                    result => result.map(Into::into),
                };
                derived.extend(written);
            }
        }
        derived
    }
}

fn reads(values: &HashSet<String>, line: &str) -> bool {
    operands(line).any(|name| values.contains(name))
}

/// The blocks that are one or more edges from `start`.
fn reach(start: usize, edges: &[Vec<usize>], allowed: &Blocks) -> Blocks {
    let mut reached = vec![false; edges.len()];
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        let is_new = |next: &&usize| allowed[**next] && !std::mem::replace(&mut reached[**next], true);
        pending.extend(edges[block].iter().filter(is_new));
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_retry_from_the_loop_around_it() {
        let function = Function::parse(
            "define void @f(i1 %more) {
  br label %outer
outer:
  %once = cmpxchg
  br label %retry
retry:
  %pair = cmpxchg
  %done = extractvalue { i32, i1 } %pair, 1
  br i1 %done, label %latch, label %retry
latch:
  br i1 %more, label %outer, label %end
end:
  ret void
}",
        );
        let loops = Loops::of(&function);
        let ends = |line| {
            Vec::from_iter(
                loops
                    .around(line)
                    .iter()
                    .map(|body| loops.ends_by(body, split_result(&function.lines[line]).0)),
            )
        };
        assert_eq!([0, 2, 5, 11].map(ends), [vec![], vec![false], vec![false, true], vec![]]);
    }
}
