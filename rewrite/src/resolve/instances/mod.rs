//! Writes a copy of a function for each context that it is reached in.

mod naming;
mod pointers;

use std::collections::{HashMap, HashSet};

use atomicc_parser::Options;

use super::api::{self, Api};
use super::context::Context;
use super::graph::{Graph, performs_atomic};
use super::outline::{Outline, Outlines};
use super::{Notice, Settings, Severity};
use crate::amdgpu::Tagger;
use crate::ir::lex::replace_symbols;
use crate::ir::{Builder, Entity, Header, Kind, Linkage, Patch, file_local_variable};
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

pub struct Outcome {
    pub has_tags: bool,
    pub notices: Vec<Notice>,
}

pub struct Instances<'a> {
    graph: &'a Graph<'a>,
    outlines: &'a Outlines<'a>,
    settings: &'a Settings<'a>,
    tagger: Option<Tagger>,
    all: Vec<Instance>,
    known: HashMap<(usize, Context), usize>,
    /// How many of `all` have their text.
    written: usize,
    /// The functions whose addresses we compare pointers with.
    compared: HashSet<usize>,
    notices: Vec<Notice>,
}

impl<'a> Instances<'a> {
    pub fn new(graph: &'a Graph<'a>, outlines: &'a Outlines<'a>, settings: &'a Settings<'a>) -> Self {
        let tagger = settings.amdgpu.as_ref().map(Tagger::new);
        Instances {
            graph,
            outlines,
            settings,
            tagger,
            all: Vec::new(),
            known: HashMap::new(),
            written: 0,
            compared: HashSet::new(),
            notices: Vec::new(),
        }
    }

    pub fn write(mut self, patch: &mut Patch) -> Result<Outcome, Error> {
        let concerned =
            |index: &usize| self.graph.reaches_atomic[*index] || self.outlines.by_entity.contains_key(index);
        let concerned: Vec<_> = (0..self.graph.module.entities.len()).filter(concerned).collect();
        let variables = self.add_roots(&concerned);
        self.write_pending(patch)?;
        // What is left is dead, or serves a device library.
        let reached: HashSet<_> = self.all.iter().map(|instance| instance.entity).collect();
        for index in concerned.into_iter().filter(|index| !reached.contains(index)) {
            self.instance(index, Context::unconstrained(true), None);
        }
        self.write_pending(patch)?;
        self.emit(variables, patch);
        Ok(Outcome { has_tags: self.tagger.is_some_and(|tagger| tagger.has_tags()), notices: self.notices })
    }

    fn entity(&self, index: usize) -> &'a Entity<'a> {
        &self.graph.module.entities[index]
    }

    fn is_kernel(&self, index: usize) -> bool {
        Header(self.entity(index).first_line()).is_kernel()
    }

    /// Whether another file's copy of this entity may differ from ours.
    fn differs_by_file(&self, index: usize) -> bool {
        self.graph.reaches_atomic[index]
            && (self.graph.reaches_block[index] || !self.settings.flags.is_empty())
    }

    fn is_merged_by_linker(&self, index: usize) -> bool {
        matches!(self.entity(index).linkage, Linkage::Inline | Linkage::Instantiated)
    }

    /// The context of the copy that keeps the function's name and linkage.
    fn public_context(&self, index: usize) -> Context {
        if self.is_kernel(index) {
            return Context::default()
                .continuing(self.settings.target_regions.around(self.entity(index).name));
        }
        self.context_for_anyone(index, self.is_merged_by_linker(index) && self.differs_by_file(index))
    }

    fn context_for_anyone(&self, index: usize, is_shared: bool) -> Context {
        Context::unconstrained(is_shared).calling(
            Api::of(self.entity(index).name),
            Options::default(),
            self.settings.flags,
        )
    }

