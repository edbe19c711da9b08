//! How the blocks around a read, and the options at a call of Enzyme, ride through the optimiser.
//!
//! A read's options travel as an alias scope that nothing is in. Hoisting and promotion keep such a scope, inlining
//! adds the call's to it, and a merge keeps only what both reads have. A read that has none has lost it.

use std::collections::HashMap;

use atomicc_parser::{Key, Options};

use super::is_gradient_call;
use crate::ir::lex::parenthesised;
use crate::ir::{Call, Function, Kind, Module, Patch, attachment, list_items, opcode, with_attachment};

/// It ends a line from [`Notes::note`] to [`Notes::attach`].
const COMMENT: &str = " ; atomicc.note ";
const SCOPE: &str = "!{!\"atomicc.note.";
const CALL_ATTRIBUTE: &str = "\"atomicc.note\"=\"";

/// These vendors' functions are a read and nothing else.
const READING_FUNCTIONS: [&str; 2] = ["__ldg", "nontemporal_load"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Note {
    /// Its own blocks, and the safety that a caller's block may ask of it.
    Read {
        blocks: Options,
        inherited: Options,
    },
    Call(Options),
    /// All that holds at a call of Enzyme, the flags included.
    Gradient(Options),
}

/// What governs the reads of a function from outside it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Surroundings {
    callers: Options,
    gradient: Options,
}

/// Each distinct note has a number, which stands for it in IR.
#[derive(Default)]
pub struct Notes {
    all: Vec<Note>,
    numbers: HashMap<Note, usize>,
}

impl Notes {
    fn number(&mut self, note: Note) -> usize {
        *self.numbers.entry(note).or_insert_with(|| {
            self.all.push(note);
            self.all.len() - 1
        })
    }

    /// The text of an instruction with a note, if it needs one. `options` is what an atomic there would get.
    pub fn note(&mut self, text: &str, blocks: Options, options: Options) -> Option<String> {
        let line = text.rsplit('\n').next()?;
        if is_gradient_call(line) {
            let call = Call::parse(line)?;
            let after = parenthesised(&line[call.callee_at + call.callee.len()..])?.1;
            let number = self.number(Note::Gradient(options));
            return Some(format!("{} {CALL_ATTRIBUTE}{number}\"{after}", &text[..text.len() - after.len()]));
        }
        let note = match opcode(line) {
            _ if blocks.is_empty() => return None,
            _ if is_access(line) => Note::Read { blocks, inherited: Options::default() },
            "call" if READING_FUNCTIONS.iter().any(|name| line.contains(name)) => {
                Note::Call(through_calls(blocks))
            }
            "call" if !line.contains("@llvm.") => Note::Call(blocks),
            _ => return None,
        };
        Some(format!("{text}{COMMENT}{}", self.number(note)))
    }

    /// Turns the notes in resolved IR into alias scopes.
    pub(super) fn attach(&mut self, ir: &str) -> String {
        let module = Module::parse(ir);
        let mut patch = Patch::new(&module);
        let inherited = self.inherited_safety(&module);
        let can_lose_safety = !self.all_safety().is_empty();
        let domain = patch.add_metadata("!{!\"atomicc\"}");
        let mut lists = HashMap::new();
        for (index, entity) in module.entities.iter().enumerate() {
            if entity.kind != Kind::Function || !(can_lose_safety || entity.text.contains(COMMENT)) {
                continue;
            }
            let mut function = Function::parse(entity.text);
            for text in &mut function.lines {
                let (line, note) = self.split_note(text);
                let note = match note {
                    Some(Note::Read { blocks, .. }) => Note::Read { blocks, inherited: inherited[index] },
                    Some(note) => note,
                    None if can_lose_safety && is_access(line) => {
                        Note::Read { blocks: Options::default(), inherited: inherited[index] }
                    }
                    None => continue,
                };
                let (number, others) =
                    (self.number(note), attachment(line, "!noalias").and_then(|list| module.metadata(list)));
                let list = lists.entry((number, others)).or_insert_with(|| {
                    let scope = patch.add_metadata(&format!("{SCOPE}{number}\", {domain}}}"));
                    patch.add_metadata(&format!(
                        "!{{{}}}",
                        [list_items(others.unwrap_or_default()), vec![&scope]].concat().join(", ")
                    ))
                });
                *text = with_attachment(line, "!noalias", Some(list)).into();
            }
            patch.replace(entity, function.text());
        }
        patch.into_text()
    }

