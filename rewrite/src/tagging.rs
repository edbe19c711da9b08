//! What is asked of one atomic, and what each kind of target does about it before the optimiser runs.

use atomicc_parser::{Options, Order, Scope};

use crate::ir::{Atomic, Builder};
use crate::{Error, Location};

/// What the source says of an atomic, and clang's IR does not show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Written {
    /// The scope that it names.
    pub scope: Option<Scope>,
    /// If the IR shows the system scope, the source may have named it.
    pub keeps_system_scope: bool,
    /// It is one of CUDA's own, which are relaxed.
    pub is_relaxed: bool,
    /// It takes or frees a lock.
    pub is_lock: bool,
    /// It replaces a loop in the source, which was safe on any memory.
    pub was_loop: bool,
    /// The name of what it is a stand-in for. Otherwise it is empty.
    pub stands_for: &'static str,
}

#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub options: Options,
    pub written: Written,
    /// Those of the function that it stands in.
    pub attributes: &'a str,
    /// The nearest block on the way here.
    pub origin: Option<&'a Location>,
}

impl Ask<'_> {
    /// The scope that an atomic is to have, where the IR shows `found`.
    pub fn scope(&self, found: Scope) -> Scope {
        match self.written.scope {
            Some(Scope::System) => Scope::System,
            None if found == Scope::System && self.written.keeps_system_scope => found,
            named => self.options.scope.apply(named.unwrap_or(found)),
        }
    }

    pub fn set_orders(&self, atomic: &mut Atomic) {
        if self.written.is_relaxed {
            atomic.set_order(Order::Relaxed);
        }
        let (bounds, found) = (self.options.order, atomic.order);
        let kept = match &*atomic.operation {
            _ if !self.written.is_lock || found != Order::SeqCst => Order::Relaxed,
            "store" => Order::Release,
            _ => Order::Acquire,
        };
        let mut order = bounds.apply(found).join(kept);
        if let Some(comparison) = &mut atomic.comparison {
            comparison.failure = bounds.apply(comparison.failure).for_load();
            // Some backends take only the order of success, which used to cover the other.
            order = if order == found { order } else { order.join(comparison.failure) };
        }
        atomic.order = atomic.fit(order);
    }
}

pub trait Tagger {
    /// The text that replaces an atomic in any of its forms, or `None` if it stays.
    fn tag(&mut self, line: &str, ask: &Ask, builder: &mut Builder) -> Result<Option<String>, Error>;

    /// The name of an instruction in `line` that gives less than `options` ask for, and that we cannot replace.
    fn shortfall<'a>(&self, _line: &'a str, _options: Options) -> Option<&'a str> {
        None
    }

    /// Whether it has left anything that has to be lowered.
    fn has_tags(&self) -> bool {
        false
    }
}

/// The error for a [`Tagger::shortfall`].
pub fn shortfall_message(instruction: &str, function: &str) -> String {
    format!(
        "'{instruction}' in '{function}' is less safe than the atomic options ask for, and cannot be replaced"
    )
}
