//! Records an atomic's options on it, before the optimiser runs.

use std::collections::HashSet;

use atomicc_parser::Options;

use super::architectures::Architecture;
use super::{Target, builtins, metadata, rules, spellings};
use crate::Error;
use crate::ir::{Builder, Call, Rmw, opcode, split_result};
use crate::request::{MOST_TAGS, Request, Stances};

pub struct Tagger {
    architecture: &'static Architecture,
    tags: HashSet<String>,
}

impl Tagger {
    pub fn new(target: &Target) -> Tagger {
        Tagger { architecture: Architecture::named(&target.architecture), tags: HashSet::new() }
    }

    pub fn has_tags(&self) -> bool {
        !self.tags.is_empty()
    }

    /// The text that replaces an atomic, or `None` if `options` change nothing about it.
    pub fn tag(
        &mut self,
        line: &str,
        options: Options,
        builder: &mut Builder,
    ) -> Result<Option<String>, Error> {
        if opcode(line) != "atomicrmw" || !options.names_a_promise() {
            return Ok(self.loop_for_builtin(line, options, builder));
        }
        let mut rmw = Rmw::parse(line).ok_or_else(|| Error::unreadable(line))?;
        let assumed = metadata::take(&mut rmw);
        let stances = Stances::new(options, |key| assumed.has(key));
        rmw.scope = Request { stances, is_add: rmw.operation == "add", scope: rmw.scope }.tag();
        self.tags.insert(rmw.scope.clone());
        if self.tags.len() > MOST_TAGS {
            return Err(Error::TooManyRequests(MOST_TAGS));
        }
        Ok(Some(format!("  {} = {rmw}", split_result(line).0.ok_or_else(|| Error::unreadable(line))?)))
    }

    /// A builtin has no scope to carry a tag in, so it gets its loop now.
    fn loop_for_builtin(&self, line: &str, options: Options, builder: &mut Builder) -> Option<String> {
        let rmw =
            builtins::pointer_builtin(&Call::parse(line)?).filter(|rmw| self.is_ruled_out(rmw, options))?;
        Some(builder.replace(line, &rmw.value.ty, |builder| {
            spellings::safe_loop(builder, &rmw, self.architecture, builtins::on_shared_memory)
        }))
    }

    /// The name of an instruction in `line` that `options` rule out and that we cannot replace.
    pub fn unsafe_fixed_instruction<'a>(&self, line: &'a str, options: Options) -> Option<&'a str> {
        let instructions = builtins::fixed_instructions(&Call::parse(line)?);
        instructions.into_iter().find(|(_, rmw)| self.is_ruled_out(rmw, options)).map(|(name, _)| name)
    }

    fn is_ruled_out(&self, rmw: &Rmw, options: Options) -> bool {
        rules::needs_loop(rmw, Stances::new(options, |_| true), false, self.architecture)
    }
}
