//! Which values are plainly the same in all lanes. This only tells where a backend needs no help.

use std::collections::HashSet;

use crate::ir::lex::symbols;
use crate::ir::{Call, Function, Header, opcode, split_result};

/// These give the same result in all lanes if their operands are the same.
const ARITHMETIC: [&str; 18] = [
    "getelementptr",
    "addrspacecast",
    "bitcast",
    "inttoptr",
    "ptrtoint",
    "zext",
    "sext",
    "trunc",
    "add",
    "sub",
    "mul",
    "shl",
    "lshr",
    "ashr",
    "and",
    "or",
    "udiv",
    "urem",
];
const BLOCK_NUMBERS: [&str; 2] = ["@llvm.nvvm.read.ptx.sreg.ctaid.", "@llvm.amdgcn.workgroup.id."];

/// The values of a function that may differ by lane.
pub struct LaneUniformity<'a>(HashSet<&'a str>);

fn names(text: &str) -> impl Iterator<Item = &str> {
    symbols(text, b'%').map(|name| &text[name])
}

impl<'a> LaneUniformity<'a> {
    pub fn of(function: &'a Function, is_kernel: bool) -> Self {
        let parameters = Header(&function.header).parameters().into_iter().filter(|_| !is_kernel);
        let results = function.lines.iter().filter_map(|line| split_result(line).0);
        let mut varying = LaneUniformity(
            parameters.filter_map(|parameter| names(parameter).last()).chain(results).collect(),
        );
        for line in &function.lines {
            let (Some(result), instruction) = split_result(line) else { continue };
            let is_block_number = |call: Call| BLOCK_NUMBERS.iter().any(|name| call.callee.starts_with(name));
            if (ARITHMETIC.contains(&opcode(line)) && varying.holds_for(instruction))
                || Call::parse(line).is_some_and(is_block_number)
            {
                varying.0.remove(result);
            }
        }
        varying
    }

    /// Whether all values in this text are uniform.
    pub fn holds_for(&self, text: &str) -> bool {
        !names(text).any(|name| self.0.contains(name))
    }
}
