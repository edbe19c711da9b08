//! Our warnings, and the `-W` options that govern them as clang's govern its own.

use atomicc_rewrite::Warning;

use crate::cc1::Cc1;
use crate::diagnostics::Kind;

/// Each warning's name, and whether it is on by default.
const WARNINGS: [(Warning, &str, bool); 3] = [
    (Warning::Unreached, "atomic-unreached", true),
    (Warning::EnzymeRace, "atomic-enzyme-race", true),
    (Warning::CasLoop, "atomic-cas-loop", false),
];

/// What precedes the name, whether that turns the warning on, and whether it makes it an error.
const FORMS: [(&str, Option<bool>, Option<bool>); 4] = [
    ("-W", Some(true), None),
    ("-Wno-", Some(false), None),
    ("-Werror=", Some(true), Some(true)),
    ("-Wno-error=", None, Some(false)),
];

/// An option that names one of our warnings.
#[derive(Debug, Clone, Copy)]
pub struct Switch {
    warning: Warning,
    is_on: Option<bool>,
    is_error: Option<bool>,
}

impl Switch {
    /// For a `-Wno-everything` that follows it.
    pub fn overrule(&mut self) {
        self.is_on = None;
    }

    pub fn parse(argument: &str) -> Option<Switch> {
        FORMS.iter().find_map(|&(prefix, is_on, is_error)| {
            let name = argument.strip_prefix(prefix)?;
            WARNINGS.iter().find(|row| row.1 == name).map(|row| Switch { warning: row.0, is_on, is_error })
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Off,
    Warning,
    Error,
}

impl Level {
    pub fn kind(self) -> Option<Kind> {
        match self {
            Level::Off => None,
            Level::Warning => Some(Kind::Warning),
            Level::Error => Some(Kind::Error),
        }
    }
}

/// A level for each row of [`WARNINGS`].
#[derive(Clone)]
pub struct Levels([Level; WARNINGS.len()]);

impl Levels {
    pub fn new(job: &Cc1, switches: &[Switch]) -> Levels {
        // `-Weverything` turns none on: a command that names nothing of ours prints what clang does.
        let are_off = job.last_of(&["-Weverything", "-Wno-everything"]) == Some("-Wno-everything");
        let are_errors = job.last_of(&["-Werror", "-Wno-error"]) == Some("-Werror");
        Levels(WARNINGS.map(|(warning, _, is_default)| {
            let own = || switches.iter().rev().filter(|switch| switch.warning == warning);
            let is_on = own().find_map(|switch| switch.is_on).unwrap_or(is_default && !are_off);
            match own().find_map(|switch| switch.is_error).unwrap_or(are_errors) {
                _ if !is_on || job.has("-w") => Level::Off,
                false => Level::Warning,
                true => Level::Error,
            }
        }))
    }

    pub fn of(&self, warning: Warning) -> Level {
        self.0[row_of(warning)]
    }

    /// What follows the warning's message.
    pub fn suffix(&self, warning: Warning) -> String {
        let error = if self.of(warning) == Level::Error { "-Werror," } else { "" };
        format!(" [{error}-W{}]", WARNINGS[row_of(warning)].1)
    }
}

fn row_of(warning: Warning) -> usize {
    WARNINGS.iter().position(|row| row.0 == warning).expect("every warning has a row")
}
