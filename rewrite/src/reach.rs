//! What can be reached in a graph.

use std::collections::HashSet;
use std::hash::Hash;

/// `starts`, and all that `next` leads to from them in any number of steps.
pub fn reachable<Node: Copy + Eq + Hash, Next: IntoIterator<Item = Node>>(
    starts: impl IntoIterator<Item = Node>,
    next: impl Fn(Node) -> Next,
) -> HashSet<Node> {
    let mut pending = Vec::from_iter(starts);
    let mut reached = HashSet::new();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(next(node));
        }
    }
    reached
}
