//! Who mentions whom in a module, and so who can lead to an atomic.

use atomicc_parser::ENZYME_CALL;

use super::outline::Outlines;
use crate::api;
use crate::enzyme::is_gradient_call;
use crate::ir::lex::symbols;
use crate::ir::{Call, Entity, Kind, Module, is_atomic};
use crate::reach::reachable;
use crate::{amdgpu, cpu, nvptx};

/// Every vector is indexed like the module's entities.
pub struct Graph<'a> {
    pub module: &'a Module<'a>,
    /// How often others name each entity.
    pub mentions: Vec<usize>,
    /// It has an atomic, or calls a function by name that leads to one so.
    pub calls_atomic: Vec<bool>,
    /// The same, for an atomic in inline assembly.
    pub calls_assembly: Vec<bool>,
    /// It may lead to an atomic in any way, through pointers and tables too.
    pub reaches_atomic: Vec<bool>,
    /// It has a block, or mentions what leads to one.
    pub reaches_block: Vec<bool>,
    /// The functions that may lead to an atomic and that a pointer may hold.
    pub pointees: Vec<usize>,
    pub has_label_addresses: Vec<bool>,
}

impl<'a> Graph<'a> {
    pub fn new(module: &'a Module<'a>, outlines: &Outlines) -> Graph<'a> {
        let entities = &module.entities;
        let is_users = |index: usize| {
            outlines.by_entity.contains_key(&index) || !api::is_device_library(entities[index].name)
        };
        let mut mentions = vec![0; entities.len()];
        let mut callers = vec![Vec::new(); entities.len()];
        let mut users = vec![Vec::new(); entities.len()];
        let mut has_label_addresses = vec![false; entities.len()];
        let mut is_pointee = vec![false; entities.len()];
        for (user, entity) in entities.iter().enumerate() {
            for name in symbols(entity.text, b'@').skip(1) {
                let Some(used) = module.index_of(&entity.text[name.clone()]) else { continue };
                mentions[used] += 1;
                has_label_addresses[used] |= entity.text[..name.start].ends_with("blockaddress(");
                if !is_users(user) || entity.name.starts_with("@llvm.") {
                    continue;
                }
                users[used].push(user);
                if entity.kind == Kind::Alias || entity.text[name.end..].starts_with('(') {
                    callers[used].push(user);
                } else {
                    is_pointee[used] = true;
                }
            }
        }

        let functions =
            || (0..entities.len()).filter(|&index| entities[index].kind == Kind::Function && is_users(index));
        let atomic: Vec<_> = functions().filter(|&index| has_atomic(&entities[index])).collect();
        let pointees_among = |reaching: &[bool]| {
            functions().filter(|&index| is_pointee[index] && reaching[index]).collect::<Vec<_>>()
        };
        let mut reaches_atomic = closure(atomic.iter().copied(), &users);
        if !pointees_among(&reaches_atomic).is_empty() {
            let calling_pointers = functions().filter(|&index| calls_a_pointer(&entities[index]));
            reaches_atomic = closure(atomic.iter().copied().chain(calling_pointers), &users);
        }
        Graph {
            module,
            mentions,
            has_label_addresses,
            calls_assembly: closure(
                atomic.iter().copied().filter(|&index| entities[index].text.contains(" asm ")),
                &callers,
            ),
            calls_atomic: closure(atomic.into_iter(), &callers),
            reaches_block: closure(
                outlines
                    .by_entity
                    .iter()
                    .filter(|(_, outline)| !outline.blocks.is_empty())
                    .map(|(&index, _)| index),
                &users,
            ),
            pointees: pointees_among(&reaches_atomic),
            reaches_atomic,
        }
    }

    /// The entity of this name, or the one that it is an alias of.
    pub fn definition(&self, name: &str) -> Option<usize> {
        let entity = self.module.entity(name)?;
        let name =
            if entity.kind == Kind::Alias { &entity.text[symbols(entity.text, b'@').nth(1)?] } else { name };
        self.module.index_of(name)
    }
}

/// Whether this instruction is an atomic in any of its forms.
pub fn performs_atomic(line: &str) -> bool {
    let is_atomic_call = |call: Call| {
        amdgpu::is_atomic_call(&call) || cpu::is_atomic_call(&call) || nvptx::is_atomic_call(line)
    };
    may_have_atomic(line) && (is_atomic(line) || Call::parse(line).is_some_and(is_atomic_call))
}

fn may_have_atomic(text: &str) -> bool {
    ["atomic", "cmpxchg", " asm ", "@llvm.amdgcn.ds.f"].iter().any(|word| text.contains(word))
}

/// A gradient that Enzyme is yet to make counts.
fn has_atomic(function: &Entity) -> bool {
    let has = |test: fn(&str) -> bool| function.text.lines().any(test);
    (may_have_atomic(function.text) && has(performs_atomic))
        || (function.text.contains(ENZYME_CALL) && has(is_gradient_call))
}

fn calls_a_pointer(function: &Entity) -> bool {
    symbols(function.text, b'%').any(|name| function.text[name.end..].starts_with('('))
}

fn closure(seeds: impl Iterator<Item = usize>, users: &[Vec<usize>]) -> Vec<bool> {
    let reached = reachable(seeds, |index| users[index].iter().copied());
    (0..users.len()).map(|index| reached.contains(&index)).collect()
}
