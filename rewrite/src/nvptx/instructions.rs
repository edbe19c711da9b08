//! What PTX has, and since when.

use super::Target;
use crate::ir::Atomic;

/// The first architecture and the first PTX version that have something.
#[derive(Clone, Copy)]
pub struct Since(u32, u32);

const ALWAYS: Since = Since(0, 0);
pub const SCOPES: Since = Since(60, 0);
pub const ORDERS: Since = Since(70, 0);
pub const CLUSTERS: Since = Since(90, 0);
/// `fence.acquire` and `fence.release`.
pub const ONE_WAY_FENCES: Since = Since(90, 86);
/// `match` and `activemask`.
pub const LANE_INSTRUCTIONS: Since = Since(70, 62);
/// `redux`.
pub const WARP_REDUCTIONS: Since = Since(80, 0);
const WIDE_LOGIC: Since = Since(32, 0);

/// The version that came with an architecture. Backends write at least that, whatever they are told.
const FIRST_VERSIONS: [Since; 2] = [Since(75, 63), Since(100, 86)];

impl Target {
    pub(super) fn has(&self, Since(architecture, ptx_version): Since) -> bool {
        let is_implied =
            FIRST_VERSIONS.iter().any(|first| self.architecture >= first.0 && first.1 >= ptx_version);
        self.architecture >= architecture && (self.ptx_version >= ptx_version || is_implied)
    }
}

/// LLVM's operation and type, then PTX's. Loads, stores and exchanges are on integers.
const INSTRUCTIONS: [(&str, &str, &str, &str, Since); 37] = [
    ("load", "i8", "ld", "b8", ALWAYS),
    ("load", "i16", "ld", "b16", ALWAYS),
    ("load", "i32", "ld", "b32", ALWAYS),
    ("load", "i64", "ld", "b64", ALWAYS),
    ("store", "i8", "st", "b8", ALWAYS),
    ("store", "i16", "st", "b16", ALWAYS),
    ("store", "i32", "st", "b32", ALWAYS),
    ("store", "i64", "st", "b64", ALWAYS),
    ("xchg", "i32", "exch", "b32", ALWAYS),
    ("xchg", "i64", "exch", "b64", ALWAYS),
    ("cmpxchg", "i16", "cas", "b16", Since(70, 63)),
    ("cmpxchg", "i32", "cas", "b32", ALWAYS),
    ("cmpxchg", "i64", "cas", "b64", ALWAYS),
    ("add", "i32", "add", "u32", ALWAYS),
    ("add", "i64", "add", "u64", ALWAYS),
    ("and", "i32", "and", "b32", ALWAYS),
    ("and", "i64", "and", "b64", WIDE_LOGIC),
    ("or", "i32", "or", "b32", ALWAYS),
    ("or", "i64", "or", "b64", WIDE_LOGIC),
    ("xor", "i32", "xor", "b32", ALWAYS),
    ("xor", "i64", "xor", "b64", WIDE_LOGIC),
    ("min", "i32", "min", "s32", ALWAYS),
    ("min", "i64", "min", "s64", WIDE_LOGIC),
    ("max", "i32", "max", "s32", ALWAYS),
    ("max", "i64", "max", "s64", WIDE_LOGIC),
    ("umin", "i32", "min", "u32", ALWAYS),
    ("umin", "i64", "min", "u64", WIDE_LOGIC),
    ("umax", "i32", "max", "u32", ALWAYS),
    ("umax", "i64", "max", "u64", WIDE_LOGIC),
    ("uinc_wrap", "i32", "inc", "u32", ALWAYS),
    ("udec_wrap", "i32", "dec", "u32", ALWAYS),
    ("fadd", "float", "add", "f32", ALWAYS),
    ("fadd", "double", "add", "f64", Since(60, 0)),
    ("fadd", "half", "add", "noftz.f16", Since(70, 63)),
    ("fadd", "<2 x half>", "add", "noftz.f16x2", Since(60, 62)),
    ("fadd", "bfloat", "add", "noftz.bf16", Since(90, 0)),
    ("fadd", "<2 x bfloat>", "add", "noftz.bf16x2", Since(90, 0)),
];

/// PTX's names for this atomic's operation and type.
pub fn find(atomic: &Atomic, target: &Target) -> Option<(&'static str, &'static str)> {
    let row = INSTRUCTIONS.iter().find(|row| (row.0, row.1) == (&atomic.operation, &atomic.value.ty))?;
    target.has(row.4).then_some((row.2, row.3))
}
