//! A read-modify-write as a compare-and-swap loop. Nothing here depends on the target.

use crate::ir::{Builder, Operand, Rmw, syncscope};

/// Whether [`build`] knows this operation and type.
pub fn supports(rmw: &Rmw) -> bool {
    rmw.value.bits().is_some() && apply(&mut Builder::new(""), rmw, &rmw.value).is_some()
}

/// Emits the loop, and returns the value that was replaced.
pub fn build(builder: &mut Builder, rmw: &Rmw) -> Option<Operand> {
    // Bits are compared, not numbers: NaN never equals itself, and -0.0 equals 0.0.
    let integer = format!("i{}", rmw.value.bits()?);
    let pointer = builder.cast(
        "bitcast",
        &rmw.pointer,
        &rmw.pointer.pointer_type(&integer, rmw.pointer.address_space()),
    );
    let (volatile, scope, align) = (rmw.volatility(), syncscope(&rmw.scope), rmw.align);
    let entry = builder.current_block();
    let first = first_load(builder, rmw, &pointer, &integer);

    let [repeat, done, seen] = [(); 3].map(|()| builder.fresh());
    builder.emit(format!("br label %{repeat}"));
    builder.start_block(&repeat);
    let expected = builder
        .value(&integer, format!("phi {integer} [ {}, %{entry} ], [ %{seen}, %{repeat} ]", first.value));
    let old = builder.cast("bitcast", &expected, &rmw.value.ty);
    let new = apply(builder, rmw, &old)?;
    let new = builder.cast("bitcast", &new, &integer);
    let attachments: String = rmw.attachments.iter().flat_map(|attachment| [", ", attachment]).collect();
    let exchange = format!(
        "cmpxchg {volatile}{pointer}, {expected}, {new} {scope}{} monotonic, align {align}{attachments}",
        rmw.order
    );
    let outcome = builder.value(&format!("{{ {integer}, i1 }}"), exchange);
    builder.emit(format!("%{seen} = extractvalue {outcome}, 0"));
    let succeeded = builder.value("i1", format!("extractvalue {outcome}, 1"));
    builder.emit(format!("br {succeeded}, label %{done}, label %{repeat}"));
    builder.start_block(&done);
    Some(builder.cast("bitcast", &Operand::new(&integer, &format!("%{seen}")), &rmw.value.ty))
}

/// LLVM 14 has no atomic load of 8 or 16 bits, so those are cut from the little-endian word around
/// them, which their compare-and-swap reads anyway.
fn first_load(builder: &mut Builder, rmw: &Rmw, pointer: &Operand, integer: &str) -> Operand {
    let load = |builder: &mut Builder, ty: &str, pointer: &Operand, align: u32| {
        builder.value(
            ty,
            format!(
                "load atomic {}{ty}, {pointer} {}monotonic, align {align}",
                rmw.volatility(),
                syncscope(&rmw.scope)
            ),
        )
    };
    if !matches!(integer, "i8" | "i16") {
        return load(builder, integer, pointer, rmw.align);
    }
    let pointer_to = |element| pointer.pointer_type(element, pointer.address_space());
    let address = builder.cast("ptrtoint", pointer, "i32");
    let offset = builder.value("i32", format!("and {address}, 3"));
    let back = builder.value("i32", format!("sub i32 0, {}", offset.value));
    let byte = builder.cast("bitcast", pointer, &pointer_to("i8"));
    let start = builder.value(&byte.ty, format!("getelementptr i8, {byte}, {back}"));
    let start = builder.cast("bitcast", &start, &pointer_to("i32"));
    let word = load(builder, "i32", &start, 4);
    let shift = builder.value("i32", format!("shl {offset}, 3"));
    let shifted = builder.value("i32", format!("lshr {word}, {}", shift.value));
    builder.cast("trunc", &shifted, integer)
}

/// The value that `rmw` stores where it finds `old`.
pub fn apply(builder: &mut Builder, rmw: &Rmw, old: &Operand) -> Option<Operand> {
    let (value, ty) = (&rmw.value, &*rmw.value.ty);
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
    Some(match &*rmw.operation {
        opcode @ ("add" | "sub" | "and" | "or" | "xor" | "fadd" | "fsub") => {
            binary(builder, opcode, old, value)
        }
        "xchg" => value.clone(),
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
