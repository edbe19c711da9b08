//! Operation x type x scope x the eight combinations of the keys x architecture, against clang 22.
//!
//! Each atomic is compiled on a global and on a generic pointer, relaxed with its result unused and
//! `seq_cst` with its result used. Unless `ATOMICC_EXHAUSTIVE` is set, an operation and type get two of those
//! eight settings of scope, pointer and order. Any four clangs in a row get them all. One sibling
//! architecture in four is then tried.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use atomicc_e2e::assembly::{self, Functions};
use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain::{TOOLCHAIN, oracle};

use crate::{Suite, is_in_share, only};

/// Operation, types, and the first clang that compiles it, with a scope, on its own.
const OPERATIONS: [(&str, &[&str], u32); 11] = [
    ("exchange", &["i32", "u64"], 14),
    ("fetch_add", &["i32", "u64", "f32", "f64"], 14),
    ("fetch_sub", &["i32", "u64", "f32"], 17),
    ("fetch_and", &["i32", "u64"], 14),
    ("fetch_or", &["u8", "i32", "u64"], 14),
    ("fetch_xor", &["u16", "i32", "u64"], 14),
    ("fetch_min", &["i32", "u32", "i64", "u64"], 14),
    ("fetch_max", &["i32", "u32", "i64", "u64"], 14),
    ("fetch_min", &["f32", "f64"], 17),
    ("fetch_max", &["f32", "f64"], 17),
    ("fetch_max", &["u8"], 16),
];

const KEYS: [[&str; 2]; 3] = [
    ["remote_memory", "no_remote_memory"],
    ["fine_grained_memory", "no_fine_grained_memory"],
    ["no_ignore_denormal_mode", "ignore_denormal_mode"],
];

/// Architectures that share a main one's row in the table, after the clang to try them on.
const SIBLINGS: [(&[u32], &str); 3] = [
    (&[15], "gfx940"),
    (
        &[19],
        "gfx900 gfx902 gfx904 gfx909 gfx90c gfx940 gfx941 gfx1010 gfx1011 gfx1012 gfx1013 gfx1031 gfx1032 gfx1033 \
         gfx1034 gfx1035 gfx1036 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1201 gfx9-generic \
         gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic",
    ),
    (&[20], "gfx1153 gfx9-4-generic"),
];

/// What clang 22 no longer knows, and its successor.
const RETIRED: [(&str, &str); 2] = [("gfx940", "gfx942"), ("gfx941", "gfx942")];

const SHARES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extent {
    Full,
    /// Floats, and the 32-bit signed integer.
    Sample,
    /// The same at `-O0`.
    Unoptimised,
}

pub fn register(suite: &mut Suite) {
    for architecture in &oracle().architectures {
        let knows = |clang: &atomicc_e2e::toolchain::Clang| clang.architectures.contains(architecture);
        suite.add(&format!("matrix::{architecture}"), knows, |sandbox| {
            compare(sandbox, architecture, Extent::Full)
        });
        let oldest = TOOLCHAIN.clang.iter().find(|clang| knows(clang)).unwrap().version;
        suite.add(
            &format!("matrix::{architecture}-O0"),
            |clang| clang.version == oldest,
            |sandbox| compare(sandbox, architecture, Extent::Unoptimised),
        );
    }
    for (versions, siblings) in SIBLINGS {
        for (_, sibling) in siblings.split(' ').enumerate().filter(|&(turn, _)| is_in_share(turn, SHARES)) {
            suite.add(&format!("matrix::{sibling}"), only(versions), |sandbox| {
                compare(sandbox, sibling, Extent::Sample)
            });
        }
    }
}

const TYPES: &str = "using u8 = unsigned char; using u16 = unsigned short; using i32 = int; using u32 = unsigned;\n\
                    using i64 = long long; using u64 = unsigned long long; using f32 = float; using f64 = double;\n\
                    #define global __attribute__((address_space(1)))\n#define generic\n";

