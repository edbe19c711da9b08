//! The functions that are known by name.

use crate::ir::lex::bare_name;

/// How an atomic API treats what its caller asks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Api {
    /// It is for memory that others share, so `-fatomic=` promises nothing about that memory.
    pub is_system: bool,
    /// It makes promises itself, which any request for safety withdraws.
    pub is_unsafe: bool,
    /// It takes no promise from anyone.
    pub is_safe: bool,
    /// Its default order is there to take or free a lock.
    pub is_lock: bool,
}

const PLAIN: Api = Api { is_system: false, is_unsafe: false, is_safe: false, is_lock: false };
const UNSAFE: Api = Api { is_unsafe: true, ..PLAIN };
const LOCK: Api = Api { is_lock: true, ..PLAIN };
const SAFE: Api = Api { is_safe: true, ..PLAIN };

const STANDARD_LIBRARIES: &[&str] = &["std", "cuda", "cuda::std", "hip", "hip::std"];

/// Namespaces (an inner one after its outer one), the names in them, and what those are.
/// A name also stands for its `_block` and
/// `_system` forms and for the members of a class; one that ends in `*` is a prefix.
const APIS: [(&[&str], &[&str], Api); 13] = [
    (
        &[""],
        &[
            "atomicAdd",
            "atomicAddNoRet",
            "atomicSub",
            "atomicExch",
            "atomicMin",
            "atomicMax",
            "atomicInc",
            "atomicDec",
            "atomicCAS",
            "atomicAnd",
            "atomicOr",
            "atomicXor",
        ],
        PLAIN,
    ),
    (&[""], &["unsafeAtomic*", "__ockl_atomic_add_noret_f32"], UNSAFE),
    (&[""], &["safeAtomic*"], SAFE),
    (STANDARD_LIBRARIES, &["atomic_flag*"], LOCK),
    (STANDARD_LIBRARIES, &["atomic", "atomic_*", "__atomic_*"], PLAIN),
    (&["Kokkos"], &["atomic_*"], PLAIN),
    (&["Kokkos::Impl"], &["AtomicDataElement"], PLAIN),
    (&["desul"], &["atomic_*", "AtomicRef", "scoped_atomic_ref"], PLAIN),
    (&["RAJA"], &["atomic*", "AtomicRef"], PLAIN),
    (&["amrex::Gpu", "amrex::HostDevice"], &["Atomic"], PLAIN),
    (&["amrex::Gpu"], &["AtomicAdd", "AtomicMin", "AtomicMax", "AtomicLogical*"], PLAIN),
    (&[""], &["gpuAtomic*"], PLAIN),
    (
        &["at::native", "torch::headeronly"],
        &["fastAtomicAdd", "fastSpecializedAtomicAdd", "opportunistic_fastAtomicAdd"],
        PLAIN,
    ),
];

/// The vendors' device libraries, which clang links in. Their atomics talk to the host's runtime.
const LIBRARY_PREFIXES: [&str; 16] = [
    "@__ockl_",
    "@__ocml_",
    "@__nv_",
    "@__asan_",
    "@__llvm_",
    "@__kmpc_",
    "@_ZN4ompx",
    "@_ZN4_OMP",
    "@omp_get_",
    "@omp_set_",
    "@omp_unset_",
    "@omp_test_",
    "@omp_init_",
    "@omp_destroy_",
    "@omp_alloc",
    "@omp_free",
];

impl Api {
    pub fn of(symbol: &str) -> Option<Api> {
        let path = qualified_name(symbol);
        APIS.iter().find_map(|&(namespaces, names, api)| {
            let name = namespaces.iter().rev().find_map(|namespace| name_within(&path, namespace))?;
            let stem = name.strip_suffix("_system").or(name.strip_suffix("_block")).unwrap_or(name);
            let matches = |known: &&str| {
                known.strip_suffix('*').map_or(stem == *known, |prefix| stem.starts_with(prefix))
            };
            names.iter().any(matches).then(|| Api { is_system: name.ends_with("_system"), ..api })
        })
    }

