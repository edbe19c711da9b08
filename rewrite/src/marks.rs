//! Marks on the atomic builtins whose meaning clang's IR does not show: how C spells them, and how they read.
//!
//! Each builtin becomes a macro that calls it. A mark either follows the atomic, or hides that its scope is a
//! constant, so that clang emits a `switch` with an atomic for each scope.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use atomicc_parser::Scope;

use crate::Error;
use crate::ir::lex::{split_list, symbols};
use crate::ir::{Atomic, Fence, Function, Module, Operand, is_atomic, label, opcode, split_result, targets};
use crate::marker::Annotation;
use crate::tagging::Written;

const PREFIX: &str = "atomicc=";

/// A macro that is defined wherever there are marks.
pub const WITNESS: &str = "__atomicc_mark";

/// The builtins that take a scope last: their prefix, and the scopes by number.
const SCOPED_FAMILIES: [(&str, &[Option<Scope>]); 3] = {
    use Scope::*;
    [
        (
            "__hip_atomic_",
            &[None, Some(Thread), Some(Wavefront), Some(Workgroup), Some(Agent), Some(System), Some(Cluster)],
        ),
        (
            "__scoped_atomic_",
            &[Some(System), Some(Agent), Some(Workgroup), Some(Wavefront), Some(Thread), Some(Cluster)],
        ),
        ("__opencl_atomic_", &[Some(Thread), Some(Workgroup), Some(Agent), Some(System), Some(Wavefront)]),
    ]
};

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
const CUDA_SCOPES: [(&str, Scope); 3] =
    [("", Scope::Agent), ("cta_", Scope::Workgroup), ("sys_", Scope::System)];
const CUDA_PREFIX: &str = "__nvvm_atom_";
const LOCK: &str = "lock";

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
    let mut macros = Vec::from(
        [
            ("__atomicc_last(first, ...)", "__atomicc_pick(__VA_OPT__(__atomicc_pieces,) __atomicc_whole, ~)(first __VA_OPT__(,) __VA_ARGS__)"),
            ("__atomicc_pick(first, ...)", "first"),
            ("__atomicc_whole(scope)", "(scope)"),
            ("__atomicc_pieces(...)", "__VA_ARGS__"),
        ]
        .map(|(name, body)| (name.to_owned(), body.to_owned())),
    );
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

/// A scope on its way to a `switch`.
#[derive(Clone, Copy)]
struct Selector {
    scopes: &'static [Option<Scope>],
    constant: Option<usize>,
}

/// Takes the marks out of `function` without moving a line, and returns what they say of each line.
/// `removed` is given each line that was a mark.
pub fn take<'a>(
    function: &mut Function<'a>,
    module: &Module,
    mut removed: impl FnMut(&'a str),
) -> Result<HashMap<usize, Written>, Error> {
    let mut written = HashMap::new();
    let mut selectors: HashMap<String, Selector> = HashMap::new();
    let mut switches = Vec::new();
    let mut last_atomic = None;
    for (index, text) in function.lines.iter_mut().enumerate() {
        let Cow::Borrowed(line) = *text else { continue };
        let (result, instruction) = split_result(line);
        let annotation = Annotation::read(line, module, PREFIX);
        if let (Some(annotation), Some(result)) = (annotation, result) {
            let value = Operand::parse(annotation.call.arguments[0]);
            *text = format!("  {result} = bitcast {value} to {}", value.ty).into();
            removed(line);
            match SCOPED_FAMILIES.iter().find(|row| row.0 == annotation.text) {
                Some(&(_, scopes)) => {
                    _ = selectors.insert(result.into(), Selector { scopes, constant: None })
                }
                None => {
                    _ = written.insert(
                        last_atomic.ok_or_else(|| Error::unreadable(line))?,
                        meaning(&annotation.text),
                    )
                }
            }
        } else if is_atomic(line) || line.contains("@llvm.nvvm.atomic.") {
            last_atomic = Some(index);
        } else if let Some(&selector) =
            symbols(instruction, b'%').find_map(|name| selectors.get(&instruction[name]))
        {
            let literal = instruction
                .strip_prefix("or ")
                .and_then(|rest| Operand::parse(split_list(rest, b',')[0]).value.parse().ok());
            match result {
                Some(result) => {
                    _ = selectors.insert(
                        result.into(),
                        Selector { constant: literal.or(selector.constant), ..selector },
                    )
                }
                None if opcode(line) == "switch" => switches.push((index, selector)),
                None => {}
            }
        }
    }
    if !switches.is_empty() {
        let labels = function
            .lines
            .iter()
            .enumerate()
            .filter_map(|(index, line)| Some((label(line)?.to_owned(), index)));
        let labels: HashMap<_, _> = labels.collect();
        for (index, selector) in switches {
            read_switch(function, index, selector, &labels, &mut written)
                .ok_or_else(|| Error::unreadable(&function.header))?;
        }
    }
    Ok(written)
}