    /// Asks for the instances that must exist, and returns the new text of variables that point to functions.
    fn add_roots(&mut self, concerned: &[usize]) -> Vec<(usize, String)> {
        for &index in concerned {
            let may_vanish = matches!(self.entity(index).linkage, Linkage::Local | Linkage::Inline);
            if !may_vanish || self.is_kernel(index) {
                self.instance(index, self.public_context(index), None);
            }
        }
        let mut variables = Vec::new();
        for (index, entity) in self
            .graph
            .module
            .entities
            .iter()
            .enumerate()
            .filter(|(_, entity)| matches!(entity.kind, Kind::Variable | Kind::Alias))
        {
            // A virtual table goes with the functions in it, or the linker would swap them all at once.
            let goes_local = entity.linkage == Linkage::Inline
                && api::is_virtual_table(entity.name)
                && self.differs_by_file(index);
            let is_ours = entity.kind == Kind::Variable
                && !entity.name.starts_with("@llvm.")
                && (goes_local || !self.is_merged_by_linker(index));
            let text = replace_symbols(entity.text, b'@', |name| {
                let used = self.graph.module.index_of(&entity.text[name])?;
                let context =
                    if is_ours { self.context_for_anyone(used, false) } else { self.public_context(used) };
                self.instance(used, context, None)
            });
            if goes_local {
                variables.push((index, file_local_variable(entity.name, &text)));
            } else if text != entity.text {
                variables.push((index, text.into_owned()));
            }
        }
        variables
    }

    /// A name for the function in this context, or `None` if it is no function of concern.
    fn instance(&mut self, index: usize, mut context: Context, origin: Option<&Location>) -> Option<String> {
        let entity = self.entity(index);
        if entity.kind != Kind::Function
            || !(self.graph.reaches_atomic[index] || self.outlines.by_entity.contains_key(&index))
        {
            return None;
        }
        context.is_shared &= self.differs_by_file(index) && entity.linkage != Linkage::Strong;
        if !self.graph.reaches_atomic[index]
            || entity.linkage == Linkage::Replaceable
            || self.is_kernel(index)
        {
            context = self.public_context(index);
        }
        let number = *self.known.entry((index, context)).or_insert_with(|| {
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
            let mut builder = Builder::new(text);
            let mut replacements = HashMap::new();
            for (index, line) in outline.function.lines.iter().enumerate() {
                let origin = outline.block(index).map(|block| &block.location).or(origin.as_ref());
                let site = Site { line, context, blocks: outline.options(index), origin };
                let replacement = if performs_atomic(line) {
                    self.tag(&site, entity, &mut builder)?
                } else {
                    self.redirect(&site, &mut builder)
                };
                replacements.extend(replacement.map(|text| (index, text)));
            }
            if marked.is_some() || !replacements.is_empty() {
                let mut function = outline.function.clone();
                function.replace_lines(replacements);
                self.all[self.written].text = Some(function.text());
            }
            patch.declare(builder.declarations);
            self.written += 1;
        }
        Ok(())
    }

    fn tag(&mut self, site: &Site, function: usize, builder: &mut Builder) -> Result<Option<String>, Error> {
        let function = api::qualified_name(self.entity(function).name).join("::");
        let Some(tagger) = &mut self.tagger else { return Ok(None) };
        let options = site.context.options(site.blocks, self.settings.flags);
        if let Some(instruction) = tagger.unsafe_fixed_instruction(site.line, options) {
            let from_blocks = site.context.options(site.blocks, super::Flags::default());
            let is_asked_by_block = tagger.unsafe_fixed_instruction(site.line, from_blocks).is_some();
            self.notices.push(Notice {
                location: site.origin.filter(|_| is_asked_by_block).cloned(),
                severity: if is_asked_by_block { Severity::Error } else { Severity::Unreached },
                message: format!("'{instruction}' in '{function}' is less safe than the atomic options ask for, and cannot be replaced"),
            });
        }
        tagger.tag(site.line, options, builder)
    }

    /// Points the functions that a line mentions at their right instances.
    fn redirect(&mut self, site: &Site, builder: &mut Builder) -> Option<String> {
        let line = replace_symbols(site.line, b'@', |span| {
            let name = &site.line[span.clone()];
            if site.line[span.end..].starts_with('(') && !api::is_outlined(name) {
                return self.callee(self.graph.definition(name)?, site);
            }
            let index = self.graph.module.index_of(name).filter(|&index| self.graph.reaches_atomic[index])?;
            let context = if api::is_outlined(name) {
                site.context.continuing(site.blocks)
            } else {
                self.context_for_anyone(index, site.context.is_shared)
            };
            self.instance(index, context, site.origin)
        });
        self.redirect_pointer(&Site { line: &line, ..*site }, builder)
            .or_else(|| (line != site.line).then(|| line.into_owned()))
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
