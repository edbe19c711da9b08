//! Which parameters each pointer in a function is derived from.

use std::collections::HashMap;
use std::rc::Rc;

use crate::ir::lex::split_list;
use crate::ir::{
    Call, Definitions, Function, Kind, Linkage, Module, Operand, Origins, Step, Tracer, address, opcode,
    operands, split_result, stored,
};

/// Calls that read memory, and the argument that says where.
const READING_CALLS: [(&str, usize); 7] = [
    ("@llvm.memcpy.", 1),
    ("@llvm.memmove.", 1),
    ("@memcpy", 1),
    ("@memmove", 1),
    ("@llvm.nvvm.ldg.global.", 0),
    ("@llvm.nvvm.ldu.global.", 0),
    ("@llvm.masked.load.", 0),
];

/// Their result may hold a pointer that is among their operands, or anything else.
const DISGUISES: [&str; 9] =
    ["ptrtoint", "inttoptr", "add", "sub", "and", "or", "insertvalue", "extractvalue", "freeze"];

/// A result is followed through this many calls within calls.
const DEEPEST: usize = 100;

/// Where this instruction reads memory that may have a gradient.
pub fn read_address(line: &str) -> Option<String> {
    if opcode(line) == "load" {
        return Some(address(line)?.value);
    }
    let call = Call::parse(line)?;
    let &(_, index) = READING_CALLS
        .iter()
        .find(|row| call.callee == row.0 || row.0.ends_with('.') && call.callee.starts_with(row.0))?;
    Some(Operand::parse(call.arguments.get(index)?).value)
}

#[derive(Default)]
pub struct Derivation {
    /// By line: the origins of the address that it reads.
    pub reads: HashMap<usize, Origins>,
    /// By line: the origins of a call's arguments.
    pub arguments: HashMap<usize, Vec<Origins>>,
    /// What it or a callee writes to memory, where we lose sight of it.
    pub escapes: Origins,
    returns: Origins,
}

pub struct Derivations<'a> {
    module: &'a Module<'a>,
    known: HashMap<usize, Rc<Derivation>>,
    depth: usize,
}

impl<'a> Derivations<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Derivations { module, known: HashMap::new(), depth: 0 }
    }

    /// The function of this name, if its body here is the one that runs.
    pub fn definition(&self, name: &str) -> Option<usize> {
        self.module.index_of(name).filter(|&index| {
            let entity = &self.module.entities[index];
            entity.kind == Kind::Function && entity.linkage != Linkage::Replaceable
        })
    }

    pub fn of(&mut self, index: usize) -> Rc<Derivation> {
        if let Some(known) = self.known.get(&index) {
            return known.clone();
        }
        let unknown = Rc::new(Derivation { returns: Origins::LOADED, ..Derivation::default() });
        if self.depth == DEEPEST {
            return unknown;
        }
        // A recursive call finds this.
        self.known.insert(index, unknown);
        self.depth += 1;
        let derivation = Rc::new(self.derive(&Function::parse(self.module.entities[index].text)));
        self.depth -= 1;
        self.known.insert(index, derivation.clone());
        derivation
    }

    fn of_call(&mut self, line: &str) -> Option<(Rc<Derivation>, Vec<String>)> {
        let call = Call::parse(line)?;
        Some((self.of(self.definition(call.callee)?), values(&call)))
    }

    fn derive(&mut self, function: &Function) -> Derivation {
        let definitions = Definitions::of(function);
        let mut tracer = Tracer::new(function, Origins::OTHER);
        tracer.trace(|result, line| match opcode(line) {
            "load" => Step { own: Origins::LOADED, ..Step::default() },
            "call" | "invoke" => match self.of_call(line) {
                Some((callee, arguments)) => Step {
                    values: callee.returns.arguments(arguments).collect(),
                    own: Origins { parameters: 0, ..callee.returns },
                },
                None => Step { own: Origins::LOADED, ..Step::default() },
            },
            name if DISGUISES.contains(&name) => {
                Step { values: operands(line).map(str::to_owned).collect(), own: Origins::OTHER }
            }
            _ => match definitions.sources(&Operand::new("ptr", result)) {
                Some(sources) => Step {
                    values: sources.into_iter().map(|source| source.value).collect(),
                    ..Step::default()
                },
                None => Step { own: Origins::OTHER, ..Step::default() },
            },
        });

        let mut derivation = Derivation::default();
        for (index, line) in function.lines.iter().enumerate().filter(|(_, line)| tracer.slot(line).is_none())
        {
            let all = |values: &mut dyn Iterator<Item = String>| {
                values.fold(Origins::default(), |all, value| all.or(tracer.of(&value)))
            };
            let escaping = match self.of_call(line) {
                Some((callee, arguments)) => all(&mut callee.escapes.arguments(arguments)),
                None => all(&mut stored(line).into_iter()),
            };
            derivation.escapes = derivation.escapes.or(escaping);
            if let Some(value) = split_result(line).1.strip_prefix("ret ") {
                let value = Operand::parse(split_list(value, b',').first().unwrap_or(&value)).value;
                derivation.returns = derivation.returns.or(tracer.of(&value));
            } else if let Some(address) = read_address(line) {
                derivation.reads.insert(index, tracer.of(&address));
            } else if let Some(call) = Call::parse(line).filter(|call| !call.callee.starts_with("@llvm.")) {
                derivation
                    .arguments
                    .insert(index, values(&call).iter().map(|value| tracer.of(value)).collect());
            }
        }
        derivation
    }
}

pub fn values(call: &Call) -> Vec<String> {
    call.arguments.iter().map(|argument| Operand::parse(argument).value).collect()
}
