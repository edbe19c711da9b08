//! Which lines of a function may run right before and after which.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::function::{label, targets};
use crate::reach::reachable;

pub struct Flow {
    /// For a line that jumps, the lines of its labels.
    forward: HashMap<usize, Vec<usize>>,
    /// For every label, the lines that jump to it.
    backward: HashMap<usize, Vec<usize>>,
    length: usize,
}

impl Flow {
    pub fn of(lines: &[Cow<str>]) -> Flow {
        let labels: HashMap<_, _> =
            lines.iter().enumerate().filter_map(|(index, line)| Some((label(line)?, index))).collect();
        let backward = labels.values().map(|&index| (index, Vec::new())).collect();
        let mut flow = Flow { forward: HashMap::new(), backward, length: lines.len() };
        for (index, line) in lines.iter().enumerate() {
            for &target in targets(line).filter_map(|target| labels.get(target)) {
                flow.forward.entry(index).or_default().push(target);
                flow.backward.entry(target).or_default().push(index);
            }
        }
        flow
    }

    /// The labels that this line jumps to.
    pub fn targets(&self, line: usize) -> &[usize] {
        self.forward.get(&line).map_or(&[], Vec::as_slice)
    }

    /// The lines that may run after `start`, as far as the first on each path that `stops`.
    pub fn after(&self, start: usize, stops: impl Fn(usize) -> bool) -> HashSet<usize> {
        walk(vec![start], stops, |line| {
            let next = Some(line + 1).filter(|next| *next < self.length && !self.backward.contains_key(next));
            self.targets(line).iter().copied().chain(next).collect()
        })
    }

    /// Likewise, the lines that may run before any of `starts`.
    pub fn before(&self, starts: Vec<usize>, stops: impl Fn(usize) -> bool) -> HashSet<usize> {
        walk(starts, stops, |line| {
            self.backward.get(&line).cloned().unwrap_or_else(|| Vec::from_iter(line.checked_sub(1)))
        })
    }
}

fn walk(
    starts: Vec<usize>,
    stops: impl Fn(usize) -> bool,
    next: impl Fn(usize) -> Vec<usize>,
) -> HashSet<usize> {
    reachable(starts, |line| if stops(line) { Vec::new() } else { next(line) })
}