fn meaning(mark: &str) -> Written {
    let scope = CUDA_SCOPES.iter().find(|row| mark.strip_prefix(CUDA_PREFIX) == Some(row.0)).map(|row| row.1);
    Written { scope, is_relaxed: scope.is_some(), is_lock: mark == LOCK }
}

/// Notes the scope of each case's atomics. Where the scope is a constant, only its case keeps them.
fn read_switch(
    function: &mut Function,
    start: usize,
    selector: Selector,
    labels: &HashMap<String, usize>,
    written: &mut HashMap<usize, Written>,
) -> Option<()> {
    let lines = &mut function.lines;
    let end = start + lines[start..].iter().position(|line| line.starts_with("  ]"))?;
    let case = |line: &Cow<str>| {
        let number = Operand::parse(split_list(line, b',').first()?).value.parse::<usize>().ok();
        Some((number, targets(line).next()?.to_owned()))
    };
    let mut cases = lines[start + 1..end].iter().map(case).collect::<Option<Vec<_>>>()?;
    // The default is for the system scope, and for numbers that mean nothing.
    cases.push((None, targets(&lines[start]).next()?.to_owned()));
    let taken = selector
        .constant
        .and_then(|constant| cases.iter().find(|case| case.0.is_none_or(|number| number == constant)));
    for (number, target) in &cases {
        let scope = number.and_then(|number| *selector.scopes.get(number)?).unwrap_or(Scope::System);
        for index in first_atomics(lines, target, labels)? {
            if taken.is_none_or(|taken| taken.1 == *target) {
                written.insert(index, Written { scope: Some(scope), ..Written::default() });
            } else {
                let result = split_result(&lines[index]).0.zip(Atomic::parse(&lines[index]));
                let nothing =
                    result.map(|(name, atomic)| format!("  {name} = freeze {} undef", atomic.result_type()));
                lines[index] = nothing.unwrap_or_default().into();
            }
        }
    }
    if let Some((_, target)) = taken {
        let location = lines[end]["  ]".len()..].to_owned();
        lines[start..=end].fill(Cow::Borrowed(""));
        lines[start] = format!("  br label %{target}{location}").into();
    }
    Some(())
}

/// The first atomic or fence on each path from a label. A failure order that is no constant makes several.
fn first_atomics(lines: &[Cow<str>], start: &str, labels: &HashMap<String, usize>) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![*labels.get(start)?];
    while let Some(first) = pending.pop() {
        let block = (first + 1..lines.len()).take_while(|&index| label(&lines[index]).is_none());
        match block.clone().find(|&index| is_atomic(&lines[index]) || Fence::parse(&lines[index]).is_some()) {
            Some(index) => found.push(index),
            None => {
                let next =
                    block.flat_map(|index| targets(&lines[index])).filter_map(|target| labels.get(target));
                pending.extend(next.filter(|&&line| seen.insert(line)));
            }
        }
    }
    Some(found)
}
