//! Writes a copy of a function for each context that it is reached in.

mod linkage;
mod loops;
mod naming;
mod pointers;

use std::collections::{HashMap, HashSet};

use atomicc_parser::{Key, Options};

use super::context::Context;
use super::graph::{Graph, performs_atomic};
use super::outline::{Outline, Outlines};
use super::{ApiCalls, Notice, Resolved, Settings, Severity};
use crate::api::{self, Api};
use crate::enzyme::{Gradients, Notes, is_gradient_call};
use crate::ir::lex::replace_symbols;
use crate::ir::{Atomic, Builder, Call, Entity, Kind, Linkage, Patch, location};
use crate::tagging::{Ask, Tagger, Written, shortfall_message};
use crate::{Error, Location};

/// Stands for an instance's name, which is settled only when all of a function's instances are known.
const PLACEHOLDER: &str = "@atomicc.instance.";

struct Instance {
    entity: usize,
    context: Context,
    /// The nearest block on the way here, to blame for what cannot be honoured.
    origin: Option<Location>,
    /// `None` while it is the module's own text.
    text: Option<String>,
}

pub struct Instances<'a> {
    graph: &'a Graph<'a>,
    outlines: &'a Outlines<'a>,
    settings: &'a Settings<'a>,
    tagger: Box<dyn Tagger + 'a>,
    /// C's `atomic_flag` is used through macros, so any byte may be one.
    has_flag_type: bool,
    is_changed: bool,
    all: Vec<Instance>,
    /// With the block that a copy is for, if it is for only one.
    known: HashMap<(usize, Context, Option<Location>), usize>,
    /// How many of `all` have their text.
    written: usize,
    /// The functions whose addresses we compare pointers with.
    compared: HashSet<usize>,
    loops: loops::Loops<'a>,
    notices: Vec<Notice>,
    api_calls: ApiCalls,
    /// For Enzyme, if we are to run it.
    notes: Option<Notes>,
}

