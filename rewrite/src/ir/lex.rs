//! Names, lists, types and strings within a line of IR.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// The spans of the names that start with `sigil` (`@`, `%` or `!`), outside strings and comments.
pub fn symbols(text: &str, sigil: u8) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + memchr::memchr3(sigil, b'"', b';', &bytes[at..])?;
            at = match bytes[start] {
                b'"' => after(bytes, start + 1, b'"'),
                b';' => after(bytes, start, b'\n'),
                _ => name_end(bytes, start + 1),
            };
            if bytes[start] == sigil {
                return Some(start..at);
            }
        }
    })
}

fn after(bytes: &[u8], from: usize, wanted: u8) -> usize {
    memchr::memchr(wanted, &bytes[from..]).map_or(bytes.len(), |index| from + index + 1)
}

fn name_end(bytes: &[u8], from: usize) -> usize {
    if bytes.get(from) == Some(&b'"') {
        return after(bytes, from + 1, b'"');
    }
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
    from + bytes[from..].iter().take_while(is_name_byte).count()
}

/// `text` with new names for the symbols that `rename` answers for. It is given each one's span.
pub fn replace_symbols(
    text: &str,
    sigil: u8,
    mut rename: impl FnMut(Range<usize>) -> Option<String>,
) -> Cow<'_, str> {
    let mut replaced = String::new();
    let mut copied = 0;
    for span in symbols(text, sigil) {
        if let Some(name) = rename(span.clone()) {
            replaced += &text[copied..span.start];
            replaced += &name;
            copied = span.end;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(replaced + &text[copied..]) }
}

/// The index after the bracketed group or string at `start`, or else after the byte there.
fn step(bytes: &[u8], start: usize) -> usize {
    let mut at = start;
    let mut depth = 0;
    while let Some(&byte) = bytes.get(at) {
        at = if byte == b'"' { after(bytes, at + 1, b'"') } else { at + 1 };
        depth += i32::from(b"([{<".contains(&byte)) - i32::from(b")]}>".contains(&byte));
        if depth <= 0 {
            break;
        }
    }
    at
}

/// Splits at each `separator` outside brackets and strings, and drops empty parts.
pub fn split_list(text: &str, separator: u8) -> Vec<&str> {
    let bytes = text.as_bytes();
    let mut parts = Vec::new();
    let (mut start, mut at) = (0, 0);
    while at < bytes.len() {
        if bytes[at] == separator {
            parts.push(text[start..at].trim());
            start = at + 1;
        }
        at = step(bytes, at);
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}

/// The items of the parenthesised list that `text` starts with, and the text after it.
pub fn parenthesised(text: &str) -> Option<(Vec<&str>, &str)> {
    let (group, rest) = text.split_at_checked(step(text.as_bytes(), 0))?;
    Some((split_list(group.strip_prefix('(')?.strip_suffix(')')?, b','), rest))
}

/// The type that `text` starts with, and the text after it.
pub fn split_type(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let mut end = match bytes.first() {
        None => 0,
        Some(b'[' | b'{' | b'<') => step(bytes, 0),
        Some(_) => name_end(bytes, 1),
    };
    loop {
        let rest = text.get(end..).unwrap_or_default();
        end = if rest.starts_with('*') {
            end + 1
        } else if let Some(suffix) = [" addrspace(", " ("].iter().find(|suffix| rest.starts_with(**suffix)) {
            step(bytes, end + suffix.len() - 1)
        } else {
            return (&text[..text.len() - rest.len()], rest.trim_start());
        };
    }
}

/// A global's name without its `@` and its quotes.
pub fn bare_name(symbol: &str) -> &str {
    symbol.trim_matches(['@', '"'])
}

pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let byte = escaped.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = escaped.get(if byte.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            b'\\' => text += "\\\\",
            b' '..=b'~' if byte != b'"' => text.push(byte.into()),
            _ => write!(text, "\\{byte:02X}").unwrap(),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_hold_no_symbols() {
        let text = "call @a(c\"@b;\", @\"c d\") ; @e\n@f.1";
        let names: Vec<_> = symbols(text, b'@').map(|span| &text[span]).collect();
        assert_eq!(names, ["@a", "@\"c d\"", "@f.1"]);
    }

    #[test]
    fn types_end_where_values_start() {
        for ty in [
            "i32",
            "ptr addrspace(1)",
            "<2 x half> addrspace(1)*",
            "%\"a b\"**",
            "void (i32, i8*)*",
            "{ i32, [2 x i8] }",
        ] {
            assert_eq!(split_type(&format!("{ty} addrspacecast (x)")), (ty, "addrspacecast (x)"));
        }
    }

    #[test]
    fn escaping_round_trips() {
        let bytes: Vec<u8> = (0..=255).chain(*b"\\41\\\\").collect();
        assert_eq!(unescape(&escape(&bytes)), bytes);
    }
}
