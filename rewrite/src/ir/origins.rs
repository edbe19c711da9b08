//! Which of a function's parameters each of its values is made from, through registers and stack slots.

use std::collections::{HashMap, HashSet};

use super::function::{Function, Header};
use super::instruction::{Operand, opcode, split_result};
use super::lex::{split_list, symbols};

/// What a value may be made from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origins {
    /// A bit for each.
    pub parameters: u128,
    /// Something that is no parameter.
    pub is_other: bool,
    /// Something that was read from memory.
    pub is_loaded: bool,
}

impl Origins {
    pub const OTHER: Origins = Origins { parameters: 0, is_other: true, is_loaded: false };
    pub const LOADED: Origins = Origins { is_loaded: true, ..Origins::OTHER };

    pub fn parameter(index: usize) -> Origins {
        let bit = u32::try_from(index).ok().and_then(|index| 1u128.checked_shl(index));
        bit.map_or(Origins::OTHER, |parameters| Origins { parameters, ..Origins::default() })
    }

    #[must_use]
    pub fn or(self, other: Origins) -> Origins {
        Origins {
            parameters: self.parameters | other.parameters,
            is_other: self.is_other || other.is_other,
            is_loaded: self.is_loaded || other.is_loaded,
        }
    }

    /// Those of a call's arguments that stand for its parameters.
    pub fn arguments<T>(self, arguments: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        let is_origin = move |index: &usize| Origins::parameter(*index).parameters & self.parameters != 0;
        arguments
            .into_iter()
            .enumerate()
            .filter(move |(index, _)| is_origin(index))
            .map(|(_, argument)| argument)
    }
}

/// What one instruction makes its result from.
#[derive(Default)]
pub struct Step {
    pub values: Vec<String>,
    pub own: Origins,
}

pub struct Tracer<'a> {
    function: &'a Function<'a>,
    /// For each name of a stack slot that is only loaded and stored whole, the slot's first name.
    slots: HashMap<&'a str, &'a str>,
    /// What a constant other than `null` is made from.
    constant: Origins,
    origins: HashMap<String, Origins>,
    users: HashMap<String, Vec<String>>,
}

impl<'a> Tracer<'a> {
    pub fn new(function: &'a Function<'a>, constant: Origins) -> Self {
        let mut tracer = Tracer {
            function,
            slots: slots(function),
            constant,
            origins: HashMap::new(),
            users: HashMap::new(),
        };
        for (index, parameter) in Header(&function.header).parameters().into_iter().enumerate() {
            tracer.add(
                &Operand::parse(parameter).value,
                Step { own: Origins::parameter(index), ..Step::default() },
            );
        }
        tracer
    }

    /// The stack slot that this load or store is for, if its value is followed through that.
    pub fn slot(&self, line: &str) -> Option<&'a str> {
        self.slots.get(&*address(line)?.value).copied()
    }

    /// Lets `name` be made from these things too.
    pub fn add(&mut self, name: &str, Step { values, mut own }: Step) {
        for value in values {
            if value.starts_with('%') {
                self.users.entry(value).or_default().push(name.to_owned());
            } else {
                own = own.or(self.of(&value));
            }
        }
        let origins = self.origins.entry(name.to_owned()).or_default();
        *origins = origins.or(own);
    }

    /// `step` is asked about each instruction that has a result and is no load from a slot.
    pub fn trace(&mut self, mut step: impl FnMut(&'a str, &'a str) -> Step) {
        // A slot's own name stands for its address.
        let contents = |slot: &str| format!("{slot} contents");
        for line in &self.function.lines {
            let made_from = |value| Step { values: vec![value], ..Step::default() };
            match (split_result(line).0, self.slot(line)) {
                (Some(result), Some(slot)) => self.add(result, made_from(contents(slot))),
                (Some(result), None) => self.add(result, step(result, line)),
                (None, Some(slot)) => self.add(&contents(slot), made_from(stored(line).unwrap_or_default())),
                (None, None) => {}
            }
        }
        let mut pending: Vec<_> = self.origins.keys().cloned().collect();
        while let Some(value) = pending.pop() {
            let origins = self.origins[&value];
            for user in self.users.get(&value).into_iter().flatten() {
                let known = self.origins.entry(user.clone()).or_default();
                if std::mem::replace(known, known.or(origins)) != *known {
                    pending.push(user.clone());
                }
            }
        }
    }

    pub fn into_origins(self) -> HashMap<String, Origins> {
        self.origins
    }

    pub fn of(&self, value: &str) -> Origins {
        match value {
            "null" | "undef" | "poison" => Origins::default(),
            _ if value.starts_with('%') => self.origins.get(value).copied().unwrap_or_default(),
            _ => self.constant,
        }
    }
}

/// Where a load reads or a store writes.
pub fn address(line: &str) -> Option<Operand> {
    let operands =
        matches!(opcode(line), "load" | "store").then(|| split_list(split_result(line).1, b','))?;
    let text = operands.get(1)?;
    // An atomic access has its order after the pointer.
    let text = if operands[0].contains(" atomic ") { text.rsplit_once(' ')?.0 } else { text };
    Some(Operand::parse(text.split(" syncscope(").next()?))
}

/// The value that a store writes.
pub fn stored(line: &str) -> Option<String> {
    let operand = *split_list(line.trim_start().strip_prefix("store ")?, b',').first()?;
    Some(Operand::parse(operand.trim_start_matches("atomic ").trim_start_matches("volatile ")).value)
}

fn slots<'a>(function: &'a Function) -> HashMap<&'a str, &'a str> {
    let mut slots = HashMap::new();
    let mut escaped = HashSet::new();
    for line in &function.lines {
        let (result, instruction) = split_result(line);
        let mut used = symbols(instruction, b'%').filter_map(|name| slots.get(&instruction[name]).copied());
        match opcode(line) {
            "alloca" => slots.extend(result.zip(result)),
            "addrspacecast" | "bitcast" => {
                let slot = used.next();
                slots.extend(result.zip(slot));
            }
            "load" => {}
            "store" => escaped.extend(stored(line).and_then(|value| slots.get(&*value).copied())),
            _ if ["#dbg_", "@llvm.dbg.", "@llvm.lifetime."].iter().any(|word| instruction.contains(word)) => {
            }
            _ => escaped.extend(used),
        }
    }
    // A phi may name a cast that is defined further down.
    for line in function.lines.iter().filter(|line| opcode(line) == "phi") {
        escaped.extend(symbols(line, b'%').filter_map(|name| slots.get(&line[name]).copied()));
    }
    slots.retain(|_, slot| !escaped.contains(slot));
    slots
}
