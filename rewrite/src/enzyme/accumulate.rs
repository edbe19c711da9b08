//! Makes each of Enzyme's atomics a plain add, or tags it as the source would have asked.

use std::collections::{HashMap, HashSet};

use atomicc_parser::{ENZYME_CALL, Options};

use super::hold;
use super::marks::{self, Access, Mark, Marks};
use super::uniform::LaunchUniformity;
use crate::ir::lex::bare_name;
use crate::ir::{
    Atomic, Builder, Call, Entity, Function, Header, Kind, Module, Patch, attachment, locations,
    with_attachment,
};
use crate::tagging::{Ask, Tagger, Written};
use crate::{Error, Notice, Severity, Target, Warning, cas_loop};

pub struct Finished {
    pub ir: String,
    /// Whether it has added any tag.
    pub has_tags: bool,
    pub(super) has_atomics: bool,
    pub notices: Vec<Notice>,
    /// The atomics that became plain adds, with their locations in `ir`.
    pub removed: Vec<String>,
}

struct Finisher<'a> {
    module: &'a Module<'a>,
    patch: Patch<'a>,
    marks: &'a Marks,
    tagger: Box<dyn Tagger + 'a>,
    uniformity: Option<LaunchUniformity<'a>>,
    helpers: HashSet<String>,
    has_atomics: bool,
    notices: Vec<Notice>,
    removed: Vec<String>,
}

/// `unknown` is for an atomic whose read cannot be told.
pub fn finish(ir: &str, marks: &Marks, unknown: Options, target: &Target) -> Result<Finished, Error> {
    let module = Module::parse(ir);
    let mut finisher = Finisher {
        module: &module,
        patch: Patch::new(&module),
        marks,
        tagger: target.tagger(),
        uniformity: (!matches!(target, Target::Cpu)).then(|| LaunchUniformity::new(&module)),
        helpers: HashSet::new(),
        has_atomics: false,
        notices: Vec::new(),
        removed: Vec::new(),
    };
    for (index, entity) in module.entities.iter().enumerate() {
        if entity.kind == Kind::Function && (accumulates(entity) || entity.text.contains(ENZYME_CALL)) {
            let function =
                finisher.rewrite(index, Mark { access: Access::Shared, options: unknown }, None)?;
            finisher.patch.replace(entity, function.text());
        }
    }
    marks::remove(&mut finisher.patch);
    Ok(Finished {
        ir: hold::restore_scopes(&finisher.patch.into_text()),
        has_tags: finisher.tagger.has_tags(),
        has_atomics: finisher.has_atomics,
        notices: finisher.notices,
        removed: finisher.removed,
    })
}

fn accumulates(function: &Entity) -> bool {
    function.text.contains(" atomicrmw fadd ")
}

impl<'a> Finisher<'a> {
    /// `unmarked` is for the atomics that have no mark, and `call` the line that this copy is made for.
    fn rewrite(&mut self, index: usize, unmarked: Mark, call: Option<&str>) -> Result<Function<'a>, Error> {
        let entity = &self.module.entities[index];
        let mut function = Function::parse(entity.text);
        let mut builder = Builder::new(entity.text);
        let mut replacements = HashMap::new();
        for (number, line) in function.lines.iter().enumerate() {
            let found = self.marks.get(line, self.module);
            let atomic = line.contains(" atomicrmw ").then(|| Atomic::parse(line)).flatten();
            let Some(atomic) = atomic.filter(hold::is_accumulation) else {
                if let Some((key, mark)) = found {
                    replacements.extend(self.with_own_helper(line, key, mark)?.map(|text| (number, text)));
                }
                continue;
            };
            let Mark { access, options } = found.map_or(unmarked, |(_, mark)| mark);
            let place = call.unwrap_or(line);
            let text = if access == Access::Exclusive {
                self.removed.push(with_attachment(line, "!dbg", attachment(place, "!dbg")));
                if self.uniformity.as_mut().is_some_and(|all| all.is_uniform(index, &atomic.pointer.value)) {
                    let message = "all threads read this address, so with 'enzyme_noatomic' its gradient is wrong \
                                   unless only one thread runs this";
                    self.warn(Warning::EnzymeRace, place, message.to_owned());
                }
                Some(
                    builder.replace(line, &atomic.value.ty, |builder| {
                        cas_loop::without_atomicity(builder, &atomic)
                    }),
                )
            } else {
                if let Access::InDoubt(reason) = access {
                    self.warn(
                        Warning::Unreached,
                        place,
                        format!("the gradient of this read keeps its atomic: {reason}"),
                    );
                }
                self.has_atomics = true;
                let attributes = self.module.attributes_of(entity);
                let ask = Ask { options, written: Written::default(), attributes, origin: None };
                self.tagger.tag(line, &ask, &mut builder)?
            };
            replacements.extend(text.map(|text| (number, text)));
        }
        function.replace_lines(replacements);
        self.patch.declare(builder.declarations);
        Ok(function)
    }

    /// The gradient of a `memcpy` is a call of a helper of Enzyme's, which reads of every kind share.
    fn with_own_helper(&mut self, line: &str, key: usize, mark: Mark) -> Result<Option<String>, Error> {
        let callee = Call::parse(line).and_then(|call| self.module.index_of(call.callee));
        let is_helper = |helper: &Entity| helper.name.contains(ENZYME_CALL) && accumulates(helper);
        let Some(index) = callee.filter(|&index| is_helper(&self.module.entities[index])) else {
            return Ok(None);
        };
        let name = self.module.entities[index].name;
        let copy = format!("@\"{}.{key}\"", bare_name(name));
        if self.helpers.insert(copy.clone()) {
            let mut function = self.rewrite(index, mark, Some(line))?;
            function.header = Header(&function.header).file_local(&copy).into();
            self.patch.append(function.text());
        }
        Ok(Some(line.replacen(name, &copy, 1)))
    }

    fn warn(&mut self, warning: Warning, line: &str, message: String) {
        let location = locations::of(self.module, line);
        self.notices.push(Notice { location, severity: Severity::Warning(warning), message });
    }
}
