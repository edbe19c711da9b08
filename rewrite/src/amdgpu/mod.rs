//! Makes AMDGPU backends from LLVM 14 to 23 choose as LLVM 22 does.
//!
//! What is safe on each architecture is a table. What a backend does with a given spelling of an
//! atomic is not: it is asked, because vendors' compilers lie between releases.

pub(crate) mod architectures;
mod assembly;
mod builtins;
mod lanes;
mod lower;
pub(crate) mod metadata;
mod probe;
mod rules;
mod scopes;
mod spellings;
mod tag;

pub(crate) use builtins::{is_atomic_call, pointer_builtin};
pub(crate) use lanes::Amdgpu;
pub(crate) use lower::lower;
pub(crate) use probe::module_flags;
pub use probe::{Backend, Probe, Verdict};
pub(crate) use scopes::scope_named;
pub(crate) use tag::Tagger;

pub struct Target {
    /// Such as `gfx90a`.
    pub architecture: String,
    /// The linker may yet inline this code into another file's.
    pub is_linked_as_ir: bool,
    /// `None` if the IR is that of a source file.
    pub ir_input: Option<IrInput>,
}

impl Target {
    /// Whether the hardware has a minimum and a maximum of this floating-point type.
    pub(crate) fn has_extremes(&self, ty: &str) -> bool {
        architectures::Architecture::named(&self.architecture).has_extremes(ty)
    }
}

pub struct IrInput {
    /// The command has `-munsafe-fp-atomics`.
    pub is_unsafe_fp: bool,
}

pub(crate) const GENERIC: u32 = 0;
pub(crate) const GLOBAL: u32 = 1;
const REGION: u32 = 2;
const SHARED: u32 = 3;
pub(crate) const CONSTANT: u32 = 4;
const PRIVATE: u32 = 5;
