//! Says on each instruction what `-ffp-contract=fast` says for a whole compile, which IR cannot carry.

const FUSIBLE: [&str; 4] = [" = fadd ", " = fsub ", " = fmul ", " = fneg "];

/// `ir` with leave to fuse every floating-point multiply and add.
pub fn allow_fusion(ir: &str) -> String {
    let mut fused = String::with_capacity(ir.len() + ir.len() / 64);
    for line in ir.split_inclusive('\n') {
        let operands = line.starts_with("  %").then(|| {
            let start = line.find(" = ")?;
            FUSIBLE.iter().find_map(|opcode| line[start..].strip_prefix(opcode))
        });
        match operands.flatten() {
            Some(operands) => fused.extend([&line[..line.len() - operands.len()], "contract ", operands]),
            None => fused += line,
        }
    }
    fused
}
