//! Puts one atomic operation in the place of a promised call to an atomic API that is written as a loop.

use std::collections::HashMap;
use std::rc::Rc;

use atomicc_parser::{Key, Options, Order};

use super::{Instances, Site};
use crate::Target;
use crate::api::Api;
use crate::ir::{Atomic, Builder, Call, Entity, Function, Kind, Linkage, Module, is_atomic};
use crate::tagging::{Ask, Written};
use crate::written_loops::{Argument, Program, Update};
use crate::{Error, stand_ins};

#[derive(Default)]
pub struct Loops<'a> {
    functions: HashMap<usize, Rc<Function<'a>>>,
    updates: HashMap<(usize, Vec<Argument>), Option<Update>>,
}

impl<'a> Program<'a> for Instances<'a> {
    fn module(&self) -> &'a Module<'a> {
        self.graph.module
    }

    fn function(&mut self, name: &str) -> Option<(usize, Rc<Function<'a>>)> {
        let index = self.graph.definition(name).filter(|&index| {
            self.entity(index).kind == Kind::Function && self.linkage(index) != Linkage::Replaceable
        })?;
        let (text, outline) = (self.entity(index).text, self.outlines.by_entity.get(&index));
        let read =
            || outline.map_or_else(|| Function::parse(text), |outline| outline.function.clone()).into();
        Some((index, self.loops.functions.entry(index).or_insert_with(read).clone()))
    }
}

impl Instances<'_> {
    /// The tagged text for this line of `function`, if it is such a call.
    pub(super) fn replace_loop(
        &mut self,
        site: &Site,
        function: &Entity,
        builder: &mut Builder,
    ) -> Result<Option<String>, Error> {
        let Some((call, update)) = self.update_at(site) else { return Ok(None) };
        let (inside, written) = self.exchange_site(site, &update);
        let options = inside.context.options(inside.blocks, self.settings.flags);
        let mut operation = update.operation();
        let stands_for = stand_ins::name_for(&operation).unwrap_or_default();
        Ask { options, written, attributes: "", origin: None }.set_orders(&mut operation);
        if !replaces_loops(options) || (update.looks_first() && operation.order != Order::Relaxed) {
            return Ok(None);
        }
        let has_instruction = matches!(self.settings.target, Target::Amdgpu(target) if target.has_extremes(&operation.value.ty));
        let on_bits = !has_instruction && promises_memory(options);
        let Some(text) = update.replace(site.line, &call, on_bits, builder) else { return Ok(None) };

        let mut fragment = Function { header: "".into(), lines: text.lines().map(Into::into).collect() };
        let mut tagged = HashMap::new();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| is_atomic(line)) {
            let is_stand_in =
                Atomic::parse(line).is_some_and(|atomic| atomic.operation == stand_ins::STAND_IN);
            let written =
                Written { was_loop: true, stands_for: if is_stand_in { stands_for } else { "" }, ..written };
            tagged.extend(
                self.tag(&Site { line, ..inside }, written, function, builder)?.map(|text| (index, text)),
            );
        }
        fragment.replace_lines(tagged);
        Ok(Some(fragment.lines.join("\n")))
    }

    fn update_at<'s>(&mut self, site: &Site<'s>) -> Option<(Call<'s>, Update)> {
        let call = Call::parse(site.line).filter(|_| !matches!(self.settings.target, Target::Cpu))?;
        let callee = self.graph.definition(call.callee).filter(|&index| self.graph.calls_atomic[index])?;
        let context =
            site.context.calling(Api::of(self.entity(callee).name), site.blocks, self.settings.flags);
        if !context.is_in_api() || !replaces_loops(context.options(Options::default(), self.settings.flags)) {
            return None;
        }
        let key = (callee, Argument::all_of(&call));
        if !self.loops.updates.contains_key(&key) {
            let update = Update::of(self, call.callee, &key.1);
            self.loops.updates.insert(key.clone(), update);
        }
        // An `invoke` also ends a basic block.
        (crate::ir::opcode(site.line) == "call").then_some((call, self.loops.updates[&key].clone()?))
    }

    /// What governs the loop's compare-exchange, when it is reached from `call`.
    fn exchange_site<'s>(&self, call: &Site<'s>, update: &Update) -> (Site<'s>, Written) {
        let (mut site, mut written) = (*call, Written::default());
        for &(entity, line) in update.trail() {
            let outline = self.outlines.by_entity.get(&entity);
            site.context =
                site.context.calling(Api::of(self.entity(entity).name), site.blocks, self.settings.flags);
            site.blocks = outline.map(|outline| outline.options(line)).unwrap_or_default();
            written = outline.and_then(|outline| outline.written.get(&line).copied()).unwrap_or_default();
        }
        (site, written)
    }
}

/// Not the promise about denormals, which some clangs make of `-munsafe-fp-atomics`.
fn replaces_loops(options: Options) -> bool {
    promises_memory(options) || options.get(Key::Aggregate) == Some(true)
}

fn promises_memory(options: Options) -> bool {
    Key::MEMORY.iter().any(|&key| options.get(key) == Some(true))
}

/// A loop is safe on any memory, so what replaces it assumes nothing that was not promised.
pub fn as_safe_as_a_loop(mut options: Options) -> Options {
    Key::PROMISES.into_iter().for_each(|key| options.set(key, options.get(key).or(Some(false))));
    options
}
