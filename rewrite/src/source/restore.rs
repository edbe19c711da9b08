//! Puts the user's text back wherever clang quotes the scaffolded one.

use std::collections::HashMap;
use std::fmt::Write;

use atomicc_parser::{MACRO_STEM, is_scaffolding_macro};
use memchr::memmem;

/// A text as the user wrote it, and the text of the same length that clang read.
#[derive(Clone, Copy)]
pub struct Substitution<'a> {
    pub original: &'a [u8],
    pub scaffolded: &'a [u8],
}

/// Restores the checksums and embedded sources of `ir`'s debug information.
pub fn restore_debug_info(mut ir: String, files: &[Substitution]) -> String {
    let checksum = |text| format!("checksum: \"{:x}\"", md5::compute(text));
    let embedded = |text| format!("source: \"{}\"", crate::ir::lex::escape(text));
    let embeds_sources = ir.contains("\", source: \"");
    for file in files {
        ir = ir.replace(&checksum(file.scaffolded), &checksum(file.original));
        if embeds_sources {
            ir = ir.replace(&embedded(file.scaffolded), &embedded(file.original));
        }
    }
    ir
}

/// Restores the checksums in an uncompressed object, in bitcode or in text.
pub fn restore_checksums(output: &mut [u8], files: &[Substitution]) {
    for file in files {
        let forms = |text| {
            let digest = md5::compute(text);
            [digest.to_vec(), format!("{digest:x}").into_bytes()]
        };
        for (wrong, right) in forms(file.scaffolded).into_iter().zip(forms(file.original)) {
            for at in Vec::from_iter(memmem::find_iter(output, &wrong)) {
                output[at..][..right.len()].copy_from_slice(&right);
            }
        }
    }
}

/// Restores the source lines that clang prints under its diagnostics, and drops its notes on our macros.
pub fn restore_diagnostics(diagnostics: &[u8], files: &[Substitution]) -> Vec<u8> {
    if diagnostics.is_empty() {
        return Vec::new();
    }
    let mut changes: HashMap<usize, Vec<Change>> = HashMap::new();
    for file in files {
        let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
        for (index, (original, scaffolded)) in lines(file.original).zip(lines(file.scaffolded)).enumerate() {
            changes.entry(index + 1).or_default().extend(Change::between(original, scaffolded));
        }
    }

    let mut restored = Vec::new();
    let mut reported_line = None;
    let mut lines = diagnostics.split_inclusive(|&byte| byte == b'\n').map(ColouredLine::new).peekable();
    while let Some(mut line) = lines.next() {
        if mentions_our_macro(&line.visible, "note: expanded from macro '") {
            // With its snippet and caret, if those are on.
            _ = lines
                .next_if(|next| mentions_our_macro(&next.visible, "#define "))
                .and_then(|_| lines.next());
            continue;
        }
        let number = gutter_number(&line.visible).or(reported_line);
        reported_line = location_line(&line.visible);
        let on_this_line = number.and_then(|number| changes.get(&number));
        on_this_line.into_iter().flatten().for_each(|change| line.undo(change));
        // After `#line`, and in `-D` options, the numbers are no guide.
        if has_macro(&line.visible) {
            changes
                .values()
                .flatten()
                .filter(|change| has_macro(&change.scaffolded))
                .for_each(|change| line.undo(change));
        }
        restored.extend(line.into_bytes());
    }
    restored
}

fn mentions_our_macro(line: &[u8], before: &str) -> bool {
    let names = memmem::find_iter(line, before).map(|at| &line[at + before.len()..]);
    names
        .into_iter()
        .any(|name| is_scaffolding_macro(name.split(|byte| b"'(".contains(byte)).next().unwrap_or(name)))
}

fn has_macro(text: &[u8]) -> bool {
    memmem::find(text, MACRO_STEM.as_bytes()).is_some()
}

/// The part of a line that differs, as clang prints it.
struct Change {
    original: Vec<u8>,
    scaffolded: Vec<u8>,
}

