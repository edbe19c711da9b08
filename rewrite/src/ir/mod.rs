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
pub mod locations;
mod module;
mod origins;
mod pointers;
mod repair;

pub use atomic::{Atomic, Comparison, Fence, has_fence, is_atomic};
pub use builder::Builder;
pub use debug_info::{duplicate_debug_info, list_items};
pub use flow::Flow;
pub use function::{Function, Header, UsedValues, function_pointer_type, label, result_type, targets};
pub use instruction::{Call, Operand, attachment, location, opcode, operands, split_result, with_attachment};
pub use layout::sequence;
pub use module::{Entity, Kind, Linkage, Module, Patch, attribute_list, flushes_denormals};
pub use origins::{Origins, Step, Tracer, address, stored};
pub use pointers::Definitions;
pub use repair::repair_annotations;
