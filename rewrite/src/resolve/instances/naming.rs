//! Gives each instance its name and linkage. The one that other files may use keeps the function's.

use std::collections::BTreeMap;

use super::{Instances, PLACEHOLDER};
use crate::ir::lex::{bare_name, replace_symbols};
use crate::ir::{Header, Patch, duplicate_debug_info};

impl Instances<'_> {
    /// Names the instances and puts them in their functions' places.
    pub(super) fn emit(&mut self, variables: Vec<(usize, String)>, patch: &mut Patch) {
        let mut texts: Vec<_> = self.all.iter_mut().map(|instance| instance.text.take()).collect();
        let is_public =
            |number: usize| self.all[number].context == self.public_context(self.all[number].entity);
        let mut by_entity: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (number, instance) in self.all.iter().enumerate() {
            let siblings = by_entity.entry(instance.entity).or_default();
            siblings.insert(if is_public(number) { 0 } else { siblings.len() }, number);
        }
        let mut names = vec![String::new(); self.all.len()];
        for (&entity, siblings) in &by_entity {
            let name = self.entity(entity).name;
            let numbered = (1..).map(|copy| format!("@\"{}.{copy}\"", bare_name(name)));
            let free = numbered.filter(|name| {
                [name.clone(), name.replace('"', "")]
                    .iter()
                    .all(|name| self.graph.module.entity(name).is_none())
            });
            siblings
                .iter()
                .zip([name.to_owned()].into_iter().chain(free))
                .for_each(|(&number, name)| names[number] = name);
        }
        let named = |text: &str| {
            replace_symbols(text, b'@', |span| {
                names.get(text[span].strip_prefix(PLACEHOLDER)?.parse::<usize>().ok()?).cloned()
            })
            .into_owned()
        };

        for (index, text) in variables {
            patch.replace(self.entity(index), named(&text));
        }
        for (entity, siblings) in by_entity {
            let is_compared = self.compared.contains(&entity);
            let entity = self.entity(entity);
            let mut definitions = String::new();
            for (position, number) in siblings.into_iter().enumerate() {
                let mut text = named(texts[number].take().as_deref().unwrap_or(entity.text));
                if !is_public(number) {
                    text.replace_range(
                        ..entity.first_line().len(),
                        &Header(entity.first_line()).file_local(&names[number]),
                    );
                }
                // The optimiser tells two functions' addresses apart only if those are significant.
                if is_compared && entity.first_line().contains(" unnamed_addr ") {
                    text = text.replacen(" unnamed_addr ", " ", 1);
                }
                definitions += &if position == 0 { text } else { duplicate_debug_info(&text, patch) };
            }
            patch.replace(entity, definitions);
        }
    }
}
