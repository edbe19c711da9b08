//! Writes the instructions that take the place of one.

use std::fmt::Display;

use super::atomic::Atomic;
use super::instruction::{Operand, location, split_result};
use super::lex::replace_symbols;

/// One builder serves one function, so that its names are unique there.
pub struct Builder {
    stem: String,
    names: usize,
    lines: Vec<String>,
    /// The attachment that gives each instruction the source location of the one replaced.
    location: String,
    block: Option<String>,
    pub declarations: Vec<String>,
}

impl Builder {
    pub fn new(function: &str) -> Builder {
        let mut stem = "rmw.".to_owned();
        while function.contains(&format!("%{stem}")) {
            stem.insert(0, '_');
        }
        Builder {
            stem,
            names: 0,
            lines: Vec::new(),
            location: String::new(),
            block: None,
            declarations: Vec::new(),
        }
    }

    /// The text that replaces `line`. `build` returns the value that stands for its result, if that is needed.
    pub fn replace(
        &mut self,
        line: &str,
        ty: &str,
        build: impl FnOnce(&mut Builder) -> Option<Operand>,
    ) -> String {
        self.location = location(line).map(|location| format!(", {location}")).unwrap_or_default();
        self.block = None;
        let value = build(self);
        let Some(result) = split_result(line).0 else { return std::mem::take(&mut self.lines).join("\n") };
        // The name is defined even if unused, because numbered values may leave no gap.
        let value = value.unwrap_or_else(|| self.value(ty, format!("freeze {ty} undef")));
        let text = std::mem::take(&mut self.lines).join("\n");
        replace_symbols(&text, b'%', |name| (text[name] == value.value).then(|| result.to_owned()))
            .into_owned()
    }

    /// The instructions that `build` emits, followed by the line that it returns.
    pub fn precede(&mut self, build: impl FnOnce(&mut Builder) -> String) -> String {
        self.location.clear();
        let last = build(self);
        self.lines.drain(..).chain([last]).collect::<Vec<_>>().join("\n")
    }

    /// A name for a label or, after a `%`, for a value.
    pub fn fresh(&mut self) -> String {
        self.names += 1;
        format!("{}{}", self.stem, self.names)
    }

    pub fn emit(&mut self, instruction: impl Display) {
        let instruction = instruction.to_string();
        let location = if instruction.contains(", !dbg ") { "" } else { &self.location };
        self.lines.push(format!("  {instruction}{location}"));
    }

    pub fn value(&mut self, ty: &str, instruction: impl Display) -> Operand {
        let name = format!("%{}", self.fresh());
        self.emit(format!("{name} = {instruction}"));
        Operand::new(ty, &name)
    }

    /// Returns its result, if it has one.
    pub fn atomic(&mut self, atomic: &Atomic) -> Option<Operand> {
        if atomic.operation == "store" {
            self.emit(atomic);
            return None;
        }
        Some(self.value(&atomic.result_type(), atomic))
    }

    /// An instruction such as `add`. `right` is of the type of `left`.
    pub fn binary(&mut self, opcode: &str, left: &Operand, right: &str) -> Operand {
        self.value(&left.ty, format!("{opcode} {left}, {right}"))
    }

    pub fn compare(&mut self, predicate: &str, left: &Operand, right: &str) -> Operand {
        self.value("i1", format!("icmp {predicate} {left}, {right}"))
    }

    pub fn select(&mut self, condition: &Operand, then: &Operand, otherwise: &Operand) -> Operand {
        self.value(&then.ty, format!("select {condition}, {then}, {otherwise}"))
    }

    /// An unsigned integer in another width.
    pub fn resize(&mut self, integer: &Operand, ty: &str) -> Operand {
        self.cast(if integer.bits() < Operand::new(ty, "").bits() { "zext" } else { "trunc" }, integer, ty)
    }

    pub fn negate(&mut self, value: &Operand) -> Operand {
        let Operand { ty, value } = value;
        self.value(
            ty,
            if ty.starts_with('i') { format!("sub {ty} 0, {value}") } else { format!("fneg {ty} {value}") },
        )
    }

    /// `operand` as a `ty`, by the cast named, unless it is one already.
    pub fn cast(&mut self, cast: &str, operand: &Operand, ty: &str) -> Operand {
        if operand.ty == ty { operand.clone() } else { self.value(ty, format!("{cast} {operand} to {ty}")) }
    }

