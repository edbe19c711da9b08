//! Rules out nearly every header without lexing it.

use memchr::{memchr_iter, memmem};

use crate::lex::{is_word_byte, splice_len};

/// Every option's name, and the feature test, holds one of these.
const TELLING_WORDS: [&str; 5] =
    ["remote_memory", "grained_memory", "denormal_mode", "through_calls", "clang_atomic_attributes"];

/// False only when `source` cannot hold the attribute, a test for it, or one of its options.
pub fn may_matter(source: &[u8]) -> bool {
    memmem::find_iter(source, "atomic")
        .any(|at| may_name_attribute(&source[..at], &source[at + "atomic".len()..]))
        || TELLING_WORDS.iter().any(|word| memmem::find(source, word.as_bytes()).is_some())
        || memchr_iter(b'\\', source).any(|at| splits_a_word(source, at))
}

fn may_name_attribute(before: &[u8], after: &[u8]) -> bool {
    let (before, after) = match (before.strip_suffix(b"__"), after.strip_prefix(b"__")) {
        (Some(before), Some(after)) => (before, after),
        _ => (before, after),
    };
    if [before.last(), after.first()].into_iter().flatten().any(|&byte| is_word_byte(byte)) {
        return false;
    }
    let next = after.trim_ascii_start().first();
    let qualifier = before.trim_ascii_end().strip_suffix(b"::").map(<[u8]>::trim_ascii_end);
    matches!(next, Some(b'(' | b')' | b']' | b',' | b'/' | b'\\' | b'#'))
        || qualifier.is_some_and(|name| name.ends_with(b"lang"))
}

fn splits_a_word(source: &[u8], backslash: usize) -> bool {
    let is_word = |index: usize| source.get(index).is_some_and(|&byte| is_word_byte(byte));
    splice_len(&source[backslash..])
        .is_some_and(|len| is_word(backslash.wrapping_sub(1)) && is_word(backslash + len))
}
