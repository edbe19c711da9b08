//! Finds the atomic operation that a compare-and-swap loop in the source performs, whatever its name says.
//!
//! The function is run on symbolic values with no other thread about. If all that it does then is one update, the
//! atomic operation may take its place: whatever that does, the function could have done by running undisturbed.
//! Where the function compares its inputs, it is run for each order in which they can stand.

mod machine;
mod replacement;
mod samples;
mod state;
mod values;

pub use machine::Program;
pub use state::Trail;

use crate::ir::{Call, Operand};
use machine::{Machine, passed_type};
use state::{Exchange, State};
use values::{Address, Base, Input, Term, Value};

/// The operations to look for: those that some hardware has, or can have by a negation.
const OPERATIONS: [(&[&str], &[&str]); 3] = [
    (&["add", "sub", "and", "or", "xor", "min", "max", "umin", "umax"], &["i32", "i64"]),
    (&["fadd", "fsub", "fmin", "fmax"], &["float", "double"]),
    (&["fadd"], &["<2 x half>", "<2 x bfloat>"]),
];

/// The operations that a loop may write as a choice, and the comparison of operand and cell on which it stores.
const CHOICES: [(&str, &str, &str, Form); 8] = [
    ("min", "icmp", "slt", Form::Plain),
    ("max", "icmp", "sgt", Form::Plain),
    ("umin", "icmp", "ult", Form::Plain),
    ("umax", "icmp", "ugt", Form::Plain),
    ("fmin", "fcmp", "olt", Form::IgnoresNaN { ranks_zeros: false }),
    ("fmax", "fcmp", "ogt", Form::IgnoresNaN { ranks_zeros: false }),
    ("fmin", "fcmp", "ult", Form::StoresOnNaN),
    ("fmax", "fcmp", "ugt", Form::StoresOnNaN),
];

/// What a call does.
#[derive(Debug, Clone)]
pub struct Update {
    exchange: Exchange,
    operation: &'static str,
    ty: &'static str,
    operand: Input,
    form: Form,
    returns: Returns,
}

/// How a loop differs from its operation. Only float minima and maxima do.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Plain,
    /// It writes nothing if the cell or the operand is NaN. Unless it ranks zeros, one never replaces the other.
    IgnoresNaN {
        ranks_zeros: bool,
    },
    /// It stores its operand if that or the cell is NaN.
    StoresOnNaN,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Returns {
    Nothing,
    Old,
    New,
}

/// What the outcome of [`Update::of`] depends on, for each argument.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Where a result of this type is to go, through a pointer of that type.
    Result(String, String),
    /// Such as a memory order.
    Constant(u64, String),
    Any(String),
}

impl Argument {
    pub fn all_of(call: &Call) -> Vec<Argument> {
        let mut is_past_operand = false;
        let classify = |text: &&str| {
            let operand = Operand::parse(text);
            let may_be_setting = is_past_operand;
            is_past_operand |= !operand.is_pointer();
            match (passed_type(text, " sret("), operand.value.parse()) {
                (Some(ty), _) => Argument::Result(ty.into(), operand.ty),
                (_, Ok(number)) if may_be_setting => Argument::Constant(number, operand.ty),
                _ => Argument::Any(operand.ty),
            }
        };
        call.arguments.iter().map(classify).collect()
    }
}

struct Run {
    state: State,
    result: Value,
}

impl Run {
    fn of(
        program: &mut dyn Program,
        callee: &str,
        arguments: &[Argument],
        samples: [usize; 2],
    ) -> Option<Run> {
        let module = program.module();
        let size = |ty: &str| Some(module.layout(ty)?.size);
        let mut machine = Machine::new(program, State::new(samples));
        let mut result_place = None;
        let mut value = |(index, argument): (usize, &Argument)| match argument {
            Argument::Result(ty, pointer) => {
                let address = machine.state.allocate(size(ty)?)?;
                result_place = Some((address.clone(), size(ty)?));
                Some(Term::Address(address).value(size(pointer)?))
            }
            Argument::Constant(number, ty) => Some(values::constant(*number, size(ty)?)),
            Argument::Any(ty) if Operand::new(ty, "").is_pointer() => {
                Some(Term::Address(Address { base: Base::Argument(index), offset: 0 }).value(size(ty)?))
            }
            Argument::Any(ty) => Some(Term::Argument(index).value(size(ty)?)),
        };
        let arguments = arguments.iter().enumerate().map(&mut value).collect::<Option<_>>()?;
        let returned = machine.call(callee, arguments)?;
        let result =
            result_place.map_or(Some(returned), |(address, size)| machine.state.read(&address, size))?;
        Some(Run { state: machine.state, result })
    }

    /// Whether two values are the same, or stood for the same bits.
    fn is_same(&self, left: &Value, right: &Value) -> bool {
        left == right
            || self.state.sample_of(left).is_some_and(|bits| self.state.sample_of(right) == Some(bits))
    }
}

