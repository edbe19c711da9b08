//! The machine instructions that come of lowered IR. The wrapped backend is asked, and assembly is read.

use std::collections::{BTreeSet, HashMap};

use super::Compiler;
use super::sites::{Kind as SiteKind, number_of};
use super::specimens::{Specimen, Surroundings};
use crate::Error;
use crate::amdgpu::module_flags;
use crate::ir::lex::unescape;
use crate::ir::{Call, Function, Module};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Update,
    Access,
    Fence,
    Other,
}

/// How mnemonics start. The first row that fits counts.
const CLASSES: [(&[&str], Class); 6] = [
    (&["ld.param", "st.param", "ds_bpermute", "ds_permute", "ds_swizzle", "ds_nop"], Class::Other),
    (&["ds_storexchg"], Class::Update),
    (&["ds_read", "ds_write", "ds_load", "ds_store", "ld.", "st."], Class::Access),
    (&["global_load", "global_store", "flat_load", "flat_store"], Class::Access),
    (
        &[
            "global_atomic_",
            "flat_atomic_",
            "buffer_atomic_",
            "s_atomic_",
            "image_atomic_",
            "ds_",
            "atom.",
            "red.",
        ],
        Class::Update,
    ),
    (&["buffer_wb", "buffer_inv", "buffer_gl", "global_wb", "global_inv", "fence.", "membar."], Class::Fence),
];

const COMPARISONS: [&str; 3] = ["_cmpswap", "_cmpst", ".cas."];

fn class(mnemonic: &str) -> Class {
    let row = CLASSES.iter().find(|row| row.0.iter().any(|start| mnemonic.starts_with(start)));
    row.map_or(Class::Other, |row| row.1)
}

pub fn is_on_chip(mnemonic: &str) -> bool {
    mnemonic.starts_with("ds_") || mnemonic.contains(".shared")
}

pub fn compares(mnemonic: &str) -> bool {
    COMPARISONS.iter().any(|part| mnemonic.contains(part))
}

/// The words of assembly text that may be mnemonics.
fn words(assembly: &str) -> impl Iterator<Item = &str> {
    assembly.split(|character: char| !character.is_ascii_alphanumeric() && !"_.:".contains(character))
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome(BTreeSet<String>);

impl Outcome {
    pub fn of_inline_assembly(text: &str) -> Outcome {
        let mut outcome = Outcome::default();
        for line in String::from_utf8_lossy(&unescape(text)).lines() {
            // A semicolon starts a comment for AMD, and ends a statement in PTX, whose mnemonics have a dot.
            let code = line.split("//").next().unwrap_or(line);
            let (first, rest) = code.split_once(';').unwrap_or((code, ""));
            outcome
                .add(words(first).chain(words(rest).filter(|word| word.trim_end_matches('.').contains('.'))));
        }
        outcome
    }

    fn add<'a>(&mut self, mnemonics: impl IntoIterator<Item = &'a str>) {
        self.0.extend(mnemonics.into_iter().filter(|word| class(word) != Class::Other).map(str::to_owned));
    }

    fn of_class(&self, wanted: Class) -> Vec<String> {
        self.0.iter().filter(|mnemonic| class(mnemonic) == wanted).cloned().collect()
    }

    /// Those that do the work. A loop's first load does not, nor the branch that a generic pointer takes only if
    /// it turns out to be into shared memory.
    pub fn instructions(&self) -> Vec<String> {
        let mut updates = self.of_class(Class::Update);
        if !updates.iter().all(|update| is_on_chip(update)) {
            updates.retain(|update| !is_on_chip(update));
        }
        if updates.is_empty() { self.of_class(Class::Access) } else { updates }
    }

    /// Fences, and what writes back or invalidates a cache.
    pub fn fences(&self) -> Vec<String> {
        self.of_class(Class::Fence)
    }

    pub fn updates(&self) -> bool {
        !self.of_class(Class::Update).is_empty()
    }

    pub fn compares(&self) -> bool {
        self.instructions().iter().any(|instruction| compares(instruction))
    }
}

/// A [`Specimen`] for the wrapped backend.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    definition: String,
    declaration: String,
}

impl Sample {
    const NAME: &str = "@sample";

    fn new(specimen: &Specimen, module: &Module) -> Sample {
        let callee = specimen.callee.as_ref().and_then(|name| module.entity(name));
        let declaration = callee.map_or("", |callee| callee.first_line());
        Sample {
            definition: specimen.definition(Sample::NAME, &specimen.attributes, ""),
            declaration: declaration.split(" #").next().unwrap_or(declaration).into(),
        }
    }

    /// Tells this sample from every other.
    pub fn identity(&self) -> &str {
        &self.definition
    }

    /// One module that holds all of `samples`.
    pub fn module(samples: &[&Sample], architecture: &str) -> String {
        let declarations: BTreeSet<_> =
            samples.iter().map(|sample| format!("{}\n", sample.declaration)).collect();
        let named = |(index, sample): (usize, &&Sample)| {
            sample.definition.replacen(Sample::NAME, &format!("{}{index}", Sample::NAME), 1)
        };
        declarations.into_iter().chain(samples.iter().enumerate().map(named)).collect::<String>()
            + module_flags(architecture)
    }

    /// The mnemonics of each function in the assembly of a [`Sample::module`], with spaces between them.
    pub fn mnemonics(assembly: &str) -> Vec<String> {
        let of_function = |code: &str| {
            let first_words =
                code.lines().filter_map(|line| words(line.strip_prefix('\t')?.trim_start()).next());
            let mnemonics =
                first_words.filter(|word| word.starts_with(|first: char| first.is_ascii_lowercase()));
            Vec::from_iter(BTreeSet::from_iter(mnemonics)).join(" ")
        };
        assembly.split("-- Begin function ").skip(1).map(of_function).collect()
    }
}

/// What comes of the lines of `lowered` that bear each number.
pub fn read(
    lowered: &str,
    compiler: &mut dyn Compiler,
) -> Result<HashMap<usize, Result<Outcome, Error>>, Error> {
    let module = Module::parse(lowered);
    let mut outcomes: HashMap<_, Outcome> = HashMap::new();
    let (mut numbers, mut samples) = (Vec::new(), Vec::new());
    for (_, entity) in module.functions() {
        if !super::sites::has_numbers(entity.text) {
            continue;
        }
        let function = Function::parse(entity.text);
        let surroundings = Surroundings::for_backend(&module, entity, &function, compiler.optimises());
        for (number, line) in function.lines.iter().filter_map(|line| Some((number_of(line)?, line))) {
            let outcome = outcomes.entry(number).or_default();
            if let Some(text) = Call::parse(line).and_then(|call| call.inline_assembly()) {
                outcome.0.extend(Outcome::of_inline_assembly(text).0);
            } else if SiteKind::of(line).is_some() {
                let specimen = surroundings.specimen(line).ok_or_else(|| Error::unreadable(line))?;
                samples.push(Sample::new(&specimen, &module));
                numbers.push(number);
            }
        }
    }
    let mut outcomes: HashMap<_, _> =
        outcomes.into_iter().map(|(number, outcome)| (number, Ok(outcome))).collect();
    for ((number, sample), mnemonics) in numbers.into_iter().zip(&samples).zip(compiler.mnemonics(&samples)) {
        outcomes.entry(number).and_modify(|outcome| match mnemonics {
            Some(mnemonics) => outcome.iter_mut().for_each(|outcome| outcome.add(mnemonics.split(' '))),
            None => *outcome = Err(Error::Unreportable(sample.definition.clone())),
        });
    }
    Ok(outcomes)
}
