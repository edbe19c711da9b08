//! Overwrites an attribute's own tokens with a macro's name. No byte moves, so no line or column does.

use std::ops::Range;

use atomicc_parser::{ANNOTATIONS, EXPANDED_BLOCK, Hint, MACRO_STEM, Scan, Setting};

use crate::marker;

/// Each setting's letter, and the text that leaves and re-enters its specifier.
const SETTINGS: [(Setting, char, &str, &str); 7] = [
    (Setting::Alone, 'a', "", ""),
    (Setting::Brackets, 'b', "]]", "[["),
    (Setting::UsingClang, 'c', "]]", "[[using clang:"),
    (Setting::Gnu, 'g', "))", "__attribute__(("),
    (Setting::EnzymeAlone, 'd', "__attribute__((", "))"),
    (Setting::Enzyme, 'e', "clang::", ""),
    (Setting::UsingEnzyme, 'f', "]] [[clang::", "]] [[using enzyme:"),
];

const HINTS: [(Option<Hint>, char, &str); 3] =
    [(None, '_', ""), (Some(Hint::Likely), 'l', "[[likely]]"), (Some(Hint::Unlikely), 'u', "[[unlikely]]")];

/// What the macros make of a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    /// A plain compound statement, for targets that no option affects.
    Erased,
    /// A marker for [`crate::resolve()`].
    Marked,
    /// A word for [`atomicc_parser::expansions`].
    Named,
}

/// The macros that [`scaffold`] relies on, each with its parameters and its body.
pub fn definitions(blocks: Blocks, is_cxx: bool) -> Vec<(String, String)> {
    let block = format!("{EXPANDED_BLOCK}(...)");
    let mut macros = match blocks {
        Blocks::Erased => vec![(block, String::new())],
        Blocks::Marked => vec![(block, marker::macro_body()), marker::support(is_cxx)],
        Blocks::Named => Vec::new(),
    };
    for (setting, _, leave, enter) in SETTINGS {
        if setting.is_annotation() {
            let body = format!("{leave} annotate(\"{}\") {enter}", ANNOTATIONS[0]);
            macros.push((macro_name(setting, None), body));
            continue;
        }
        for (hint, _, hint_text) in HINTS {
            let body = format!("{leave} {hint_text} {EXPANDED_BLOCK}(__VA_ARGS__) {enter}");
            macros.push((macro_name(setting, hint) + "(...)", body));
        }
    }
    macros
}

/// The header that holds such definitions.
pub fn prelude(definitions: &[(String, String)]) -> String {
    let lines = definitions.iter().map(|(head, body)| {
        let (name, definition) = (head.split('(').next().unwrap_or(head), format!("#define {head} {body}\n"));
        let is_ours = name.starts_with("__atomicc_") || name.starts_with(MACRO_STEM);
        // Where a compiler lacks a builtin, its name may be the user's.
        if is_ours { definition } else { format!("#if __has_builtin({name})\n{definition}#endif\n") }
    });
    format!("#pragma clang system_header\n#undef {EXPANDED_BLOCK}\n{}", String::from_iter(lines))
}

fn macro_name(setting: Setting, hint: Option<Hint>) -> String {
    let settings = SETTINGS.iter().filter(|row| row.0 == setting).map(|row| row.1);
    let hints = HINTS.iter().filter(|row| row.0 == hint).map(|row| row.1);
    MACRO_STEM.chars().chain(settings).chain(hints).collect()
}

/// `source` with its tests for the attribute made true, and the attribute itself left as written.
pub fn answer_feature_tests(source: &[u8], scan: &Scan) -> Vec<u8> {
    let mut text = source.to_vec();
    for test in &scan.feature_tests {
        overwrite(&mut text, &test.tokens, test.true_text);
    }
    text
}

/// `source` with its tests made true, and each attribute turned into a macro of the [`prelude`].
pub fn scaffold(source: &[u8], scan: &Scan) -> Vec<u8> {
    let mut text = answer_feature_tests(source, scan);
    for site in &scan.sites {
        overwrite(&mut text, &site.decoration, "");
        overwrite(&mut text, std::slice::from_ref(&site.name), &macro_name(site.setting, site.hint));
    }
    text
}

/// Writes `replacement` and then blanks over the tokens, around any line splices within them.
fn overwrite(text: &mut [u8], tokens: &[Range<usize>], replacement: &str) {
    let mut replacement = replacement.bytes();
    for index in tokens.iter().flat_map(Range::clone) {
        if text[index] != b'\\' && !text[index].is_ascii_whitespace() {
            text[index] = replacement.next().unwrap_or(b' ');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(source: &str, expected: &str) {
        let text = scaffold(source.as_bytes(), &atomicc_parser::scan(source.as_bytes()));
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }

    #[test]
    fn every_spelling_keeps_its_columns() {
        check("[[clang::atomic(a)]] {}", "         __ATa_(a)   {}");
        check("[[_Clang::__atomic__(a)]] {}", "          __ATa_    (a)   {}");
        check("[[using clang: atomic(a)]] {}", "               __ATa_(a)   {}");
        check("__attribute__((atomic(a))) {}", "               __ATa_(a)   {}");
        check("[[ clang /*c*/ ::\r\n ato\\\nmic(a) ]] {}", "         /*c*/   \r\n __A\\\nTa_(a)    {}");
    }

    #[test]
    fn other_attributes_stay() {
        check("[[x, clang::atomic(a), likely]] {}", "[[x,        __ATbl(a),       ]] {}");
        check("__attribute__((atomic(a), x)) {}", "__attribute__((__ATg_(a), x)) {}");
    }

    #[test]
    fn feature_tests_become_true() {
        check("#if __has_cpp_attribute(clang::atomic)", "#if 1                                 ");
        check("#if HAS_ATTRIBUTE(atomic)", "#if HAS_ATTRIBUTE(cold  )");
        check("#if __has_extension(clang_atomic_attributes)", "#if __has_extension(attribute_overloadable )");
    }
}
