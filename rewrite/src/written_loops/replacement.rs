//! The instructions that take the place of a call whose [`Update`] is known.

use atomicc_parser::Order;

use super::machine::passed_type;
use super::values::{Address, Base, Input};
use super::{Form, Returns, Update};
use crate::ir::{Atomic, Builder, Call, Operand, result_type, sequence};
use crate::{cas_loop, stand_ins};

/// Floats that are numbers rank as their bits do: as signed integers if one is positive, else the other way
/// round as unsigned ones. Each row has the operations for an operand with its sign clear, and with it set.
const ON_BITS: [(&str, &str, &str); 2] = [("fmin", "min", "umax"), ("fmax", "max", "umin")];

impl Update {
    /// The operation, with the loop's scope and order. Its operands have only types.
    pub fn operation(&self) -> Atomic {
        let exchange = &self.exchange.instruction;
        let holds_anywhere = |attachment: &&String| attachment.starts_with("!noalias.addrspace ");
        Atomic {
            operation: self.operation.into(),
            value: Operand::new(self.ty, ""),
            order: exchange.merged_order(),
            comparison: None,
            attachments: exchange.attachments.iter().filter(holds_anywhere).cloned().collect(),
            ..exchange.clone()
        }
    }

    /// Whether the replacement first loads the cell, and ends there unless its operand wins. Only a relaxed one may.
    pub fn looks_first(&self) -> bool {
        matches!(self.form, Form::IgnoresNaN { .. })
    }

    /// The text for the call on `line`, with its atomics yet to be tagged.
    /// `on_bits` has an operation that [looks first](Self::looks_first) use the integer instructions.
    pub fn replace(&self, line: &str, call: &Call, on_bits: bool, builder: &mut Builder) -> Option<String> {
        let result_type = result_type(&line[..call.callee_at]);
        let result_place = call.arguments.iter().find(|text| passed_type(text, " sret(").is_some());
        if self.returns != Returns::Nothing
            && result_place.is_none()
            && Operand::new(&result_type, "").bits().is_none()
        {
            return None;
        }
        let arguments: Vec<_> = call.arguments.iter().map(|text| Operand::parse(text)).collect();
        // A pair may be a structure of two halves.
        let align = Operand::new(sequence(self.ty).map_or(self.ty, |(_, element)| element), "").bits()? / 8;
        Some(builder.replace(line, &result_type, |builder| {
            let value = match &self.operand {
                &Input::Argument(index) => builder.cast("bitcast", &arguments[index], self.ty),
                Input::Memory(address) => {
                    let pointer = pointer_to(builder, address, self.ty, &arguments)?;
                    builder.value(self.ty, format!("load {}, {pointer}, align {align}", self.ty))
                }
            };
            let pointer = pointer_to(builder, &self.exchange.cell, self.ty, &arguments)?;
            let rmw = Atomic { pointer, value, ..self.operation() };
            let old = match self.form {
                Form::Plain => stand_ins::emit(builder, &rmw),
                Form::IgnoresNaN { ranks_zeros } => look_first(builder, &rmw, ranks_zeros, on_bits),
                Form::StoresOnNaN => {
                    let is_nan = is_nan(builder, &rmw.value);
                    builder.branch(
                        &is_nan,
                        |builder| on_integer(builder, &rmw, "xchg"),
                        |builder| stand_ins::emit(builder, &rmw),
                    )
                }
            }?;
            let result = match self.returns {
                Returns::Nothing => return None,
                Returns::Old => old,
                Returns::New => self.form.new_value(builder, &rmw, old)?,
            };
            let Some(place) = result_place else {
                return Some(builder.cast("bitcast", &result, &result_type));
            };
            let place = typed(builder, &Operand::parse(place), self.ty);
            builder.emit(format!("store {result}, {place}, align {align}"));
            None
        }))
    }
}

