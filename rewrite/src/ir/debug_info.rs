//! Gives a copy of a function debug information of its own, as the verifier demands.

use std::collections::{HashMap, VecDeque};

use super::function::Header;
use super::lex::{replace_symbols, split_list};
use super::module::{Module, Patch};

/// The kinds of node that belong to one function.
const LOCAL_KINDS: [&str; 7] = [
    "!DILocation(",
    "!DILexicalBlock(",
    "!DILexicalBlockFile(",
    "!DILocalVariable(",
    "!DILabel(",
    "!DIImportedEntity(",
    "!DIAssignID(",
];

/// `function` with fresh copies of its subprogram and of all that lies within it.
pub fn duplicate_debug_info(function: &str, patch: &mut Patch) -> String {
    let header = function.lines().next().unwrap_or_default();
    let Some(subprogram) = Header(header).subprogram() else {
        return function.to_owned();
    };
    let mut copier =
        Copier { module: patch.module, subprogram, copies: HashMap::new(), queue: VecDeque::new() };
    let text = copier.redirect(function, patch);
    // Nodes are added in the order in which they were given their references.
    while let Some(definition) = copier.queue.front() {
        let definition = copier.retained_locals(definition);
        let definition = copier.redirect(&definition, patch);
        copier.queue.pop_front();
        patch.add_metadata(&definition);
    }
    text
}

struct Copier<'a> {
    module: &'a Module<'a>,
    subprogram: &'a str,
    copies: HashMap<String, String>,
    queue: VecDeque<&'a str>,
}

impl Copier<'_> {
    fn redirect(&mut self, text: &str, patch: &Patch) -> String {
        let copy_of = |span: std::ops::Range<usize>| {
            let reference = &text[span];
            if !self.copies.contains_key(reference) {
                let definition = self
                    .module
                    .metadata(reference)
                    .filter(|definition| self.needs_copy(reference, definition))?;
                self.copies.insert(reference.to_owned(), patch.next_metadata(self.queue.len()));
                self.queue.push_back(definition);
            }
            self.copies.get(reference).cloned()
        };
        replace_symbols(text, b'!', copy_of).into_owned()
    }

    /// Lists count too: a loop's identity holds locations, and a subprogram lists its variables.
    fn needs_copy(&self, reference: &str, definition: &str) -> bool {
        reference == self.subprogram
            || self.is_local(reference)
            || list_items(definition).iter().any(|item| self.is_local(item))
    }

    fn is_local(&self, reference: &str) -> bool {
        let definition = self.module.metadata(reference).unwrap_or_default().trim_start_matches("distinct ");
        LOCAL_KINDS.iter().any(|kind| definition.starts_with(kind))
    }

    /// A subprogram may retain only its own nodes, and local types and statics stay with the original.
    fn retained_locals(&self, definition: &str) -> String {
        let Some((before, rest)) = definition.split_once("retainedNodes: ") else {
            return definition.to_owned();
        };
        let (list, after) = rest.split_at(rest.find([',', ')']).unwrap_or(rest.len()));
        let mut items = list_items(self.module.metadata(list).unwrap_or_default());
        items.retain(|item| self.is_local(item));
        format!("{before}retainedNodes: !{{{}}}{after}", items.join(", "))
    }
}

pub fn list_items(definition: &str) -> Vec<&str> {
    let items = definition
        .trim_start_matches("distinct ")
        .strip_prefix("!{")
        .and_then(|items| items.strip_suffix('}'));
    split_list(items.unwrap_or_default(), b',')
}
