//! A build's reports as one: each atomic once for each architecture, the likeliest to matter first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use atomicc_rewrite::report::{Entry, Lowering, Report, VERSION};
use serde::Serialize;

use super::baseline::Regression;

/// Why an atomic deserves a look, from the likeliest to matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    AvoidableLoop,
    Loop,
    Unpromised,
    Fenced,
    Assembly,
    None,
}

/// Each with its name in SARIF and HTML, its heading, and what it means.
pub const CONCERNS: [(Concern, &str, &str, &str); 6] = [
    (
        Concern::AvoidableLoop,
        "avoidable-cas-loop",
        "avoidable CAS loop",
        "A compare-and-swap loop that a promise would remove.",
    ),
    (
        Concern::Loop,
        "cas-loop",
        "other CAS loop",
        "A compare-and-swap loop that is needed, asked for or written by hand.",
    ),
    (
        Concern::Unpromised,
        "unpromised",
        "native without a promise",
        "An instruction that loses updates on host memory, chosen without a promise.",
    ),
    (
        Concern::Fenced,
        "fence",
        "fence or flush",
        "A fence, or an atomic whose order writes back or invalidates a cache.",
    ),
    (
        Concern::Assembly,
        "inline-asm",
        "inline assembly",
        "An atomic in inline assembly, which no option reaches.",
    ),
    (Concern::None, "fine", "fine", "An atomic that is one instruction, aggregated or removed."),
];

impl Concern {
    /// The first that applies.
    pub fn of(entry: &Entry) -> Concern {
        match entry.lowering {
            _ if entry.is_avoidable_loop() => Concern::AvoidableLoop,
            _ if entry.is_cas_loop() => Concern::Loop,
            _ if !entry.assumes.is_empty() => Concern::Unpromised,
            _ if !entry.fences.is_empty() => Concern::Fenced,
            Lowering::InlineAsm => Concern::Assembly,
            _ => Concern::None,
        }
    }

    pub fn name(self) -> &'static str {
        CONCERNS[self as usize].1
    }

    pub fn heading(self) -> &'static str {
        CONCERNS[self as usize].2
    }
}

/// A loop multiplies a cost, so it counts only where there is one.
fn rank(entry: &Entry) -> impl Ord + use<> {
    let concern = Concern::of(entry);
    let is_costly = entry.is_cas_loop() || !entry.fences.is_empty();
    (Reverse(is_costly && entry.in_loop), concern, Reverse(entry.in_loop))
}

/// A kernel that two files compiled differently. The linker keeps either.
#[derive(Serialize)]
pub struct Conflict {
    pub kernel: String,
    pub symbol: String,
    pub arch: String,
    pub variants: [Variant; 2],
}

#[derive(Serialize)]
pub struct Variant {
    pub source: String,
    pub output: String,
    /// The first that differs.
    pub atomic: Entry,
}

impl Conflict {
    pub fn message(&self, shorten: impl Fn(&str) -> &str) -> String {
        let [first, second] = self.variants.each_ref().map(|Variant { source, output, atomic }| {
            let is_same_source = self.variants[0].source == self.variants[1].source;
            let unit = shorten(if is_same_source { output } else { source });
            format!("{} ({}, {}) in {unit}", atomic.lowering, atomic.scope, atomic.order)
        });
        format!(
            "kernel '{}' is compiled differently for {}: {first}, but {second}; the linker keeps only one, so give both the same flags",
            self.kernel, self.arch
        )
    }
}

/// It is a [`Report`] too, and so can be kept as a baseline.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    pub compiles: usize,
    pub atomics: Vec<Entry>,
    pub conflicts: Vec<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regressions: Option<Vec<Regression>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<usize>,
}

impl Summary {
    pub fn of(reports: Vec<Report>) -> Summary {
        let mut merged: HashMap<_, &Entry> = HashMap::new();
        for entry in reports.iter().flat_map(|report| &report.atomics) {
            let key = (
                position(entry),
                &entry.arch,
                &entry.op,
                &entry.ty,
                entry.is_on_shared_memory(),
                result(entry),
            );
            let known = merged.entry(key).or_insert(entry);
            if rank(entry) < rank(known) {
                *known = entry;
            }
        }
        let mut atomics: Vec<_> = merged.into_values().cloned().collect();
        atomics.sort_unstable_by(|left, right| rank(left).cmp(&rank(right)).then_with(|| left.cmp(right)));
        Summary {
            version: VERSION,
            compiles: reports.len(),
            atomics,
            conflicts: conflicts(&reports),
            regressions: None,
            compared: None,
        }
    }

    pub fn architectures(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(BTreeSet::from_iter(self.atomics.iter().map(|entry| &*entry.arch)));
        // This puts gfx90a before gfx1030.
        names.sort_by_key(|name| (name.chars().next(), name.len()));
        names
    }
}

/// IR without locations has only functions to tell its atomics apart.
pub fn position(entry: &Entry) -> (&str, usize, usize, &str) {
    (&entry.file, entry.line, entry.column, if entry.line == 0 { &entry.function } else { "" })
}

fn result(entry: &Entry) -> (Lowering, &str, &str) {
    (entry.lowering, &entry.scope, &entry.order)
}

fn conflicts(reports: &[Report]) -> Vec<Conflict> {
    let mut definitions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (report, kernel) in
        reports.iter().flat_map(|report| report.kernels.iter().map(move |kernel| (report, kernel)))
    {
        definitions.entry((&kernel.symbol, &kernel.arch)).or_default().push((report, kernel));
    }
    let conflict = |all: &Vec<(&Report, &atomicc_rewrite::report::Kernel)>| {
        let atomics = |at: usize| all[at].1.atomics.iter().map(move |&index| &all[at].0.atomics[index]);
        // Kernels of one name with nothing in common belong to different programs.
        let difference = |one: usize, other: usize| {
            atomics(one).find_map(|atomic| {
                let twins = || atomics(other).filter(|twin| position(twin) == position(atomic));
                let twin = twins().next().filter(|_| twins().all(|twin| result(twin) != result(atomic)))?;
                Some([(one, atomic), (other, twin)])
            })
        };
        let pair = (1..all.len()).find_map(|other| difference(0, other).or_else(|| difference(other, 0)))?;
        let variants = pair.map(|(at, atomic)| Variant {
            source: all[at].0.source.clone(),
            output: all[at].0.output.clone(),
            atomic: atomic.clone(),
        });
        let kernel = all[0].1;
        Some(Conflict {
            kernel: kernel.name.clone(),
            symbol: kernel.symbol.clone(),
            arch: kernel.arch.clone(),
            variants,
        })
    };
    definitions.values().filter_map(conflict).collect()
}
