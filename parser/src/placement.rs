//! What an attribute stands on. Token indices in, a verdict out.

use std::ops::Range;

use crate::lex::{Token, balance, closing_paren, spells};
use crate::{EXPANDED_BLOCK, GNU_KEYWORDS};

/// Whether the attribute in `tokens[attribute]` stands where a statement starts, before a `{`.
pub fn is_on_compound_statement(tokens: &[Token], attribute: Range<usize>) -> bool {
    let run = attribute_run(tokens, attribute);
    spells(tokens, run.end, &["{"]) && starts_statement(tokens, run.start)
}

/// Widens `run` over the attribute specifiers on both sides of it.
fn attribute_run(tokens: &[Token], mut run: Range<usize>) -> Range<usize> {
    while let Some(start) = specifier_before(tokens, run.start) {
        run.start = start;
    }
    while let Some(last) = specifier_from(tokens, run.end) {
        run.end = last + 1;
    }
    run
}

/// A keyword whose parentheses make an attribute. Another block of ours is one too.
fn is_attribute_keyword(token: &Token) -> bool {
    token.is_any(&GNU_KEYWORDS) || token.is(EXPANDED_BLOCK)
}

fn specifier_before(tokens: &[Token], end: usize) -> Option<usize> {
    if spells(tokens, end.checked_sub(2)?, &["]", "]"]) {
        return balance(tokens, (0..end).rev(), "]", "[").filter(|&start| spells(tokens, start, &["[", "["]));
    }
    word_before_parens(tokens, end).filter(|&keyword| is_attribute_keyword(&tokens[keyword]))
}

fn specifier_from(tokens: &[Token], start: usize) -> Option<usize> {
    if spells(tokens, start, &["[", "["]) {
        return balance(tokens, start..tokens.len(), "[", "]");
    }
    tokens.get(start).filter(|keyword| is_attribute_keyword(keyword))?;
    closing_paren(tokens, start + 1)
}

fn word_before_parens(tokens: &[Token], end: usize) -> Option<usize> {
    balance(tokens, (0..end).rev(), ")", "(")?.checked_sub(1)
}

fn starts_statement(tokens: &[Token], at: usize) -> bool {
    const BEFORE_STATEMENT: [&str; 6] = [";", "{", "}", ":", "else", "do"];
    const BEFORE_CONDITION: [&str; 6] = ["if", "constexpr", "while", "for", "co_await", "switch"];
    tokens[..at].last().is_some_and(|previous| previous.is_any(&BEFORE_STATEMENT))
        || word_before_parens(tokens, at).is_some_and(|keyword| tokens[keyword].is_any(&BEFORE_CONDITION))
}

/// The grammar's names for what an attribute may be misplaced on, and ours.
const SUBJECTS: [(&str, &str); 16] = [
    ("function_definition", "a function"),
    ("function_declarator", "a function"),
    ("lambda_expression", "a lambda"),
    ("struct_specifier", "a type"),
    ("class_specifier", "a type"),
    ("enum_specifier", "a type"),
    ("namespace_definition", "a namespace"),
    ("declaration", "a declaration"),
    ("expression_statement", "an expression statement"),
    ("for_statement", "a 'for' statement"),
    ("for_range_loop", "a 'for' statement"),
    ("while_statement", "a 'while' statement"),
    ("do_statement", "a 'do' statement"),
    ("if_statement", "an 'if' statement"),
    ("switch_statement", "a 'switch' statement"),
    ("return_statement", "a 'return' statement"),
];

/// Names the construct that a misplaced attribute stands on, where the code around it parses.
pub fn subject(tokens: &[Token], attribute: Range<usize>) -> Option<&'static str> {
    const CONTEXT: usize = 400;
    let run = attribute_run(tokens, attribute);
    let before = &tokens[run.start.saturating_sub(CONTEXT)..run.start];
    let before = before.rsplit(|token| token.is_any(&[";", "{", "}"])).next()?;
    let mut text = spelled(before);
    let position = text.len();
    text.extend(spelled(first_statement(&tokens[run.end..tokens.len().min(run.end + CONTEXT)])));

    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).ok()?;
    let tree = parser.parse(&text, None)?;
    let next_token = tree.root_node().descendant_for_byte_range(position + 1, position + 1);
    std::iter::successors(next_token, tree_sitter::Node::parent)
        .find_map(|node| SUBJECTS.iter().find(|(kind, _)| *kind == node.kind()))
        .map(|&(_, noun)| noun)
}

/// The tokens up to the first `;` or `}` outside brackets.
fn first_statement<'a>(tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += i32::from(token.is_any(&["(", "{"])) - i32::from(token.is_any(&[")", "}"]));
        depth <= 0 && token.is_any(&[";", "}"])
    });
    &tokens[..last.map_or(tokens.len(), |last| last + 1)]
}

/// Joins tokens again, keeping those of an operator such as `+=` together.
fn spelled(tokens: &[Token]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut previous_end = None;
    for token in tokens {
        if previous_end != Some(token.span.start) {
            text.push(b' ');
        }
        text.extend_from_slice(&token.text);
        previous_end = Some(token.span.end);
    }
    text
}
