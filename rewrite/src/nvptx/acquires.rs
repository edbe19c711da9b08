//! Where an acquiring fence may follow. It acquires through what `atom` read, but not through `red`.

use std::collections::{HashMap, HashSet};

use atomicc_parser::Order;

use super::assembly;
use crate::ir::lex::symbols;
use crate::ir::{Call, Entity, Flow, Function, Kind, Module, opcode};
use crate::reach::reachable;

pub struct Acquires<'a> {
    /// The functions that have such a fence, or call one that has.
    fencing: HashSet<&'a str>,
    /// The functions that one of those calls, in any number of steps.
    called_by_fencing: HashSet<&'a str>,
}

fn is_acquiring(line: &str) -> bool {
    (line.contains("fence") || line.contains("membar"))
        && assembly::fence_on(line).is_some_and(Order::acquires)
}

impl<'a> Acquires<'a> {
    pub fn of(module: &Module<'a>) -> Self {
        let functions = || module.entities.iter().filter(|entity| entity.kind == Kind::Function);
        let with_fence: Vec<_> = functions()
            .filter(|function| function.text.lines().any(is_acquiring))
            .map(|function| function.name)
            .collect();
        let (mut callers, mut callees) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for function in functions().filter(|_| !with_fence.is_empty()) {
            for name in symbols(function.text, b'@').skip(1).map(|name| &function.text[name]) {
                callers.entry(name).or_default().push(function.name);
                callees.entry(function.name).or_default().push(name);
            }
        }
        let fencing = closure(with_fence, &callers);
        let called = fencing.iter().filter_map(|name| callees.get(name)).flatten().copied().collect();
        Acquires { called_by_fencing: closure(called, &callees), fencing }
    }

    /// The lines of a function after which one may run.
    pub fn lines_before(&self, function: &Function, entity: &Entity) -> HashSet<usize> {
        let may_fence = |call: Call| {
            self.fencing.contains(call.callee) || (call.is_indirect() && !self.fencing.is_empty())
        };
        let leads_to_one = |line: &str| {
            is_acquiring(line)
                || Call::parse(line).is_some_and(may_fence)
                || (opcode(line) == "ret" && self.called_by_fencing.contains(entity.name))
        };
        let starts = (0..function.lines.len()).filter(|&index| leads_to_one(&function.lines[index]));
        Flow::of(&function.lines).before(starts.collect(), |_| false)
    }
}

fn closure<'a>(starts: Vec<&'a str>, next: &HashMap<&'a str, Vec<&'a str>>) -> HashSet<&'a str> {
    reachable(starts, |name| next.get(name).into_iter().flatten().copied())
}
