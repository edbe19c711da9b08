//! Runs unoptimised IR on symbolic values. It gives up on any instruction whose effect it cannot account for.

use std::collections::HashMap;
use std::rc::Rc;

use atomicc_parser::Order;

use super::state::{Exchange, State, Trail};
use super::values::{self, Address, Byte, Term, Value};
use crate::ir::lex::{split_list, split_type};
use crate::ir::{
    Atomic, Call, Function, Header, Module, Operand, is_atomic, label, result_type, split_result, targets,
};
use crate::nvptx;

/// Libraries take a few hundred instructions, a dozen calls deep.
const MOST_STEPS: usize = 4000;
const MOST_CALLS_DEEP: usize = 32;

const ARITHMETIC: [&str; 7] = ["add", "sub", "and", "or", "xor", "fadd", "fsub"];
/// The words that may stand between an opcode and its first type.
const FLAGS: [&str; 17] = [
    "nsw", "nuw", "nusw", "nneg", "disjoint", "samesign", "inbounds", "volatile", "fast", "contract", "nnan",
    "ninf", "nsz", "arcp", "afn", "reassoc", "exact",
];
const IDLE_CALLEES: [&str; 4] =
    ["@llvm.lifetime.", "@llvm.dbg.", "@llvm.assume", "@llvm.experimental.noalias."];
/// The starts of callees' names, and the atomic operation that computes the same.
const KNOWN_CALLEES: [(&[&str], &str); 6] = [
    (&["@llvm.minnum.", "@__ocml_fmin_f", "@__nv_fmin"], "fmin"),
    (&["@llvm.maxnum.", "@__ocml_fmax_f", "@__nv_fmax"], "fmax"),
    (&["@llvm.smin."], "min"),
    (&["@llvm.smax."], "max"),
    (&["@llvm.umin."], "umin"),
    (&["@llvm.umax."], "umax"),
];
/// The class that `llvm.is.fpclass` is given for `isnan`.
const ANY_NAN: u64 = 3;

/// The functions of a module.
pub trait Program<'a> {
    fn module(&self) -> &'a Module<'a>;

    /// The index and the text, without markers, of the function that a call of `name` is sure to run.
    fn function(&mut self, name: &str) -> Option<(usize, Rc<Function<'a>>)>;
}

pub struct Machine<'p, 'a> {
    program: &'p mut dyn Program<'a>,
    module: &'a Module<'a>,
    pub state: State,
    trail: Trail,
    steps: usize,
}

type Registers<'f> = HashMap<&'f str, Value>;

impl<'p, 'a> Machine<'p, 'a> {
    pub fn new(program: &'p mut dyn Program<'a>, state: State) -> Self {
        Machine { module: program.module(), program, state, trail: Vec::new(), steps: 0 }
    }

    /// Returns the function's result, which is empty if it has none.
    pub fn call(&mut self, name: &str, arguments: Vec<Value>) -> Option<Value> {
        let (index, function) = self.program.function(name).filter(|_| self.trail.len() < MOST_CALLS_DEEP)?;
        let parameters = Header(&function.header).parameters();
        let mut registers = Registers::new();
        for (parameter, mut argument) in parameters.iter().zip(arguments) {
            if let Some(ty) = passed_type(parameter, " byval(") {
                let size = self.size(ty)?;
                let (copy, value) =
                    (self.state.allocate(size)?, self.state.read(values::address(&argument)?, size)?);
                self.state.write(&copy, &value)?;
                argument = Term::Address(copy).value(argument.len());
            }
            registers.insert(parameter.rsplit(' ').next()?, argument);
        }
        let entry = function.entry_label();
        let (mut at, mut block, mut previous) = (0, &*entry, "");
        loop {
            self.steps = Some(self.steps + 1).filter(|&steps| steps < MOST_STEPS)?;
            let line = function.lines.get(at)?;
            let (result, instruction) = split_result(line);
            let (opcode, operands) = opcode_and_operands(instruction);
            let value = match opcode {
                _ if line.is_empty() || label(line).is_some() || opcode.starts_with("#dbg_") => Vec::new(),
                "ret" if operands.first() == Some(&"void") => return Some(Vec::new()),
                "ret" => return self.evaluate(operands.first()?, &registers),
                "br" | "switch" => {
                    let target = self.target(&function, at, &operands, &registers)?;
                    at = function.lines.iter().position(|line| label(line) == Some(target))?;
                    (previous, block) = (block, target);
                    continue;
                }
                // Where there are several, each would have to see the others' earlier values.
                "phi" if label(&function.lines[at.checked_sub(1)?]).is_some() => {
                    self.incoming(&operands, previous, &registers)?
                }
                _ => {
                    self.trail.push((index, at));
                    let value = self.execute(line, opcode, &operands, &registers)?;
                    self.trail.pop();
                    value
                }
            };
            registers.extend(result.map(|name| (name, value)));
            at += 1;
        }
    }

