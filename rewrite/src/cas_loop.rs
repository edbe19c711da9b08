//! An update as a compare-and-swap loop. Nothing here depends on the target but for its byte order, little-endian.

use atomicc_parser::Order;

use crate::ir::{Atomic, Builder, Comparison, Operand};

/// Emits one atomic instruction, and returns its result.
pub type Emit<'a> = &'a dyn Fn(&mut Builder, &Atomic) -> Option<Operand>;

/// Whether [`build`] knows this operation and type.
pub fn supports(atomic: &Atomic) -> bool {
    atomic.value.bits().is_some() && apply(&mut Builder::new(""), atomic, &atomic.value).is_some()
}

/// Whether its loop ends without a write where that would change nothing. A minimum or maximum seldom changes
/// anything, but an order needs the write.
pub fn skips_idle_writes(atomic: &Atomic) -> bool {
    atomic.is_float_extreme() && atomic.order == Order::Relaxed && !atomic.volatile
}

/// Emits the loop, whose load and exchange go through `emit`. Returns the value that was replaced.
pub fn build(builder: &mut Builder, atomic: &Atomic, emit: Emit) -> Option<Operand> {
    let word = Word::around(builder, atomic)?;
    let on_word = |operation, value| Atomic {
        volatile: atomic.volatile,
        ..Atomic::relaxed(operation, word.pointer.clone(), value, &atomic.scope)
    };
    let entry = builder.current_block();
    let first = emit(builder, &on_word("load", Operand::new(&word.ty, "")))?;

    let [repeat, write, done, seen] = [(); 4].map(|()| builder.fresh());
    builder.emit(format!("br label %{repeat}"));
    builder.start_block(&repeat);
    let skips = skips_idle_writes(atomic);
    let last = if skips { &write } else { &repeat };
    let expected = builder
        .value(&word.ty, format!("phi {} [ {}, %{entry} ], [ %{seen}, %{last} ]", word.ty, first.value));
    let old = word.extract(builder, &expected, &atomic.value);
    let new = apply(builder, atomic, &old)?;
    let new = word.insert(builder, &expected, &new);
    if skips {
        let is_idle = builder.value("i1", format!("icmp eq {new}, {}", expected.value));
        builder.emit(format!("br {is_idle}, label %{done}, label %{write}"));
        builder.start_block(&write);
    }
    let exchange = Atomic {
        order: atomic.merged_order(),
        attachments: atomic.attachments.clone(),
        ..on_word("cmpxchg", new)
    };
    let comparison = Some(Comparison { expected: expected.clone(), failure: Order::Relaxed, is_weak: false });
    let outcome = emit(builder, &Atomic { comparison, ..exchange })?;
    builder.emit(format!("%{seen} = extractvalue {outcome}, 0"));
    let succeeded = builder.value("i1", format!("extractvalue {outcome}, 1"));
    builder.emit(format!("br {succeeded}, label %{done}, label %{repeat}"));
    builder.start_block(&done);
    let replaced = if skips { expected } else { Operand::new(&word.ty, &format!("%{seen}")) };
    Some(word.extract(builder, &replaced, &atomic.value))
}

/// The integer that hardware updates: the value's own bits, or the aligned 32 around a narrower one.
/// Bits are compared, not numbers, since NaN never equals itself and -0.0 equals 0.0.
pub struct Word {
    pub pointer: Operand,
    pub ty: String,
    /// Where a narrower value lies in it, in bits.
    shift: Option<Operand>,
}

impl Word {
    pub fn around(builder: &mut Builder, atomic: &Atomic) -> Option<Word> {
        let (bits, mut pointer, mut shift) = (atomic.value.bits()?, atomic.pointer.clone(), None);
        let pointer_to = |element| atomic.pointer.pointer_type(element, atomic.pointer.address_space());
        if bits < 32 {
            let address = builder.cast("ptrtoint", &pointer, "i32");
            let offset = builder.value("i32", format!("and {address}, 3"));
            let back = builder.value("i32", format!("sub i32 0, {}", offset.value));
            let byte = builder.cast("bitcast", &pointer, &pointer_to("i8"));
            pointer = builder.value(&byte.ty, format!("getelementptr i8, {byte}, {back}"));
            shift = Some(builder.value("i32", format!("shl {offset}, 3")));
        }
        let ty = format!("i{}", bits.max(32));
        Some(Word { pointer: builder.cast("bitcast", &pointer, &pointer_to(&ty)), ty: ty.clone(), shift })
    }

