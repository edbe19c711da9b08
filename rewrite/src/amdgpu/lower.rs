//! Turns each tagged atomic into the spelling that gives the right instruction on this backend.

use std::collections::HashMap;
use std::io::Write;

use atomicc_parser::Key;

use super::architectures::Architecture;
use super::probe::{Backend, Probe, UNSAFE_FP_ATTRIBUTE, Verdict};
use super::spellings::{self, Spelling};
use super::{GENERIC, GLOBAL, SHARED, Target, metadata, rules};
use crate::ir::{
    Builder, Definitions, Function, Module, Operand, Patch, Rmw, opcode, split_result, syncscope,
};
use crate::request::{Promises, Request, Stance, TAG_PREFIX};
use crate::{Error, cas_loop};

/// A tagged `atomicrmw`, with its real scope back.
struct Atomic {
    function: usize,
    line: usize,
    rmw: Rmw,
    /// The value is to be negated first.
    is_negated: bool,
    /// Its pointer is generic, but plainly into shared memory.
    is_shared: bool,
    is_result_used: bool,
    /// What its metadata is to say.
    promises: Promises,
    /// The promises that the backend sees, which include the function's denormal mode.
    visible_promises: Promises,
    aim: Aim,
    spelling: Spelling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Aim {
    Native,
    Loop,
    /// The outcome hangs on a key that nobody gave, so it is the backend's to choose.
    Either,
}

/// Replaces every tag that [`crate::resolve()`] put in `ir`.
pub fn lower(
    ir: &str,
    target: &Target,
    backend: &mut dyn Backend,
    output: &mut dyn Write,
) -> Result<(), Error> {
    let module = Module::parse(ir);
    let architecture = Architecture::named(&target.architecture);
    let tag_start = format!("syncscope(\"{TAG_PREFIX}");
    let entities: Vec<_> = module.entities.iter().filter(|entity| entity.text.contains(&tag_start)).collect();
    let mut functions: Vec<_> = entities.iter().map(|entity| Function::parse(entity.text)).collect();

    let mut atomics = Vec::new();
    for (index, function) in functions.iter_mut().enumerate() {
        let flushes_denormals = flushes_denormals(module.attributes_of(entities[index]));
        atomics.extend(read_atomics(function, index, flushes_denormals, architecture)?);
    }
    choose_native_spellings(&mut atomics, target, backend);
    // Inlining at link time can bring the attribute from another file.
    choose_loops(
        &mut atomics,
        target,
        target.is_linked_as_ir || module.has_attribute_anywhere(UNSAFE_FP_ATTRIBUTE),
        backend,
    );

    let mut patch = Patch::new(&module);
    let empty_node = patch.add_metadata("!{}");
    let mut atomics = atomics.into_iter().peekable();
    for (index, (entity, mut function)) in entities.into_iter().zip(functions).enumerate() {
        let mut builder = Builder::new(entity.text);
        let mut replacements = HashMap::new();
        while let Some(atomic) = atomics.next_if(|atomic| atomic.function == index) {
            let line = &function.lines[atomic.line];
            if atomic.spelling == Spelling::Loop && !cas_loop::supports(&atomic.rmw) {
                return Err(Error::unreadable(line));
            }
            let text = builder.replace(line, &atomic.rmw.value.ty, |builder| {
                atomic.build(builder, &empty_node, architecture)
            });
            replacements.insert(atomic.line, text);
        }
        function.replace_lines(replacements);
        patch.declare(builder.declarations);
        patch.replace(entity, function.text());
    }
    Ok(patch.write(output)?)
}

/// Also gives the real scope back to the loads and stores that the optimiser made of tagged atomics.
fn read_atomics(
    function: &mut Function,
    index: usize,
    flushes_denormals: bool,
    architecture: &Architecture,
) -> Result<Vec<Atomic>, Error> {
    let mut requests = Vec::new();
    for (number, line) in function.lines.iter_mut().enumerate() {
        let Some((before, (tag, after))) = line
            .split_once("syncscope(\"")
            .and_then(|(before, rest)| Some((before, rest.split_once("\") ")?)))
        else {
            continue;
        };
        let Some(request) = Request::from_tag(tag) else { continue };
        *line = format!("{before}{}{after}", syncscope(&request.scope)).into();
        requests.extend((opcode(line) == "atomicrmw").then_some((number, request)));
    }

    let used = function.used_values();
    let definitions = Definitions::of(function);
    let read = |(line, request): (usize, Request)| {
        let text = &function.lines[line];
        let mut rmw = Rmw::parse(text).ok_or_else(|| Error::unreadable(text))?;
        // The optimiser turns some adds into operations that PCIe does not carry.
        let is_negated = request.is_add && rmw.operation == "sub";
        if is_negated || (matches!(&*rmw.operation, "sub" | "or" | "xor") && rmw.value.value == "0") {
            rmw.operation = "add".into();
        }
        // At `-O0` nothing else finds out that a generic pointer was cast from a shared one.
        let is_shared = rmw.pointer.address_space() == GENERIC
            && definitions.original_address_space(&rmw.pointer) == SHARED;
        let is_result_used = split_result(text).0.is_some_and(|result| used.contains(result));
        let with_denormal_mode =
            |promises: Promises| promises.with(Key::IgnoreDenormalMode, flushes_denormals);
        let is_allowed = rules::is_safe(
            &rmw,
            with_denormal_mode(request.stances.promises(&[Stance::Promised])),
            architecture,
        );
        // A misaligned atomic is the backend's to reject.
        let is_aligned = rmw.value.bits().is_none_or(|bits| rmw.align >= bits / 8);
        let aim = if is_shared || !is_aligned {
            Aim::Either
        } else if rules::is_too_narrow(&rmw)
            || rules::needs_loop(&rmw, request.stances, flushes_denormals, architecture)
        {
            Aim::Loop
        } else if is_allowed && rules::has_instruction(&rmw, is_result_used, architecture) {
            Aim::Native
        } else {
            Aim::Either
        };
        let promises = request.stances.promises(&[Stance::Promised, Stance::Assumed]);
        let visible_promises = with_denormal_mode(promises);
        Ok(Atomic {
            function: index,
            line,
            rmw,
            is_negated,
            is_shared,
            is_result_used,
            promises,
            visible_promises,
            aim,
            spelling: Spelling::Plain,
        })
    };
    requests.into_iter().map(read).collect()
}

/// Whether a function's attributes flush float denormals, so that a flushing add loses nothing.
fn flushes_denormals(attributes: &str) -> bool {
    let value_of = |start: &str, end: char| Some(attributes.split_once(start)?.1.split_once(end)?.0);
    let mode = value_of("\"denormal-fp-math-f32\"=\"", '"')
        .or_else(|| value_of("\"denormal-fp-math\"=\"", '"'))
        .or_else(|| value_of("denormal_fpenv(", ')')?.rsplit("float: ").next());
    mode.is_some_and(|mode| {
        mode.split([',', '|']).all(|half| matches!(half, "preserve-sign" | "preservesign"))
    })
}

/// Gives each atomic that may be native the first spelling that the backend compiles so.
fn choose_native_spellings(atomics: &mut [Atomic], target: &Target, backend: &mut dyn Backend) {
    let architecture = Architecture::named(&target.architecture);
    let mut pending: Vec<_> = atomics
        .iter_mut()
        .filter(|atomic| atomic.aim == Aim::Native)
        .map(|atomic| (spellings::native_candidates(&atomic.rmw, architecture), atomic))
        .collect();
    pending.retain(|(candidates, _)| candidates.len() > 1);
    for round in 0.. {
        pending.retain(|(candidates, _)| round < candidates.len());
        if pending.is_empty() {
            break;
        }
        let probes: Vec<_> = pending
            .iter()
            .map(|(candidates, atomic)| atomic.probe(candidates[round], false, architecture))
            .collect();
        let mut verdicts = backend.judge(&target.architecture, &probes).into_iter();
        pending.retain_mut(|(candidates, atomic)| {
            let is_native = verdicts.next() == Some(Verdict::Native);
            if is_native {
                atomic.spelling = candidates[round];
            }
            !is_native
        });
    }
}

/// Writes a loop for each atomic that needs one, unless the backend is seen to.
fn choose_loops(atomics: &mut [Atomic], target: &Target, is_unsafe_fp: bool, backend: &mut dyn Backend) {
    let architecture = Architecture::named(&target.architecture);
    let pending: Vec<_> = atomics.iter_mut().filter(|atomic| atomic.aim == Aim::Loop).collect();
    if pending.is_empty()
        || (!architecture.is_known() && honours_all_metadata(&pending[0].rmw.pointer, backend))
    {
        return;
    }
    let mut probes = Vec::new();
    for atomic in &pending {
        // The backend or the linker may yet find that the pointer is global, or the result unused.
        let pointer = Operand::new(&atomic.rmw.pointer.pointer_type(&atomic.rmw.value.ty, GLOBAL), "");
        let at_its_simplest =
            Atomic { rmw: Rmw { pointer, ..atomic.rmw.clone() }, is_result_used: false, ..**atomic };
        let is_unsafe_fp = is_unsafe_fp && atomic.rmw.is_floating_point();
        probes.extend(
            [&**atomic, &at_its_simplest]
                .map(|atomic| atomic.probe(Spelling::Plain, is_unsafe_fp, architecture)),
        );
    }
    for (atomic, verdicts) in pending.into_iter().zip(backend.judge(&target.architecture, &probes).chunks(2))
    {
        if verdicts != [Verdict::Loop; 2] {
            atomic.spelling = Spelling::Loop;
        }
    }
}

/// Such a backend knows better than we do what is safe on an architecture that we have no row for.
fn honours_all_metadata(dialect: &Operand, backend: &mut dyn Backend) -> bool {
    const REFERENCE: &str = "gfx90a";
    let pointer = Operand::new(&dialect.pointer_type("i32", GLOBAL), "");
    let minimum = Rmw::relaxed("min", pointer, Operand::new("i32", ""), "agent");
    let probe = Probe::new(
        Spelling::Plain,
        &minimum,
        Promises::default(),
        false,
        false,
        Architecture::named(REFERENCE),
    );
    backend.judge(REFERENCE, &[probe]) == [Verdict::Loop]
}

impl Atomic {
    fn probe(&self, spelling: Spelling, is_unsafe_fp: bool, architecture: &Architecture) -> Probe {
        Probe::new(
            spelling,
            &self.rmw,
            self.visible_promises,
            self.is_result_used,
            is_unsafe_fp,
            architecture,
        )
    }

    fn build(&self, builder: &mut Builder, empty_node: &str, architecture: &Architecture) -> Option<Operand> {
        let mut rmw = self.rmw.clone();
        if self.is_negated {
            rmw.value = builder.value(&rmw.value.ty, format!("sub {} 0, {}", rmw.value.ty, rmw.value.value));
        }
        metadata::attach(&mut rmw, self.promises, empty_node);
        let address_space = if self.is_shared { SHARED } else { rmw.pointer.address_space() };
        spellings::in_address_space(builder, &rmw, address_space, |builder, rmw| {
            spellings::build(builder, self.spelling, rmw, self.is_result_used, architecture)
        })
    }
}