impl Update {
    /// `None` unless a call of `callee` does one update by a compare-exchange, and nothing else.
    pub fn of(program: &mut dyn Program, callee: &str, arguments: &[Argument]) -> Option<Update> {
        let mut run =
            |pair| Run::of(program, callee, arguments, [pair / samples::COUNT, pair % samples::COUNT]);
        let mut runs = vec![run(0)?];
        if !runs[0].state.compared.is_empty() {
            runs.extend((1..samples::COUNT.pow(2)).map(run).collect::<Option<Vec<_>>>()?);
        }
        let exchange = runs.iter().find_map(|run| run.state.exchange.clone())?;
        let size = exchange.instruction.value.bits()? as usize / 8;
        let old = Term::Memory(exchange.cell.base.clone()).bytes(exchange.cell.offset, size);
        let value = runs.iter().find_map(|run| other_input(run.state.stored.as_ref()?, &old))?;
        let operand = values::input(&value)?;
        let is_whole = match operand {
            Input::Argument(index) => {
                matches!(&arguments[index], Argument::Any(ty) if Operand::new(ty, "").bits() == Some(size as u32 * 8))
            }
            Input::Memory(_) => true,
        };
        let keeps_to_them = |Run { state, .. }: &Run| {
            state.exchange.as_ref().is_none_or(|other| *other == exchange)
                && state.watched.iter().all(|address| *address == exchange.cell)
                && state.compared.iter().all(|input| [&old, &value].contains(&input))
        };
        if !is_whole || !exchange.instruction.is_aligned() || !runs.iter().all(keeps_to_them) {
            return None;
        }

        let outcomes = Outcomes { runs: &runs, old: &old, value: &value };
        let returns = outcomes.returns()?;
        let mut candidates = OPERATIONS.iter().flat_map(|(operations, types)| {
            let types = types.iter().filter(|ty| Operand::new(ty, "").bits() == Some(size as u32 * 8));
            types.flat_map(|&ty| operations.iter().map(move |&operation| (operation, ty)))
        });
        let (operation, ty, form) = candidates.find_map(|(operation, ty)| {
            let computed = outcomes.compute(operation, ty).then_some(Form::Plain);
            let mut choices = CHOICES.iter().filter(|row| row.0 == operation);
            let form = computed.or_else(|| choices.find_map(|row| outcomes.choose(row.1, row.2, row.3)))?;
            Some((operation, ty, form))
        })?;
        Some(Update { exchange, operation, ty, operand, form, returns })
    }

    /// The way to the loop's compare-exchange, whose scope and order the operation is to have.
    pub fn trail(&self) -> &Trail {
        &self.exchange.trail
    }
}

/// The input other than `old` that `stored` is, or is computed from.
fn other_input(stored: &Value, old: &Value) -> Option<Value> {
    let values::Byte::Of(term, _) = stored.first()? else { return None };
    let Term::Operation { operands, .. } = &**term else { return (stored != old).then(|| stored.clone()) };
    // Of a pair, this is the first half.
    let first = operands.iter().find(|operand| !old.starts_with(operand))?;
    match values::input(first)? {
        Input::Argument(index) => Some(Term::Argument(index).value(old.len())),
        Input::Memory(Address { base, offset }) => Some(Term::Memory(base).bytes(offset, old.len())),
    }
}

/// The runs of a function that finds `old` in the cell, and is given `value`.
struct Outcomes<'a> {
    runs: &'a [Run],
    old: &'a Value,
    value: &'a Value,
}

impl Outcomes<'_> {
    fn left_by<'r>(&'r self, run: &'r Run) -> &'r Value {
        run.state.stored.as_ref().unwrap_or(self.old)
    }

    fn returns(&self) -> Option<Returns> {
        let holds = |returns: &Returns| {
            self.runs.iter().all(|run| match returns {
                Returns::Nothing => run.result.is_empty(),
                Returns::Old => run.is_same(&run.result, self.old),
                Returns::New => run.is_same(&run.result, self.left_by(run)),
            })
        };
        [Returns::Nothing, Returns::Old, Returns::New].into_iter().find(holds)
    }

    /// Whether each run stores the result of this operation.
    fn compute(&self, operation: &'static str, ty: &str) -> bool {
        let of = |left: &Value, right: &Value| {
            values::operate(operation, ty, left.len(), &[left.clone(), right.clone()])
        };
        let results =
            [Some(of(self.old, self.value)), (!operation.ends_with("sub")).then(|| of(self.value, self.old))];
        self.runs.iter().all(|run| run.state.stored.is_some() && results.contains(&run.state.stored))
    }

    /// `Some` if each run stores its operand just where this comparison holds. Of two zeros, one that stores on
    /// NaN may keep either, and one that ignores NaN may rank them as their bits do.
    fn choose(&self, opcode: &str, predicate: &str, form: Form) -> Option<Form> {
        let fits = |form: &Form| {
            self.runs.iter().all(|run| {
                let Some((old, value)) = run.state.sample_of(self.old).zip(run.state.sample_of(self.value))
                else {
                    return false;
                };
                let leaves = |wins| run.is_same(self.left_by(run), if wins { self.value } else { self.old });
                match form {
                    Form::StoresOnNaN if old.is_zero() && value.is_zero() => leaves(true) || leaves(false),
                    Form::IgnoresNaN { ranks_zeros: true } if old.is_zero() && value.is_zero() => {
                        value.compare("icmp", &predicate.replacen('o', "s", 1), old).is_some_and(leaves)
                    }
                    _ => value.compare(opcode, predicate, old).is_some_and(leaves),
                }
            })
        };
        let ranking =
            matches!(form, Form::IgnoresNaN { .. }).then_some(Form::IgnoresNaN { ranks_zeros: true });
        [form].into_iter().chain(ranking).find(fits)
    }
}
