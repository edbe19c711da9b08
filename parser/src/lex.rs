//! Preprocessing tokens: enough of C and C++ to see past comments, literals and line splices.

use std::borrow::Cow;
use std::ops::Range;

/// A word, a literal or one punctuation character.
#[derive(Debug, Clone)]
pub struct Token<'a> {
    /// The spelling, without line splices.
    pub text: Cow<'a, [u8]>,
    pub span: Range<usize>,
}

impl Token<'_> {
    pub fn is(&self, spelling: &str) -> bool {
        *self.text == *spelling.as_bytes()
    }

    pub fn is_any(&self, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.is(spelling))
    }

    pub fn is_word(&self) -> bool {
        self.text.iter().all(|&byte| is_word_byte(byte))
    }

    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }
}

/// A file's tokens. Directives stand apart, so one never separates two neighbours in the code.
#[derive(Debug, Default)]
pub struct Tokens<'a> {
    pub code: Vec<Token<'a>>,
    pub directives: Vec<Vec<Token<'a>>>,
}

pub fn lex(source: &[u8]) -> Tokens<'_> {
    let bom = if source.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let mut cursor = Cursor { source, at: bom };
    let mut tokens = Tokens::default();
    let mut directive: Option<Vec<Token>> = None;
    let mut at_line_start = true;
    while let Some(byte) = cursor.peek() {
        let start = cursor.at;
        cursor.at += 1;
        match byte {
            b'\n' | b'\r' => {
                tokens.directives.extend(directive.take());
                at_line_start = true;
                continue;
            }
            b' ' | b'\t' | 0x0B | 0x0C => continue,
            b'/' if cursor.skip_comment() => continue,
            b'"' | b'\'' => cursor.skip_quoted(byte),
            b'0'..=b'9' => cursor.skip_number(),
            _ if is_word_byte(byte) => cursor.skip_word(start),
            _ => {}
        }
        if at_line_start && byte == b'#' {
            directive = Some(Vec::new());
        }
        at_line_start = false;
        let token = Token { text: without_splices(&source[start..cursor.at]), span: start..cursor.at };
        directive.as_mut().unwrap_or(&mut tokens.code).push(token);
    }
    tokens.directives.extend(directive);
    tokens
}

/// Whether `tokens` holds exactly these spellings from index `at` on.
pub fn spells(tokens: &[Token], at: usize, spellings: &[&str]) -> bool {
    tokens
        .get(at..at + spellings.len())
        .is_some_and(|found| found.iter().zip(spellings).all(|(token, text)| token.is(text)))
}

/// The index of the `)` that closes the `(` at `open`.
pub fn closing_paren(tokens: &[Token], open: usize) -> Option<usize> {
    balance(tokens, open..tokens.len(), "(", ")")
}

/// Walks `indices` from an `enter` bracket to the `leave` bracket that matches it.
pub fn balance(
    tokens: &[Token],
    indices: impl Iterator<Item = usize>,
    enter: &str,
    leave: &str,
) -> Option<usize> {
    let mut depth = 0usize;
    for index in indices {
        if tokens[index].is(enter) {
            depth += 1;
        } else if depth == 0 {
            return None;
        } else if tokens[index].is(leave) {
            depth -= 1;
            if depth == 0 {
                return Some(index);
            }
        }
    }
    None
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of the backslash-newline that `bytes` starts with. Clang allows blanks between them.
pub fn splice_len(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest[blanks..] {
        [b'\r', b'\n', ..] => Some(blanks + 3),
        [b'\r' | b'\n', ..] => Some(blanks + 2),
        _ => None,
    }
}

fn without_splices(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let mut cursor = Cursor { source: raw, at: 0 };
    Cow::Owned(std::iter::from_fn(|| cursor.take_if(|_| true)).collect())
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    source: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    /// Moves past any splices and returns the byte there.
    fn peek(&mut self) -> Option<u8> {
        while let Some(len) = splice_len(&self.source[self.at..]) {
            self.at += len;
        }
        self.source.get(self.at).copied()
    }

    /// Stays before a splice when it takes nothing, so that no token ends in one.
    fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let mut ahead = *self;
        let byte = ahead.peek().filter(|&byte| wanted(byte))?;
        self.at = ahead.at + 1;
        Some(byte)
    }

    fn take(&mut self, wanted: u8) -> bool {
        self.take_if(|byte| byte == wanted).is_some()
    }

    fn take_in_line(&mut self) -> Option<u8> {
        self.take_if(|byte| !matches!(byte, b'\n' | b'\r'))
    }

    /// Called after a `/`.
    fn skip_comment(&mut self) -> bool {
        if self.take(b'/') {
            while self.take_in_line().is_some() {}
            return true;
        }
        if !self.take(b'*') {
            return false;
        }
        while let Some(byte) = self.take_if(|_| true) {
            if byte == b'*' && self.take(b'/') {
                break;
            }
        }
        true
    }

    /// An unclosed quote ends with its line, as in `#error don't`.
    fn skip_quoted(&mut self, quote: u8) {
        while let Some(byte) = self.take_in_line().filter(|&byte| byte != quote) {
            if byte == b'\\' {
                self.take_in_line();
            }
        }
    }

    fn skip_number(&mut self) {
        loop {
            let mut ahead = *self;
            ahead.take(b'\'');
            if ahead.take_if(|byte| is_word_byte(byte) || byte == b'.').is_none() {
                return;
            }
            *self = ahead;
        }
    }

    fn skip_word(&mut self, start: usize) {
        while self.take_if(is_word_byte).is_some() {}
        if let b"R" | b"LR" | b"uR" | b"UR" | b"u8R" = &self.source[start..self.at] {
            self.at += raw_string_len(&self.source[self.at..]).unwrap_or(0);
        }
    }
}

fn raw_string_len(bytes: &[u8]) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let rest = bytes.strip_prefix(b"\"")?;
    let open = rest.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(')?;
    let closer = [b")", &rest[..open], b"\""].concat();
    let end = memchr::memmem::find(bytes, &closer);
    Some(end.map_or(bytes.len(), |end| end + closer.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(source: &[u8]) -> String {
        let words: Vec<_> = lex(source).code.iter().map(|token| token.lossy().into_owned()).collect();
        words.join(" ")
    }

    #[test]
    fn sees_past_comments_splices_and_directives() {
        assert_eq!(code(b"\xEF\xBB\xBF#if x\r\na/* \xE9 */b // c \\\n d\ne\\ \r\nf"), "a b ef");
        assert_eq!(code(b"#error don't\nx\n  # define A \\\n y\nz"), "x z");
    }

    #[test]
    fn keeps_literals_whole() {
        assert_eq!(code(br#"1'000 '"' "a\"//" R"x(")")x" y"#), r#"1'000 '"' "a\"//" R"x(")")x" y"#);
    }
}
