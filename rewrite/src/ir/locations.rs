//! Reads source locations in debug information.

use super::lex::{parenthesised, unescape};
use super::module::Module;
use crate::Location;

/// A field of a node such as `!DILocation(line: 3, scope: !7)`.
pub fn field<'a>(node: &'a str, name: &str) -> Option<&'a str> {
    let (fields, _) = parenthesised(&node[node.find('(')?..])?;
    fields.into_iter().find_map(|field| field.strip_prefix(name)?.strip_prefix(": "))
}

/// The places that a `!DILocation` stands for: its own, then each call that it was inlined at.
pub fn places<'a>(module: &'a Module, reference: &str) -> impl Iterator<Item = Location> + 'a {
    let follow = |node: &str, name: &str| module.metadata(field(node, name)?);
    std::iter::successors(module.metadata(reference), move |node| follow(node, "inlinedAt")).filter_map(
        move |node| {
            let scope = follow(node, "scope")?;
            let file = unescape(field(follow(scope, "file")?, "filename")?.trim_matches('"'));
            let number = |node, name| field(node, name)?.parse().ok().filter(|&number| number > 0);
            // An instruction that was moved or merged has no line, but its scope does.
            let mut scopes = std::iter::successors(Some(node), |node| follow(node, "scope"));
            let line = scopes.find_map(|node| number(node, "line"))?;
            Some(Location::of_line(file, line).with_column(number(node, "column")))
        },
    )
}
