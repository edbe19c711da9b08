//! Whether an address is provably the same for every thread of a launch.

use std::collections::HashMap;
use std::rc::Rc;

use super::derivation::values;
use crate::ir::{Call, Function, Module, Origins, Step, Tracer, opcode, operands, split_result};

/// Their result may differ between threads whatever their operands.
const PER_THREAD: [&str; 6] = ["alloca", "call", "invoke", "atomicrmw", "cmpxchg", "va_arg"];

/// It stands for the conditions of all of a function's branches, on which its choices may depend.
const CONTROL: &str = "% control";

/// An argument is followed up through this many calls.
const DEEPEST: usize = 100;

pub struct LaunchUniformity<'a> {
    module: &'a Module<'a>,
    /// By function's name, each line that calls it and the function that has that.
    callers: HashMap<&'a str, Vec<(usize, &'a str)>>,
    origins: HashMap<usize, Rc<HashMap<String, Origins>>>,
    verdicts: HashMap<(usize, u128), bool>,
}

impl<'a> LaunchUniformity<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        let mut callers: HashMap<_, Vec<_>> = HashMap::new();
        for (index, entity) in module.functions() {
            for (line, call) in entity.text.lines().filter_map(|line| Some((line, Call::parse(line)?))) {
                callers.entry(call.callee).or_default().push((index, line));
            }
        }
        LaunchUniformity { module, callers, origins: HashMap::new(), verdicts: HashMap::new() }
    }

    /// Whether it is so on some chain of calls from a kernel.
    pub fn is_uniform(&mut self, function: usize, value: &str) -> bool {
        self.are_uniform(function, &[value.to_owned()], 0)
    }

    fn are_uniform(&mut self, function: usize, wanted: &[String], depth: usize) -> bool {
        let entity = &self.module.entities[function];
        let all =
            self.origins.entry(function).or_insert_with(|| Rc::new(trace(&Function::parse(entity.text))));
        let origins = wanted
            .iter()
            .filter_map(|value| all.get(value))
            .fold(Origins::default(), |all, one| all.or(*one));
        if origins.is_other || depth == DEEPEST {
            return false;
        }
        if self.module.is_kernel(entity) {
            return true;
        }
        let key = (function, origins.parameters);
        if let Some(&verdict) = self.verdicts.get(&key) {
            return verdict;
        }
        // A recursive call finds this.
        self.verdicts.insert(key, false);
        let verdict =
            self.callers.get(entity.name).cloned().unwrap_or_default().into_iter().any(|(caller, line)| {
                let arguments = Call::parse(line).map(|call| values(&call)).unwrap_or_default();
                self.are_uniform(caller, &Vec::from_iter(origins.arguments(arguments)), depth + 1)
            });
        self.verdicts.insert(key, verdict);
        verdict
    }
}

fn trace(function: &Function) -> HashMap<String, Origins> {
    let operands = |line| Vec::from_iter(operands(line).map(str::to_owned));
    let mut tracer = Tracer::new(function, Origins::default());
    let mut stores: HashMap<_, usize> = HashMap::new();
    for line in &function.lines {
        match opcode(line) {
            "br" | "switch" => tracer.add(CONTROL, Step { values: operands(line), ..Step::default() }),
            "store" => *stores.entry(tracer.slot(line)).or_default() += 1,
            _ => {}
        }
    }
    for line in function.lines.iter().filter(|line| opcode(line) == "phi" || opcode(line) == "load") {
        let is_choice =
            opcode(line) == "phi" || tracer.slot(line).is_some_and(|slot| stores.get(&Some(slot)) > Some(&1));
        if let Some(result) = split_result(line).0.filter(|_| is_choice) {
            tracer.add(result, Step { values: vec![CONTROL.to_owned()], ..Step::default() });
        }
    }
    tracer.trace(|_, line| match PER_THREAD.contains(&opcode(line)) {
        true => Step { own: Origins::OTHER, ..Step::default() },
        false => Step { values: operands(line), ..Step::default() },
    });
    tracer.into_origins()
}