    fn size(&self, ty: &str) -> Option<usize> {
        Some(self.module.layout(ty)?.size)
    }

    fn evaluate(&self, text: &str, registers: &Registers) -> Option<Value> {
        self.value_of(&Operand::parse(text), registers)
    }

    fn value_of(&self, Operand { ty, value }: &Operand, registers: &Registers) -> Option<Value> {
        if value.starts_with('%') {
            return registers.get(&**value).cloned();
        }
        let size = self.size(ty).filter(|&size| size <= 16)?;
        let number = match &**value {
            "false" | "0.000000e+00" => Some(0),
            "true" => Some(1),
            _ => value.parse::<i64>().ok().map(i64::cast_unsigned),
        };
        Some(
            number
                .filter(|_| size <= 8)
                .map_or(vec![Byte::Unknown; size], |number| values::constant(number, size)),
        )
    }

    fn number(&self, text: &str, registers: &Registers) -> Option<u64> {
        values::number(&self.evaluate(text, registers)?)
    }

    fn address(&self, text: &str, registers: &Registers) -> Option<Address> {
        values::address(&self.evaluate(text, registers)?).cloned()
    }

    /// The label that the `br` or `switch` on line `at` jumps to.
    fn target<'f>(
        &self,
        function: &'f Function,
        at: usize,
        operands: &[&str],
        registers: &Registers,
    ) -> Option<&'f str> {
        let line = &function.lines[at];
        if operands.first()?.starts_with("label ") {
            return targets(line).next();
        }
        let number = self.number(operands[0], registers)?;
        if !line.ends_with('[') {
            return targets(line).nth(usize::from(number == 0));
        }
        let mut cases = function.lines[at + 1..].iter().take_while(|case| !case.starts_with("  ]"));
        let is_taken = |case: &&_| self.number(split_list(case, b',')[0], registers) == Some(number);
        targets(cases.find(|case| is_taken(&&***case)).unwrap_or(line)).next()
    }

    fn incoming(&self, operands: &[&str], previous: &str, registers: &Registers) -> Option<Value> {
        let (ty, first) = split_type(operands.first()?);
        let value = [first].iter().chain(&operands[1..]).find_map(|pair| {
            let (value, block) = pair.strip_prefix("[ ")?.strip_suffix(" ]")?.rsplit_once(", %")?;
            (block == previous).then_some(value)
        })?;
        self.value_of(&Operand::new(ty, value), registers)
    }

    fn execute(
        &mut self,
        line: &str,
        opcode: &str,
        operands: &[&str],
        registers: &Registers,
    ) -> Option<Value> {
        if let Some(call) = Call::parse(line) {
            if nvptx::is_relaxed_load(line, &call) {
                let address = self.address(call.arguments[0], registers)?;
                return self.watch(address, &result_type(&line[..call.callee_at]));
            }
            return self.execute_call(&call, registers);
        }
        if is_atomic(line) {
            return self.execute_atomic(Atomic::parse(line)?, registers);
        }
        // The second operand of a binary instruction has the first one's type.
        let pair = |this: &Self, left: &str, right: &str| {
            let left = Operand::parse(left);
            let right = this.value_of(&Operand::new(&left.ty, right), registers)?;
            Some(([this.value_of(&left, registers)?, right], left.ty))
        };
        match (opcode, operands) {
            ("alloca", [ty, rest @ ..]) if rest.iter().all(|part| part.starts_with('a')) => {
                let pointer = rest
                    .iter()
                    .find(|part| part.starts_with("addrspace("))
                    .map(|space| format!("ptr {space}"));
                let address = self.state.allocate(self.size(ty)?)?;
                Some(Term::Address(address).value(self.size(pointer.as_deref().unwrap_or("ptr"))?))
            }
            ("load", [ty, pointer, ..]) => {
                let address = self.address(pointer, registers)?;
                self.state.watched.extend(line.contains("load volatile ").then(|| address.clone()));
                self.state.load(&address, ty, self.size(ty)?)
            }
            ("store", [value, pointer, ..]) => {
                let (address, value) = (self.address(pointer, registers)?, self.evaluate(value, registers)?);
                self.state.write(&address, &value).map(|()| Vec::new())
            }
            ("getelementptr", [ty, pointer, first, indices @ ..]) => {
                let index = |text: &&str| {
                    usize::try_from(self.number(text, registers)?).ok().filter(|&index| index < 1 << 16)
                };
                let within = self.part(ty, indices.iter().map(index))?.0;
                let Address { base, offset } = self.address(pointer, registers)?;
                let offset = offset + self.size(ty)?.checked_mul(index(first)?)? + within;
                Some(Term::Address(Address { base, offset }).value(self.size(split_type(pointer).0)?))
            }
            ("extractvalue" | "extractelement", [whole, indices @ ..]) => {
                let (offset, size) =
                    self.part(split_type(whole).0, indices.iter().map(|text| literal_index(text)))?;
                Some(self.evaluate(whole, registers)?.get(offset..offset + size)?.to_vec())
            }
            ("insertvalue" | "insertelement", [whole, part, indices @ ..]) => {
                let (offset, size) =
                    self.part(split_type(whole).0, indices.iter().map(|text| literal_index(text)))?;
                let (mut whole, part) = (self.evaluate(whole, registers)?, self.evaluate(part, registers)?);
                whole.get_mut(offset..offset + size)?.clone_from_slice(part.get(..size)?);
                Some(whole)
            }
            ("shufflevector", [first, second, mask]) => {
                let size = self.module.element(split_type(first).0, 1)?.0;
                let both = [self.evaluate(first, registers)?, self.evaluate(second, registers)?].concat();
                let lanes = split_list(split_type(mask).1.strip_prefix('<')?.strip_suffix('>')?, b',');
                let lane = |text| match literal_index(text) {
                    Some(index) => both.chunks(size).nth(index).map(<[Byte]>::to_vec),
                    None => Some(vec![Byte::Unknown; size]),
                };
                Some(lanes.into_iter().map(lane).collect::<Option<Vec<_>>>()?.concat())
            }
            ("select", [condition, then, otherwise]) if condition.starts_with("i1 ") => self
                .evaluate(if self.number(condition, registers)? == 1 { then } else { otherwise }, registers),
            ("freeze", [value]) => self.evaluate(value, registers),
            ("icmp" | "fcmp", [left, right]) => {
                let (predicate, left) = left.split_once(' ')?;
                let ([left, right], _) =
                    pair(self, left, right).filter(|(_, ty)| !ty.starts_with('<') && ty != "i1")?;
                Some(values::constant(self.state.compare(opcode, predicate, &left, &right)?.into(), 1))
            }
            (_, [left, right]) => {
                let (name, (operands, ty)) =
                    (ARITHMETIC.into_iter().find(|&name| name == opcode)?, pair(self, left, right)?);
                let size = self.size(&ty)?;
                // Orders are masked, and conditions joined. Nothing counts, so no loop ends by a count.
                Some(match (name, values::number(&operands[0]).zip(values::number(&operands[1]))) {
                    ("and", Some((left, right))) => values::constant(left & right, size),
                    ("or", Some((left, right))) => values::constant(left | right, size),
                    ("xor", Some((left, right))) => values::constant(left ^ right, size),
                    _ => values::operate(name, &ty, size, &operands),
                })
            }
            (_, [cast]) => {
                let (from, to) = cast.rsplit_once(" to ")?;
                self.convert(opcode, self.evaluate(from, registers)?, split_type(from).0, to)
            }
            _ => None,
        }
    }

    /// The offset and the size of what these indices lead to in a `ty`.
    fn part(&self, ty: &str, mut indices: impl Iterator<Item = Option<usize>>) -> Option<(usize, usize)> {
        let (offset, ty) = indices.try_fold((0, ty), |(offset, ty), index| {
            self.module.element(ty, index?).map(|(within, ty)| (offset + within, ty))
        })?;
        Some((offset, self.size(ty)?))
    }

    fn convert(&self, opcode: &str, mut value: Value, from: &str, to: &str) -> Option<Value> {
        let size = self.size(to)?;
        let is_whole_bytes = |ty: &str| matches!(ty, "i8" | "i16" | "i32" | "i64");
        match opcode {
            "bitcast" if value.len() == size => Some(value),
            "addrspacecast" => Some(Term::Address(values::address(&value)?.clone()).value(size)),
            "trunc" if to == "i1" => Some(values::constant(values::number(&value)? & 1, 1)),
            "trunc" | "zext" if is_whole_bytes(to) && (is_whole_bytes(from) || from == "i1") => {
                value.resize(size, Byte::Known(0));
                Some(value)
            }
            "fpext" => Some(values::operate(values::widening(from)?, to, size, &[value])),
            "fptrunc" => Some(values::operate("fptrunc", to, size, &[value])),
            _ => None,
        }
    }

    fn execute_call(&mut self, call: &Call, registers: &Registers) -> Option<Value> {
        let is = |starts: &[&str]| starts.iter().any(|start| call.callee.starts_with(start));
        if is(&IDLE_CALLEES) {
            return Some(Vec::new());
        }
        let arguments: Vec<_> =
            call.arguments.iter().map(|text| self.evaluate(text, registers)).collect::<Option<_>>()?;
        if let Some((_, name)) = KNOWN_CALLEES.iter().find(|row| is(row.0)) {
            return Some(values::operate(
                name,
                split_type(call.arguments.first()?).0,
                arguments[0].len(),
                &arguments,
            ));
        }
        match &arguments[..] {
            [to, from, size, _] if is(&["@llvm.memcpy.", "@llvm.memmove."]) => {
                let value =
                    self.state.read(values::address(from)?, values::number(size)?.try_into().ok()?)?;
                self.state.write(values::address(to)?, &value).map(|()| Vec::new())
            }
            [to, byte, size, _] if is(&["@llvm.memset."]) => {
                let size = u8::try_from(values::number(size)?).ok()?;
                self.state
                    .write(values::address(to)?, &vec![byte.first()?.clone(); size.into()])
                    .map(|()| Vec::new())
            }
            [value, class] if is(&["@llvm.is.fpclass.f"]) && values::number(class) == Some(ANY_NAN) => {
                Some(values::constant(self.state.compare("fcmp", "uno", value, value)?.into(), 1))
            }
            _ => self.call(call.callee, arguments),
        }
    }

    /// A relaxed load.
    fn watch(&mut self, address: Address, ty: &str) -> Option<Value> {
        self.state.watched.push(address.clone());
        self.state.read(&address, self.size(ty)?)
    }

    fn execute_atomic(&mut self, instruction: Atomic, registers: &Registers) -> Option<Value> {
        let address = values::address(&self.value_of(&instruction.pointer, registers)?)?.clone();
        if instruction.operation == "load" && instruction.order == Order::Relaxed {
            return self.watch(address, &instruction.value.ty);
        }
        let expected = self.value_of(&instruction.comparison.as_ref()?.expected, registers)?;
        let (new, size) =
            (self.value_of(&instruction.value, registers)?, self.size(&instruction.result_type())?);
        let exchange = Exchange { trail: self.trail.clone(), instruction, cell: address };
        let (mut outcome, succeeds) = self.state.exchange(exchange, &expected, new)?;
        outcome.push(Byte::Known(succeeds.into()));
        outcome.resize(size, Byte::Unknown);
        Some(outcome)
    }
}

/// The type in a parameter's or an argument's attribute, such as ` byval(`.
pub fn passed_type<'t>(text: &'t str, attribute: &str) -> Option<&'t str> {
    Some(split_type(text.split_once(attribute)?.1).0)
}

/// Without flags and attachments.
fn opcode_and_operands(instruction: &str) -> (&str, Vec<&str>) {
    let (opcode, mut rest) = instruction.split_once(' ').unwrap_or((instruction, ""));
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| FLAGS.contains(word)) {
        rest = after;
    }
    (opcode, split_list(rest, b',').into_iter().filter(|part| !part.starts_with('!')).collect())
}

/// `1` or `i64 1`.
fn literal_index(text: &str) -> Option<usize> {
    text.rsplit(' ').next()?.parse::<u16>().ok().map(usize::from)
}
