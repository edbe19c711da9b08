//! The report agrees with the assembly, and each remedy does what it says.
//!
//! Each clang takes a different share of the matrix. With `ATOMICC_EXHAUSTIVE` set, each takes all.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain::{Clang, oracle};
use regex::Regex;

use super::{Entry, saved};
use crate::{Suite, every, is_exhaustive, matrix, only};

const SHARES: usize = 23;

pub fn register(suite: &mut Suite) {
    for (index, architecture) in oracle().architectures.iter().enumerate() {
        let takes = |clang: &Clang| {
            let turn = (clang.version as usize * 3) % clang.architectures.len();
            clang.architectures.contains(architecture)
                && (is_exhaustive() || clang.architectures[turn] == *architecture)
        };
        suite.add(&format!("reports::matrix-{architecture}"), takes, move |sandbox| {
            let shares = if is_exhaustive() { 1 } else { SHARES };
            let source = matrix::share(sandbox.clang.version, sandbox.clang.version as usize + index, shares);
            for Entry { function, scope, order, .. } in
                check(sandbox, &source, &format!("%bare --offload-arch={architecture} -O2"))
            {
                let is_named = |word: &String| function.contains(&word.to_uppercase());
                assert!(is_named(&scope) && is_named(&order), "{function}: {scope}, {order}");
            }
        });
    }
    let headers = include_str!("headers.hip");
    suite.add_on_one("reports::hip-headers", every, move |sandbox| {
        check(sandbox, headers, "-x hip %hip --cuda-device-only -std=c++17 --offload-arch=gfx90a -O2");
    });
    for (name, version, flags) in [
        ("unoptimised", &[15], "--offload-arch=gfx90a -O0"),
        ("debug", &[22], "--offload-arch=gfx942 -O1 -g -ffile-prefix-map=/=/mapped/"),
        ("unsafe", &[19], "--offload-arch=gfx90a -O3 -gline-tables-only -munsafe-fp-atomics"),
    ] {
        suite.add(&format!("reports::hip-headers-{name}"), only(version), move |sandbox| {
            check(sandbox, headers, &format!("-x hip %hip --cuda-device-only -std=c++17 {flags}"));
        });
    }
}

static MNEMONIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)\b(?:(?<far>(?:global|flat)_atomic_\w+|(?:atom|red)\.[\w.]+)|(?<near>^ds_(?:add|sub|min|max|cmpst|wrxchg|storexchg|and|or|xor)\w*)|(?<fence>buffer_(?:wb|inv|gl)\w*|global_(?:wb|inv)|(?:fence|membar)\.[\w.]+))").unwrap()
});
static BLOCK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[\[clang::atomic\(.*?\)\]\]").unwrap());

/// `group` is `far` for updates of global memory, `near` for those of AMD's shared memory, or `fence`.
pub fn mnemonics<'a>(code: &'a str, group: &str) -> BTreeSet<&'a str> {
    MNEMONIC.captures_iter(code).filter_map(|found| Some(found.name(group)?.as_str())).collect()
}

/// Each function that holds the user's line of an atomic has just the instructions and fences that are reported.
pub fn assert_agrees(entries: &[Entry], functions: &Functions) {
    let mut by_function: HashMap<_, Vec<_>> = HashMap::new();
    entries.iter().for_each(|entry| by_function.entry(&*entry.function).or_default().push(entry));
    let mut failures = Vec::new();
    for (name, _) in functions.iter().filter(|(name, _)| !name.starts_with('_') && !name.contains('.')) {
        let (code, entries) = (functions.reachable_from(name), by_function.remove(name).unwrap_or_default());
        let told = |field: fn(&Entry) -> &Vec<String>| {
            Vec::from_iter(entries.iter().flat_map(|entry| field(entry)).map(String::as_str)).join("\n")
        };
        let (instructions, fences) = (told(|entry| &entry.instructions), told(|entry| &entry.fences));
        let group = if mnemonics(&code, "far").is_empty() { "near" } else { "far" };
        let updates = mnemonics(&code, group);
        let compares = updates
            .iter()
            .any(|update| ["cmpswap", "cmpst", ".cas."].iter().any(|part| update.contains(part)));
        let has_cause = entries.iter().any(|entry| entry.lowering == "cas-loop" || entry.op == "cmpxchg");
        if mnemonics(&instructions, group) != updates
            || mnemonics(&fences, "fence") != mnemonics(&code, "fence")
            || compares != has_cause
            || !instructions.lines().all(|instruction| code.contains(instruction))
        {
            failures.push(format!(
                "{name} has {updates:?} and {:?}, against {entries:?}",
                mnemonics(&code, "fence")
            ));
        }
    }
    assert!(by_function.is_empty(), "there is no code for {:?}", by_function.keys());
    assert!(
        failures.is_empty(),
        "{} differ:\n{}",
        failures.len(),
        failures[..failures.len().min(8)].join("\n")
    );
}

/// Each atomic of `source` has to be a statement with a line of its own, in an `extern "C"` function.
fn check(sandbox: &Sandbox, source: &str, flags: &str) -> Vec<Entry> {
    let compile = |source: &str| {
        let command = format!("{flags} -fatomic-report=report -S -o - k.hip");
        let functions = Functions::parse(&sandbox.write("k.hip", source).atomicxx(&command).clean());
        let entries = saved(sandbox, "report").concat();
        assert_agrees(&entries, &functions);
        assert!(entries.iter().all(|entry| entry.file.ends_with("/work/k.hip")), "{entries:?}");
        entries
    };
    let entries = compile(source);
    let wrapped = |block: &dyn Fn(&Entry) -> Option<String>| {
        let mut lines: Vec<_> = source.lines().map(str::to_owned).collect();
        let blocks: HashMap<_, _> =
            entries.iter().filter_map(|entry| Some((entry.line - 1, block(entry)?))).collect();
        blocks.iter().for_each(|(&at, block)| lines[at] = format!("{block} {{ {} }}", lines[at]));
        let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
        let after = if blocks.is_empty() { Vec::new() } else { compile(&lines.join("\n")) };
        after.into_iter().for_each(|entry| by_line.entry(entry.line).or_default().push(entry));
        by_line
    };

    let remedied = wrapped(&|entry| Some(BLOCK.find(&entry.remedy)?.as_str().into()));
    assert!(!remedied.is_empty(), "no remedy is given");
    for entry in entries.iter().filter(|entry| !entry.remedy.is_empty()) {
        let works = |after: &Entry| match () {
            () if !entry.needs.is_empty() => after.lowering == "native",
            () if !entry.assumes.is_empty() => after.lowering == "cas-loop",
            () => after.fences.len() < entry.fences.len(),
        };
        assert!(remedied[&entry.line].iter().all(works), "{entry:?} became {:?}", remedied[&entry.line]);
    }
    for dropped in 0..if is_exhaustive() { 2 } else { 1 } {
        let fewer = wrapped(&|entry| {
            let kept = entry.needs.get((entry.line + dropped) % 2).filter(|_| entry.needs.len() > 1)?;
            Some(format!("[[clang::atomic({kept}, through_calls)]]"))
        });
        for entry in entries.iter().filter(|entry| entry.needs.len() > 1) {
            assert!(
                fewer[&entry.line].iter().any(|after| after.lowering == "cas-loop"),
                "{entry:?} needs less"
            );
        }
    }
    if is_exhaustive() {
        let count = |has: fn(&Entry) -> bool| entries.iter().filter(|entry| has(entry)).count();
        println!("{} atomics, {} remedies", entries.len(), count(|entry| !entry.remedy.is_empty()));
    }
    entries
}