    /// The value in `word`, of the type of `like`.
    pub fn extract(&self, builder: &mut Builder, word: &Operand, like: &Operand) -> Operand {
        let Some(shift) = &self.shift else { return builder.cast("bitcast", word, &like.ty) };
        let shifted = builder.value(&self.ty, format!("lshr {word}, {}", shift.value));
        let bits = builder.cast("trunc", &shifted, &like.integer_type());
        builder.cast("bitcast", &bits, &like.ty)
    }

    /// `word` with `value` in its place.
    pub fn insert(&self, builder: &mut Builder, word: &Operand, value: &Operand) -> Operand {
        let bits = builder.cast("bitcast", value, &value.integer_type());
        let Some(shift) = &self.shift else { return bits };
        let [place, placed] = [&Operand::new(&bits.ty, "-1"), &bits].map(|narrow| {
            let wide = builder.cast("zext", narrow, &self.ty);
            builder.value(&self.ty, format!("shl {wide}, {}", shift.value))
        });
        let others = builder.value(&self.ty, format!("xor {place}, -1"));
        let kept = builder.value(&self.ty, format!("and {word}, {}", others.value));
        builder.value(&self.ty, format!("or {kept}, {}", placed.value))
    }
}

/// Does it with plain accesses, for memory that no other thread sees. Returns the value that was there.
pub fn without_atomicity(builder: &mut Builder, atomic: &Atomic) -> Option<Operand> {
    let Atomic { pointer, value: Operand { ty, .. }, align, .. } = atomic;
    let old = builder.value(ty, format!("load {ty}, {pointer}, align {align}"));
    if atomic.operation != "load" {
        let new = apply(builder, atomic, &old)?;
        builder.emit(format!("store {new}, {pointer}, align {align}"));
    }
    Some(old)
}

/// The value that `atomic` stores where it finds `old`.
pub fn apply(builder: &mut Builder, atomic: &Atomic, old: &Operand) -> Option<Operand> {
    let (value, ty) = (&atomic.value, &*atomic.value.ty);
    let constant = |number: &str| Operand::new(ty, number);
    let binary = |builder: &mut Builder, opcode: &str, left: &Operand, right: &Operand| {
        builder.value(ty, format!("{opcode} {left}, {}", right.value))
    };
    let compare = |builder: &mut Builder, predicate: &str, right: &Operand| {
        builder.value("i1", format!("icmp {predicate} {old}, {}", right.value))
    };
    let select = |builder: &mut Builder, condition: Operand, then: &Operand, otherwise: &Operand| {
        builder.value(ty, format!("select {condition}, {then}, {otherwise}"))
    };
    let keep_if = |builder: &mut Builder, predicate: &str| {
        let keeps = compare(builder, predicate, value);
        select(builder, keeps, old, value)
    };
    let intrinsic = |builder: &mut Builder, name: &str| {
        builder.call(ty, &format!("llvm.{name}.{}", value.overload()), &[old, value])
    };
    Some(match &*atomic.operation {
        opcode @ ("add" | "sub" | "and" | "or" | "xor" | "fadd" | "fsub") => {
            binary(builder, opcode, old, value)
        }
        "xchg" | "store" => value.clone(),
        "cmpxchg" => {
            let matches = compare(builder, "eq", &atomic.comparison.as_ref()?.expected);
            select(builder, matches, value, old)
        }
        "nand" => {
            let both = binary(builder, "and", old, value);
            binary(builder, "xor", &both, &constant("-1"))
        }
        "min" => keep_if(builder, "sle"),
        "max" => keep_if(builder, "sge"),
        "umin" => keep_if(builder, "ule"),
        "umax" => keep_if(builder, "uge"),
        "fmin" => intrinsic(builder, "minnum"),
        "fmax" => intrinsic(builder, "maxnum"),
        "fminimum" => intrinsic(builder, "minimum"),
        "fmaximum" => intrinsic(builder, "maximum"),
        "fminimumnum" => intrinsic(builder, "minimumnum"),
        "fmaximumnum" => intrinsic(builder, "maximumnum"),
        "usub_sat" => intrinsic(builder, "usub.sat"),
        "usub_cond" => {
            let (fits, difference) = (compare(builder, "uge", value), binary(builder, "sub", old, value));
            select(builder, fits, &difference, old)
        }
        "uinc_wrap" => {
            let (wraps, next) = (compare(builder, "uge", value), binary(builder, "add", old, &constant("1")));
            select(builder, wraps, &constant("0"), &next)
        }
        "udec_wrap" => {
            let (is_zero, is_above) =
                (compare(builder, "eq", &constant("0")), compare(builder, "ugt", value));
            let wraps = builder.value("i1", format!("or {is_zero}, {}", is_above.value));
            let next = binary(builder, "sub", old, &constant("1"));
            select(builder, wraps, value, &next)
        }
        _ => return None,
    })
}
