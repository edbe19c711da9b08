//! Seeded random nests of blocks and control flow. Each atomic must have the metadata that clang 22 gives it.
//!
//! The target is gfx906, which has no float add, so that every atomic stays an `atomicrmw` on every clang.
//! Flags give all three keys, so that no compiler's default plays a part.

use std::collections::{BTreeMap, BTreeSet};

use atomicc_e2e::sandbox::Sandbox;
use atomicc_e2e::toolchain::oracle;
use fastrand::Rng;
use regex::Regex;

use crate::{Suite, every, is_exhaustive};

/// How many programs each clang gets, without and with `ATOMICC_EXHAUSTIVE`. No two get the same.
const PROGRAMS: [u64; 2] = [2, 6];
const FUNCTIONS: usize = 25;
const OPTIONS: [&str; 6] = [
    "remote_memory",
    "no_remote_memory",
    "fine_grained_memory",
    "no_fine_grained_memory",
    "ignore_denormal_mode",
    "no_ignore_denormal_mode",
];

pub fn register(suite: &mut Suite) {
    suite.add("nests", every, |sandbox| {
        let first = u64::from(sandbox.clang.version) * PROGRAMS[1];
        (first..first + PROGRAMS[usize::from(is_exhaustive())]).for_each(|seed| compare(sandbox, seed));
    });
}

fn compare(sandbox: &Sandbox, seed: u64) {
    let mut program = Program { rng: Rng::with_seed(seed), numbers: 0, declarations: String::new() };
    let flags = ["remote-memory", "fine-grained-memory", "ignore-denormal-mode"]
        .map(|flag| format!("-f{}atomic-{flag}", if program.rng.bool() { "no-" } else { "" }));
    let source = program.source();
    let arguments = |level| {
        format!("%bare --offload-arch=gfx906 -w {} {level} -S -emit-llvm -o - nest.hip", flags.join(" "))
    };
    let expected = metadata(
        &Sandbox::new(oracle()).write("nest.hip", &source).clangxx(&arguments("-O0")).clean(),
        false,
    );
    assert!(expected.len() > FUNCTIONS * 3);

    sandbox.write("nest.hip", &source);
    let unoptimised =
        metadata(&sandbox.atomicxx(&arguments(["-O0", "-O0 -g"][seed as usize % 2])).clean(), false);
    let optimised =
        metadata(&sandbox.atomicxx(&arguments(["-O2 -g", "-O1"][seed as usize % 2])).clean(), true);
    // Dead code is dropped at different moments, but whatever the optimiser keeps is live.
    for (number, found) in
        unoptimised.iter().filter(|(number, _)| expected.contains_key(number)).chain(&optimised)
    {
        assert_eq!(Some(found), expected.get(number), "seed {seed}, atomic {number}\n{source}");
    }
    assert!(expected.keys().all(|number| unoptimised.contains_key(number)), "seed {seed}");
}

/// The sets of metadata that each atomic's copies have, by the number that it adds.
fn metadata(ir: &str, is_optimised: bool) -> BTreeMap<u32, BTreeSet<BTreeSet<String>>> {
    let stores = if is_optimised { "" } else { "store|" };
    let constant =
        Regex::new(&format!(r"(?:{stores}atomicrmw f?add .*,) (?:i32|float) (\d[\d.e+]*)")).unwrap();
    let kind = Regex::new(r"!amdgpu[\w.]+").unwrap();
    let mut found: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    // Unoptimised code stores the number in a temporary just before.
    let mut number = 0;
    for line in ir.lines() {
        number = constant.captures(line).map_or(number, |found| found[1].parse::<f64>().unwrap() as u32);
        // One that the optimiser merged from several has no number of its own.
        if line.contains(" atomicrmw ") && number != 0 {
            found
                .entry(std::mem::take(&mut number))
                .or_default()
                .insert(kind.find_iter(line).map(|kind| kind.as_str().to_owned()).collect());
        }
    }
    found
}

struct Program {
    rng: Rng,
    numbers: u32,
    declarations: String,
}

#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    in_loop: bool,
}

