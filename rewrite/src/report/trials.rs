//! What an atomic would become under other options. It is resolved, lowered and compiled with them, so a remedy
//! is never a guess.

use std::collections::{BTreeSet, HashMap};

use atomicc_parser::Options;

use super::outcomes::{self, Outcome};
use super::specimens::{Specimen, portable};
use super::{Compiler, lower, sites};
use crate::ir::{Kind, Module};
use crate::reach::reachable;
use crate::{Error, Flags, Settings};

pub struct Trials<'a> {
    unoptimised: &'a Module<'a>,
    settings: &'a Settings<'a>,
    /// `None` until the next round.
    outcomes: HashMap<(Specimen, Options), Option<Outcome>>,
    /// For each function that a specimen calls, the module that it needs.
    supports: HashMap<String, String>,
}

impl<'a> Trials<'a> {
    pub fn new(unoptimised: &'a Module<'a>, settings: &'a Settings<'a>) -> Self {
        Trials { unoptimised, settings, outcomes: HashMap::new(), supports: HashMap::new() }
    }

    /// It is empty if the backend rejects it, and `None` if it has yet to be tried. Trials wait for each other, since each run of the backend takes time.
    pub fn outcome(&mut self, specimen: &Specimen, options: Options) -> Option<Outcome> {
        self.outcomes.entry((specimen.clone(), options)).or_default().clone()
    }

    pub fn run(&mut self, compiler: &mut dyn Compiler) -> Result<(), Error> {
        let pending = self.outcomes.iter().filter(|(_, outcome)| outcome.is_none());
        let pending: Vec<_> = pending.map(|(trial, _)| trial.clone()).collect();
        let mut all = String::new();
        for (number, (specimen, options)) in pending.iter().enumerate() {
            all += &self.resolve(number, specimen, *options)?;
        }
        let mut outcomes = outcomes::read(&lower(&all, self.settings.target, compiler)?, compiler)?;
        for (number, trial) in pending.into_iter().enumerate() {
            self.outcomes
                .insert(trial, Some(outcomes.remove(&number).and_then(Result::ok).unwrap_or_default()));
        }
        Ok(())
    }

    /// The specimen's function with its tags, and the declarations that it needs.
    fn resolve(&mut self, number: usize, specimen: &Specimen, options: Options) -> Result<String, Error> {
        // The number keeps clear of those in the support.
        let (name, group) = (format!("@atomicc.trial{number}"), format!("#trial{number}"));
        let attributes = format!("attributes {group} = {{ {} }}\n", specimen.attributes);
        let support = specimen.callee.as_ref().map_or("", |callee| {
            self.supports.entry(callee.clone()).or_insert_with(|| support(self.unoptimised, callee))
        });
        let ir = [support, &specimen.definition(&name, &group, &sites::number_suffix(number)), &attributes]
            .concat();
        let mut flags = Flags::default();
        flags.set_build_wide(options);
        let mut resolved = Vec::new();
        crate::resolve(&ir, &Settings { flags, is_whole_program: true, ..*self.settings }, &mut resolved)?;
        let resolved = String::from_utf8_lossy(&resolved);
        let module = Module::parse(&resolved);
        let kept =
            module.entities.iter().filter(|entity| entity.name == name || entity.kind == Kind::Declaration);
        Ok(kept.map(|entity| format!("{}\n", entity.text)).collect::<String>() + &attributes)
    }
}

/// A function, all that it names, and the types.
fn support(module: &Module, callee: &str) -> String {
    let reached = reachable(module.index_of(callee), |index| module.mentions(module.entities[index].text));
    let lines =
        BTreeSet::from_iter(reached).into_iter().flat_map(|index| module.entities[index].text.lines());
    lines.fold(module.preamble().to_owned(), |text, line| text + &portable(line, module) + "\n")
}