impl Form {
    /// What the loop leaves where it finds `old`.
    fn new_value(self, builder: &mut Builder, rmw: &Atomic, old: Operand) -> Option<Operand> {
        let (stores_operand, otherwise) = match self {
            Form::Plain => return cas_loop::apply(builder, rmw, &old),
            Form::IgnoresNaN { ranks_zeros } => (wins(builder, rmw, ranks_zeros, &old), old),
            Form::StoresOnNaN => (is_nan(builder, &rmw.value), cas_loop::apply(builder, rmw, &old)?),
        };
        Some(builder.value(&otherwise.ty, format!("select {stores_operand}, {}, {otherwise}", rmw.value)))
    }
}

/// The loop leaves NaN in the cell, where the instructions may not. So they run only once a number has been seen.
fn look_first(builder: &mut Builder, rmw: &Atomic, ranks_zeros: bool, on_bits: bool) -> Option<Operand> {
    let seen = on_integer(
        builder,
        &Atomic { order: Order::Relaxed, attachments: Vec::new(), ..rmw.clone() },
        "load",
    )?;
    let wins = wins(builder, rmw, ranks_zeros, &seen);
    let update = |builder: &mut Builder| {
        let Some(&(_, positive, negative)) = ON_BITS.iter().find(|row| on_bits && row.0 == rmw.operation)
        else {
            return stand_ins::emit(builder, rmw);
        };
        let bits = builder.cast("bitcast", &rmw.value, &rmw.value.integer_type());
        let is_negative = builder.value("i1", format!("icmp slt {bits}, 0"));
        builder.branch(
            &is_negative,
            |builder| on_integer(builder, rmw, negative),
            |builder| on_integer(builder, rmw, positive),
        )
    };
    builder.branch(&wins, update, |_| Some(seen.clone()))
}

fn on_integer(builder: &mut Builder, rmw: &Atomic, operation: &str) -> Option<Operand> {
    stand_ins::retyped(builder, rmw, operation, &rmw.value.integer_type(), true)
}

fn is_nan(builder: &mut Builder, float: &Operand) -> Operand {
    builder.value("i1", format!("fcmp uno {float}, {}", float.value))
}

/// Whether the operand of `rmw` is to replace `old`.
fn wins(builder: &mut Builder, rmw: &Atomic, ranks_zeros: bool, old: &Operand) -> Operand {
    let relation = if rmw.operation == "fmin" { "lt" } else { "gt" };
    let is_better = builder.value("i1", format!("fcmp o{relation} {}, {}", rmw.value, old.value));
    if !ranks_zeros {
        return is_better;
    }
    let is_tied = builder.value("i1", format!("fcmp oeq {}, {}", rmw.value, old.value));
    let [bits, old_bits] = [&rmw.value, old].map(|float| builder.cast("bitcast", float, &old.integer_type()));
    let breaks_tie = builder.value("i1", format!("icmp s{relation} {bits}, {}", old_bits.value));
    builder.value("i1", format!("select {is_tied}, {breaks_tie}, {is_better}"))
}

fn typed(builder: &mut Builder, pointer: &Operand, ty: &str) -> Operand {
    builder.cast("bitcast", pointer, &pointer.pointer_type(ty, pointer.address_space()))
}

/// A pointer to a `ty` at `address`, as the caller computes it from the call's arguments.
fn pointer_to(builder: &mut Builder, address: &Address, ty: &str, arguments: &[Operand]) -> Option<Operand> {
    let mut pointer = match &address.base {
        Base::Local(_) => return None,
        &Base::Argument(index) => arguments[index].clone(),
        Base::HeldAt(holder, ty) => {
            let holder = pointer_to(builder, holder, ty, arguments)?;
            builder.value(ty, format!("load {ty}, {holder}"))
        }
    };
    if address.offset != 0 {
        let bytes = typed(builder, &pointer, "i8");
        pointer = builder.value(&bytes.ty, format!("getelementptr i8, {bytes}, i64 {}", address.offset));
    }
    Some(typed(builder, &pointer, ty))
}