impl Program {
    fn source(&mut self) -> String {
        let place = Place { depth: 5, in_loop: false };
        let functions: String = (0..FUNCTIONS)
            .map(|index| {
                format!(
                    "extern \"C\" __attribute__((global)) void k{index}(PARAMETERS) {{\n{}}}\n",
                    self.statements(place)
                )
            })
            .collect();
        let preamble = "#define DEVICE __attribute__((device))\n#define PARAMETERS int *p, float *f, volatile int *c\n\
                        #define BLOCK(...) [[clang::atomic(__VA_ARGS__)]]\n#define SAME(...) __VA_ARGS__\n";
        [preamble, &self.declarations, &functions].concat()
    }

    fn number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    fn atomic(&mut self) -> String {
        format!(
            "__atomic_fetch_add({}, {}, __ATOMIC_RELAXED)",
            if self.rng.bool() { "p" } else { "f" },
            self.number()
        )
    }

    fn attribute(&mut self) -> String {
        let options: Vec<_> =
            (0..self.rng.usize(1..4)).map(|_| OPTIONS[self.rng.usize(..OPTIONS.len())]).collect();
        let spelling =
            ["[[clang::atomic(@)]]", "__attribute__((atomic(@)))", "[[using clang: atomic(@)]]", "BLOCK(@)"]
                [self.rng.usize(..4)];
        spelling.replace('@', &options.join(", "))
    }

    fn statements(&mut self, place: Place) -> String {
        (0..self.rng.usize(1..4)).map(|_| self.statement(place) + "\n").collect()
    }

    /// A compound statement, half of the time with the attribute.
    fn body(&mut self, place: Place) -> String {
        format!(
            "{} {{\n{}}}",
            if self.rng.bool() { self.attribute() } else { String::new() },
            self.statements(place)
        )
    }

    fn statement(&mut self, place: Place) -> String {
        if place.depth == 0 {
            return self.atomic() + ";";
        }
        let inner = Place { depth: place.depth - 1, ..place };
        let (looping, apart) = (Place { in_loop: true, ..inner }, Place { in_loop: false, ..inner });
        let name = self.number();
        match self.rng.u32(..17) {
            0 | 1 => format!("{} {{\n{}}}", self.attribute(), self.statements(inner)),
            2 => format!("if (*c) {} else {}", self.body(inner), self.body(inner)),
            3 => format!("for (; *c; {}) {}", self.atomic(), self.body(looping)),
            4 => format!("do {} while (*c && {});", self.body(looping), self.atomic()),
            5 => format!(
                "switch (*c) {{ case 0: {} {} {{ case 1: {} }} break; default: {} }}",
                self.body(inner),
                self.attribute(),
                self.body(inner),
                self.body(inner)
            ),
            6 => format!(
                "if (*c) goto in{name}; {} {{ {}; in{name}: {} }}",
                self.attribute(),
                self.atomic(),
                self.body(inner)
            ),
            7 => format!(
                "{} {{ if (*c) goto out{name}; {} }} {}; out{name}:;",
                self.attribute(),
                self.body(inner),
                self.atomic()
            ),
            8 => format!("if (*c) {} {{ {}; return; }}", self.attribute(), self.atomic()),
            9 if place.in_loop => format!(
                "if (*c) {} {{ {}; }}",
                self.attribute(),
                if self.rng.bool() { "break" } else { "continue" }
            ),
            10 => {
                let body = self.body(apart);
                self.declarations += &format!(
                    "struct D{name} {{ int *p; float *f; volatile int *c; DEVICE ~D{name}() {{ {body} }} }};\n"
                );
                format!("{{ D{name} d{{p, f, c}}; {} }}", self.body(inner))
            }
            11 => format!("[=]() {{ {} }}();", self.body(apart)),
            12 => {
                let body = self.body(apart);
                self.declarations +=
                    &format!("template <class T> DEVICE void t{name}(PARAMETERS) {{ {body} }}\n");
                format!("t{name}<int>(p, f, c); t{name}<char>(p, f, c);")
            }
            13 => format!("SAME({})", self.body(inner)),
            14 => format!("*c = *c ? {} : {};", self.atomic(), self.atomic()),
            _ => self.atomic() + ";",
        }
    }
}
