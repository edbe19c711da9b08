//! Operation x type x order x scope x memory on NVPTX, against what nvcc makes of `cuda::atomic_ref`.
//!
//! Each compile takes a different share of the kernels. With `ATOMICC_EXHAUSTIVE` set, each takes all.

use std::collections::{BTreeSet, HashMap};
use std::sync::{LazyLock, OnceLock};

use atomicc_e2e::assembly::Functions;
use atomicc_e2e::sandbox::{Outcome, Sandbox};
use regex::Regex;

use crate::reports::saved;
use crate::reports::truth::assert_agrees;
use crate::{Suite, is_exhaustive};

const INTEGERS: &[&str] = &["i8", "u16", "i32", "u32", "i64", "u64"];
const MOVED: &[&str] = &["i8", "u16", "i32", "u64", "f32", "f64"];
const FLOATS: &[&str] = &["f32", "f64"];
const EVERY_ORDER: &[&str] = &["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
const ORDER_PAIRS: &[&str] = &[
    "relaxed relaxed",
    "acquire relaxed",
    "release relaxed",
    "release acquire",
    "acq_rel acquire",
    "seq_cst relaxed",
    "seq_cst seq_cst",
];

/// Libcu++'s name for the operation, its types, its orders, and the first clang that has it.
const OPERATIONS: [(&str, &[&str], &[&str], u32); 15] = [
    ("load", MOVED, &["relaxed", "acquire", "seq_cst"], 14),
    ("store", MOVED, &["relaxed", "release", "seq_cst"], 14),
    ("exchange", MOVED, EVERY_ORDER, 14),
    ("compare_exchange_strong", MOVED, ORDER_PAIRS, 14),
    ("fetch_add", INTEGERS, EVERY_ORDER, 14),
    ("fetch_add", FLOATS, EVERY_ORDER, 14),
    ("fetch_sub", INTEGERS, EVERY_ORDER, 14),
    ("fetch_sub", FLOATS, EVERY_ORDER, 14),
    ("fetch_and", INTEGERS, EVERY_ORDER, 14),
    ("fetch_or", INTEGERS, EVERY_ORDER, 14),
    ("fetch_xor", INTEGERS, EVERY_ORDER, 14),
    ("fetch_min", INTEGERS, EVERY_ORDER, 14),
    ("fetch_max", INTEGERS, EVERY_ORDER, 14),
    ("fetch_min", FLOATS, EVERY_ORDER, 17),
    ("fetch_max", FLOATS, EVERY_ORDER, 17),
];
const SCOPES: [&str; 3] = ["block", "device", "system"];

/// Its qualifier, and a pointer into it.
const MEMORIES: [(&str, &str); 3] =
    [("global", "p"), ("shared", "(decltype(p))tile"), ("generic", "*(decltype(p) *)out")];

/// With the first clang that knows each.
const ARCHITECTURES: [(&str, u32); 4] = [("sm_60", 14), ("sm_70", 14), ("sm_80", 14), ("sm_90", 16)];
const SHARES: usize = 17;

const TYPES: &str =
    "using i8 = signed char; using u16 = unsigned short; using i32 = int; using u32 = unsigned;
    using i64 = long long; using u64 = unsigned long long; using f32 = float; using f64 = double;\n";

#[derive(Clone, Copy)]
struct Case {
    operation: &'static str,
    ty: &'static str,
    orders: &'static str,
    scope: &'static str,
}

impl Case {
    fn all(version: u32) -> Vec<Case> {
        let mut cases = Vec::new();
        for &(operation, types, orders, _) in OPERATIONS.iter().filter(|row| row.3 <= version) {
            for (ty, orders) in types.iter().flat_map(|ty| orders.iter().map(move |orders| (ty, orders))) {
                cases.extend(SCOPES.map(|scope| Case { operation, ty, orders, scope }));
            }
        }
        cases
    }

    fn name(&self) -> String {
        format!("{}_{}_{}_{}", self.operation, self.ty, self.orders.replace(' ', "_"), self.scope)
    }

    /// `cuda::atomic_ref` takes nothing under four bytes, so those have only their orders compared, with an `i32`'s.
    fn is_narrow(&self) -> bool {
        matches!(self.ty, "i8" | "u16")
    }

    fn orders(&self, spell: impl Fn(&str) -> String) -> String {
        Vec::from_iter(self.orders.split(' ').map(spell)).join(", ")
    }

    fn for_nvcc(&self) -> String {
        let Case { operation, ty, scope, .. } = *self;
        let (sink, values) = match operation {
            "load" => ("*out =", ""),
            "store" => ("", "v,"),
            "compare_exchange_strong" => ("*out =", "v, w,"),
            _ => ("*out =", "v,"),
        };
        format!(
            "extern \"C\" __global__ void {}({ty} *p, {ty} *out, {ty} v, {ty} w) {{ {sink} cuda::atomic_ref<{ty}, cuda::thread_scope_{scope}>(*p).{operation}({values} {}); }}\n",
            self.name(),
            self.orders(|order| format!("cuda::memory_order_{order}"))
        )
    }

    fn for_clang(&self, name: &str, pointer: &str, is_used: bool) -> String {
        let Case { operation, ty, scope, .. } = *self;
        let orders = self.orders(|order| format!("__ATOMIC_{}", order.to_uppercase()));
        let call = match operation {
            "load" => format!("__atomic_load(at, &w, {orders})"),
            "store" => format!("__atomic_store(at, &v, {orders})"),
            "exchange" => format!("__atomic_exchange(at, &v, &w, {orders})"),
            "compare_exchange_strong" => {
                format!("w = __atomic_compare_exchange(at, &v, &w, false, {orders})")
            }
            _ => format!("{} __atomic_{operation}(at, v, {orders})", if is_used { "w =" } else { "" }),
        };
        format!(
            "extern \"C\" __attribute__((global)) void {name}({ty} *p, {ty} *out, {ty} v, {ty} w) {{\n\
             auto *at = {pointer} + __nvvm_read_ptx_sreg_tid_x(); [[clang::atomic(scope({scope}))]] {{ {call}; }} *out = w; }}\n"
        )
    }
}

pub fn register(suite: &mut Suite) {
    for (index, (architecture, since)) in ARCHITECTURES.into_iter().enumerate() {
        suite.add(
            &format!("ptx::{architecture}"),
            |clang| clang.version >= since,
            move |sandbox| {
                let share = sandbox.clang.version as usize * ARCHITECTURES.len() + index;
                compare(sandbox, architecture, "-O2", share);
                compare(sandbox, architecture, "-O0", share + 7);
            },
        );
    }
}

/// What a kernel's one atomic orders, and for whom.
#[derive(Debug, PartialEq)]
struct Meaning {
    /// Before sm_70 a `membar` is all there is, and it is in both of the next two.
    is_sequential: bool,
    releases: bool,
    acquires: bool,
    scopes: BTreeSet<String>,
}

static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:(?:atom|red|fence|membar)|(?:ld|st)\.(?:volatile|relaxed|acquire|release))\.[\w.]+")
        .unwrap()
});

