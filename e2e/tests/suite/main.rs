//! The end-to-end tests. Each is named `group::test::clang-N`.

mod aggregate;
mod builds;
mod caches;
mod cas_loops;
mod cases;
mod drop_in;
mod enzyme;
mod faults;
mod fidelity;
mod hardware;
mod install;
mod libraries;
mod manual;
mod matrix;
mod nests;
mod parallel;
mod programs;
mod ptx;
mod reports;
mod sources;
mod strength;
mod unchanged;

use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain::{Clang, TOOLCHAIN};
use libtest_mimic::{Arguments, Trial};

/// How far apart the clangs of most tests are.
const STRIDE: usize = 3;

#[derive(Default)]
struct Suite(Vec<Trial>);

impl Suite {
    /// Adds a test for every third clang that `applies`, or with `ATOMICC_EXHAUSTIVE` for each.
    fn add(
        &mut self,
        name: &str,
        applies: impl Fn(&Clang) -> bool,
        test: impl Fn(&Sandbox) + Clone + Send + 'static,
    ) {
        self.add_on_each(name, sample(name, STRIDE, applies), test);
    }

    /// Adds a slow test for one clang that `applies`, or with `ATOMICC_EXHAUSTIVE` for each.
    fn add_on_one(
        &mut self,
        name: &str,
        applies: impl Fn(&Clang) -> bool,
        test: impl Fn(&Sandbox) + Clone + Send + 'static,
    ) {
        self.add_on_each(name, sample(name, TOOLCHAIN.clang.len(), applies), test);
    }

    /// Adds a test for each clang that `applies`.
    fn add_on_each(
        &mut self,
        name: &str,
        applies: impl Fn(&Clang) -> bool,
        test: impl Fn(&Sandbox) + Clone + Send + 'static,
    ) {
        for clang in TOOLCHAIN.clang.iter().filter(|clang| applies(clang)) {
            let test = test.clone();
            self.0.push(Trial::test(format!("{name}::clang-{}", clang.version), move || {
                test(&Sandbox::new(clang));
                Ok(())
            }));
        }
    }
}

/// Without this, the largest groups of tests take a share of their cases that keeps a run short.
fn is_exhaustive() -> bool {
    std::env::var_os("ATOMICC_EXHAUSTIVE").is_some()
}

/// Whether a case falls to this run, which takes one in each `shares` that follow one another.
fn is_in_share(case: usize, shares: usize) -> bool {
    is_exhaustive() || case.is_multiple_of(shares)
}

/// One in each `stride` of the clangs that `apply`, and at least one. Different names get different ones.
fn sample(name: &str, stride: usize, applies: impl Fn(&Clang) -> bool) -> impl Fn(&Clang) -> bool {
    let all =
        Vec::from_iter(TOOLCHAIN.clang.iter().filter(|clang| applies(clang)).map(|clang| clang.version));
    let turn: usize = name.bytes().map(usize::from).sum();
    move |clang| {
        let index = all.iter().position(|&version| version == clang.version);
        index.is_some_and(|index| is_in_share(index + turn, stride.min(all.len())))
    }
}

fn every(_: &Clang) -> bool {
    true
}

fn only(versions: &'static [u32]) -> impl Fn(&Clang) -> bool {
    |clang| versions.contains(&clang.version)
}

fn main() {
    let mut suite = Suite::default();
    for register in [
        cases::register,
        sources::register,
        unchanged::register,
        drop_in::register,
        faults::register,
        fidelity::register,
        programs::register,
        parallel::register,
        builds::register,
        libraries::register,
        caches::register,
        cas_loops::register,
        aggregate::register,
        install::register,
        manual::register,
        hardware::register,
        enzyme::register,
        nests::register,
        strength::register,
        ptx::register,
        reports::register,
        matrix::register,
    ] {
        register(&mut suite);
    }
    libtest_mimic::run(&Arguments::from_args(), suite.0).exit();
}