    /// What holds inside `inner` when this function calls it.
    pub fn calling(self, inner: Api) -> Api {
        Api {
            is_system: self.is_system || inner.is_system,
            is_unsafe: self.is_unsafe || inner.is_unsafe,
            is_safe: self.is_safe || inner.is_safe,
            is_lock: self.is_lock || inner.is_lock,
        }
    }
}

fn name_within<'a>(path: &[&'a str], namespace: &str) -> Option<&'a str> {
    let mut path = path.iter().copied();
    namespace
        .split("::")
        .filter(|part| !part.is_empty())
        .all(|part| path.next() == Some(part))
        .then(|| path.next())?
}

pub fn is_device_library(symbol: &str) -> bool {
    LIBRARY_PREFIXES.iter().any(|prefix| symbol.starts_with(prefix)) && Api::of(symbol).is_none()
}

/// Whether clang made this function from the body of an OpenMP construct.
pub fn is_outlined(symbol: &str) -> bool {
    ["omp_outlined", "omp_task_entry"].iter().any(|part| symbol.contains(part))
}

pub fn display_name(symbol: &str) -> String {
    qualified_name(symbol).join("::")
}

/// The parts of an Itanium-mangled name up to its first template argument or operator, without
/// anonymous namespaces and the inline ones that libraries version themselves with.
fn qualified_name(symbol: &str) -> Vec<&str> {
    let symbol = bare_name(symbol);
    let Some(mangled) = symbol.strip_prefix("_Z") else { return vec![symbol] };
    let nested = mangled.strip_prefix('N').map(|rest| rest.trim_start_matches(['r', 'V', 'K', 'R', 'O']));
    let mut rest = nested.unwrap_or(mangled);
    let mut path = Vec::new();
    if let Some(in_std) = rest.strip_prefix("St") {
        path.push("std");
        rest = in_std;
    }
    while let Some((name, after)) = source_name(rest.strip_prefix('L').unwrap_or(rest)) {
        let is_version = name
            .strip_prefix("__")
            .is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()));
        if !is_version && !name.starts_with("_GLOBAL__N") {
            path.push(name);
        }
        rest = if nested.is_some() { after } else { "" };
    }
    path
}

/// `3foo` is `foo`.
fn source_name(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.find(|character: char| !character.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_apis_and_not_their_neighbours() {
        for (symbol, api) in [
            ("@_Z9atomicAddPff", Some(PLAIN)),
            ("@_ZL16atomicMin_systemPii", Some(Api { is_system: true, ..PLAIN })),
            ("@_Z15unsafeAtomicAddPdd", Some(UNSAFE)),
            ("@_ZNVSt13__atomic_baseIjEppEi", Some(PLAIN)),
            ("@_ZNSt3__113__atomic_baseIiLb1EE9fetch_addB8ne190107EiNS_12memory_orderE", Some(PLAIN)),
            ("@_ZSt16atomic_fetch_addIiET_PSt6atomicIS0_ES0_", Some(PLAIN)),
            ("@_ZN5amrex3Gpu6Atomic8AddNoRetIdEEvPT_S3_", Some(PLAIN)),
            ("@_ZNK6Kokkos4Impl17AtomicDataElementI1TEpLERKd", Some(PLAIN)),
            ("@_ZN4cuda3std3__418__atomic_base_coreIiE5storeEi", Some(PLAIN)),
            ("@_ZNSt11atomic_flag5clearESt12memory_order", Some(LOCK)),
            ("@_Z15atomicAddHelperPf", None),
            ("@_ZN4mine9atomicAddEPff", None),
            ("@_ZSt8for_eachIPi1FET0_T_S3_S2_", None),
            ("@_ZZ9atomicAddPffENKUlvE_clEv", None),
        ] {
            assert_eq!(Api::of(symbol), api, "{symbol}");
        }
    }

    #[test]
    fn the_manual_lists_every_api() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/blocks.md")).unwrap();
        for name in APIS.iter().flat_map(|(namespaces, names, _)| namespaces.iter().chain(*names)) {
            assert!(name.is_empty() || manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