fn source(version: u32, extent: Extent, turn: Option<usize>, keys: &[Option<usize>]) -> String {
    TYPES.to_owned() + &functions(version, extent, turn, keys).concat()
}

/// One in `shares` of the whole matrix and of its functions without a block, from the one at `first`.
pub fn share(version: u32, first: usize, shares: usize) -> String {
    let plain = functions(version, Extent::Full, None, &[None])
        .into_iter()
        .map(|text| text.replacen("_0(", "_plain(", 1));
    let blocks = functions(version, Extent::Full, None, &COMBINATIONS)
        .into_iter()
        .skip(first % shares)
        .step_by(shares);
    [TYPES.to_owned()]
        .into_iter()
        .chain(blocks)
        .chain(plain.skip(first % shares).step_by(shares.div_ceil(4) | 1))
        .collect()
}

/// A key of `None` is for a function that has no block. Without a `turn`, they are those of every share.
fn functions(version: u32, extent: Extent, turn: Option<usize>, keys: &[Option<usize>]) -> Vec<String> {
    let mut functions = Vec::new();
    // `row` is the same for a subtract and for the add that it is compared with.
    let operations = OPERATIONS.iter().flat_map(|(operation, types, since)| {
        (operation.len()..).zip(*types).map(move |(row, ty)| (row, operation, ty, since))
    });
    for (row, operation, ty, &since) in operations {
        if since > version || (extent != Extent::Full && !["i32", "f32", "f64"].contains(ty)) {
            continue;
        }
        let places = [("AGENT", "global"), ("AGENT", "generic"), ("SYSTEM", "global"), ("SYSTEM", "generic")];
        for (place, (scope, memory)) in places.into_iter().enumerate() {
            // The two of a share differ in scope and in order.
            for (order, sink, shift) in [("RELAXED", "", 0), ("SEQ_CST", "*old =", 2)] {
                if turn.is_some_and(|turn| !is_in_share(turn + row + place + shift, SHARES)) {
                    continue;
                }
                for combination in keys {
                    let options = |bits: usize| {
                        KEYS.iter()
                            .enumerate()
                            .map(|(key, words)| words[bits >> key & 1])
                            .collect::<Vec<_>>()
                            .join(", ")
                    };
                    let block = combination
                        .map_or(String::new(), |bits| format!("[[clang::atomic({})]]", options(bits)));
                    functions.push(format!(
                        "extern \"C\" __attribute__((device, used)) void {operation}_{ty}_{scope}_{memory}_{order}_{}({memory} {ty} *p, {ty} v, global {ty} *old) {{\n\
                         {block} {{\n{sink} __hip_atomic_{operation}(p, v, __ATOMIC_{order}, __HIP_MEMORY_SCOPE_{scope});\n}} }}\n",
                        combination.unwrap_or(0),
                    ));
                }
            }
        }
    }
    functions
}

const COMBINATIONS: [Option<usize>; 8] =
    [Some(0), Some(1), Some(2), Some(3), Some(4), Some(5), Some(6), Some(7)];

fn code_object(architecture: &str) -> &'static str {
    if architecture.ends_with("-generic") { "-mcode-object-version=6 -w" } else { "" }
}

fn arguments(architecture: &str, extent: Extent) -> String {
    let code_object = code_object(architecture);
    format!(
        "%bare --offload-arch={architecture} {code_object} {} -S -o - matrix.hip",
        if extent == Extent::Unoptimised { "-O0" } else { "-O2" }
    )
}

