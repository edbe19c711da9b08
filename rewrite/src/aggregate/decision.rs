//! Whether an atomic is aggregated, and why not.

use atomicc_parser::Order;

use super::lanes::{Gpu, Lanes};
use crate::aggregation_state::Obstacle;
use crate::ir::Atomic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Global,
    Shared,
    /// Each lane has its own at the same address.
    Private,
    /// Any of those three.
    Generic,
    Other,
}

/// An atomic that asks for aggregation, and what its function shows of it.
pub struct Site {
    pub atomic: Atomic,
    pub memory: Memory,
    pub is_result_used: bool,
    pub is_address_uniform: bool,
    pub is_value_uniform: bool,
}

/// The operation that makes one operand of two.
pub(super) fn combiner(atomic: &Atomic) -> Option<&str> {
    match &*atomic.operation {
        "sub" => Some("add"),
        "fsub" => Some("fadd"),
        own @ ("add" | "and" | "or" | "xor" | "min" | "max" | "umin" | "umax" | "fadd" | "fmin" | "fmax") => {
            Some(own)
        }
        _ => None,
    }
}

pub fn can_combine(atomic: &Atomic) -> bool {
    combiner(atomic).is_some()
        && matches!(&*atomic.value.ty, "i32" | "i64" | "float" | "double")
        && atomic.is_aligned()
}

/// The lanes to combine it with, or what stands in the way.
pub(super) fn decide<'a>(
    site: &Site,
    lanes: Option<&'a dyn Lanes>,
    gpu: &mut dyn Gpu,
) -> Result<&'a dyn Lanes, Obstacle> {
    let atomic = &site.atomic;
    // The optimiser spells an add of zero in these ways, and lowering has to see the zero to spell it back.
    let only_reads = matches!(&*atomic.operation, "add" | "sub" | "or" | "xor") && atomic.value.value == "0";
    let obstacles = [
        (!can_combine(atomic), Obstacle::Operation),
        (atomic.order != Order::Relaxed, Obstacle::Order),
        (atomic.volatile, Obstacle::Volatile),
        (site.memory == Memory::Private || atomic.scope.starts_with("singlethread"), Obstacle::Unshared),
        (site.memory == Memory::Other, Obstacle::OtherMemory),
        (only_reads, Obstacle::OnlyReads),
        (
            site.memory == Memory::Shared && gpu.is_quick_in_shared_memory(atomic),
            Obstacle::QuickInSharedMemory,
        ),
    ];
    match (obstacles.into_iter().find(|row| row.0), lanes) {
        (Some((_, obstacle)), _) => Err(obstacle),
        (None, None) => Err(Obstacle::Architecture),
        _ if site.is_address_uniform && gpu.combines_uniform(site) => Err(Obstacle::AlreadyCombined),
        (None, Some(lanes)) => Ok(lanes),
    }
}
