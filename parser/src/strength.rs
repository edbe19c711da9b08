//! Scopes and orders, and what blocks and flags make of the ones that a source has written.

/// From the narrowest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Thread,
    Wavefront,
    Workgroup,
    /// Source code may have it, but no option names it.
    Cluster,
    Agent,
    System,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

pub(crate) const SCOPES: [(&str, Scope); 8] = [
    ("agent", Scope::Agent),
    ("device", Scope::Agent),
    ("thread", Scope::Thread),
    ("wavefront", Scope::Wavefront),
    ("warp", Scope::Wavefront),
    ("workgroup", Scope::Workgroup),
    ("block", Scope::Workgroup),
    ("system", Scope::System),
];

const CLUSTER: &str = "cluster";

pub(crate) const ORDERS: [(&str, Order); 5] = [
    ("relaxed", Order::Relaxed),
    ("acquire", Order::Acquire),
    ("release", Order::Release),
    ("acq_rel", Order::AcqRel),
    ("seq_cst", Order::SeqCst),
];

impl Scope {
    pub fn name(self) -> &'static str {
        SCOPES.iter().find(|row| row.1 == self).map_or(CLUSTER, |row| row.0)
    }

    pub fn named(name: &str) -> Option<Scope> {
        SCOPES.iter().chain(&[(CLUSTER, Scope::Cluster)]).find(|row| row.0 == name).map(|row| row.1)
    }
}

impl Order {
    pub fn name(self) -> &'static str {
        ORDERS[self as usize].0
    }

    pub fn named(name: &str) -> Option<Order> {
        ORDERS.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    pub fn acquires(self) -> bool {
        !matches!(self, Order::Relaxed | Order::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Order::Relaxed | Order::Acquire)
    }

    /// The weakest order that gives all that both do.
    #[must_use]
    pub fn join(self, other: Order) -> Order {
        match (self, other) {
            (Order::SeqCst, _) | (_, Order::SeqCst) => Order::SeqCst,
            (order, Order::Relaxed) | (Order::Relaxed, order) => order,
            _ if self == other => self,
            _ => Order::AcqRel,
        }
    }

    /// As much of it as an operation that writes nothing can carry.
    #[must_use]
    pub fn for_load(self) -> Order {
        match self {
            Order::Release => Order::Relaxed,
            Order::AcqRel => Order::Acquire,
            order => order,
        }
    }

    #[must_use]
    pub fn for_store(self) -> Order {
        match self {
            Order::Acquire => Order::Relaxed,
            Order::AcqRel => Order::Release,
            order => order,
        }
    }
}

/// A block gives both bounds. A flag gives only the ceiling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bounds<T> {
    /// It asks for safety.
    pub floor: Option<T>,
    /// It is a promise.
    pub ceiling: Option<T>,
}

impl<T> Default for Bounds<T> {
    fn default() -> Self {
        Bounds { floor: None, ceiling: None }
    }
}

impl<T: Copy> Bounds<T> {
    pub(crate) fn new(value: T, is_block: bool) -> Self {
        Bounds { floor: is_block.then_some(value), ceiling: Some(value) }
    }

    pub(crate) fn over(self, weaker: Self) -> Self {
        Bounds { floor: self.floor.or(weaker.floor), ceiling: self.ceiling.or(weaker.ceiling) }
    }
}

impl Bounds<Scope> {
    pub fn apply(self, written: Scope) -> Scope {
        written.max(self.floor.unwrap_or(Scope::Thread)).min(self.ceiling.unwrap_or(Scope::System))
    }
}

impl Bounds<Order> {
    /// The ceiling lowers nothing but `seq_cst`, which is what a source gets by saying nothing.
    pub fn apply(self, written: Order) -> Order {
        let lower = |order| if order == Order::SeqCst { self.ceiling.unwrap_or(order) } else { order };
        lower(written).join(lower(self.least()))
    }

    pub fn least(self) -> Order {
        self.floor.unwrap_or(Order::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_option_weakens_a_written_acquire_or_release() {
        for (_, written) in ORDERS {
            for (_, asked) in ORDERS {
                let [by_flag, by_block] =
                    [false, true].map(|is_block| Bounds::new(asked, is_block).apply(written));
                if written == Order::SeqCst {
                    assert_eq!([by_flag, by_block], [asked; 2]);
                } else {
                    assert_eq!(by_flag, written);
                    assert_eq!(by_block.acquires(), written.acquires() || asked.acquires());
                    assert_eq!(by_block.releases(), written.releases() || asked.releases());
                }
            }
        }
    }

    #[test]
    fn only_a_block_widens_a_scope() {
        let apply = |is_block| {
            [Scope::Thread, Scope::System].map(|written| Bounds::new(Scope::Agent, is_block).apply(written))
        };
        assert_eq!(apply(false), [Scope::Thread, Scope::Agent]);
        assert_eq!(apply(true), [Scope::Agent; 2]);
    }
}
