//! The names of scopes. With `one-as`, an atomic orders only the accesses in its own address space.

use atomicc_parser::Scope;

use crate::ir::Atomic;
use crate::request::Strength;
use crate::tagging::Ask;

const NAMES: [(Scope, &str); 6] = [
    (Scope::Thread, "singlethread"),
    (Scope::Wavefront, "wavefront"),
    (Scope::Workgroup, "workgroup"),
    (Scope::Cluster, "cluster"),
    (Scope::Agent, "agent"),
    (Scope::System, ""),
];
const ONE_ADDRESS_SPACE: &str = "one-as";

pub fn is_system(atomic: &Atomic) -> bool {
    matches!(&*atomic.scope, "" | ONE_ADDRESS_SPACE)
}

pub fn name_of(scope: Scope) -> &'static str {
    NAMES.iter().find(|row| row.0 == scope).map_or("", |row| row.1)
}

/// With or without `one-as`.
pub fn scope_named(name: &str) -> Option<Scope> {
    let stem = name.strip_suffix(ONE_ADDRESS_SPACE).map_or(name, |stem| stem.trim_end_matches('-'));
    NAMES.iter().find(|row| row.1 == stem).map(|row| row.0)
}

/// Gives `atomic` the scope and orders that are asked for.
pub fn settle(atomic: &mut Atomic, ask: &Ask) -> Strength {
    let before = atomic.clone();
    ask.set_orders(atomic);
    let stem = before.scope.strip_suffix(ONE_ADDRESS_SPACE);
    // A name that we do not know is the backend's to reject.
    if let Some(found) = scope_named(&before.scope) {
        let name = name_of(ask.scope(found));
        // A block's acquire or release is meant for all memory.
        atomic.scope = match stem.filter(|_| !ask.options.strengthens_order()) {
            None => name.into(),
            Some(_) if name.is_empty() => ONE_ADDRESS_SPACE.into(),
            Some(_) => format!("{name}-{ONE_ADDRESS_SPACE}"),
        };
    }
    match is_system(&before) && !is_system(atomic) {
        true => Strength::NarrowedFromSystem,
        false if *atomic == before => Strength::AsWritten,
        false => Strength::Changed,
    }
}
