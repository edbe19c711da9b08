//! Where a file spells Enzyme's annotation, and whether that can be on a function or a parameter.

use std::ops::Range;

use crate::GNU_KEYWORDS;
use crate::lex::{Token, closing_paren, lex, spells};

/// What `annotate` is given. They mean the same.
pub const ANNOTATIONS: [&str; 2] = ["enzyme_noatomic", "enzyme_elementwise_read"];

/// Their names in the namespace `enzyme`.
pub(crate) const ATTRIBUTE_NAMES: [&str; 2] = ["noatomic", "elementwise_read"];

/// It is in the name of each function through which a program calls Enzyme.
pub const ENZYME_CALL: &str = "__enzyme_";

/// What a text has to do with Enzyme.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct EnzymeUse {
    pub is_annotated: bool,
    pub is_called: bool,
}

impl EnzymeUse {
    pub fn of(text: &[u8]) -> EnzymeUse {
        let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
        if !has("enzyme") {
            return EnzymeUse::default();
        }
        EnzymeUse { is_annotated: ATTRIBUTE_NAMES.into_iter().any(has), is_called: has(ENZYME_CALL) }
    }

    #[must_use]
    pub fn or(self, other: EnzymeUse) -> EnzymeUse {
        EnzymeUse {
            is_annotated: self.is_annotated || other.is_annotated,
            is_called: self.is_called || other.is_called,
        }
    }
}

pub fn misplacement_message(subject: &str) -> String {
    format!("'{}' only applies to functions and pointer parameters, not to {subject}", ANNOTATIONS[0])
}

pub(crate) fn is_qualified_name(tokens: &[Token], at: usize) -> bool {
    spells(tokens, at, &["enzyme", ":", ":"])
        && tokens.get(at + 3).is_some_and(|name| name.is_any(&ATTRIBUTE_NAMES))
}

/// Whether `tokens` hold the annotation in any spelling.
pub(crate) fn is_among(tokens: &[Token]) -> bool {
    let is_named = |token: &Token| ANNOTATIONS.contains(&token.lossy().trim_matches('"'));
    let is_using = spells(tokens, 0, &["[", "[", "using", "enzyme"]);
    (tokens.iter().enumerate()).any(|(at, token)| {
        is_named(token) || is_qualified_name(tokens, at) || (is_using && token.is_any(&ATTRIBUTE_NAMES))
    })
}

/// The name that a directive defines, if that is an object-like macro for a part of a declaration.
pub(crate) fn defined_as(directive: &[Token]) -> Option<String> {
    let (name, first) = (directive.get(2)?, directive.get(3)?);
    let has_parameters = first.is("(") && first.span.start == name.span.end;
    let is_part = !has_parameters && !directive.iter().any(|token| token.is_any(&[";", "{"]));
    (spells(directive, 1, &["define"]) && is_part).then(|| name.lossy().into_owned())
}

/// False if `source` may have one of these macros, which hold the annotation, where that cannot be.
pub fn annotation_uses_are_valid(source: &[u8], macros: &[&str]) -> bool {
    if !macros.iter().any(|name| memchr::memmem::find(source, name.as_bytes()).is_some()) {
        return true;
    }
    let tokens = lex(source);
    let mut replacement_lists = tokens.directives.iter().filter_map(|directive| directive.get(3..));
    replacement_lists.all(|list| !list.iter().any(|token| token.is_any(macros)))
        && misplaced(&tokens.code, macros).is_empty()
}

/// The index of each annotation that is plainly on neither a function nor a parameter, and what it is on.
/// Types are not known here: a variable or a parameter that passes is judged in IR.
pub(crate) fn misplaced(tokens: &[Token], macros: &[&str]) -> Vec<(usize, &'static str)> {
    // Each annotation is the index that follows it in `plain`, and its own in `tokens`.
    let (mut plain, mut annotations) = (Vec::new(), Vec::new());
    let mut at = 0;
    while at < tokens.len() {
        let end = specifier_end(tokens, at).or(tokens[at].is_any(macros).then_some(at + 1));
        match end {
            Some(end) if end == at + 1 || is_among(&tokens[at..end]) => annotations.push((plain.len(), at)),
            Some(_) => {}
            None => plain.push(&tokens[at]),
        }
        at = end.unwrap_or(at + 1);
    }
    // For each open bracket: what it holds, and where the declaration or statement inside it starts.
    let mut levels = vec![(Holds::Declarations, 0)];
    let mut seen = 0;
    let judge = |(position, index): (usize, usize)| {
        for (at, token) in (seen..).zip(&plain[seen..position]) {
            if token.is_any(&["(", "{"]) {
                let &(outer, start) = levels.last()?;
                levels.push((
                    if token.is("(") { Holds::Parameters } else { outer.after(&plain[start..at]) },
                    at + 1,
                ));
            } else if token.is_any(&[")", "}"]) && levels.len() > 1 {
                levels.pop();
            }
            if token.is_any(&[";", "}"]) {
                levels.last_mut()?.1 = at + 1;
            }
        }
        seen = position;
        let &(holds, start) = levels.last().filter(|level| level.0 != Holds::Parameters)?;
        Some((index, subject(&plain, start..position, holds)?))
    };
    annotations.into_iter().filter_map(judge).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Declarations,
    Parameters,
    Statements,
}

