//! Where a file spells the attribute, or tests for it.

use std::ops::Range;

use crate::annotations::{self, EnzymeUse};
use crate::lex::{Token, Tokens, closing_paren, lex, spells};
use crate::options::{Key, Options};
use crate::{GNU_KEYWORDS, block_macros, placement, prefilter};

const NAMES: [&str; 2] = ["atomic", "__atomic__"];
const NAMESPACES: [&str; 2] = ["clang", "_Clang"];

/// What is left around an attribute's name once its [`Site::decoration`] is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Alone,
    /// Inside `[[ ]]`.
    Brackets,
    /// Inside `[[using clang: ]]`.
    UsingClang,
    /// Inside `__attribute__(( ))`.
    Gnu,
    /// No block, but Enzyme's annotation inside `[[ ]]`.
    Enzyme,
    /// The same with no brackets left. It becomes GNU's kind, which may follow a lambda's parameters.
    EnzymeAlone,
    /// The same inside `[[using enzyme: ]]`.
    UsingEnzyme,
}

impl Setting {
    pub fn is_annotation(self) -> bool {
        matches!(self, Setting::Enzyme | Setting::EnzymeAlone | Setting::UsingEnzyme)
    }
}

/// A branch hint, which counts only on the outermost statement of a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Likely,
    Unlikely,
}

/// One spelling of the attribute. Spans are byte ranges of the source.
#[derive(Debug, Clone)]
pub struct Site {
    /// The word `atomic`, or the annotation's name.
    pub name: Range<usize>,
    /// Tokens that are there only for this attribute: its namespace, and its brackets if it has them to itself.
    pub decoration: Vec<Range<usize>>,
    pub setting: Setting,
    /// A hint that follows on the same statement. Its word is part of the decoration.
    pub hint: Option<Hint>,
    /// The name and offset of each call that has it in an argument. A macro may make a string of that.
    pub within: Vec<(String, usize)>,
    /// `None` if only the preprocessed text can tell.
    pub options: Option<Options>,
}

/// A test for the attribute, and text no longer than it that makes the test true on every clang.
#[derive(Debug, Clone)]
pub struct FeatureTest {
    pub tokens: Vec<Range<usize>>,
    pub true_text: &'static str,
}

#[derive(Debug, Default)]
pub struct Scan {
    pub sites: Vec<Site>,
    pub feature_tests: Vec<FeatureTest>,
    /// The macros whose uses [`crate::uses_are_valid`] has yet to check, in every file.
    pub block_macros: Vec<String>,
    pub enzyme: EnzymeUse,
    /// Likewise for [`crate::annotation_uses_are_valid`].
    pub annotation_macros: Vec<String>,
    /// Something here looks wrong or involves macros, so only the preprocessed text can settle it.
    pub needs_expansion: bool,
}

pub fn scan(source: &[u8]) -> Scan {
    let mut scan = Scan { enzyme: EnzymeUse::of(source), ..Scan::default() };
    if scan.enzyme.is_annotated || prefilter::may_matter(source) {
        let tokens = lex(source);
        for stream in std::iter::once(&tokens.code).chain(&tokens.directives) {
            scan.read(stream);
        }
        if scan.enzyme.is_annotated {
            scan.check_annotations(&tokens);
        }
    }
    scan
}

/// A `[[...]]` or `__attribute__((...))`. Ranges index tokens.
struct Specifier {
    whole: Range<usize>,
    setting: Setting,
    attributes: Vec<Attribute>,
}

struct Attribute {
    whole: Range<usize>,
    name: usize,
    is_atomic: bool,
}

impl Scan {
    /// Whether the text cannot be left to clang as it is.
    pub fn has_findings(&self) -> bool {
        self.needs_expansion
            || self.enzyme.is_annotated
            || !self.sites.is_empty()
            || !self.feature_tests.is_empty()
    }

    pub(crate) fn read(&mut self, tokens: &[Token]) {
        let mut at = 0;
        let mut open_calls: Vec<&Token> = Vec::new();
        while at < tokens.len() {
            if tokens[at].is("(") {
                open_calls.push(&tokens[at.saturating_sub(1)]);
            } else if tokens[at].is(")") {
                open_calls.pop();
            }
            let known_sites = self.sites.len();
            at = self
                .read_specifiers(tokens, at)
                .or_else(|| self.read_feature_test(tokens, at))
                .or_else(|| self.read_unbracketed(tokens, at))
                .or_else(|| self.read_annotation(tokens, at))
                .unwrap_or_else(|| {
                    // An option on its own may be a macro's argument, bound for an attribute that we cannot see.
                    self.needs_expansion |= Key::of_block_word(&tokens[at].text).is_some();
                    at + 1
                });
            for site in &mut self.sites[known_sites..] {
                site.within = open_calls
                    .iter()
                    .filter(|name| name.is_word())
                    .map(|name| (name.lossy().into_owned(), name.span.start))
                    .collect();
            }
        }
    }

