//! Finds each atomic in an earlier report, though lines have moved and the compiler has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use atomicc_parser::{Order, Scope};
use atomicc_rewrite::report::{Entry, Lowering};
use serde::Serialize;

use super::summary::position;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Slower,
    LessSafe,
}

#[derive(Serialize)]
pub struct Regression {
    pub change: Change,
    pub before: Entry,
    pub after: Entry,
}

impl Regression {
    pub fn heading(&self) -> &'static str {
        if self.change == Change::Slower { "slower" } else { "less safe" }
    }

    pub fn message(&self) -> String {
        let Entry { lowering, scope, order, instructions, fences, .. } = &self.before;
        let code = [&instructions[..], fences].concat().join(", ");
        let code = if code.is_empty() { code } else { format!(": {code}") };
        format!("{}: {}; it was {lowering} ({scope}, {order}){code}", self.heading(), self.after.message())
    }
}

/// The entries of one place in the source, on one architecture. A template gives several.
type Spot<'a> = Vec<&'a Entry>;

type Sign = fn(&Entry) -> Option<[&str; 2]>;

/// What makes two spots of a file the same, from the surest sign.
const SIGNS: [Sign; 4] = [
    |entry| (!entry.text.is_empty()).then_some([&entry.text, &entry.function]),
    |entry| (!entry.text.is_empty()).then_some([&entry.text, ""]),
    |entry| (!entry.callee.is_empty()).then_some([&entry.callee, &entry.function]),
    // Clang 23 makes a subtraction of some adds.
    |entry| Some([if entry.op == "sub" { "add" } else { &entry.op }, &entry.function]),
];

/// Also returns how many of the atomics `after` it has found `before`.
pub fn regressions(before: &[Entry], after: &[Entry]) -> (Vec<Regression>, usize) {
    let (mut old, new) = (spots(before), spots(after));
    let files = [&old, &new].map(|spots| BTreeSet::from_iter(spots.keys().map(|key| key.0)));
    let earlier_names = earlier_names(&files[0], &files[1]);
    let (mut regressions, mut compared) = (Vec::new(), 0);
    for ((file, architecture), new) in new {
        let old = earlier_names.get(file).and_then(|&name| old.remove(&(name, architecture)));
        for (old, new) in pairs(old.unwrap_or_default(), new) {
            regressions.extend(compare(&old, &new));
            compared += new.len();
        }
    }
    (regressions, compared)
}

/// For each file and architecture, in the order of the source.
fn spots(entries: &[Entry]) -> BTreeMap<(&str, &str), Vec<Spot<'_>>> {
    let mut by_position: BTreeMap<_, Spot> = BTreeMap::new();
    entries
        .iter()
        .for_each(|entry| by_position.entry((position(entry), &*entry.arch)).or_default().push(entry));
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (((file, ..), architecture), mut spot) in by_position {
        spot.sort();
        by_file.entry((file, architecture)).or_default().push(spot);
    }
    by_file
}

/// A build in another folder has the same files under paths that end alike.
fn earlier_names<'a>(old: &BTreeSet<&'a str>, new: &BTreeSet<&'a str>) -> HashMap<&'a str, &'a str> {
    let mut moved: HashMap<_, Vec<_>> = HashMap::new();
    old.difference(new).for_each(|&file| moved.entry(file.rsplit('/').next()).or_default().push(file));
    let mut candidates = Vec::new();
    for &file in new.difference(old) {
        let likeness =
            |other: &str| file.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b).count();
        let namesakes = moved.get(&file.rsplit('/').next()).into_iter().flatten();
        candidates.extend(namesakes.map(|&other| (likeness(other), file, other)));
    }
    candidates.sort_unstable();
    let mut names: HashMap<_, _> = new.intersection(old).map(|&file| (file, file)).collect();
    let mut taken = BTreeSet::new();
    for (_, file, other) in candidates.into_iter().rev() {
        if !names.contains_key(file) && taken.insert(other) {
            names.insert(file, other);
        }
    }
    names
}

fn pairs<'a>(old: Vec<Spot<'a>>, new: Vec<Spot<'a>>) -> Vec<(Spot<'a>, Spot<'a>)> {
    let mut pairs = Vec::new();
    let mut unmatched = [old, new];
    for sign in SIGNS {
        let mut groups: BTreeMap<_, [Vec<Spot>; 2]> = BTreeMap::new();
        for (side, spots) in std::mem::take(&mut unmatched).into_iter().enumerate() {
            spots.into_iter().for_each(|spot| groups.entry(sign(spot[0])).or_default()[side].push(spot));
        }
        for (sign, [mut old, mut new]) in groups {
            // Where one of several alike has come or gone, those that stayed as they were are each other's.
            if sign.is_some() && old.len() != new.len() {
                let is_same =
                    |old: &Spot, new: &Spot| compare(old, new).is_empty() && compare(new, old).is_empty();
                new.retain(|new| {
                    old.iter().position(|old| is_same(old, new)).map(|at| old.remove(at)).is_none()
                });
            }
            let count = if sign.is_some() { old.len().min(new.len()) } else { 0 };
            pairs.extend(old.drain(..count).zip(new.drain(..count)));
            unmatched[0].append(&mut old);
            unmatched[1].append(&mut new);
        }
        unmatched.iter_mut().for_each(|spots| spots.sort_by_key(|spot| position(spot[0])));
    }
    pairs
}

/// A new entry counts if it is worse than all that it may have been, and an old one if all that it may have become are.
fn compare(old: &Spot, new: &Spot) -> Vec<Regression> {
    // A loop works on integers whatever it updates, so types that only one side has are each other's.
    let has = |spot: &Spot, entry: &Entry| spot.iter().any(|other| other.ty == entry.ty);
    let are_akin = |before: &Entry, after: &Entry| {
        (before.op == "fence") == (after.op == "fence")
            && (before.ty == after.ty || (!has(new, before) && !has(old, after) && before.op != after.op))
    };
    let is_worse =
        |before: &Entry, after: &Entry| !are_akin(before, after) || change(before, after).is_some();
    let regression = |&after: &&Entry| {
        old.iter().filter(|before| are_akin(before, after)).find_map(|&before| {
            let counts = old.iter().all(|other| is_worse(other, after))
                || new.iter().all(|other| is_worse(before, other));
            let change = change(before, after).filter(|_| counts)?;
            Some(Regression { change, before: before.clone(), after: after.clone() })
        })
    };
    new.iter().filter_map(regression).collect()
}

/// A loop that a promise removed is no regression: the promise says that it is safe.
fn change(before: &Entry, after: &Entry) -> Option<Change> {
    let scopes = Scope::named(&before.scope).zip(Scope::named(&after.scope));
    let orders = Order::named(&before.order).zip(Order::named(&after.order));
    let is_less_safe = (before.is_cas_loop() && !after.assumes.is_empty())
        || scopes.is_some_and(|(before, after)| after < before)
        || orders.is_some_and(|(before, after)| before.join(after) != after);
    let cost =
        |entry: &Entry| (entry.is_cas_loop(), entry.lowering.min(Lowering::Native), entry.fences.len());
    let is_slower = cost(after) > cost(before);
    is_less_safe.then_some(Change::LessSafe).or(is_slower.then_some(Change::Slower))
}
