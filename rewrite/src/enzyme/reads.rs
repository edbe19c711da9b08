//! Marks each read that Enzyme may differentiate. A function is copied for each way in which its reads are covered.

use std::collections::{BTreeMap, HashMap};

use super::annotations::{has_attribute, is_annotated};
use super::blocks::{self, Notes, Surroundings};
use super::derivation::{Derivations, read_address};
use super::marks::{Access, Mark, Marks};
use super::{FORK, hold, is_gradient_call};
use crate::api::{display_name, is_device_library, is_outlined};
use crate::ir::lex::{bare_name, symbols};
use crate::ir::{
    Call, Entity, Function, Header, Kind, Module, Origins, Patch, duplicate_debug_info, locations,
};
use crate::{Notice, Severity};

/// Each set of annotated parameters could ask for a copy. Past this many, a call keeps its atomics.
const MOST_COPIES: usize = 64;

const GLOBAL: &str = "it is of a global variable, which the optimiser may have every thread read";
const MIXED: &str = "its address may also come from a pointer that is not annotated";
const ESCAPED: &str =
    "an annotated pointer is stored in memory, and this address is loaded from there or from elsewhere";

/// What the annotations on the way here say of a function's reads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Cover {
    is_whole: bool,
    /// A bit for each parameter that is annotated, or surely derived from one that is.
    exclusive: u128,
    /// The same for those that may be.
    doubted: u128,
    /// An annotated pointer is in memory.
    has_escaped: bool,
}

impl Cover {
    const WHOLE: Cover = Cover { is_whole: true, exclusive: 0, doubted: 0, has_escaped: false };

    fn access(self, address: Origins) -> Access {
        let is_derived =
            address.parameters != 0 && address.parameters & !self.exclusive == 0 && !address.is_other;
        match address.parameters & (self.exclusive | self.doubted) {
            _ if self.is_whole || is_derived => Access::Exclusive,
            0 if self.has_escaped && address.is_loaded => Access::InDoubt(ESCAPED),
            0 => Access::Shared,
            _ => Access::InDoubt(MIXED),
        }
    }

    fn calling(self, arguments: &[Origins]) -> Cover {
        let mut callee = Cover { exclusive: 0, doubted: 0, ..self };
        for (index, &argument) in arguments.iter().enumerate().filter(|_| !self.is_whole) {
            match self.access(argument) {
                Access::Exclusive => callee.exclusive |= Origins::parameter(index).parameters,
                Access::InDoubt(_) => callee.doubted |= Origins::parameter(index).parameters,
                Access::Shared => {}
            }
        }
        callee
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Context {
    cover: Cover,
    surroundings: Surroundings,
}

struct Walker<'a> {
    module: &'a Module<'a>,
    patch: Patch<'a>,
    notes: &'a Notes,
    marks: &'a mut Marks,
    derivations: Derivations<'a>,
    /// The context of the copy that keeps a function's name, which is the one that pointers hold.
    outermost: Context,
    /// By function, the name of its copy for each context.
    copies: HashMap<usize, HashMap<Context, String>>,
    pending: Vec<(usize, Context)>,
    doubts: Vec<Notice>,
}

/// Also returns a warning for each call that an annotation does not get through.
pub fn mark(ir: &str, notes: &Notes, marks: &mut Marks) -> (String, Vec<Notice>) {
    let module = Module::parse(ir);
    let mut walker = Walker {
        module: &module,
        patch: Patch::new(&module),
        notes,
        marks,
        derivations: Derivations::new(&module),
        outermost: Context { cover: Cover::default(), surroundings: notes.of_unknown_caller() },
        copies: HashMap::new(),
        pending: Vec::new(),
        doubts: Vec::new(),
    };
    for (index, entity) in
        module.entities.iter().enumerate().filter(|(_, entity)| !entity.name.starts_with(hold::HOLDER))
    {
        let taken =
            symbols(entity.text, b'@').skip(1).filter(|name| !entity.text[name.end..].starts_with('('));
        let starts = taken.filter_map(|name| module.index_of(&entity.text[name]));
        let is_start = is_annotated(&module, entity) || entity.text.lines().any(is_gradient_call);
        for start in starts.chain(is_start.then_some(index)) {
            walker.copy(start, walker.outermost);
        }
    }
    let mut texts: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    while let Some((index, context)) = walker.pending.pop() {
        let entity = &module.entities[index];
        let text = walker.write(index, context);
        let versions = texts.entry(index).or_insert_with(|| vec![entity.text.to_owned()]);
        if walker.copies[&index][&context] == entity.name { versions[0] = text } else { versions.push(text) }
    }
    for (index, versions) in texts {
        walker.patch.replace(&module.entities[index], versions.concat());
    }
    blocks::remove_scopes(&mut walker.patch);
    (walker.patch.into_text(), walker.doubts)
}

impl Walker<'_> {
    /// The name of the function's copy for this context, or `None` if it cannot have one.
    fn copy(&mut self, index: usize, context: Context) -> Option<String> {
        let entity = &self.module.entities[index];
        if entity.kind != Kind::Function || self.is_opaque(entity) {
            return None;
        }
        let [context, outermost] = [context, self.outermost].map(|context| self.entering(entity, context));
        let copies = self.copies.entry(index).or_default();
        if !copies.contains_key(&context) {
            let name = match copies.len() {
                _ if context == outermost => entity.name.to_owned(),
                MOST_COPIES.. => return None,
                _ if self.module.is_kernel(entity) || entity.text.contains(" indirectbr ") => return None,
                count => format!("@\"{}.read.{count}\"", bare_name(entity.name)),
            };
            copies.insert(context, name);
            self.pending.push((index, context));
        }
        Some(copies[&context].clone())
    }