    /// Reads a run of specifiers that holds the attribute, and returns the index after it.
    fn read_specifiers(&mut self, tokens: &[Token], start: usize) -> Option<usize> {
        let run: Vec<_> =
            std::iter::successors(specifier(tokens, start), |last| specifier(tokens, last.whole.end))
                .collect();
        let end = run.last()?.whole.end;
        let first_site = self.sites.len();
        for specifier in &run {
            let alone = specifier.attributes.iter().all(|attribute| attribute.is_atomic);
            let mut shared: Vec<_> = specifier
                .whole
                .clone()
                .filter(|index| {
                    alone && !specifier.attributes.iter().any(|attribute| attribute.whole.contains(index))
                })
                .collect();
            for attribute in &specifier.attributes {
                if attribute.is_atomic {
                    shared.extend(attribute.whole.start..attribute.name);
                    let setting = if alone { Setting::Alone } else { specifier.setting };
                    let options = tokens.get(attribute.name + 2..attribute.whole.end - 1).unwrap_or_default();
                    self.push_site(
                        tokens,
                        attribute.name,
                        shared.drain(..),
                        setting,
                        Options::from_tokens(options).ok(),
                    );
                } else if let (Some(hint), Some(site)) =
                    (hint(tokens, attribute), self.sites.get_mut(first_site))
                {
                    site.hint = Some(hint);
                    site.decoration.push(tokens[attribute.name].span.clone());
                }
            }
        }
        (self.sites.len() > first_site).then(|| {
            match block_macros::defined_as(tokens, start, end) {
                Some(name) => self.block_macros.push(name),
                None => self.needs_expansion |= !placement::is_on_compound_statement(tokens, start..end),
            }
            end
        })
    }

    /// `clang::atomic` whose brackets come from a macro.
    fn read_unbracketed(&mut self, tokens: &[Token], at: usize) -> Option<usize> {
        let may_be_bracketed = spells(tokens, 0, &["#"])
            || tokens[..at].last().is_none_or(|before| before.is_any(&["(", ",", "[", "="]));
        (may_be_bracketed && is_qualified_name(tokens, at)).then(|| {
            self.push_site(tokens, at + 3, at..at + 3, Setting::Brackets, None);
            at + 4
        })
    }

    /// No clang knows the namespace `enzyme`, so an annotation in it has to be scaffolded.
    fn read_annotation(&mut self, tokens: &[Token], at: usize) -> Option<usize> {
        let options = Some(Options::default());
        let is_alone = spells(tokens, at, &["[", "["])
            && annotations::is_qualified_name(tokens, at + 2)
            && spells(tokens, at + 6, &["]", "]"]);
        // GNU's kind cannot stand before parameters or other brackets.
        if is_alone && !tokens.get(at + 8).is_some_and(|next| next.is_any(&["(", "["])) {
            self.push_site(tokens, at + 5, (at..at + 5).chain(at + 6..at + 8), Setting::EnzymeAlone, options);
            return Some(at + 8);
        }
        let may_be_bracketed =
            spells(tokens, 0, &["#"]) || tokens[..at].last().is_some_and(|before| before.is_any(&["[", ","]));
        if may_be_bracketed && annotations::is_qualified_name(tokens, at) {
            self.push_site(tokens, at + 3, at..at + 3, Setting::Enzyme, options);
            return Some(at + 4);
        }
        let list = spells(tokens, at, &["[", "[", "using", "enzyme", ":"]).then_some(at + 5..tokens.len())?;
        for name in list.take_while(|&index| !tokens[index].is("]")) {
            if tokens[name].is_any(&annotations::ATTRIBUTE_NAMES) {
                self.push_site(tokens, name, 0..0, Setting::UsingEnzyme, options);
            }
        }
        Some(at + 5)
    }

    fn check_annotations(&mut self, tokens: &Tokens) {
        self.needs_expansion |= !annotations::misplaced(&tokens.code, &[]).is_empty();
        let definitions = tokens.directives.iter().filter(|directive| spells(directive, 1, &["define"]));
        for definition in definitions.filter(|definition| annotations::is_among(definition)) {
            match annotations::defined_as(definition) {
                Some(name) => self.annotation_macros.push(name),
                None => self.needs_expansion = true,
            }
        }
    }

    fn read_feature_test(&mut self, tokens: &[Token], at: usize) -> Option<usize> {
        let (replaced, true_text) = feature_test(tokens, at)?;
        let spans = tokens[replaced.clone()].iter().map(|token| token.span.clone());
        self.feature_tests.push(FeatureTest { tokens: spans.collect(), true_text });
        Some(replaced.end)
    }

    fn push_site(
        &mut self,
        tokens: &[Token],
        name: usize,
        decoration: impl Iterator<Item = usize>,
        setting: Setting,
        options: Option<Options>,
    ) {
        self.needs_expansion |= options.is_none();
        self.sites.push(Site {
            name: tokens[name].span.clone(),
            decoration: decoration.map(|index| tokens[index].span.clone()).collect(),
            setting,
            hint: None,
            within: Vec::new(),
            options,
        });
    }
}

