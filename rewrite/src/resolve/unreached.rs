//! `-Watomic-unreached`: a block whose only atomics are in functions that it does not govern.

use std::collections::{BTreeMap, HashSet};

use atomicc_parser::{ENZYME_CALL, Key};

use super::graph::{Graph, performs_atomic};
use super::outline::Outlines;
use super::{Flags, Notice, Severity};
use crate::api::{self, Api};
use crate::enzyme::is_gradient_call;
use crate::ir::Entity;
use crate::ir::lex::symbols;

/// A block counts as one, however many instantiations it has.
pub fn notices(graph: &Graph, outlines: &Outlines) -> Vec<Notice> {
    let mut governing = HashSet::new();
    let mut missed = BTreeMap::new();
    let outside_apis = outlines
        .by_entity
        .iter()
        .filter(|&(&entity, _)| Api::of(graph.module.entities[entity].name).is_none());
    for (_, outline) in outside_apis {
        for (index, line) in
            outline.function.lines.iter().enumerate().filter(|&(index, _)| outline.block_at[index].is_some())
        {
            let locations =
                || outline.ancestry(outline.block_at[index]).map(|block| &outline.blocks[block].location);
            let through_calls = outline.options(index).get(Key::ThroughCalls);
            if performs_atomic(line) || is_gradient_call(line) {
                governing.extend(locations());
            }
            for span in symbols(line, b'@') {
                let name = &line[span.clone()];
                if !graph.definition(name).is_some_and(|callee| graph.calls_atomic[callee]) {
                    continue;
                }
                if through_calls == Some(true) || Api::of(name).is_some() || api::is_outlined(name) {
                    governing.extend(locations());
                } else if through_calls.is_none() && line[span.end..].starts_with('(') {
                    locations().for_each(|location| _ = missed.entry(location).or_insert(name));
                }
            }
        }
    }
    missed.retain(|location, _| !governing.contains(location));
    let notice = |(location, callee): (&crate::Location, &str)| Notice {
        location: Some(location.clone()),
        severity: Severity::UNREACHED,
        message: format!(
            "atomic block governs no atomic, but calls {} has one; add 'through_calls' to reach it",
            describe(callee)
        ),
    };
    missed.into_iter().map(notice).collect()
}

/// Options cannot reach the atomics of an Enzyme that runs after us.
pub fn later_gradients(graph: &Graph, flags: Flags) -> Option<Notice> {
    let is_governed = |(index, entity): (usize, &Entity)| {
        let may_be_governed = !flags.is_empty() || graph.reaches_block[index];
        may_be_governed && entity.text.contains(ENZYME_CALL) && entity.text.lines().any(is_gradient_call)
    };
    graph.module.entities.iter().enumerate().any(is_governed).then(|| Notice {
        location: None,
        severity: Severity::UNREACHED,
        message: "atomic options cannot reach the gradients of an Enzyme that runs later; \
                  load it as a plugin here, or name it with -fatomic-enzyme="
            .to_owned(),
    })
}

fn describe(callee: &str) -> String {
    match api::display_name(callee).as_str() {
        "" => "a function that".to_owned(),
        name => format!("'{name}', which"),
    }
}