fn instructions(code: &str) -> Vec<Vec<&str>> {
    INSTRUCTION.find_iter(code).map(|found| found.as_str().split('.').collect()).collect()
}

fn meaning(code: &str) -> Meaning {
    let all = instructions(code);
    let has = |words: &[&str]| all.iter().flatten().any(|word| words.contains(word));
    let is_fence = |words: &Vec<&str>| matches!(words[0], "fence" | "membar");
    let decisive = all.iter().rposition(|words| !is_fence(words)).expect("there is an atomic");
    let scopes = all.iter().flatten().filter(|word| matches!(**word, "cta" | "gpu" | "gl" | "sys"));
    Meaning {
        is_sequential: all[..decisive].iter().any(|words| words.starts_with(&["fence", "sc"])),
        releases: has(&["release", "acq_rel"]) || all[..decisive].iter().any(is_fence),
        acquires: has(&["acquire", "acq_rel"]) || all[decisive..].iter().any(is_fence),
        scopes: scopes.map(|scope| scope.replace("gl", "gpu")).collect(),
    }
}

/// Its read-modify-write instructions, such as `min.s32`.
fn updates(code: &str) -> BTreeSet<String> {
    static PARTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:add|and|or|xor|min|max|exch|cas|[bsuf]\d\d)$").unwrap());
    let updates = instructions(code).into_iter().filter(|words| matches!(words[0], "atom" | "red"));
    updates
        .map(|words| Vec::from_iter(words.into_iter().filter(|word| PARTS.is_match(word))).join("."))
        .collect()
}