    /// Calls an intrinsic and notes its declaration.
    pub fn call(&mut self, ty: &str, name: &str, arguments: &[&Operand]) -> Operand {
        let call = self.declared_call(ty, name, arguments);
        self.value(ty, call)
    }

    pub fn call_void(&mut self, name: &str, arguments: &[&Operand]) {
        let call = self.declared_call("void", name, arguments);
        self.emit(call);
    }

    fn declared_call(&mut self, ty: &str, name: &str, arguments: &[&Operand]) -> String {
        let list = |show: fn(&Operand) -> String| {
            arguments.iter().map(|argument| show(argument)).collect::<Vec<_>>().join(", ")
        };
        self.declarations.push(format!("declare {ty} @{name}({})", list(|argument| argument.ty.clone())));
        format!("call {ty} @{name}({})", list(Operand::to_string))
    }

    pub fn start_block(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
        self.block = Some(label.to_owned());
    }

    /// The label of the current block, for a phi. Starts a block if this one's label is not ours.
    pub fn current_block(&mut self) -> String {
        if self.block.is_none() {
            let label = self.fresh();
            self.emit(format!("br label %{label}"));
            self.start_block(&label);
        }
        self.block.clone().unwrap_or_default()
    }

    pub fn only_if(&mut self, condition: &Operand, then: impl FnOnce(&mut Builder)) {
        let then = |builder: &mut Builder| {
            then(builder);
            []
        };
        self.when(condition, then, []);
    }

    /// What `then` gives where `condition` holds, and `otherwise` elsewhere.
    pub fn when<const N: usize>(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Builder) -> [Operand; N],
        otherwise: [Operand; N],
    ) -> [Operand; N] {
        let before = self.current_block();
        let [body, join] = [(); 2].map(|()| self.fresh());
        self.emit(format!("br {condition}, label %{body}, label %{join}"));
        self.start_block(&body);
        let (given, last) = (then(self), self.current_block());
        self.emit(format!("br label %{join}"));
        self.start_block(&join);
        std::array::from_fn(|index| {
            self.value(&given[index].ty, phi([(&given[index], &last), (&otherwise[index], &before)]))
        })
    }

    /// Runs `step` on `first`, then on what it gave, for as long as the condition that it gives holds.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [Operand; N],
        step: impl FnOnce(&mut Builder, &[Operand; N]) -> (Operand, [Operand; N]),
    ) -> [Operand; N] {
        let before = self.current_block();
        let [body, done] = [(); 2].map(|()| self.fresh());
        self.emit(format!("br label %{body}"));
        self.start_block(&body);
        let top = self.lines.len();
        let current = first.each_ref().map(|value| Operand::new(&value.ty, &format!("%{}", self.fresh())));
        let ((goes_on, next), last) = (step(self, &current), self.current_block());
        self.emit(format!("br {goes_on}, label %{body}, label %{done}"));
        let phis = (0..N).map(|index| {
            format!("  {} = {}", current[index].value, phi([(&first[index], &before), (&next[index], &last)]))
        });
        self.lines.splice(top..top, phis);
        self.start_block(&done);
        next
    }

    /// `condition ? then : otherwise`, with a value if both sides give one.
    pub fn branch(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Builder) -> Option<Operand>,
        otherwise: impl FnOnce(&mut Builder) -> Option<Operand>,
    ) -> Option<Operand> {
        let [then_label, else_label, join] = [(); 3].map(|()| self.fresh());
        self.emit(format!("br {condition}, label %{then_label}, label %{else_label}"));
        self.start_block(&then_label);
        let first = then(self).zip(self.block.clone());
        self.emit(format!("br label %{join}"));
        self.start_block(&else_label);
        let second = otherwise(self).zip(self.block.clone());
        self.emit(format!("br label %{join}"));
        self.start_block(&join);
        let ((first, first_block), (second, second_block)) = first.zip(second)?;
        Some(self.value(&first.ty, phi([(&first, &first_block), (&second, &second_block)])))
    }
}

/// Each value comes with the label of the block that gives it.
fn phi([(first, first_block), (second, second_block)]: [(&Operand, &str); 2]) -> String {
    format!("phi {} [ {}, %{first_block} ], [ {}, %{second_block} ]", first.ty, first.value, second.value)
}
