//! Runs the source files under `cases/`, which carry their own expectations.
//!
//! At the top of a file:
//! - `// RUN: arguments` is one compile to assembly. `// RUN(17-): ...` is for those clangs only.
//! - `// EACH: a | b` repeats every run with each of these arguments. The clangs take them in turns, unless
//!   `ATOMICC_EXHAUSTIVE` is set.
//!
//! Beside the code, each for the function that it stands in and all which that calls:
//! - `// WANT: regex` and `// NEVER: regex`, with versions in parentheses if need be.
//! - `// NATIVE: add_f32` wants that instruction and no loop. `// LOOP` wants a loop and nothing else.
//!
//! `// ERROR 12: regex`, and likewise `WARNING` and `REMARK`, expect a diagnostic on their line, in that column.
//! Any other diagnostic fails the test, as does scaffolding in the output.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use atomicc_e2e::assembly::{self, Functions};
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use atomicc_e2e::toolchain::Clang;
use regex::Regex;

use crate::{STRIDE, Suite, is_in_share};

pub const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases");

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"// (RUN|EACH|WANT|NEVER|NATIVE|LOOP|ERROR|WARNING|REMARK)\b(?:\((\d*)-(\d*)\))?(?: (\d+))?:? ?(.*)",
    )
    .unwrap()
});
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:KERNEL |void |define [^@]*@)(\w+)\(").unwrap());
static DIAGNOSTIC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^.*(?:error|warning|remark): .*").unwrap());

#[derive(Clone)]
struct Directive {
    kind: String,
    versions: std::ops::RangeInclusive<u32>,
    column: String,
    text: String,
    line: usize,
    function: String,
}

impl Directive {
    fn needs_an_sdk(&self) -> bool {
        self.text.contains("%hip") || self.text.contains("%cuda")
    }
}

pub fn register(suite: &mut Suite) {
    let entries =
        |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let mut files: Vec<_> = entries(CASES.as_ref())
        .iter()
        .filter(|path| !path.ends_with("include"))
        .flat_map(|group| entries(group))
        .collect();
    files.sort();
    for file in files {
        let directives = parse(&fs::read_to_string(&file).unwrap());
        let runs: Vec<_> = directives.iter().filter(|directive| directive.kind == "RUN").cloned().collect();
        assert!(!runs.is_empty(), "{} has no RUN line", file.display());
        let name = format!("cases::{}", file.strip_prefix(CASES).unwrap().display());
        // An SDK's headers are slow to read, and our errors depend little on the clang.
        let is_sampled = directives.iter().any(|line| line.needs_an_sdk() || line.kind == "ERROR");
        let add = if is_sampled { Suite::add } else { Suite::add_on_each };
        let stride = if is_sampled { STRIDE } else { 1 };
        add(
            suite,
            &name,
            |clang: &Clang| runs.iter().any(|run| run.versions.contains(&clang.version)),
            move |sandbox: &Sandbox| {
                run(sandbox, &file, &directives, sandbox.clang.version as usize / stride)
            },
        );
    }
}

fn parse(source: &str) -> Vec<Directive> {
    let mut function = "";
    let mut directives = Vec::new();
    for (index, line) in source.lines().enumerate() {
        function = FUNCTION.captures(line).map_or(function, |found| found.get(1).unwrap().as_str());
        let Some(found) = DIRECTIVE.captures(line) else { continue };
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        directives.push(Directive {
            kind: group(1).into(),
            versions: group(2).parse().unwrap_or(0)..=group(3).parse().unwrap_or(u32::MAX),
            column: group(4).into(),
            text: group(5).into(),
            line: index + 1,
            function: function.into(),
        });
    }
    directives
}

fn run(sandbox: &Sandbox, file: &Path, directives: &[Directive], turn: usize) {
    let name = file.file_name().unwrap().to_str().unwrap();
    sandbox.write(name, fs::read(file).unwrap());
    std::os::unix::fs::symlink(Path::new(CASES).join("include"), sandbox.path("include")).unwrap();
    let directives: Vec<_> =
        directives.iter().filter(|directive| directive.versions.contains(&sandbox.clang.version)).collect();
    let of_kind = |kind: &'static str| directives.iter().filter(move |directive| directive.kind == kind);
    let variants: Vec<_> = of_kind("EACH").flat_map(|each| each.text.split('|')).collect();
    for (turn, run) in (turn..).zip(of_kind("RUN")) {
        let variants = if variants.is_empty() { &[""] } else { &variants[..] };
        for (_, variant) in (turn..).zip(variants).filter(|&(turn, _)| is_in_share(turn, variants.len())) {
            let folders = if name.ends_with(".ll") { "" } else { "-I include -isystem include/system" };
            let arguments = format!("{} {variant} {folders} -S -o out {name}", run.text);
            _ = fs::remove_file(sandbox.path("out"));
            let outcome = sandbox
                .run(&sandbox.wrapper(if name.ends_with(".c") { "atomicc" } else { "atomicxx" }, &arguments));
            let mut failures = check_diagnostics(name, &outcome, &directives);
            let output =
                fs::read(sandbox.path("out")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let is_error = of_kind("ERROR").next().is_some();
            assert_eq!(
                (outcome.code, output.is_none()),
                (Some(is_error.into()), is_error),
                "{arguments}\n{}",
                outcome.stderr
            );
            failures.extend(output.iter().flat_map(|output| check_output(output, &directives)));
            assert!(failures.is_empty(), "{arguments}\n{}\n{}", failures.join("\n"), outcome.stderr);
        }
    }
}

fn check_diagnostics(name: &str, outcome: &Outcome, directives: &[&Directive]) -> Vec<String> {
    let mut found: Vec<_> = DIAGNOSTIC.find_iter(&outcome.stderr).map(|found| found.as_str()).collect();
    let mut failures = Vec::new();
    for Directive { kind, line, column, text, .. } in
        directives.iter().filter(|directive| matches!(&*directive.kind, "ERROR" | "WARNING" | "REMARK"))
    {
        let expected = Regex::new(&format!(
            "^{}:{line}:{column}: {}: .*{text}",
            regex::escape(name),
            kind.to_lowercase()
        ))
        .unwrap();
        match found.iter().position(|diagnostic| expected.is_match(diagnostic)) {
            Some(index) => _ = found.remove(index),
            None => failures.push(format!("missing: {expected}")),
        }
    }
    failures.extend(found.iter().map(|diagnostic| format!("unexpected: {diagnostic}")));
    failures
}

fn check_output(output: &str, directives: &[&Directive]) -> Vec<String> {
    let mut failures: Vec<_> = crate::unchanged::scaffolding_in(output)
        .map(|word| format!("scaffolding is left: {word}"))
        .into_iter()
        .collect();
    let functions = Functions::parse(output);
    for Directive { kind, text, line, function, .. } in directives {
        let code = || functions.reachable_from(function);
        let holds = match &**kind {
            "WANT" | "NEVER" => Regex::new(text).unwrap().is_match(&code()) == (kind == "WANT"),
            "NATIVE" => {
                Regex::new(&format!(r"(_atomic|ds)_({text})\b")).unwrap().is_match(&code())
                    && !assembly::has_loop(&code())
            }
            "LOOP" => {
                assembly::has_loop(&code()) && assembly::atomics(&code()).into_iter().all(assembly::has_loop)
            }
            _ => true,
        };
        if !holds {
            failures.push(format!(
                "line {line}: {kind} {text} fails in {function}, which has {:?}",
                assembly::atomics(&code())
            ));
        }
    }
    failures
}
