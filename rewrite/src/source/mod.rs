//! The text that clang is given in place of the user's, and the way back from it.

mod restore;
mod scaffold;

pub use restore::{Substitution, restore_checksums, restore_debug_info, restore_diagnostics};
pub use scaffold::{Blocks, answer_feature_tests, definitions, prelude, scaffold};

pub use crate::marks::{Marks, WITNESS as MARKS_WITNESS};
