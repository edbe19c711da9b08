//! What is asked of one atomic, and how that rides through the optimiser.
//!
//! The optimiser drops unknown metadata and merges atomics that differ only in it. It does neither
//! to a synchronisation scope, so the request travels as the name of a private one.

use std::collections::HashSet;

use atomicc_parser::{Key, Options};

use crate::Error;
use crate::aggregation_state::Aggregation;
use crate::ir::Atomic;

const TAG_PREFIX: &str = "atomicc:";

/// LLVM numbers a module's scopes in eight bits. This leaves room for the real ones.
const MOST_TAGS: usize = 230;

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

/// What became of an atomic's scope and order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    AsWritten,
    Changed,
    NarrowedFromSystem,
}

const STRENGTHS: [Strength; 3] = [Strength::AsWritten, Strength::Changed, Strength::NarrowedFromSystem];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub stances: Stances,
    pub strength: Strength,
    pub aggregation: Aggregation,
    /// The operation to aim for, if that is not just the instruction's own. Otherwise it is empty.
    pub operation: String,
    /// The real scope.
    pub scope: String,
}

impl Request {
    fn from_tag(tag: &str) -> Option<Request> {
        let [letters, strength, aggregation, operation, scope] =
            Vec::from_iter(tag.strip_prefix(TAG_PREFIX)?.splitn(5, ':'))[..]
        else {
            return None;
        };
        let stances: Option<Vec<_>> = letters
            .chars()
            .map(|letter| LETTERS.iter().find(|row| row.1 == letter).map(|row| row.0))
            .collect();
        Some(Request {
            stances: Stances(stances?.try_into().ok()?),
            strength: *STRENGTHS.get(strength.parse::<usize>().ok()?)?,
            aggregation: Aggregation::from_number(aggregation.parse().ok()?)?,
            operation: operation.into(),
            scope: scope.into(),
        })
    }

    pub fn tag(&self) -> String {
        let Request { stances, strength, aggregation, operation, scope } = self;
        let rows = stances.0.iter().flat_map(|stance| LETTERS.iter().filter(move |row| row.0 == *stance));
        let letters: String = rows.map(|row| row.1).collect();
        format!("{TAG_PREFIX}{letters}:{}:{}:{operation}:{scope}", *strength as usize, aggregation.number())
    }

    /// The atomic on this line with its real scope back, if it has a tag.
    pub fn read(line: &str) -> Result<Option<(Atomic, Request)>, Error> {
        if !Request::is_in(line) {
            return Ok(None);
        }
        let atomic = Atomic::parse(line);
        let (atomic, request) = atomic
            .and_then(|atomic| Request::from_tag(&atomic.scope).map(|request| (atomic, request)))
            .ok_or_else(|| Error::unreadable(line))?;
        Ok(Some((Atomic { scope: request.scope.clone(), ..atomic }, request)))
    }

    pub fn asks_for_aggregation(text: &str) -> bool {
        let tags = memchr::memmem::find_iter(text.as_bytes(), TAG_PREFIX);
        tags.filter_map(|at| Request::from_tag(text[at..].split('"').next()?))
            .any(|request| request.aggregation == Aggregation::Asked)
    }

    pub fn is_in(text: &str) -> bool {
        text.contains("syncscope(\"atomicc:")
    }
}

/// The tags of one module.
#[derive(Default)]
pub struct Tags(HashSet<String>);

impl Tags {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text of `atomic`, carrying `request`, in the place of `line`.
    pub fn attach(&mut self, request: &Request, mut atomic: Atomic, line: &str) -> Result<String, Error> {
        atomic.scope = request.tag();
        self.0.insert(atomic.scope.clone());
        if self.0.len() > MOST_TAGS {
            return Err(Error::TooManyRequests(MOST_TAGS));
        }
        Ok(atomic.in_place_of(line))
    }
}
