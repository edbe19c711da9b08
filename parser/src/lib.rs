//! Finds `clang::atomic` attributes and Enzyme's annotations in C and C++ source, and reads their options.
//!
//! Everything here is a function over bytes: no file or process is touched, and no input panics.
//! Attributes are found by their tokens alone, so a parse error elsewhere never hides one.

mod annotations;
mod block_macros;
mod expansions;
mod lex;
mod options;
mod placement;
mod prefilter;
mod sites;
mod strength;

pub use annotations::{ANNOTATIONS, ENZYME_CALL, EnzymeUse, annotation_uses_are_valid, misplacement_message};
pub use block_macros::{defines_any, uses_are_valid};
pub use expansions::{Expansion, Outcome, expansions};
pub use options::{Key, Options, Problem};
pub use sites::{FeatureTest, Hint, Scan, Setting, Site, scan};
pub use strength::{Bounds, Order, Scope};

/// Scaffolding's macros start with this. Their names have to fit in the six letters of `atomic`.
pub const MACRO_STEM: &str = "__AT";

/// Those macros turn each attribute into `EXPANDED_BLOCK(options)` for [`expansions`] to check.
pub const EXPANDED_BLOCK: &str = "__atomicc_block";

const GNU_KEYWORDS: [&str; 2] = ["__attribute__", "__attribute"];

pub fn is_scaffolding_macro(name: &[u8]) -> bool {
    name == EXPANDED_BLOCK.as_bytes()
        || matches!(name.strip_prefix(MACRO_STEM.as_bytes()), Some([b'a'..=b'z', _]))
}

/// The macros for Enzyme's annotation have these letters after the stem.
fn is_annotation_macro(name: &[u8]) -> bool {
    matches!(name.strip_prefix(MACRO_STEM.as_bytes()), Some([b'd'..=b'f', _]))
}
