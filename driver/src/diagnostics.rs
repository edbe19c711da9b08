//! Our own diagnostics, in clang's format.

use std::io::Write;

use atomicc_parser::scan;
use bstr::ByteSlice;

use crate::cc1::Cc1;

/// A closed stream is no reason to stop a compile.
pub fn print(text: &[u8]) {
    _ = std::io::stderr().write_all(text);
}

pub fn print_to_stdout(text: &[u8]) -> std::io::Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(text).and_then(|()| stdout.flush())
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: Vec<u8>,
    pub line: usize,
    /// In bytes, from 1.
    pub column: usize,
    /// The text of that line.
    pub snippet: Option<Vec<u8>>,
}

impl Position {
    pub fn new(file: &[u8], line: usize, column: usize, source: Option<&[u8]>) -> Position {
        let snippet = source.and_then(|source| source.lines().nth(line.checked_sub(1)?)).map(<[u8]>::to_vec);
        Position { file: file.to_vec(), line, column, snippet }
    }

    /// Narrows a block down from its line: to the word at fault, else the attribute, else the line's start.
    pub fn of_block(file: &[u8], line: usize, culprit: Option<&str>, source: Option<&[u8]>) -> Position {
        let Some(text) = source else { return Position::new(file, line, 1, None) };
        let line_start: usize =
            text.lines_with_terminator().take(line.saturating_sub(1)).map(<[u8]>::len).sum();
        let this_line = text[line_start..].lines().next().unwrap_or_default();
        const CONTEXT: usize = 4096;
        let sites = scan(&text[line_start..text.len().min(line_start + this_line.len() + CONTEXT)]).sites;
        let attribute = sites
            .iter()
            .map(|site| site.name.start)
            .find(|&start| start < this_line.len())
            .map(|start| line_start + start);
        let first_word = line_start + this_line.len() - this_line.trim_ascii_start().len();

        // An option list may go on over several lines, up to the block.
        let from = attribute.unwrap_or(first_word);
        let to = text[from..]
            .find_byteset("{;")
            .map_or(text.len(), |end| from + end)
            .max(line_start + this_line.len());
        let is_word_byte =
            |index: usize| text.get(index).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let culprit = culprit.and_then(|word| {
            let mut found = text[from..to].find_iter(word).map(|start| from + start);
            found.find(|&start| {
                !is_word_byte(start)
                    || !(is_word_byte(start.wrapping_sub(1)) || is_word_byte(start + word.len()))
            })
        });

        let before = &text[..culprit.unwrap_or(from)];
        let column = before.len() - before.rfind_byte(b'\n').map_or(0, |newline| newline + 1) + 1;
        Position::new(file, before.find_iter("\n").count() + 1, column, source)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Remark,
    Warning,
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub position: Option<Position>,
    pub kind: Kind,
    pub message: String,
}

pub struct Style {
    has_colour: bool,
    has_carets: bool,
}

impl Style {
    pub fn of(job: &Cc1) -> Style {
        Style { has_colour: job.has("-fcolor-diagnostics"), has_carets: !job.has("-fno-caret-diagnostics") }
    }
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.kind == Kind::Error
    }

    pub fn render(&self, style: &Style) -> Vec<u8> {
        let paint = |code: &str, text: &[u8]| {
            if style.has_colour {
                [b"\x1b[", code.as_bytes(), b"m", text, b"\x1b[0m"].concat()
            } else {
                text.to_vec()
            }
        };
        let place = self.position.as_ref().map_or(b"atomicc: ".to_vec(), |at| {
            let numbers = [at.line, at.column].into_iter().take_while(|&number| number > 0);
            [&at.file, numbers.map(|number| format!(":{number}")).collect::<String>().as_bytes(), b": "]
                .concat()
        });
        let level = match self.kind {
            Kind::Remark => paint("0;1;34", b"remark: "),
            Kind::Warning => paint("0;1;35", b"warning: "),
            Kind::Error => paint("0;1;31", b"error: "),
        };
        let mut text =
            [paint("1", &place), level, paint("1", self.message.as_bytes()), b"\n".to_vec()].concat();
        if let Some(Position { line, column, snippet: Some(snippet), .. }) =
            self.position.as_ref().filter(|_| style.has_carets)
        {
            let before = snippet.get(..column.saturating_sub(1)).unwrap_or(snippet);
            let indent: String =
                before.chars().map(|character| if character == '\t' { '\t' } else { ' ' }).collect();
            let gutter = format!("{line:5}");
            text.extend(
                format!(
                    "{gutter} | {}\n{:width$} | {indent}",
                    snippet.to_str_lossy(),
                    "",
                    width = gutter.len()
                )
                .bytes(),
            );
            text.extend(paint("0;1;32", b"^").into_iter().chain(*b"\n"));
        }
        text
    }
}
