//! Carries through the optimiser the atomics that an older LLVM cannot read.
//!
//! Each goes as an operation on integers of its width, and its tag names what it really is.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::Error;
use crate::ir::{Atomic, Builder, Function, Kind, Module, Operand, Patch};
use crate::request::Request;

/// Every LLVM has it, and no optimisation changes it.
pub const STAND_IN: &str = "nand";

/// The name in the tag, then the real operation and type.
const HIDDEN: [(&str, &str, &str); 6] = [
    ("fmin.f32", "fmin", "float"),
    ("fmax.f32", "fmax", "float"),
    ("fmin.f64", "fmin", "double"),
    ("fmax.f64", "fmax", "double"),
    ("fadd.v2f16", "fadd", "<2 x half>"),
    ("fadd.v2bf16", "fadd", "<2 x bfloat>"),
];

/// The name for the tag of this atomic's stand-in, if it needs one.
pub fn name_for(rmw: &Atomic) -> Option<&'static str> {
    // AMD's builtins take a pair of bfloats as integers.
    let ty = rmw.value.ty.replace("i16", "bfloat");
    HIDDEN.iter().find(|row| (row.1, row.2) == (&rmw.operation, &ty)).map(|row| row.0)
}

/// Emits `rmw`, or its stand-in if it needs one. Returns the old value.
pub fn emit(builder: &mut Builder, rmw: &Atomic) -> Option<Operand> {
    match name_for(rmw) {
        Some(_) => retyped(builder, rmw, STAND_IN, &rmw.value.integer_type(), true),
        None => builder.atomic(rmw),
    }
}

/// `ir` with the real atomics in their stand-ins' places. Their tags still name their operations.
pub fn reveal(ir: &str) -> Result<Cow<'_, str>, Error> {
    let is_in = |text: &str| HIDDEN.iter().any(|row| text.contains(&format!(":{}:", row.0)));
    if !is_in(ir) {
        return Ok(ir.into());
    }
    let module = Module::parse(ir);
    let mut patch = Patch::new(&module);
    for entity in module.entities.iter().filter(|entity| entity.kind == Kind::Function && is_in(entity.text))
    {
        let mut function = Function::parse(entity.text);
        let (used, mut builder) = (function.used_values(), Builder::new(entity.text));
        let mut replacements = HashMap::new();
        for (index, line) in function.lines.iter().enumerate() {
            let Some((_, request)) = Request::read(line)? else { continue };
            let Some(&(name, operation, ty)) = HIDDEN.iter().find(|row| row.0 == request.operation) else {
                continue;
            };
            let mut tagged = Atomic::parse(line).ok_or_else(|| Error::unreadable(line))?;
            tagged.scope = tagged.scope.replacen(name, operation, 1);
            let is_result_used = used.has_result_of(line);
            let build = |builder: &mut Builder| retyped(builder, &tagged, operation, ty, is_result_used);
            replacements.insert(index, builder.replace(line, &tagged.value.ty, build));
        }
        function.replace_lines(replacements);
        patch.replace(entity, function.text());
    }
    Ok(patch.into_text().into())
}

/// Emits `operation` on the bits of `rmw`, taken as a `ty`. Returns the old value, in the type of `rmw`.
pub fn retyped(
    builder: &mut Builder,
    rmw: &Atomic,
    operation: &str,
    ty: &str,
    is_result_used: bool,
) -> Option<Operand> {
    let pointer =
        builder.cast("bitcast", &rmw.pointer, &rmw.pointer.pointer_type(ty, rmw.pointer.address_space()));
    let value = builder.cast("bitcast", &rmw.value, ty);
    let old = builder.atomic(&Atomic { operation: operation.into(), pointer, value, ..rmw.clone() })?;
    is_result_used.then(|| builder.cast("bitcast", &old, &rmw.value.ty))
}