    fn split_note<'t>(&self, line: &'t str) -> (&'t str, Option<Note>) {
        let split = line.rsplit_once(COMMENT).and_then(|(line, number)| Some((line, self.get(number)?)));
        split.map_or((line, None), |(line, note)| (line, Some(note)))
    }

    fn get(&self, number: &str) -> Option<Note> {
        self.all.get(number.split('"').next()?.parse::<usize>().ok()?).copied()
    }

    /// For each entity, the safety that some chain of calls may ask of it. A merge could lose the calls' own notes.
    fn inherited_safety(&self, module: &Module) -> Vec<Options> {
        let mut inherited = vec![Options::default(); module.entities.len()];
        let passes_on = |blocks: &Options| blocks.get(Key::ThroughCalls) == Some(true);
        if !self.all.iter().any(|note| matches!(note, Note::Call(blocks) if passes_on(blocks))) {
            return inherited;
        }
        let mut pending = Vec::new();
        for line in module.entities.iter().flat_map(|entity| entity.text.lines()) {
            if let (line, Some(Note::Call(blocks))) = self.split_note(line) {
                let mut callees = module.mentions(line);
                if Call::parse(line).is_some_and(|call| call.is_indirect()) {
                    callees.extend(0..module.entities.len());
                }
                pending.extend(
                    callees.into_iter().filter(|_| passes_on(&blocks)).map(|callee| (callee, blocks)),
                );
            }
        }
        while let Some((index, asked)) = pending.pop() {
            let raised = safer(inherited[index], asked);
            if std::mem::replace(&mut inherited[index], raised) != raised {
                pending.extend(
                    module.mentions(module.entities[index].text).into_iter().map(|callee| (callee, raised)),
                );
            }
        }
        inherited
    }

    fn all_safety(&self) -> Options {
        self.all.iter().fold(Options::default(), |safety, note| match *note {
            Note::Read { blocks, .. } | Note::Call(blocks) => safer(safety, blocks),
            Note::Gradient(_) => safety,
        })
    }

    /// For a function of which we do not know which call of Enzyme it serves.
    pub(super) fn of_unknown_caller(&self) -> Surroundings {
        let gradients = self
            .all
            .iter()
            .filter_map(|note| if let Note::Gradient(options) = note { Some(*options) } else { None });
        let gradient = match Vec::from_iter(gradients)[..] {
            [only] => only,
            ref several => several.iter().copied().fold(Options::default(), safer),
        };
        Surroundings { gradient, ..Surroundings::default() }
    }

    pub(super) fn of_unknown_read(&self) -> Options {
        safer(self.of_unknown_caller().gradient, self.all_safety())
    }

    /// For the function that this call of Enzyme differentiates.
    pub(super) fn of_gradient(&self, module: &Module, line: &str) -> Surroundings {
        match module.attributes_on(line).split_once(CALL_ATTRIBUTE).and_then(|(_, number)| self.get(number)) {
            Some(Note::Gradient(gradient)) => Surroundings { gradient, ..Surroundings::default() },
            _ => self.of_unknown_caller(),
        }
    }

    /// The notes of an instruction, its own first and then those of the calls that it was inlined at.
    fn of_line(&self, module: &Module, line: &str) -> Vec<Note> {
        let list = attachment(line, "!noalias").and_then(|list| module.metadata(list));
        let note = |scope| self.get(module.metadata(scope)?.strip_prefix(SCOPE)?);
        list_items(list.unwrap_or_default()).into_iter().filter_map(note).collect()
    }

    /// For the function that this line calls.
    pub(super) fn of_callee(&self, module: &Module, line: &str, outside: Surroundings) -> Surroundings {
        let callers =
            self.of_line(module, line).iter().rev().fold(outside.callers, |callers, note| match note {
                Note::Call(blocks) => Some(blocks.over(callers))
                    .filter(|here| here.get(Key::ThroughCalls) == Some(true))
                    .unwrap_or_default(),
                _ => callers,
            });
        Surroundings { callers, ..outside }
    }

    pub(super) fn of_read(&self, module: &Module, line: &str, outside: Surroundings) -> Options {
        let Surroundings { callers, gradient } = self.of_callee(module, line, outside);
        match self.of_line(module, line).first() {
            Some(&Note::Read { blocks, inherited }) => blocks.over(safer(callers.over(gradient), inherited)),
            _ => safer(callers.over(gradient), self.all_safety()),
        }
    }
}

/// Takes our alias scopes out of the lists that hold them.
pub fn remove_scopes(patch: &mut Patch) {
    let module = patch.module;
    let is_ours = |scope: &&str| module.metadata(scope).is_some_and(|scope| scope.starts_with(SCOPE));
    for node in module.all_metadata() {
        let (ours, others): (Vec<_>, Vec<_>) = list_items(node).into_iter().partition(is_ours);
        if !ours.is_empty() {
            patch.redefine(node, format!("!{{{}}}", others.join(", ")));
        }
    }
}

pub fn is_call_attribute(attribute: &str) -> bool {
    attribute.starts_with(CALL_ATTRIBUTE)
}

/// Stores count, because a read that is promoted out of a loop keeps only what it shares with them.
fn is_access(line: &str) -> bool {
    opcode(line) == "store" || super::derivation::read_address(line).is_some()
}

fn through_calls(mut blocks: Options) -> Options {
    blocks.set(Key::ThroughCalls, Some(true));
    blocks
}

/// `options`, and all the safety that `other` asks for.
fn safer(mut options: Options, other: Options) -> Options {
    let refused =
        Key::PROMISES.into_iter().chain([Key::Aggregate]).filter(|&key| other.get(key) == Some(false));
    refused.for_each(|key| options.set(key, Some(false)));
    options.scope.floor = options.scope.floor.max(other.scope.floor);
    options.scope.ceiling =
        options.scope.ceiling.map(|ceiling| ceiling.max(other.scope.floor.unwrap_or(ceiling)));
    if other.strengthens_order() {
        options.order.floor = Some(options.order.least().join(other.order.least()));
        options.order.ceiling = options.order.ceiling.map(|ceiling| ceiling.join(other.order.least()));
    }
    options
}
