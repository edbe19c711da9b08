//! What is asked of one atomic, and how that rides through the optimiser.
//!
//! The optimiser drops unknown metadata and merges atomics that differ only in it. It does neither
//! to a synchronisation scope, so the request travels as the name of a private one.

use atomicc_parser::{Key, Options};

pub const TAG_PREFIX: &str = "atomicc:";

/// LLVM numbers a module's scopes in eight bits. This leaves room for the real ones.
pub const MOST_TAGS: usize = 230;

/// Where an atomic stands on one promise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stance {
    Promised,
    /// Safety was asked for.
    Refused,
    /// Nobody said, and the wrapped compiler assumes it.
    Assumed,
    /// Nobody said, and the wrapped compiler does not assume it.
    Open,
}

const LETTERS: [(Stance, char); 4] =
    [(Stance::Promised, 'p'), (Stance::Refused, 'r'), (Stance::Assumed, 'a'), (Stance::Open, 'o')];

/// A stance for each of [`Key::PROMISES`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stances([Stance; 3]);

impl Stances {
    pub fn new(options: Options, is_assumed: impl Fn(Key) -> bool) -> Stances {
        let stance = |key| match options.get(key) {
            Some(true) => Stance::Promised,
            Some(false) => Stance::Refused,
            // Either promise alone allows an instruction that loses updates on pinned host memory.
            None if Key::MEMORY.contains(&key) && options.asks_for_safe_memory() => Stance::Refused,
            None if is_assumed(key) => Stance::Assumed,
            None => Stance::Open,
        };
        Stances(Key::PROMISES.map(stance))
    }

    /// The promises on which the stance is one of `stances`.
    pub fn promises(self, stances: &[Stance]) -> Promises {
        Promises(self.0.map(|stance| stances.contains(&stance)))
    }
}

/// A subset of [`Key::PROMISES`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Promises([bool; 3]);

impl Promises {
    pub fn has(self, key: Key) -> bool {
        self.0[key as usize]
    }

    #[must_use]
    pub fn with(mut self, key: Key, holds: bool) -> Promises {
        self.0[key as usize] |= holds;
        self
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub stances: Stances,
    /// The source has an integer add, which is safe on any memory, whatever the optimiser makes of it.
    pub is_add: bool,
    /// The real scope.
    pub scope: String,
}

impl Request {
    pub fn tag(&self) -> String {
        let letters: String = self
            .stances
            .0
            .iter()
            .flat_map(|stance| LETTERS.iter().filter(move |row| row.0 == *stance))
            .map(|row| row.1)
            .collect();
        format!("{TAG_PREFIX}{letters}:{}:{}", if self.is_add { "add" } else { "" }, self.scope)
    }

    pub fn from_tag(tag: &str) -> Option<Request> {
        let (letters, rest) = tag.strip_prefix(TAG_PREFIX)?.split_once(':')?;
        let (operation, scope) = rest.split_once(':')?;
        let stances: Option<Vec<_>> = letters
            .chars()
            .map(|letter| LETTERS.iter().find(|row| row.1 == letter).map(|row| row.0))
            .collect();
        Some(Request {
            stances: Stances(stances?.try_into().ok()?),
            is_add: operation == "add",
            scope: scope.into(),
        })
    }
}