impl Change {
    fn between(original: &[u8], scaffolded: &[u8]) -> Option<Change> {
        if original == scaffolded {
            return None;
        }
        let (original, scaffolded) = (as_printed(original), as_printed(scaffolded));
        let pairs = || original.iter().zip(&scaffolded);
        let mut window = pairs().position(|(a, b)| a != b)?..pairs().rposition(|(a, b)| a != b)? + 1;
        if !has_macro(&scaffolded) {
            window = 0..original.trim_ascii_end().len();
        }
        let scaffolded = scaffolded[window.clone()].trim_ascii_end().to_vec();
        (!scaffolded.is_empty()).then(|| Change { original: original[window].to_vec(), scaffolded })
    }
}

fn as_printed(line: &[u8]) -> Vec<u8> {
    const TAB_STOP: usize = 8;
    let mut printed = String::new();
    for chunk in line.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\t' => printed += &" ".repeat(TAB_STOP - printed.chars().count() % TAB_STOP),
                _ => printed.push(character),
            }
        }
        chunk.invalid().iter().for_each(|byte| write!(printed, "<{byte:02X}>").unwrap());
    }
    printed.into_bytes()
}

/// The 12 of `   12 | code`.
fn gutter_number(line: &[u8]) -> Option<usize> {
    str::from_utf8(&line[..memmem::find(line, b" | ")?]).ok()?.trim().parse().ok()
}

/// The 12 of `file:12:3: warning`.
fn location_line(line: &[u8]) -> Option<usize> {
    let location = &line[..memmem::find(line, b": ")?];
    str::from_utf8(location.rsplit(|&byte| byte == b':').nth(1)?).ok()?.parse().ok()
}

/// A line of output, with its colour codes and its line break kept aside.
struct ColouredLine<'a> {
    visible: Vec<u8>,
    /// Each comes before that index of `visible`.
    codes: Vec<(usize, &'a [u8])>,
    ending: &'a [u8],
}

impl<'a> ColouredLine<'a> {
    fn new(line: &'a [u8]) -> Self {
        let (mut rest, ending) = line.split_at(line.len() - usize::from(line.ends_with(b"\n")));
        let mut line = ColouredLine { visible: Vec::new(), codes: Vec::new(), ending };
        while let Some(&byte) = rest.first() {
            let code_end = rest.starts_with(b"\x1b[").then(|| memchr::memchr(b'm', rest)).flatten();
            match code_end {
                Some(end) => line.codes.push((line.visible.len(), &rest[..=end])),
                None => line.visible.push(byte),
            }
            rest = &rest[code_end.unwrap_or(0) + 1..];
        }
        line
    }

    fn undo(&mut self, change: &Change) {
        if let Some(start) = memmem::find(&self.visible, &change.scaffolded) {
            let end = self.visible.len().min(start + change.original.len());
            self.visible.splice(start..end, change.original.iter().copied());
        }
    }

    fn into_bytes(mut self) -> Vec<u8> {
        self.visible.extend(self.ending);
        for (index, code) in self.codes.into_iter().rev() {
            self.visible.splice(index..index, code.iter().copied());
        }
        self.visible
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snippets_show_the_original_in_both_layouts_and_in_colour() {
        let files = [Substitution {
            original: b"\t[[clang::atomic(a,\n b)]] { x; }\n",
            scaffolded: b"\t         __ATa_(a,\n b)   { x; }\n",
        }];
        let check = |printed: &str, expected: &str| {
            assert_eq!(restore_diagnostics(printed.as_bytes(), &files), expected.as_bytes());
        };
        check("f.c:2:9: warning: w\n b)   { x; }\n", "f.c:2:9: warning: w\n b)]] { x; }\n");
        check("    9 |  b)   { x; }\n", "    9 |  b)   { x; }\n");
        check(
            "    1 |                  __ATa_(\x1b[0;32ma\x1b[0m,\n",
            "    1 |         [[clang::atomic(\x1b[0;32ma\x1b[0m,\n",
        );
    }
}
