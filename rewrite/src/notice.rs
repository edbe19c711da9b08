//! What a pass has to tell the user.

use crate::Location;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warning {
    /// An option has no effect where the user would expect one.
    Unreached,
    /// A promise would remove a compare-and-swap loop.
    CasLoop,
    /// Threads share an element whose gradient they were promised not to.
    EnzymeRace,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning(Warning),
    Error,
}

impl Severity {
    pub(crate) const UNREACHED: Severity = Severity::Warning(Warning::Unreached);
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// The source concerned, or `None` for the flags.
    pub location: Option<Location>,
    pub severity: Severity,
    pub message: String,
}
