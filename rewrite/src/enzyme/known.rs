//! The functions that Enzyme has a rule for. It finds them by name or by address, so they have to stay as they are.

use std::collections::HashSet;

use atomicc_parser::ENZYME_CALL;

use super::math::is_math;
use crate::ir::lex::symbols;
use crate::ir::{Entity, Kind, Module};

/// How a producer of IR tells Enzyme of a function.
const ATTRIBUTES: [&str; 7] = [
    "\"enzyme_math\"",
    "\"enzyme_inactive\"",
    "\"enzyme_allocator\"",
    "\"enzyme_deallocator\"",
    "!enzyme_gradient ",
    "!enzyme_augment ",
    "!enzyme_derivative ",
];

pub fn functions<'a>(module: &Module<'a>) -> HashSet<&'a str> {
    let mut known = HashSet::new();
    for entity in &module.entities {
        let names = || Vec::from_iter(symbols(entity.text, b'@').map(|name| &entity.text[name]));
        let is_enzymes =
            |text: &str| module.entity(text).is_some_and(|text| text.text.contains(" c\"enzyme_"));
        match entity.kind {
            Kind::Function => known.extend(has_rule(module, entity).then_some(entity.name)),
            // Such a variable registers a custom derivative.
            Kind::Variable if entity.name.contains(ENZYME_CALL) => known.extend(names()),
            Kind::Variable if entity.name == "@llvm.global.annotations" => {
                known.extend(names().windows(2).filter(|pair| is_enzymes(pair[1])).map(|pair| pair[0]))
            }
            _ => {}
        }
    }
    known
}

fn has_rule(module: &Module, function: &Entity) -> bool {
    let (header, group) = (function.first_line(), module.attributes_of(function));
    is_math(function) || ATTRIBUTES.iter().any(|word| header.contains(word) || group.contains(word))
}