impl<'a> Instances<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        outlines: &'a Outlines<'a>,
        settings: &'a Settings<'a>,
        notes: Option<Notes>,
    ) -> Self {
        Instances {
            graph,
            outlines,
            settings,
            tagger: settings.target.tagger(),
            has_flag_type: graph.module.type_definition("%struct.atomic_flag").is_some(),
            is_changed: false,
            all: Vec::new(),
            known: HashMap::new(),
            written: 0,
            compared: HashSet::new(),
            loops: loops::Loops::default(),
            notices: Vec::new(),
            api_calls: ApiCalls::new(),
            notes,
        }
    }

    pub fn write(mut self, patch: &mut Patch) -> Result<Resolved, Error> {
        let concerned: Vec<_> =
            (0..self.graph.module.entities.len()).filter(|&index| self.is_concerned(index)).collect();
        let variables = self.add_roots(&concerned);
        self.write_pending(patch)?;
        // What is left is dead, or a device library's helper. Only markers, the linker and `-O0` make it matter.
        let reached: HashSet<_> = self.all.iter().map(|instance| instance.entity).collect();
        for index in concerned.into_iter().filter(|index| !reached.contains(index)) {
            if self.outlines.by_entity.contains_key(&index)
                || self.linkage(index) == Linkage::Inline
                || self.graph.mentions[index] == 0
            {
                self.instance(index, self.public_context(index), None);
            }
        }
        self.write_pending(patch)?;
        self.emit(variables, patch);
        Ok(Resolved {
            has_tags: self.tagger.has_tags(),
            is_changed: self.is_changed,
            notices: self.notices,
            api_calls: self.api_calls,
            gradients: self.notes.map(Gradients::new),
        })
    }

    fn entity(&self, index: usize) -> &'a Entity<'a> {
        &self.graph.module.entities[index]
    }

    fn is_concerned(&self, index: usize) -> bool {
        self.graph.reaches_atomic[index] || self.outlines.by_entity.contains_key(&index)
    }

    /// A name for the function in this context, or `None` if it is no function of concern.
    fn instance(&mut self, index: usize, mut context: Context, origin: Option<&Location>) -> Option<String> {
        if self.entity(index).kind != Kind::Function || !self.is_concerned(index) {
            return None;
        }
        context.is_shared &= self.differs_by_file(index) && self.linkage(index) != Linkage::Strong;
        if !self.graph.reaches_atomic[index] || self.cannot_be_copied(index) || self.is_kernel(index) {
            context = self.public_context(index);
        }
        // Assembly may give one block the order that it asks for and not the next, and the error must say which.
        let may_fall_short =
            self.graph.calls_assembly[index] && context.is_in_api() && context.caller.names_scope_or_order();
        let block = origin.filter(|_| may_fall_short).cloned();
        let number = *self.known.entry((index, context, block)).or_insert_with(|| {
            self.all.push(Instance { entity: index, context, origin: origin.cloned(), text: None });
            self.all.len() - 1
        });
        Some(format!("{PLACEHOLDER}{number}"))
    }

    fn write_pending(&mut self, patch: &mut Patch) -> Result<(), Error> {
        while let Some(&Instance { entity, context, ref origin, .. }) = self.all.get(self.written) {
            let origin = origin.clone();
            let text = self.entity(entity).text;
            let marked = self.outlines.by_entity.get(&entity);
            let mut plain = None;
            let outline = marked.unwrap_or_else(|| plain.insert(Outline::plain(text)));
            let mut function = outline.function.clone();
            if marked.is_some() {
                function.renumber();
            }
            let mut builder = Builder::new(text);
            let mut replacements = HashMap::new();
            for (index, line) in function.lines.iter().enumerate() {
                let origin = outline.block(index).map(|block| &block.location).or(origin.as_ref());
                let site = Site { line, context, blocks: outline.options(index), origin };
                let written = outline.written.get(&index).copied();
                let replacement = if written.is_some() || performs_atomic(line) {
                    self.tag(&site, written.unwrap_or_default(), self.entity(entity), &mut builder)?
                } else {
                    self.note_api_call(&site);
                    let operation = self.replace_loop(&site, self.entity(entity), &mut builder)?;
                    operation.or_else(|| self.redirect(&site, &mut builder))
                };
                let noted = self.notes.as_mut().and_then(|notes| {
                    let options = context.options(site.blocks, self.settings.flags);
                    notes.note(replacement.as_deref().unwrap_or(line), site.blocks, options)
                });
                replacements.extend(noted.or(replacement).map(|text| (index, text)));
            }
            if marked.is_some() || !replacements.is_empty() {
                function.replace_lines(replacements);
                self.all[self.written].text = Some(function.text());
            }
            patch.declare(builder.declarations);
            self.written += 1;
        }
        Ok(())
    }

    fn tag(
        &mut self,
        site: &Site,
        mut written: Written,
        function: &Entity,
        builder: &mut Builder,
    ) -> Result<Option<String>, Error> {
        let options = site.context.options(site.blocks, self.settings.flags);
        if let Some(instruction) = self.tagger.shortfall(site.line, options) {
            let from_blocks = site.context.options(site.blocks, super::Flags::default());
            let is_asked_by_block = self.tagger.shortfall(site.line, from_blocks).is_some();
            self.notices.push(Notice {
                location: site.origin.filter(|_| is_asked_by_block).cloned(),
                severity: if is_asked_by_block { Severity::Error } else { Severity::UNREACHED },
                message: shortfall_message(instruction, &api::display_name(function.name)),
            });
        }
        let api = site.context.api();
        let may_be_flag = || Atomic::parse(site.line).is_some_and(|atomic| atomic.value.ty == "i8");
        written.is_lock |= api.is_lock || (self.has_flag_type && may_be_flag());
        written.keeps_system_scope |= api.is_system;
        let ask = Ask {
            options: if written.was_loop { loops::as_safe_as_a_loop(options) } else { options },
            written,
            attributes: self.graph.module.attributes_of(function),
            origin: site.origin,
        };
        let replacement = self.tagger.tag(site.line, &ask, builder)?;
        self.is_changed |= replacement.is_some();
        Ok(replacement)
    }

    fn note_api_call(&mut self, site: &Site) -> Option<()> {
        let call = (!site.context.is_in_api() && site.line.contains(", !dbg "))
            .then(|| Call::parse(site.line))??;
        let context = site.context.calling(Some(Api::of(call.callee)?), site.blocks, self.settings.flags);
        let asked = context.options(Options::default(), self.settings.flags);
        let known = self.api_calls.entry(location(site.line)?.to_owned()).or_insert(asked);
        if *known != asked {
            *known = known.only_safety().over(asked.only_safety());
        }
        Some(())
    }

    /// Points the functions that a line mentions at their right instances.
    fn redirect(&mut self, site: &Site, builder: &mut Builder) -> Option<String> {
        let line = replace_symbols(site.line, b'@', |span| {
            let name = &site.line[span.clone()];
            let index = self.graph.definition(name).filter(|&index| self.graph.reaches_atomic[index])?;
            if api::is_outlined(name) {
                self.instance(index, site.context.continuing(site.blocks), site.origin)
            } else if site.line[span.end..].starts_with('(') || self.is_differentiated_through(site) {
                self.notices.extend(self.out_of_reach(index, site));
                self.callee(index, site)
            } else {
                self.address_of(self.graph.module.index_of(name)?)
            }
        });
        self.redirect_pointer(&Site { line: &line, ..*site }, builder)
            .or_else(|| (line != site.line).then(|| line.into_owned()))
    }

    /// Whether the line gives Enzyme a function to run, inside a block that holds in all that it calls.
    fn is_differentiated_through(&self, site: &Site) -> bool {
        site.blocks.over(site.context.caller).get(Key::ThroughCalls) == Some(true)
            && is_gradient_call(site.line)
    }

    /// Tells of a call that a block would govern, if only its callee could be copied.
    fn out_of_reach(&self, callee: usize, site: &Site) -> Option<Notice> {
        let name = self.cannot_be_copied(callee).then(|| self.entity(callee).name)?;
        let asked = site.context.calling(Api::of(name), site.blocks, self.settings.flags).caller;
        (asked.makes_a_promise() || asked.asks_for_safety()).then(|| Notice {
            location: site.origin.cloned(),
            severity: if asked.asks_for_safety() { Severity::Error } else { Severity::UNREACHED },
            message: format!(
                "atomic options cannot reach '{}', which is weak or takes a label's address",
                api::display_name(name)
            ),
        })
    }

    fn callee(&mut self, index: usize, site: &Site) -> Option<String> {
        let name = self.graph.reaches_atomic[index].then(|| self.entity(index).name)?;
        self.instance(
            index,
            site.context.calling(Api::of(name), site.blocks, self.settings.flags),
            site.origin,
        )
    }
}

/// One line of one instance.
#[derive(Clone, Copy)]
struct Site<'a> {
    line: &'a str,
    context: Context,
    blocks: Options,
    origin: Option<&'a Location>,
}