/// Libcu++ has one mapping before sm_70, and one from there on.
fn reference(sandbox: &Sandbox, architecture: &str) -> &'static HashMap<String, String> {
    static COMPILED: [OnceLock<HashMap<String, String>>; 2] = [OnceLock::new(), OnceLock::new()];
    let generation = usize::from(architecture != "sm_60");
    COMPILED[generation].get_or_init(|| {
        let kernels: String =
            Case::all(u32::MAX).iter().filter(|case| !case.is_narrow()).map(Case::for_nvcc).collect();

        sandbox.write("reference.cu", format!("#include <cuda/atomic>\n{TYPES}{kernels}"));
        let nvcc = format!(
            "$TOOLCHAINS/cuda/bin/nvcc -w -ptx -arch={} reference.cu -o /dev/stdout",
            ARCHITECTURES[generation].0
        );
        let functions = Functions::parse(&sandbox.run_leaky(&sandbox.shell(&nvcc)).success());
        functions.iter().map(|(name, code)| (name.to_owned(), code.to_owned())).collect()
    })
}

fn compare(sandbox: &Sandbox, architecture: &str, level: &str, share: usize) {
    let shares = if is_exhaustive() { 1 } else { SHARES };
    let variants = MEMORIES.into_iter().flat_map(|memory| [(memory, true), (memory, false)]);
    let all = variants
        .flat_map(|variant| Case::all(sandbox.clang.version).into_iter().map(move |case| (case, variant)));
    let all = all.filter(|(case, (_, is_used))| *is_used || case.operation.starts_with("fetch_"));
    let kernels: Vec<_> = all
        .skip(share % shares)
        .step_by(if level == "-O0" && shares > 1 { 3 * shares + 2 } else { shares })
        .collect();
    let name = |index: usize| format!("{}_{index}", kernels[index].0.name());
    let source = kernels
        .iter()
        .enumerate()
        .map(|(index, (case, ((_, pointer), is_used)))| case.for_clang(&name(index), pointer, *is_used));
    sandbox.write(
        "k.cu",
        format!("{TYPES}__attribute__((shared)) long long tile[1024];\n{}", String::from_iter(source)),
    );
    let version = if architecture == "sm_90" { "-Xclang -target-feature -Xclang +ptx78" } else { "" };
    let ptx = sandbox
        .atomicxx(&format!(
            "%ptx {version} --cuda-gpu-arch={architecture} {level} -fatomic-report=report -S -o - k.cu"
        ))
        .clean();
    assert_agrees(&saved(sandbox, "report").concat(), &Functions::parse(&ptx));
    sandbox.write("k.ptx", &ptx);
    Outcome::of(
        &sandbox.shell(&format!("$TOOLCHAINS/cuda/bin/ptxas -O0 -arch={architecture} k.ptx -o k.cubin")),
    )
    .clean();

    let (functions, reference) = (Functions::parse(&ptx), reference(sandbox, architecture));
    let mut failures = Vec::new();
    for (index, (case, ((memory, _), is_used))) in kernels.iter().enumerate() {
        let model = if case.is_narrow() { Case { ty: "i32", ..*case } } else { *case };
        let (code, expected) = (functions.reachable_from(&name(index)), &reference[&model.name()]);
        let has_model_instruction =
            !case.is_narrow() && !updates(expected).iter().any(|update| update.starts_with("cas"));
        let (ours, is_native) =
            (instructions(&code), !updates(&code).iter().any(|update| update.starts_with("cas")));
        let spaces = ours.iter().filter(|words| !matches!(words[0], "fence" | "membar"));
        let mut spaces = spaces.map(|words| {
            words.iter().find(|word| matches!(**word, "global" | "shared")).unwrap_or(&"generic")
        });
        let may_reduce = !is_used && is_native && matches!(case.orders, "relaxed" | "release");
        let fault = match () {
            () if meaning(&code) != meaning(expected) => "meaning",
            () if has_model_instruction && updates(&code) != updates(expected) => "instruction",
            () if level == "-O0" => continue,
            () if !spaces.all(|space| space == memory) => "memory",
            () if may_reduce != ours.iter().any(|words| words[0] == "red") => "reduction",
            () => continue,
        };
        failures.push(
            format!("{fault}: {}: {ours:?}, against {:?}", name(index), instructions(expected))
                .replace("\", \"", "."),
        );
    }
    assert!(
        failures.is_empty(),
        "{level}: {} of {}:\n{}",
        failures.len(),
        kernels.len(),
        failures[..failures.len().min(20)].join("\n")
    );
}
