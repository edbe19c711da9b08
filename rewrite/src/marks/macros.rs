//! How C spells the marks.

use super::{CUDA_PREFIX, CUDA_SCOPES, LOCK, PREFIX, SCOPED_FAMILIES, WITNESS};

/// Their operations, by the fewest arguments that come before the scope in any family.
const SCOPED_OPERATIONS: [(usize, &str); 5] = [
    (1, "thread_fence"),
    (2, "load load_n"),
    (
        3,
        "store store_n exchange exchange_n fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_nand fetch_min fetch_max",
    ),
    (
        3,
        "add_fetch sub_fetch and_fetch or_fetch xor_fetch nand_fetch min_fetch max_fetch fetch_uinc fetch_udec",
    ),
    (5, "compare_exchange compare_exchange_n compare_exchange_strong compare_exchange_weak"),
];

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
}

impl Marks {
    pub fn any(self) -> bool {
        self != Marks::default()
    }

    /// Each macro with its parameters, and its body.
    pub fn definitions(self) -> Vec<(String, String)> {
        let mark =
            (format!("{WITNESS}(value, kind)"), format!("__builtin_annotation(value, \"{PREFIX}\" kind)"));
        let groups: [(bool, fn() -> _); 3] =
            [(self.scopes, scope_macros), (self.locks, lock_macros), (self.cuda, cuda_macros)];
        let chosen = groups.into_iter().filter(|group| group.0).flat_map(|group| group.1());
        self.any().then_some(mark).into_iter().chain(chosen).collect()
    }
}

fn scope_macros() -> Vec<(String, String)> {
    // The preprocessor splits a template's arguments too, so the last piece is not always the whole scope.
    const MOST_PIECES: usize = 48;
    let skipped: String = (0..MOST_PIECES).map(|index| format!("_{index}, ")).collect();
    let choices = "__atomicc_pieces, ".repeat(MOST_PIECES - 1);
    let mut macros = vec![
        (
            "__atomicc_last(...)".into(),
            format!("__atomicc_pick(__VA_ARGS__, {choices}__atomicc_whole, ~)(__VA_ARGS__)"),
        ),
        (format!("__atomicc_pick({skipped}choice, ...)"), "choice".into()),
        ("__atomicc_whole(scope)".into(), "(scope)".into()),
        ("__atomicc_pieces(...)".into(), "__VA_ARGS__".into()),
    ];
    for (family, _) in SCOPED_FAMILIES {
        for (count, operations) in SCOPED_OPERATIONS {
            let leading = ["a", "b", "c", "d", "e"][..count].join(", ");
            macros.extend(operations.split(' ').map(|operation| {
                let call = format!(
                    "{family}{operation}({leading}, __atomicc_last(__VA_ARGS__) | {WITNESS}(0, \"{family}\"))"
                );
                (format!("{family}{operation}({leading}, ...)"), call)
            }));
        }
    }
    macros
}

fn lock_macros() -> Vec<(String, String)> {
    let mark = format!("{WITNESS}(0, \"{LOCK}\")");
    let takers = ["", "_1", "_2", "_4", "_8"].map(|size| format!("__sync_lock_test_and_set{size}"));
    let taking = takers.into_iter().chain(["__atomic_test_and_set".into()]).map(|name| {
        let body = format!(
            "__extension__({{ __auto_type __atomicc_old = {name}(__VA_ARGS__); {mark}; __atomicc_old; }})"
        );
        (name + "(...)", body)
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