impl Holds {
    /// What a brace holds that follows `head` here.
    fn after(self, head: &[&Token]) -> Holds {
        let is_type = || head.iter().any(|token| token.is_any(&["struct", "class", "union"]));
        let follows_parameters =
            head.iter().rfind(|token| !token.is_any(&["const", "noexcept"])).is_some_and(|last| last.is(")"));
        if (follows_parameters || self == Holds::Statements) && !is_type() {
            Holds::Statements
        } else {
            Holds::Declarations
        }
    }
}

fn specifier_end(tokens: &[Token], start: usize) -> Option<usize> {
    if tokens[start].is_any(&GNU_KEYWORDS) {
        return Some(closing_paren(tokens, start + 1)? + 1);
    }
    let is_end = |&at: &usize| spells(tokens, at, &["]", "]"]);
    spells(tokens, start, &["[", "["]).then(|| Some((start..tokens.len()).find(is_end)? + 2))?
}

/// What an annotation that follows `before` in its declaration is on, unless that may be a function.
fn subject(tokens: &[&Token], before: Range<usize>, holds: Holds) -> Option<&'static str> {
    const STATEMENTS: [&str; 8] = ["for", "while", "do", "if", "switch", "return", "{", "*"];
    let length = tokens[before.end..].iter().position(|token| token.is_any(&[";", "{", "}"]));
    let declaration = &tokens[before.start..length.map_or(tokens.len(), |length| before.end + length)];
    let count = |words: &[&str]| declaration.iter().filter(|token| token.is_any(words)).count();
    let is_at = |index: usize, words: &[&str]| tokens.get(index).is_some_and(|token| token.is_any(words));
    let follows = |words: &[&str]| !before.is_empty() && is_at(before.end - 1, words);
    let starts_call =
        holds == Holds::Statements && is_at(before.end + 1, &["("]) && !is_at(before.end, &["decltype"]);
    let starts_expression =
        starts_call || (is_at(before.end + 1, &["[", "=", "+", "-", "."]) && count(&["operator"]) == 0);
    let is_lambda = follows(&["]"]) && is_at(before.end, &["{"]);
    if follows(&["struct", "class", "union", "enum"]) || count(&["typedef", "using"]) > 0 {
        Some("a type")
    } else if follows(&["namespace"]) {
        Some("a namespace")
    } else if before.is_empty() && (is_at(before.end, &STATEMENTS) || starts_expression) {
        Some("a statement")
    } else {
        // A brace within a template's arguments ends no declaration.
        (count(&["("]) == 0 && count(&["<"]) <= count(&[">"]) && !is_lambda)
            .then_some("a variable or a field")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_be_a_function_or_a_parameter_is_misplaced() {
        for (source, subject) in [
            ("@ void f(@ float *a, float *b @) {}", None),
            ("int x; template <class T = int> @ enable_if_t<is<T>{}> f(T);", None),
            ("struct S { @ S(); @ operator=(S); @ operator[](int); float at(int i = {}) const @; };", None),
            ("auto f = [] @ { }, g = [](int) @ { };", None),
            ("struct @ S { void f(); };", Some("a type")),
            ("typedef @ void (*callback)(int);", Some("a type")),
            ("struct S { void f() {} @ float *data; };", Some("a variable or a field")),
            ("void f() { float x[2] @; }", Some("a variable or a field")),
            ("void f() { @ for (;;) g(); }", Some("a statement")),
            ("void f() const { if (a) { struct L { @ L(); }; } else { @ g(x); } }", Some("a statement")),
            ("void f() { g(); @ y[i] = h(x); }", Some("a statement")),
        ] {
            for spelling in
                ["MACRO", "[[enzyme::noatomic]]", "__attribute__((annotate(\"enzyme_noatomic\")))"]
            {
                let text = source.replace('@', spelling);
                let found = misplaced(&lex(text.as_bytes()).code, &["MACRO"]);
                assert_eq!(Vec::from_iter(found.iter().map(|row| row.1)), Vec::from_iter(subject), "{text}");
            }
        }
    }
}
