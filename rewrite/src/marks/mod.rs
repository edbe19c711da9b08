//! Marks on the atomic builtins whose meaning clang's IR does not show.
//!
//! Each builtin becomes a macro that calls it. A mark either follows the atomic, or hides that its scope is a
//! constant, so that clang emits a `switch` with an atomic for each scope. Where that fails, a mark ahead of the
//! call tells that any atomic in the function may be the one.

mod macros;
mod read;

use atomicc_parser::Scope;

pub use macros::Marks;
pub use read::take;

const PREFIX: &str = "atomicc=";

/// A macro that is defined wherever there are marks.
pub const WITNESS: &str = "__atomicc_mark";

/// The builtins that take a scope last: their prefix, and the scopes by number.
const SCOPED_FAMILIES: [(&str, &[Option<Scope>]); 3] = {
    use Scope::*;
    [
        (
            "__hip_atomic_",
            &[None, Some(Thread), Some(Wavefront), Some(Workgroup), Some(Agent), Some(System), Some(Cluster)],
        ),
        (
            "__scoped_atomic_",
            &[Some(System), Some(Agent), Some(Workgroup), Some(Wavefront), Some(Thread), Some(Cluster)],
        ),
        ("__opencl_atomic_", &[Some(Thread), Some(Workgroup), Some(Agent), Some(System), Some(Wavefront)]),
    ]
};

const CUDA_SCOPES: [(&str, Scope); 3] =
    [("", Scope::Agent), ("cta_", Scope::Workgroup), ("sys_", Scope::System)];
const CUDA_PREFIX: &str = "__nvvm_atom_";
const LOCK: &str = "lock";
const NAMED: &str = "named";
const LOCK_AHEAD: &str = "lock-ahead";
const SCOPE_AHEAD: &str = "scope-ahead";