fn reference(architecture: &'static str, extent: Extent, turn: usize) -> Arc<Functions> {
    type Compiled = HashMap<(&'static str, Extent, Option<usize>), Arc<OnceLock<Arc<Functions>>>>;
    static COMPILED: LazyLock<Mutex<Compiled>> = LazyLock::new(Mutex::default);
    let architecture = RETIRED.iter().find(|row| row.0 == architecture).map_or(architecture, |row| row.1);
    // Only the full one serves several clangs.
    let turn = (extent != Extent::Full).then_some(turn);
    let slot = COMPILED.lock().unwrap().entry((architecture, extent, turn)).or_default().clone();
    let compile = || {
        let sandbox = Sandbox::new(oracle());
        sandbox.write("matrix.hip", source(oracle().version, extent, turn, &COMBINATIONS));
        Arc::new(Functions::parse(&sandbox.clangxx(&arguments(architecture, extent)).clean()))
    };
    slot.get_or_init(compile).clone()
}

fn compare(sandbox: &Sandbox, architecture: &'static str, extent: Extent) {
    let (version, arguments) = (sandbox.clang.version, arguments(architecture, extent));
    let turn = version as usize + architecture.bytes().map(usize::from).sum::<usize>();
    let source = |keys| source(version, extent, Some(turn), keys);
    let plain = Functions::parse(&sandbox.write("matrix.hip", source(&[None])).clangxx(&arguments).clean());
    let assembly = sandbox.write("matrix.hip", source(&COMBINATIONS)).atomicxx(&arguments).clean();
    // Inline assembly is copied to the output unread.
    if assembly.contains("ASMSTART") {
        sandbox
            .write("ours.s", &assembly)
            .clangxx(&format!(
                "--target=amdgcn-amd-amdhsa -mcpu={architecture} {} -c ours.s",
                code_object(architecture)
            ))
            .clean();
    }
    let ours = Functions::parse(&assembly);
    let reference = reference(architecture, extent, turn);

    let mut failures = Vec::new();
    let mut count = 0;
    for (name, code) in
        ours.iter().filter(|(name, _)| name.starts_with("fetch_") || name.starts_with("exchange_"))
    {
        count += 1;
        // A promise makes a float subtract an add.
        let is_add = name.starts_with("fetch_sub_f") && !name.ends_with("_0");
        let expected =
            reference.reachable_from(&if is_add { name.replace("sub", "add") } else { name.to_owned() });
        let without_block = plain.reachable_from(&format!("{}0", &name[..name.len() - 1]));
        let fault = match (assembly::has_loop(code), assembly::has_loop(&expected)) {
            // Up to clang 16 an exchange whose result is unused becomes a store.
            _ if assembly::atomics(code).is_empty() != assembly::atomics(&without_block).is_empty() => {
                "no atomic"
            }
            _ if assembly::atomics(code).is_empty() => continue,
            (_, true) if assembly::atomics(code).iter().any(|atomic| !assembly::has_loop(atomic)) => "unsafe",
            (true, false) => "needless loop",
            (false, false)
                if scope_bits(code) != scope_bits(&expected)
                    && scope_bits(code) != scope_bits(&without_block) =>
            {
                "wrong scope"
            }
            _ if [&without_block, &expected]
                .iter()
                .all(|other| !cache_operations(code).is_superset(&cache_operations(other))) =>
            {
                "weaker order"
            }
            _ => continue,
        };
        failures.push(format!("{fault}: {name}"));
    }
    assert_eq!(count, source(&COMBINATIONS).matches("extern").count());
    assert!(
        failures.is_empty(),
        "{} of {count} atomics:\n{}",
        failures.len(),
        failures[..failures.len().min(40)].join("\n")
    );
}

fn scope_bits(code: &str) -> BTreeSet<&str> {
    let words = code.lines().filter(|line| line.contains("_atomic_")).flat_map(str::split_whitespace);
    words.filter(|word| *word == "sc1" || word.starts_with("scope:")).collect()
}

fn cache_operations(code: &str) -> BTreeSet<&str> {
    let starts = ["buffer_wb", "buffer_inv", "buffer_gl", "global_wb", "global_inv"];
    code.lines().filter(|line| starts.iter().any(|start| line.starts_with(start))).collect()
}
