//! How C spells the marks.

use super::{
    CUDA_PREFIX, CUDA_SCOPES, LOCK, LOCK_AHEAD, NAMED, PREFIX, SCOPE_AHEAD, SCOPED_FAMILIES, WITNESS,
};

/// The operations of the families that take a scope.
const SCOPED_OPERATIONS: [&str; 4] = [
    "thread_fence load load_n store store_n exchange exchange_n",
    "fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_nand fetch_min fetch_max fetch_uinc fetch_udec",
    "add_fetch sub_fetch and_fetch or_fetch xor_fetch nand_fetch min_fetch max_fetch",
    "compare_exchange compare_exchange_n compare_exchange_strong compare_exchange_weak",
];

/// These take a scope's name.
const AMD_OPERATIONS: [&str; 4] = ["inc32", "inc64", "dec32", "dec64"];

/// CUDA's builtins: operations, and the suffixes of their types.
const CUDA_OPERATIONS: [(&str, &str); 5] = [
    ("add", "f d"),
    ("add sub xchg and or xor cas min max", "i l ll"),
    ("min max", "ul ull"),
    ("min max inc dec", "ui"),
    ("cas", "us"),
];

/// Which builtins are marked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    /// Those that name a scope.
    pub scopes: bool,
    pub locks: bool,
    pub cuda: bool,
    /// Marks only say which functions call such builtins. They compile even where the arguments are a pack.
    pub is_coarse: bool,
}

impl Marks {
    pub fn any(self) -> bool {
        self.scopes || self.locks || self.cuda
    }

    /// Each macro with its parameters, and its body.
    pub fn definitions(self) -> Vec<(String, String)> {
        let mark =
            (format!("{WITNESS}(value, kind)"), format!("__builtin_annotation(value, \"{PREFIX}\" kind)"));
        let groups = [
            self.any().then(|| vec![mark]),
            self.scopes.then(|| scope_macros(self.is_coarse)),
            self.locks.then(|| lock_macros(self.is_coarse)),
            self.cuda.then(cuda_macros),
        ];
        groups.into_iter().flatten().flatten().collect()
    }
}

/// A macro that calls the builtin of its name with these arguments, after a mark that speaks for the whole function.
fn announced(name: &str, kind: &str, arguments: &str) -> (String, String) {
    (format!("{name}(...)"), format!("((void){WITNESS}(0, \"{kind}\"), {name}({arguments}))"))
}

fn scope_macros(is_coarse: bool) -> Vec<(String, String)> {
    let mut macros = Vec::new();
    for (family, _) in SCOPED_FAMILIES {
        let selector = if is_coarse { String::new() } else { format!(" | {WITNESS}(0, \"{family}\")") };
        let names = SCOPED_OPERATIONS
            .iter()
            .flat_map(|row| row.split(' '))
            .map(|operation| format!("{family}{operation}"));
        macros.extend(names.map(|name| announced(&name, SCOPE_AHEAD, &format!("__VA_ARGS__{selector}"))));
    }
    let amd = AMD_OPERATIONS.map(|operation| format!("__builtin_amdgcn_atomic_{operation}"));
    macros.extend(
        amd.map(|name| (format!("{name}(...)"), format!("{WITNESS}({name}(__VA_ARGS__), \"{NAMED}\")"))),
    );
    macros
}

fn lock_macros(is_coarse: bool) -> Vec<(String, String)> {
    let mark = format!("{WITNESS}(0, \"{LOCK}\")");
    let takers = ["", "_1", "_2", "_4", "_8"].map(|size| format!("__sync_lock_test_and_set{size}"));
    let taking = takers.into_iter().chain(["__atomic_test_and_set".into()]).map(|name| {
        let body = format!(
            "__extension__({{ __auto_type __atomicc_old = {name}(__VA_ARGS__); {mark}; __atomicc_old; }})"
        );
        if is_coarse { announced(&name, LOCK_AHEAD, "__VA_ARGS__") } else { (name + "(...)", body) }
    });
    taking
        .chain([("__atomic_clear(...)".into(), format!("(__atomic_clear(__VA_ARGS__), (void){mark})"))])
        .collect()
}

/// The scoped ones call the plain one: up to clang 22 they have no order, and take unsigned numbers for signed.
fn cuda_macros() -> Vec<(String, String)> {
    let mut macros = Vec::new();
    for (operations, types) in CUDA_OPERATIONS {
        for (operation, ty) in
            operations.split(' ').flat_map(|operation| types.split(' ').map(move |ty| (operation, ty)))
        {
            for (scope, _) in CUDA_SCOPES {
                let call = format!("({CUDA_PREFIX}{operation}_gen_{ty})(__VA_ARGS__)");
                let mark = |integer: &str| format!("{WITNESS}({integer}, \"{CUDA_PREFIX}{scope}\")");
                let as_bits = |float, integer| {
                    format!(
                        "__builtin_bit_cast({float}, {})",
                        mark(&format!("__builtin_bit_cast({integer}, {call})"))
                    )
                };
                let body = match ty {
                    "f" => as_bits("float", "int"),
                    "d" => as_bits("double", "long long"),
                    _ => mark(&call),
                };
                macros.push((format!("{CUDA_PREFIX}{scope}{operation}_gen_{ty}(...)"), body));
            }
        }
    }
    macros
}
