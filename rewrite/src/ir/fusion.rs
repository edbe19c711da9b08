//! Says on each instruction what `-ffp-contract=fast` says for a whole compile, which IR cannot carry.

use std::io::{self, Write};

const FUSIBLE: [&str; 4] = [" = fadd ", " = fsub ", " = fmul ", " = fneg "];

/// Up to LLVM 17 the optimiser makes plain instructions of these.
const INTRINSICS: [&str; 2] = ["@llvm.nvvm.add.rn.", "@llvm.nvvm.mul.rn."];

/// Where the flag belongs, in an instruction that lacks it.
fn gap(line: &str) -> Option<usize> {
    let start = line.starts_with("  %").then(|| line.find(" = "))??;
    let operands = FUSIBLE.iter().find_map(|opcode| line[start..].strip_prefix(opcode))?;
    let has_flag = operands.split(' ').any(|word| matches!(word, "contract" | "fast"));
    (!has_flag).then_some(line.len() - operands.len())
}

/// Whether [`allow`] would change `ir`, once that is optimised.
pub fn matters(ir: &str) -> bool {
    INTRINSICS.iter().any(|name| ir.contains(name)) || ir.lines().any(|line| gap(line).is_some())
}

/// Writes `ir` with leave to fuse every floating-point multiply and add.
pub fn allow(ir: &str, output: &mut dyn Write) -> io::Result<()> {
    ir.split_inclusive('\n').try_for_each(|line| match gap(line) {
        Some(at) => write!(output, "{}contract {}", &line[..at], &line[at..]),
        None => output.write_all(line.as_bytes()),
    })
}
