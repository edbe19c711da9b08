//! Inline assembly, the last resort for an instruction that a backend knows but will not select.
//!
//! The backend does not see into the text, so the text itself waits for the instruction to finish.

use super::{GENERIC, scopes};
use crate::ir::lex::escape;
use crate::ir::{Atomic, Builder, Operand};

/// How a family of architectures writes its atomics.
#[derive(Debug)]
pub struct Dialect {
    /// Operation, type, and the end of the mnemonic.
    mnemonics: &'static [(&'static str, &'static str, &'static str)],
    /// Covers the hazards that the hardware leaves to software.
    before: &'static [&'static str],
    returning: &'static str,
    system_scope: &'static str,
    narrower_scope: &'static str,
    wait_for_result: &'static str,
    wait_for_write: &'static str,
}

pub const GFX940: Dialect = Dialect {
    mnemonics: &[
        ("min", "i32", "smin"),
        ("max", "i32", "smax"),
        ("umin", "i32", "umin"),
        ("umax", "i32", "umax"),
        ("min", "i64", "smin_x2"),
        ("max", "i64", "smax_x2"),
        ("umin", "i64", "umin_x2"),
        ("umax", "i64", "umax_x2"),
        ("fadd", "<2 x half>", "pk_add_f16"),
        ("fadd", "<2 x bfloat>", "pk_add_bf16"),
        ("fmin", "double", "min_f64"),
        ("fmax", "double", "max_f64"),
    ],
    // A memory instruction may read what a matrix instruction wrote only 20 wait states later.
    before: &["s_nop 7", "s_nop 7", "s_nop 3"],
    returning: " sc0",
    system_scope: " sc1",
    narrower_scope: "",
    wait_for_result: "s_waitcnt vmcnt(0) lgkmcnt(0)",
    wait_for_write: "s_waitcnt vmcnt(0) lgkmcnt(0)",
};

pub const GFX11: Dialect = Dialect {
    mnemonics: &[("fadd", "float", "add_f32")],
    before: &[],
    returning: " glc",
    system_scope: "",
    narrower_scope: "",
    wait_for_result: "s_waitcnt vmcnt(0) lgkmcnt(0)",
    wait_for_write: "s_waitcnt lgkmcnt(0)\n\ts_waitcnt_vscnt null, 0x0",
};

pub const GFX12: Dialect = Dialect {
    mnemonics: &[
        ("min", "i32", "min_i32"),
        ("max", "i32", "max_i32"),
        ("umin", "i32", "min_u32"),
        ("umax", "i32", "max_u32"),
        ("min", "i64", "min_i64"),
        ("max", "i64", "max_i64"),
        ("umin", "i64", "min_u64"),
        ("umax", "i64", "max_u64"),
        ("fadd", "float", "add_f32"),
        ("fadd", "<2 x half>", "pk_add_f16"),
        ("fadd", "<2 x bfloat>", "pk_add_bf16"),
        ("fmin", "float", "min_num_f32"),
        ("fmax", "float", "max_num_f32"),
    ],
    before: &[],
    returning: " th:TH_ATOMIC_RETURN",
    system_scope: " scope:SCOPE_SYS",
    narrower_scope: " scope:SCOPE_DEV",
    wait_for_result: "s_wait_loadcnt_dscnt 0x0",
    wait_for_write: "s_wait_storecnt_dscnt 0x0",
};

/// The start of the mnemonic, and of the intrinsic's name.
pub fn segment(rmw: &Atomic) -> &'static str {
    if rmw.pointer.address_space() == GENERIC { "flat" } else { "global" }
}

impl Dialect {
    /// The operand that gives the instruction `rmw`'s scope. Where there is none, scopes differ only in their fences.
    pub fn scope_operand(&self, rmw: &Atomic) -> &'static str {
        if scopes::is_system(rmw) { self.system_scope } else { self.narrower_scope }
    }

    pub fn mnemonic(&self, rmw: &Atomic) -> Option<&'static str> {
        self.mnemonics.iter().find(|row| (row.0, row.1) == (&rmw.operation, &rmw.value.ty)).map(|row| row.2)
    }

    pub fn build(&self, builder: &mut Builder, rmw: &Atomic, is_result_used: bool) -> Option<Operand> {
        let (operands, returning, wait) = match is_result_used {
            true => ("$0, $1, $2", self.returning, self.wait_for_result),
            false => ("$0, $1", "", self.wait_for_write),
        };
        let base = if rmw.pointer.address_space() == GENERIC { "" } else { ", off" };
        let instruction = format!(
            "{}_atomic_{} {operands}{base}{returning}{}",
            segment(rmw),
            self.mnemonic(rmw)?,
            self.scope_operand(rmw)
        );
        let text = escape([self.before, &[&instruction, wait]].concat().join("\n\t").as_bytes());
        // Older backends have no register for a pair of bfloats.
        let ty = if rmw.value.ty.starts_with('<') { rmw.value.integer_type() } else { rmw.value.ty.clone() };
        let value = builder.cast("bitcast", &rmw.value, &ty);
        let call = |ty: &str, output: &str| {
            format!(
                "call {ty} asm sideeffect \"{text}\", \"{output}v,v,~{{memory}}\"({}, {value})",
                rmw.pointer
            )
        };
        if !is_result_used {
            builder.emit(call("void", ""));
            return None;
        }
        let old = builder.value(&ty, call(&ty, "=&v,"));
        Some(builder.cast("bitcast", &old, &rmw.value.ty))
    }
}
