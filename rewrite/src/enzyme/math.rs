//! The device libraries' math functions, which Enzyme differentiates by name.
//!
//! A derivative calls `llvm.cos` or `coshf`, which no GPU has. Enzyme points those calls at the library only in the
//! clean-up that we turn off, and only if clang has linked in a function that the source may never call.

use std::collections::BTreeSet;

use crate::api::is_device_library;
use crate::ir::lex::replace_symbols;
use crate::ir::{Entity, Kind, Module, Patch};

/// Each library's prefix, and its suffixes for `float` and `double`.
const LIBRARIES: [(&str, [&str; 2]); 2] = [("@__nv_", ["f", ""]), ("@__ocml_", ["_f32", "_f64"])];

/// Those types, each with its suffix in the C library and in an intrinsic.
const TYPES: [(&str, &str, &str); 2] = [("float", "f", "f32"), ("double", "", "f64")];

/// A function that derivatives call, how many parameters it has, and the functions whose derivatives do.
const CALLED: [(&str, usize, &[&str]); 11] = [
    ("cos", 1, &["sin", "sincos"]),
    ("sin", 1, &["cos", "sincos"]),
    ("cosh", 1, &["sinh", "tanh"]),
    ("sinh", 1, &["cosh"]),
    ("log", 1, &["pow"]),
    ("pow", 2, &["pow"]),
    ("exp", 1, &["expm1", "erf", "erfc"]),
    ("j0", 1, &["j1"]),
    ("j1", 1, &["j0"]),
    ("y0", 1, &["y1"]),
    ("y1", 1, &["y0"]),
];

pub fn is_math(function: &Entity) -> bool {
    LIBRARIES.iter().any(|(prefix, _)| function.name.starts_with(prefix))
        && TYPES.iter().any(|(ty, ..)| function.first_line().contains(&format!("{ty} ")))
}

/// A function that this module's derivatives may call.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Companion {
    pub in_library: String,
    pub in_c: String,
    intrinsic: String,
    pub ty: &'static str,
    pub parameters: String,
}

pub fn companions(module: &Module) -> BTreeSet<Companion> {
    let mut found = BTreeSet::new();
    for (prefix, suffixes) in LIBRARIES {
        for (suffix, (ty, c_suffix, overload)) in suffixes.into_iter().zip(TYPES) {
            let is_there = |name: &&str| module.entity(&format!("{prefix}{name}{suffix}")).is_some();
            found.extend(CALLED.iter().filter(|(_, _, callers)| callers.iter().any(is_there)).map(
                |&(name, count, _)| Companion {
                    in_library: format!("{prefix}{name}{suffix}"),
                    in_c: format!("@{name}{c_suffix}"),
                    intrinsic: format!("@llvm.{name}.{overload}"),
                    ty,
                    parameters: vec![ty; count].join(", "),
                },
            ));
        }
    }
    found
}

/// Points the derivatives' calls at the library.
pub fn use_library(ir: &str) -> String {
    let module = Module::parse(ir);
    let mut patch = Patch::new(&module);
    let is_defined = |name: &str| module.entity(name).is_some_and(|entity| entity.kind == Kind::Function);
    let mut companions = companions(&module);
    companions.retain(|companion| is_defined(&companion.in_library));
    let users = module
        .entities
        .iter()
        .filter(|entity| entity.kind == Kind::Function && !is_device_library(entity.name));
    for entity in users.filter(|_| !companions.is_empty()) {
        let replacement = |span: std::ops::Range<usize>| {
            let name = Some(&entity.text[span]).filter(|name| !is_defined(name))?;
            let found =
                companions.iter().find(|companion| companion.in_c == name || companion.intrinsic == name);
            found.map(|companion| companion.in_library.clone())
        };
        patch.replace(entity, replace_symbols(entity.text, b'@', replacement).into_owned());
    }
    patch.into_text()
}
