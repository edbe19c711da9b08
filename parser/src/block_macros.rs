//! Macros that stand for a valid attribute and nothing else, as in `#define FAST [[clang::atomic(...)]]`.
//!
//! Where every use of one plainly comes before a compound statement, nothing has to be preprocessed to check it.

use crate::lex::{Token, is_word_byte, lex, spells};
use crate::placement;

/// The name that a directive defines, if its replacement list is exactly `tokens[start..end]`.
pub(crate) fn defined_as(tokens: &[Token], start: usize, end: usize) -> Option<String> {
    (spells(tokens, 0, &["#", "define"]) && start == 3 && end == tokens.len())
        .then(|| tokens[2].lossy().into_owned())
}

/// False if `source` may use one of these macros anywhere but on a compound statement.
pub fn uses_are_valid(source: &[u8], macros: &[&str]) -> bool {
    let is_in_word = |at: usize| source.get(at).is_some_and(|&byte| is_word_byte(byte));
    let is_mentioned = |name: &&str| {
        let mut found = memchr::memmem::find_iter(source, name.as_bytes());
        found.any(|at| !is_in_word(at.wrapping_sub(1)) && !is_in_word(at + name.len()))
    };
    if !macros.iter().any(is_mentioned) {
        return true;
    }
    let tokens = lex(source);
    let replacement_lists = tokens
        .directives
        .iter()
        .filter(|directive| spells(directive, 1, &["define"]))
        .filter_map(|directive| directive.get(3..));
    std::iter::once(&tokens.code[..]).chain(replacement_lists).all(|stream| {
        (0..stream.len())
            .filter(|&index| stream[index].is_any(macros))
            .all(|index| placement::is_on_compound_statement(stream, index..index + 1))
    })
}

/// Whether `source` defines a macro by one of these names.
pub fn defines_any(source: &[u8], names: &[&str]) -> bool {
    let may_define = |at: usize| source[..at].trim_ascii_end().ends_with(b"define");
    names.iter().any(|name| {
        memchr::memmem::find_iter(source, name.as_bytes())
            .any(|at| may_define(at) && source[at + name.len()..].starts_with(b"("))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_uses_are_valid() {
        let scan = crate::scan(b"#define FAST [[clang::atomic(remote_memory)]]");
        assert!(scan.block_macros == ["FAST"] && !scan.needs_expansion);
        for (source, is_valid) in [
            ("#ifndef FAST\n#define FAST\n#endif\n{ if (x) FAST { y; } FASTER; } // FAST;", true),
            ("{ FAST y; }", false),
            ("void f() FAST {}", false),
            ("#define OTHER FAST", false),
            ("{ PASS(FAST) {} }", false),
        ] {
            assert_eq!(uses_are_valid(source.as_bytes(), &["FAST"]), is_valid, "{source}");
        }
    }
}
