//! Checks the blocks in preprocessed text, where macros and dead branches are settled.

use crate::lex::{Token, closing_paren, is_word_byte, lex};
use crate::options::{Options, Problem};
use crate::sites::Scan;
use crate::{annotations, is_annotation_macro, is_scaffolding_macro, placement};

/// One use of the attribute, at the line where its outermost macro was expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expansion {
    pub file: Vec<u8>,
    pub line: usize,
    pub in_system_header: bool,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Valid(Options),
    Invalid(Problem),
    /// A macro made a string of it.
    Stringified,
}

/// The uses of the attribute in the output of `clang -E`, in order.
pub fn expansions(preprocessed: &[u8]) -> Vec<Expansion> {
    let tokens = lex(preprocessed);
    let code = &tokens.code;
    // The macro of an attribute that has no option list is left unexpanded.
    let mut found: Vec<_> = (0..code.len())
        .filter(|&index| is_scaffolding_macro(&code[index].text) && !is_annotation_macro(&code[index].text))
        .map(|index| {
            (code[index].span.start, check_block(code, index).map_or_else(Outcome::Invalid, Outcome::Valid))
        })
        .collect();
    let quotes_scaffolding = |token: &&Token| {
        token.text.ends_with(b"\"") && token.text.split(|&byte| !is_word_byte(byte)).any(is_scaffolding_macro)
    };
    found
        .extend(code.iter().filter(quotes_scaffolding).map(|token| (token.span.start, Outcome::Stringified)));

    let mut unscaffolded = Scan::default();
    unscaffolded.read(code);
    found.extend(unscaffolded.sites.iter().map(|site| {
        let (name, spellings) = match site.setting {
            setting if setting.is_annotation() => ("noatomic", "'enzyme::noatomic'"),
            _ => ("atomic", "'clang::atomic' or '__attribute__((atomic'"),
        };
        let message = format!(
            "'{name}' attribute is pieced together by macros, so atomicc cannot honour it; \
             spell {spellings} in one place"
        );
        (site.name.start, Outcome::Invalid(Problem { message, culprit: None }))
    }));
    found.extend(annotations::misplaced(code, &[]).into_iter().map(|(index, subject)| {
        let message = annotations::misplacement_message(subject);
        (code[index].span.start, Outcome::Invalid(Problem { message, culprit: None }))
    }));
    found.sort_by_key(|&(offset, _)| offset);

    let mut markers =
        tokens.directives.iter().filter_map(|directive| LineMarker::parse(directive)).peekable();
    let mut position = LineMarker::default();
    let locate = |(offset, outcome)| {
        while let Some(marker) = markers.next_if(|marker| marker.offset <= offset) {
            position = marker;
        }
        position.line += memchr::memchr_iter(b'\n', &preprocessed[position.offset..offset]).count();
        position.offset = offset;
        Expansion {
            file: position.file.clone(),
            line: position.line.saturating_sub(1),
            in_system_header: position.in_system_header,
            outcome,
        }
    };
    found.into_iter().map(locate).collect()
}

fn check_block(code: &[Token], name: usize) -> Result<Options, Problem> {
    let close = closing_paren(code, name + 1);
    let options = Options::from_tokens(close.map_or(&[], |close| &code[name + 2..close]))?;
    let attribute = name..close.unwrap_or(name) + 1;
    if placement::is_on_compound_statement(code, attribute.clone()) {
        return Ok(options);
    }
    let mut message = "'atomic' attribute only applies to compound statements".to_owned();
    if let Some(subject) = placement::subject(code, attribute) {
        message += &format!(", not to {subject}");
    }
    Err(Problem { message, culprit: None })
}

/// `# 12 "file" 3`, which gives the number of the line after it.
#[derive(Default)]
struct LineMarker {
    offset: usize,
    line: usize,
    file: Vec<u8>,
    in_system_header: bool,
}

impl LineMarker {
    fn parse(directive: &[Token]) -> Option<LineMarker> {
        let [_, line, file, flags @ ..] = directive else { return None };
        Some(LineMarker {
            offset: line.span.start,
            line: line.lossy().parse().ok()?,
            file: unescape(file.text.strip_prefix(b"\"")?.strip_suffix(b"\"")?),
            in_system_header: flags.iter().any(|flag| flag.is("3")),
        })
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(code: &str) -> Option<String> {
        let text = code.replace('@', "__atomicc_block(remote_memory)");
        match expansions(text.as_bytes()).pop().unwrap().outcome {
            Outcome::Invalid(problem) => Some(problem.message),
            _ => None,
        }
    }

    #[test]
    fn accepts_a_block_among_other_attributes() {
        assert_eq!(problem("if (a) [[likely,]] @ [[]] @ __attribute__((nomerge)) {}"), None);
        assert_eq!(problem("{ case 1:\n#pragma omp parallel\n @ {} }"), None);
    }

    #[test]
    fn names_what_a_misplaced_attribute_stands_on() {
        for (code, subject) in [
            ("{ @ x += f(1); }", "an expression statement"),
            ("{ @ for (int i = 0; i < n; ++i) { f(); } }", "a 'for' statement"),
            ("{ @ int x = 0; }", "a declaration"),
            ("@ void f() { g(); }", "a function"),
            ("void f(int x) @ { g(); }", "a function"),
            ("{ auto f = [&](int x) @ { g(); }; }", "a lambda"),
            ("struct @ S { int x; };", "a type"),
        ] {
            assert!(problem(code).unwrap().ends_with(subject), "{code}: {:?}", problem(code));
        }
    }

    #[test]
    fn follows_line_markers() {
        let text = b"# 1 \"a.c\"\n# 40 \"caf\\303\\251.h\" 1 3\n\n{ __atomicc_block(remote_memory) {}\n__atomicc_block(remote_memory) {} }";
        let found = expansions(text);
        assert_eq!(
            (&found[0].file[..], found[0].line, found[0].in_system_header),
            ("café.h".as_bytes(), 41, true)
        );
        assert_eq!(found[1].line, 42);
    }
}
