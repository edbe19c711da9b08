//! One atomic or fence as inline PTX, with libcu++'s qualifiers and fences.

use atomicc_parser::{Order, Scope};

use super::instructions::{self, CLUSTERS, ONE_WAY_FENCES, ORDERS};
use super::{GENERIC, GLOBAL, SCOPES, SHARED, Target, scope_named};
use crate::cas_loop::{self, Word};
use crate::ir::{Atomic, Builder, Fence, Module, Operand};

/// Local, constant and parameter memory, which no other thread writes and `atom` cannot address.
const UNSHARED: [u32; 3] = [super::LOCAL, 4, 101];
const STATE_SPACES: [(u32, &str); 2] = [(GLOBAL, ".global"), (SHARED, ".shared")];

/// What lowering knows of an atomic besides its text.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub address_space: u32,
    /// Nothing depends on its reading the old value.
    pub may_only_write: bool,
    pub needs_loop: bool,
}

pub struct Speller<'a> {
    pub target: &'a Target,
    pub module: &'a Module<'a>,
}

impl Speller<'_> {
    pub fn fence(&self, builder: &mut Builder, fence: &Fence) {
        let scope = self.scope(fence.scope);
        let text = match fence.order {
            _ if scope_named(fence.scope) == Scope::Thread => String::new(),
            _ if !self.target.has(ORDERS) => format!("membar.{};", scope.replace("gpu", "gl")),
            Order::SeqCst => format!("fence.sc.{scope};"),
            order if self.target.has(ONE_WAY_FENCES) => format!("fence{}.{scope};", qualifier(order)),
            _ => format!("fence.acq_rel.{scope};"),
        };
        builder.emit(format!("call void asm sideeffect \"{text}\", \"~{{memory}}\"() nounwind"));
    }

    /// Returns its result, if it has one that matters.
    pub fn atomic(
        &self,
        builder: &mut Builder,
        atomic: &Atomic,
        circumstances: Circumstances,
    ) -> Option<Operand> {
        if UNSHARED.contains(&circumstances.address_space) {
            return with_outcome(builder, atomic, cas_loop::without_atomicity);
        }
        let order = atomic.merged_order();
        let is_spelled = self.width(&atomic.value).is_some_and(|bits| matches!(bits, 8 | 16 | 32 | 64))
            && atomic.is_aligned();
        let (before, own, after) = match order {
            _ if !self.target.has(ORDERS) || !is_spelled => {
                (order.releases(), Order::Relaxed, atomic.operation != "store" && order.acquires())
            }
            Order::SeqCst => (true, atomic.fit(Order::Acquire), false),
            _ => (false, order, false),
        };
        let fence = |builder: &mut Builder, is_needed: bool, order| {
            is_needed.then(|| self.fence(builder, &Fence { scope: &atomic.scope, order }));
        };
        let circumstances = Circumstances {
            may_only_write: circumstances.may_only_write && !order.acquires(),
            ..circumstances
        };
        let mut between = atomic.clone();
        between.set_order(own);
        fence(builder, before, if order == Order::SeqCst { order } else { Order::Release });
        let result = if is_spelled {
            self.on_integers(builder, between, circumstances)
        } else {
            builder.atomic(&between)
        };
        fence(builder, after, Order::Acquire);
        result
    }

    fn scope(&self, name: &str) -> &'static str {
        let scope = match scope_named(name) {
            Scope::Cluster if !self.target.has(CLUSTERS) => Scope::Agent,
            scope => scope,
        };
        SCOPES.iter().find(|row| row.0 == scope).map_or("sys", |row| row.2)
    }

    fn width(&self, value: &Operand) -> Option<u32> {
        if value.is_pointer() { Some(self.module.pointer_bits(value.address_space())) } else { value.bits() }
    }

    /// Gives the pointer its address space, and makes an integer of a value that is only moved.
    fn on_integers(
        &self,
        builder: &mut Builder,
        mut atomic: Atomic,
        circumstances: Circumstances,
    ) -> Option<Operand> {
        let original = atomic.clone();
        let (to_integer, back) =
            if atomic.value.is_pointer() { ("ptrtoint", "inttoptr") } else { ("bitcast", "bitcast") };
        if !atomic.is_floating_point() {
            let integer = format!("i{}", self.width(&atomic.value)?);
            let expected = atomic.comparison.as_mut().map(|comparison| &mut comparison.expected);
            for operand in expected.into_iter().chain([&mut atomic.value]) {
                *operand = if operand.value.is_empty() {
                    Operand::new(&integer, "")
                } else {
                    builder.cast(to_integer, operand, &integer)
                };
            }
        }
        let address_space =
            STATE_SPACES.iter().find(|row| row.0 == circumstances.address_space).map_or(GENERIC, |row| row.0);
        let ty = atomic.pointer.pointer_type(&atomic.value.ty, address_space);
        let cast = if address_space == atomic.pointer.address_space() { "bitcast" } else { "addrspacecast" };
        atomic.pointer = builder.cast(cast, &atomic.pointer, &ty);
        with_outcome(builder, &original, |builder, original| {
            let old = self.operate(builder, atomic, circumstances)?;
            Some(builder.cast(back, &old, &original.value.ty))
        })
    }

    /// Returns the old value.
    fn operate(
        &self,
        builder: &mut Builder,
        mut atomic: Atomic,
        circumstances: Circumstances,
    ) -> Option<Operand> {
        let as_add = atomic.as_add().filter(|add| instructions::find(add, self.target).is_some());
        if let Some(add) = as_add {
            atomic = Atomic { value: builder.negate(&atomic.value), ..add };
        }
        if instructions::find(&atomic, self.target).is_some() && !circumstances.needs_loop {
            return self.instruction(builder, &atomic, circumstances.may_only_write);
        }
        // These leave the rest of the word as it is.
        let neutral =
            [("and", "-1"), ("or", "0"), ("xor", "0")].into_iter().find(|row| row.0 == atomic.operation);
        if let Some((_, neutral)) = neutral.filter(|_| atomic.value.bits() < Some(32)) {
            let word = Word::around(builder, &atomic)?;
            let value = word.insert(builder, &Operand::new(&word.ty, neutral), &atomic.value);
            let on_word = Atomic { pointer: word.pointer.clone(), value, ..atomic.clone() };
            let old = self.instruction(builder, &on_word, circumstances.may_only_write)?;
            return Some(word.extract(builder, &old, &atomic.value));
        }
        cas_loop::build(builder, &atomic, &|builder, step| {
            with_outcome(builder, step, |builder, step| self.instruction(builder, step, false))
        })
    }

    fn instruction(&self, builder: &mut Builder, atomic: &Atomic, may_only_write: bool) -> Option<Operand> {
        let (operation, ty) = instructions::find(atomic, self.target)?;
        let is_reduction = may_only_write && !matches!(operation, "exch" | "cas");
        let (mnemonic, has_result) = match operation {
            "ld" | "st" => (operation.to_owned(), operation == "ld"),
            _ if is_reduction => (format!("red.{operation}"), false),
            _ => (format!("atom.{operation}"), true),
        };
        let scope = self.scope(&atomic.scope);
        let ordering = match operation {
            _ if self.target.has(ORDERS) => format!("{}.{scope}", qualifier(atomic.order)),
            "ld" | "st" => ".volatile".to_owned(),
            _ if self.target.has(instructions::SCOPES) => format!(".{scope}"),
            _ => String::new(),
        };
        let space =
            STATE_SPACES.iter().find(|row| row.0 == atomic.pointer.address_space()).map_or("", |row| row.1);

        // There are no 8-bit registers, and those of 16, 32 and 64 bits take any type.
        let integer = atomic.value.integer_type();
        let register = Operand::new(if integer == "i8" { "i16" } else { &integer }, "");
        let expected = atomic.comparison.as_ref().map(|comparison| &comparison.expected);
        let values = expected.into_iter().chain((operation != "ld").then_some(&atomic.value)).map(|value| {
            let bits = builder.cast("bitcast", value, &integer);
            builder.cast("zext", &bits, &register.ty)
        });
        let arguments: Vec<_> = [atomic.pointer.clone()].into_iter().chain(values).collect();
        let class = |operand| match self.width(operand) {
            Some(16) => "h",
            Some(32) => "r",
            _ => "l",
        };
        let output = has_result.then(|| format!("={}", class(&register)));
        let constraints: Vec<_> =
            output.into_iter().chain(arguments.iter().map(|argument| class(argument).into())).collect();
        let operand = |index| {
            if index == usize::from(has_result) { format!("[${index}]") } else { format!("${index}") }
        };
        let operands = Vec::from_iter((0..constraints.len()).map(operand)).join(", ");
        // Later passes may move other memory's accesses across a relaxed one.
        let reach = if atomic.order == Order::Relaxed { "argmemonly " } else { "" };
        let call = format!(
            "asm sideeffect \"{mnemonic}{ordering}{space}.{ty} {operands};\", \"{},~{{memory}}\"({}) {reach}nounwind",
            constraints.join(","),
            Vec::from_iter(arguments.iter().map(Operand::to_string)).join(", ")
        );
        if !has_result {
            builder.emit(format!("call void {call}"));
            return None;
        }
        let result = builder.value(&register.ty, format!("call {} {call}", register.ty));
        let bits = builder.cast("trunc", &result, &integer);
        Some(builder.cast("bitcast", &bits, &atomic.value.ty))
    }
}

pub const QUALIFIERS: [(Order, &str); 4] = [
    (Order::Relaxed, ".relaxed"),
    (Order::Acquire, ".acquire"),
    (Order::Release, ".release"),
    (Order::AcqRel, ".acq_rel"),
];

fn qualifier(order: Order) -> &'static str {
    QUALIFIERS.iter().find(|row| row.0 == order).map_or(".acq_rel", |row| row.1)
}

/// `operate` returns the old value. The result of a comparison also tells whether that was the expected one.
pub fn with_outcome(
    builder: &mut Builder,
    atomic: &Atomic,
    operate: impl FnOnce(&mut Builder, &Atomic) -> Option<Operand>,
) -> Option<Operand> {
    let old = operate(builder, atomic)?;
    let Some(comparison) = &atomic.comparison else { return Some(old) };
    let ty = atomic.result_type();
    let succeeded = builder.value("i1", format!("icmp eq {old}, {}", comparison.expected.value));
    let half = builder.value(&ty, format!("insertvalue {ty} undef, {old}, 0"));
    Some(builder.value(&ty, format!("insertvalue {half}, {succeeded}, 1")))
}
