//! What an atomic's tag says of aggregation.

use atomicc_parser::{Key, Options};

/// Where one atomic stands. Lowering, and so a report, never sees `Asked`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregation {
    NotAsked,
    Asked,
    Done,
    Declined(Obstacle),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Operation,
    Order,
    Volatile,
    Architecture,
    Unshared,
    OtherMemory,
    OnlyReads,
    QuickInSharedMemory,
    AlreadyCombined,
}

const STATES: [(Aggregation, &str); 12] = {
    use Aggregation::*;
    [
        (NotAsked, "'aggregate' is not given"),
        (Asked, "'aggregate' is given"),
        (Done, "lanes that update one address combine their values"),
        (
            Declined(Obstacle::Operation),
            "only an aligned add, subtract, minimum, maximum, and, or or xor of a 32- or 64-bit number is combined",
        ),
        (Declined(Obstacle::Order), "only relaxed atomics are combined"),
        (Declined(Obstacle::Volatile), "each volatile access has to happen"),
        (Declined(Obstacle::Architecture), "combining needs sm_70 with PTX 6.2, or gfx9 to gfx12"),
        (Declined(Obstacle::Unshared), "no other lane shares its memory"),
        (Declined(Obstacle::OtherMemory), "only updates of global and shared memory are combined"),
        (Declined(Obstacle::OnlyReads), "it changes nothing, so there are no values to combine"),
        (
            Declined(Obstacle::QuickInSharedMemory),
            "in shared memory the instruction is quicker than combining",
        ),
        (
            Declined(Obstacle::AlreadyCombined),
            "all lanes have one address, so the backend combines them already",
        ),
    ]
};

impl Aggregation {
    pub fn asked_by(options: Options) -> Aggregation {
        if options.get(Key::Aggregate) == Some(true) { Aggregation::Asked } else { Aggregation::NotAsked }
    }

    pub fn number(self) -> usize {
        STATES.iter().position(|row| row.0 == self).expect("every state has a row")
    }

    pub fn from_number(number: usize) -> Option<Aggregation> {
        STATES.get(number).map(|row| row.0)
    }

    /// For a report.
    pub fn reason(self) -> &'static str {
        STATES[self.number()].1
    }
}
