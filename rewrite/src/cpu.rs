//! Host code changes in one way: a block's order strengthens a weaker atomic.

use atomicc_parser::{Key, Options};

use crate::Error;
use crate::ir::{Atomic, Builder, Call};
use crate::tagging::{self, Ask};

/// The runtime's functions for atomics that no instruction does, and how many orders their arguments end in.
const LIBRARY_CALLS: [(&str, usize); 5] = [
    ("@__atomic_load", 1),
    ("@__atomic_store", 1),
    ("@__atomic_exchange", 1),
    ("@__atomic_fetch_", 1),
    ("@__atomic_compare_exchange", 2),
];
const SEQ_CST_ARGUMENT: &str = "i32 5";

/// As much of a block as concerns the host.
pub fn relevant(block: Options) -> Options {
    let mut options = Options::default();
    options.set(Key::ThroughCalls, block.get(Key::ThroughCalls));
    options.order.floor = block.order.floor;
    options
}

pub fn is_atomic_call(call: &Call) -> bool {
    order_arguments(call).is_some()
}

fn order_arguments(call: &Call) -> Option<usize> {
    LIBRARY_CALLS.iter().find(|row| call.callee.starts_with(row.0)).map(|row| row.1)
}

pub struct Tagger;

impl tagging::Tagger for Tagger {
    fn tag(&mut self, line: &str, ask: &Ask, _: &mut Builder) -> Result<Option<String>, Error> {
        if !ask.options.strengthens_order() {
            return Ok(None);
        }
        if let Some(call) = Call::parse(line) {
            return Ok(with_strongest_order(line, &call));
        }
        let mut atomic = Atomic::parse(line).ok_or_else(|| Error::unreadable(line))?;
        ask.set_orders(&mut atomic);
        Ok(Some(atomic.in_place_of(line)))
    }
}

/// The order may be known only at run time.
fn with_strongest_order(line: &str, call: &Call) -> Option<String> {
    let mut arguments = call.arguments.clone();
    let first_order = arguments.len().checked_sub(order_arguments(call)?)?;
    arguments[first_order..].fill(SEQ_CST_ARGUMENT);
    Some(line.replacen(&call.arguments.join(", "), &arguments.join(", "), 1))
}