    /// Whether Enzyme has its own rule for it.
    fn is_opaque(&self, function: &Entity) -> bool {
        is_device_library(function.name) || hold::is_known_to_enzyme(self.module, function)
    }

    /// With the function's own annotations.
    fn entering(&self, function: &Entity, Context { mut cover, surroundings }: Context) -> Context {
        let parameters = Header(function.first_line()).parameters().into_iter().enumerate();
        for (index, _) in parameters.filter(|(_, parameter)| has_attribute(parameter)) {
            cover.exclusive |= Origins::parameter(index).parameters;
        }
        let is_whole = cover.is_whole || has_attribute(self.module.attributes_of(function));
        Context { cover: if is_whole { Cover::WHOLE } else { cover }, surroundings }
    }

    fn write(&mut self, index: usize, mut context: Context) -> String {
        let entity = &self.module.entities[index];
        let name = self.copies[&index][&context].clone();
        let is_copy = name != entity.name;
        let text =
            if is_copy { duplicate_debug_info(entity.text, &mut self.patch) } else { entity.text.to_owned() };
        let mut function = Function::parse(&text);
        if is_copy {
            function.header = Header(&function.header).file_local(&name).into();
        }
        let derivation = self.derivations.of(index);
        context.cover.has_escaped |= derivation.escapes.parameters & context.cover.exclusive != 0;
        let subprogram = self.marks.subprogram(&mut function, &mut self.patch);
        // The original's locations are the ones that can be looked up.
        let originals = Function::parse(entity.text).lines;
        for (number, (line, original)) in function.lines.iter_mut().zip(&originals).enumerate() {
            if let Some(&address) = derivation.reads.get(&number) {
                let options = self.notes.of_read(self.module, original, context.surroundings);
                let is_variable = || read_address(original).is_some_and(|address| !address.starts_with('%'));
                let access = match context.cover.access(address) {
                    Access::Exclusive if is_variable() => Access::InDoubt(GLOBAL),
                    access => access,
                };
                let mark = Mark { access, options };
                *line = self.marks.put(mark, line, &subprogram, &mut self.patch).into();
            } else if let Some(arguments) = derivation.arguments.get(&number)
                && let Some((callee, copy)) = self.redirect(original, arguments, context)
            {
                let found = symbols(line, b'@')
                    .find(|name| line[name.clone()] == *callee)
                    .expect("it is the original's");
                line.to_mut().replace_range(found, &copy);
            }
        }
        function.text()
    }

    /// The function that a call runs or differentiates, and the copy to take its place.
    fn redirect<'l>(
        &mut self,
        line: &'l str,
        arguments: &[Origins],
        context: Context,
    ) -> Option<(&'l str, String)> {
        let call = Call::parse(line)?;
        let is_function =
            |name: &&str| self.module.entity(name).is_some_and(|entity| entity.kind == Kind::Function);
        let given =
            symbols(line, b'@').map(|name| &line[name]).filter(|&name| name != call.callee).find(is_function);
        let surroundings = self.notes.of_callee(self.module, line, context.surroundings);
        let cover = context.cover.calling(arguments);
        let (name, inside) = match given {
            Some(name) if is_gradient_call(line) => {
                if cover.exclusive != 0 {
                    self.doubt(line, &format!("'{}' through a call of Enzyme", display_name(name)));
                }
                let cover = Cover { is_whole: cover.is_whole, ..Cover::default() };
                (name, Context { cover, surroundings: self.notes.of_gradient(self.module, line) })
            }
            // The host's runtime passes its arguments on, after two of its own. A GPU's passes them in memory.
            Some(name) if is_outlined(name) => {
                let passed = if call.callee == FORK { arguments.get(3..)? } else { &[] };
                (
                    name,
                    Context {
                        cover: context.cover.calling(&[&[Origins::OTHER; 2], passed].concat()),
                        surroundings,
                    },
                )
            }
            _ => (call.callee, Context { cover, surroundings }),
        };
        if let Some(copy) = self.derivations.definition(name).and_then(|index| self.copy(index, inside)) {
            return Some((name, copy));
        }
        let is_walked =
            self.module.index_of(name).and_then(|index| self.copy(index, self.outermost)).is_some();
        match inside.cover.is_whole || inside.cover.exclusive != 0 {
            true if is_walked => {
                self.doubt(line, &format!("'{}', which cannot be copied", display_name(name)))
            }
            true if call.is_indirect() => self.doubt(line, "a function that is called through a pointer"),
            _ => {}
        }
        None
    }

    fn doubt(&mut self, call: &str, callee: &str) {
        self.doubts.push(Notice {
            location: locations::of(self.module, call),
            severity: Severity::UNREACHED,
            message: format!(
                "'enzyme_noatomic' cannot reach the reads of {callee}, so their gradients keep their atomics"
            ),
        });
    }
}