fn specifier(tokens: &[Token], start: usize) -> Option<Specifier> {
    let (setting, mut at, closer) = if spells(tokens, start, &["[", "[", "using"]) {
        tokens.get(start + 3).filter(|namespace| namespace.is_any(&NAMESPACES))?;
        (Setting::UsingClang, start + 5, ["]", "]"])
    } else if spells(tokens, start, &["[", "["]) {
        (Setting::Brackets, start + 2, ["]", "]"])
    } else if tokens.get(start)?.is_any(&GNU_KEYWORDS) && spells(tokens, start + 1, &["(", "("]) {
        (Setting::Gnu, start + 3, [")", ")"])
    } else {
        return None;
    };
    let mut attributes = Vec::new();
    while !spells(tokens, at, &closer) {
        if tokens.get(at)?.is(",") {
            at += 1;
            continue;
        }
        let name = if spells(tokens, at + 1, &[":", ":"]) { at + 3 } else { at };
        let is_named_atomic = tokens.get(name).filter(|token| token.is_word())?.is_any(&NAMES);
        let is_atomic =
            is_qualified_name(tokens, at) || (is_named_atomic && name == at && setting != Setting::Brackets);
        let end = if spells(tokens, name + 1, &["("]) { closing_paren(tokens, name + 1)? } else { name } + 1;
        attributes.push(Attribute { whole: at..end, name, is_atomic });
        at = end;
    }
    Some(Specifier { whole: start..at + 2, setting, attributes })
}

fn is_qualified_name(tokens: &[Token], at: usize) -> bool {
    spells(tokens, at + 1, &[":", ":"])
        && tokens[at].is_any(&NAMESPACES)
        && tokens.get(at + 3).is_some_and(|name| name.is_any(&NAMES))
}

fn hint(tokens: &[Token], attribute: &Attribute) -> Option<Hint> {
    match &tokens[attribute.whole.clone()] {
        [word] if word.is("likely") => Some(Hint::Likely),
        [word] if word.is("unlikely") => Some(Hint::Unlikely),
        _ => None,
    }
}

/// The tokens of a test that starts at `at`, and what to write in their place.
fn feature_test(tokens: &[Token], at: usize) -> Option<(Range<usize>, &'static str)> {
    let is_annotation = annotations::is_qualified_name(tokens, at + 2);
    let qualified = is_annotation || is_qualified_name(tokens, at + 2);
    let name = if qualified { at + 5 } else { at + 2 };
    if !(spells(tokens, at + 1, &["("]) && spells(tokens, name + 1, &[")"])) {
        return None;
    }
    let tester = tokens[at].lossy().to_lowercase();
    // A project's own testing macro is asked about something that every clang has. A function is left alone.
    let is_in_capitals = !tokens[at].text.iter().any(u8::is_ascii_lowercase);
    let is_macro = spells(tokens, 0, &["#"]) && (is_in_capitals || tokens[1].is_any(&["if", "elif"]));
    if tokens[name].is_any(&["clang_atomic_attributes", "__clang_atomic_attributes__"]) {
        let is_test = is_macro || matches!(&*tester, "__has_extension" | "__has_feature");
        return is_test.then_some((name..name + 1, "attribute_overloadable"));
    }
    let is_test =
        tester == "__has_attribute" || (is_macro && tester.contains("has") && tester.contains("att"));
    match &*tester {
        _ if !is_annotation && !tokens[name].is_any(&NAMES) => None,
        "__has_cpp_attribute" | "__has_c_attribute" => qualified.then_some((at..name + 2, "1")),
        _ => is_test.then_some((at + 2..name + 1, if qualified { "gnu::cold" } else { "cold" })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_only_looks_like_the_attribute_is_left_alone() {
        let source = br#"
            // [[clang::atomic(remote_memory)]]
            const char *s = "[[clang::atomic(remote_memory)]]", *r = R"(
              __attribute__((atomic(remote_memory))) )";
            bool b = hasAttribute(atomic); return clang::atomic(1); STRING(clang_atomic_attributes)
            struct atomic { atomic(int); }; int x = a[b[atomic(1)]]; [[gnu::atomic(x)]] [[atomic(x)]] {}
        "#;
        let scan = scan(source);
        assert!(scan.sites.is_empty() && scan.feature_tests.is_empty() && !scan.needs_expansion);
    }

    #[test]
    fn only_plainly_valid_blocks_need_no_expansion() {
        for (source, needs_expansion) in [
            ("{ [[clang::atomic(remote_memory)]] {} }", false),
            ("if constexpr (f(x)) [[likely]] [[clang::atomic(remote_memory)]] {}", false),
            ("#define A(x) do { [[clang::atomic(remote_memory)]] { x; } } while (0)", false),
            ("#define A(...) [[clang::atomic(__VA_ARGS__)]]", true),
            ("{ [[clang::atomic(OPTIONS)]] {} }", true),
            ("{ [[clang::atomic]] {} }", true),
            ("{ [[clang::atomic(remote_memory)]] f(); }", true),
            ("void f() [[clang::atomic(remote_memory)]] {}", true),
        ] {
            let scan = scan(source.as_bytes());
            assert_eq!((scan.sites.len(), scan.needs_expansion), (1, needs_expansion), "{source}");
        }
    }
}
