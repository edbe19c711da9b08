//! Mends IR that clang prints but cannot read back.

use std::borrow::Cow;

use super::instruction::Operand;
use super::lex::parenthesised;

/// Clang 14 and 15 `bitcast` an annotation's strings out of their address space.
pub fn repair_annotations(ir: &str) -> Cow<'_, str> {
    const CAST: &str = " bitcast ";
    let changes_address_space = |&at: &usize| {
        let operand = parenthesised(&ir[at + CAST.len()..])
            .and_then(|(operands, _)| operands.first()?.rsplit_once(" to "));
        operand.is_some_and(|(from, to)| {
            Operand::parse(from).address_space() != Operand::parse(to).address_space()
        })
    };
    let casts = memchr::memmem::find_iter(ir.as_bytes(), " bitcast (").filter(changes_address_space);
    let is_annotation = |&at: &usize| {
        ir[..at]
            .rsplit('\n')
            .next()
            .is_some_and(|line| line.contains(".annotation") && !line.contains(" c\""))
    };
    let mut repaired = String::new();
    let mut copied = 0;
    for at in casts.filter(is_annotation) {
        repaired.extend([&ir[copied..at], " addrspacecast "]);
        copied = at + CAST.len();
    }
    if copied == 0 { Cow::Borrowed(ir) } else { Cow::Owned(repaired + &ir[copied..]) }
}
