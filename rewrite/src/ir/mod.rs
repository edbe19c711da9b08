//! Just enough of textual LLVM IR, from LLVM 14 to 23, to edit atomics and calls.
//!
//! It reads what LLVM prints: one instruction a line, and a function's `}` on a line of its own.

mod atomic;
mod builder;
mod debug_info;
mod flow;
mod function;
pub mod fusion;
mod instruction;
mod layout;
pub mod lex;
mod module;
mod pointers;
mod repair;

pub use atomic::{Atomic, Comparison, Fence, has_fence, is_atomic};
pub use builder::Builder;
pub use debug_info::duplicate_debug_info;
pub use flow::Flow;
pub use function::{Function, Header, function_pointer_type, label, result_type, targets};
pub use instruction::{Call, Operand, location, opcode, split_result};
pub use layout::sequence;
pub use module::{Entity, Kind, Linkage, Module, Patch, flushes_denormals};
pub use pointers::Definitions;
pub use repair::repair_annotations;
