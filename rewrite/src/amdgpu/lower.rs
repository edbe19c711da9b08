//! Turns each tagged atomic into the spelling that gives the right instruction on this backend.

use std::collections::HashMap;
use std::io::Write;

use atomicc_parser::Key;

use super::architectures::Architecture;
use super::lanes::Amdgpu;
use super::probe::{Backend, Probe, UNSAFE_FP_ATTRIBUTE, Verdict};
use super::spellings::{self, Circumstances, Spelling};
use super::{GENERIC, GLOBAL, SHARED, Target, metadata, rules};
use crate::ir::{Atomic, Builder, Definitions, Function, Kind, Module, Operand, Patch, flushes_denormals};
use crate::request::{Promises, Request, Stance, Strength};
use crate::{Error, aggregate, cas_loop, stand_ins};

/// A tagged `atomicrmw`, with its real scope back.
struct Tagged {
    function: usize,
    line: usize,
    rmw: Atomic,
    /// The value is to be negated first.
    is_negated: bool,
    /// Its pointer is generic, but plainly into shared memory.
    is_shared: bool,
    is_result_used: bool,
    /// It had a stand-in, and this LLVM is not known to have an `atomicrmw` for it.
    is_foreign: bool,
    /// Its function lets older backends use unsafe floating-point instructions.
    is_unsafe_fp: bool,
    /// If it is a loop, that has to start with an atomic load, or is to skip writes that change nothing.
    needs_our_loop: bool,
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
    /// A loop if the backend would have made one before the scope was narrowed.
    AsAtSystemScope,
}

/// Replaces every tag that [`crate::resolve()`] put in `ir`.
pub fn lower(
    ir: &str,
    target: &Target,
    backend: &mut dyn Backend,
    output: &mut dyn Write,
) -> Result<(), Error> {
    let ir = stand_ins::reveal(ir)?;
    let ir = aggregate::answer(&ir, &mut Amdgpu { target, backend })?;
    let module = Module::parse(&ir);
    let architecture = Architecture::named(&target.architecture);
    let entities: Vec<_> = module
        .entities
        .iter()
        .filter(|entity| entity.kind == Kind::Function && Request::is_in(entity.text))
        .collect();
    let mut functions: Vec<_> = entities.iter().map(|entity| Function::parse(entity.text)).collect();

    let mut atomics = Vec::new();
    for (index, function) in functions.iter_mut().enumerate() {
        atomics.extend(read_atomics(function, index, module.attributes_of(entities[index]), architecture)?);
    }
    find_foreign(&mut atomics, target, backend);
    keep_system_scope_loops(&mut atomics, target, backend);
    choose_native_spellings(&mut atomics, target, backend);
    // Inlining at link time can bring the attribute from another file.
    choose_loops(
        &mut atomics,
        target,
        target.is_linked_as_ir || module.has_attribute_anywhere(UNSAFE_FP_ATTRIBUTE),
        backend,
    );

    replace_backend_loops(&mut atomics, target, backend);
    for atomic in atomics.iter_mut().filter(|atomic| atomic.is_foreign && atomic.spelling == Spelling::Plain)
    {
        atomic.spelling = Spelling::Loop;
    }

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
    attributes: &str,
    architecture: &Architecture,
) -> Result<Vec<Tagged>, Error> {
    let mut requests = Vec::new();
    for (number, line) in function.lines.iter_mut().enumerate() {
        match Request::read(line)? {
            Some((rmw, request)) if rmw.is_rmw() => requests.push((number, rmw, request)),
            Some((access, _)) => *line = access.in_place_of(line).into(),
            None => {}
        }
    }

    let (used, definitions) = (function.used_values(), Definitions::of(function));
    let flushes_denormals = flushes_denormals(attributes);
    let with_denormal_mode = |promises: Promises| promises.with(Key::IgnoreDenormalMode, flushes_denormals);
    let read = |(line, mut rmw, request): (usize, Atomic, Request)| {
        // At `-O0` nothing else finds out that a generic pointer was cast from a shared one.
        let is_shared = rmw.pointer.address_space() == GENERIC
            && definitions.judge_origins(&rmw.pointer, |origin| Some(origin.address_space())) == Some(SHARED);
        let is_on_chip = is_shared || rules::is_on_chip(&rmw);
        let is_result_used = used.has_result_of(&function.lines[line]);
        let is_allowed = |rmw: &Atomic| {
            rules::is_safe(
                rmw,
                with_denormal_mode(request.stances.promises(&[Stance::Promised])),
                architecture,
            )
        };
        let may_be_native =
            |rmw: &Atomic| is_allowed(rmw) && rules::has_instruction(rmw, is_result_used, architecture);

        // The optimiser turns some adds into operations that PCIe does not carry, and no hardware subtracts floats.
        let as_add = rmw.as_add().filter(|add| {
            add.operation == request.operation
                && (!add.is_floating_point() || is_on_chip || may_be_native(add))
        });
        let is_negated = as_add.is_some();
        rmw = as_add.unwrap_or(rmw);
        if matches!(&*rmw.operation, "sub" | "or" | "xor") && rmw.value.value == "0" {
            rmw.operation = "add".into();
        }
        let aim = match request.strength {
            // A misaligned atomic is the backend's to reject.
            _ if is_shared || !rmw.is_aligned() => Aim::Either,
            _ if rules::is_too_narrow(&rmw)
                || rules::needs_loop(&rmw, request.stances, flushes_denormals, architecture) =>
            {
                Aim::Loop
            }
            _ if may_be_native(&rmw) => Aim::Native,
            Strength::NarrowedFromSystem if !is_allowed(&rmw) => Aim::AsAtSystemScope,
            _ => Aim::Either,
        };
        let promises = request.stances.promises(&[Stance::Promised, Stance::Assumed]);
        let gains_by_skipping = cas_loop::skips_idle_writes(&rmw)
            && Key::MEMORY.iter().any(|&key| request.stances.promises(&[Stance::Promised]).has(key));
        Tagged {
            function: index,
            line,
            needs_our_loop: (request.strength != Strength::AsWritten || gains_by_skipping)
                && !is_on_chip
                && rmw.is_aligned()
                && cas_loop::supports(&rmw),
            is_unsafe_fp: rmw.is_floating_point() && attributes.contains(UNSAFE_FP_ATTRIBUTE),
            is_foreign: request.operation == rmw.operation && rmw.is_floating_point() && !is_negated,
            rmw,
            is_negated,
            is_shared,
            is_result_used,
            promises,
            visible_promises: with_denormal_mode(promises),
            aim,
            spelling: Spelling::Plain,
        }
    };
    Ok(requests.into_iter().map(read).collect())
}

/// Asks which of the atomics that had a stand-in this LLVM can read.
fn find_foreign(atomics: &mut [Tagged], target: &Target, backend: &mut dyn Backend) {
    let architecture = Architecture::named(&target.architecture);
    let pending: Vec<_> = atomics.iter_mut().filter(|atomic| atomic.is_foreign).collect();
    let probes =
        pending.iter().map(|atomic| atomic.at_its_simplest().probe(Spelling::Plain, false, architecture));
    let verdicts = backend.judge(&target.architecture, &Vec::from_iter(probes));
    for (atomic, verdict) in pending.into_iter().zip(verdicts) {
        atomic.is_foreign = verdict == Verdict::Rejected;
    }
}

/// Narrowing a scope promises nothing about memory, though older backends take it so.
fn keep_system_scope_loops(atomics: &mut [Tagged], target: &Target, backend: &mut dyn Backend) {
    let architecture = Architecture::named(&target.architecture);
    let pending: Vec<_> = atomics.iter_mut().filter(|atomic| atomic.aim == Aim::AsAtSystemScope).collect();
    let probe = |atomic: &&mut Tagged| {
        let as_written = Tagged { rmw: Atomic { scope: String::new(), ..atomic.rmw.clone() }, ..**atomic };
        as_written.probe(Spelling::Plain, atomic.is_unsafe_fp, architecture)
    };
    let verdicts = backend.judge(&target.architecture, &Vec::from_iter(pending.iter().map(probe)));
    for (atomic, verdict) in pending.into_iter().zip(verdicts) {
        atomic.aim = if verdict == Verdict::Native { Aim::Either } else { Aim::Loop };
    }
}

/// Writes the loops that the backend would start with a plain load, or would always end with a write.
fn replace_backend_loops(atomics: &mut [Tagged], target: &Target, backend: &mut dyn Backend) {
    let architecture = Architecture::named(&target.architecture);
    let pending: Vec<_> = atomics
        .iter_mut()
        .filter(|atomic| atomic.needs_our_loop && atomic.spelling == Spelling::Plain)
        .collect();
    let probes =
        pending.iter().map(|atomic| atomic.probe(Spelling::Plain, atomic.is_unsafe_fp, architecture));
    let verdicts = backend.judge(&target.architecture, &Vec::from_iter(probes));
    for (atomic, _) in pending.into_iter().zip(verdicts).filter(|&(_, verdict)| verdict != Verdict::Native) {
        atomic.spelling = Spelling::Loop;
    }
}

/// Gives each atomic that may be native the first spelling that the backend compiles so.
fn choose_native_spellings(atomics: &mut [Tagged], target: &Target, backend: &mut dyn Backend) {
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
fn choose_loops(atomics: &mut [Tagged], target: &Target, is_unsafe_fp: bool, backend: &mut dyn Backend) {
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
        let at_its_simplest = atomic.at_its_simplest();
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
    let minimum = Atomic::relaxed("min", pointer, Operand::new("i32", ""), "agent");
    let probe = Probe::new(
        Spelling::Plain,
        &minimum,
        Promises::default(),
        Circumstances { is_result_used: false, is_foreign: false },
        false,
        Architecture::named(REFERENCE),
    );
    backend.judge(REFERENCE, &[probe]) == [Verdict::Loop]
}

impl Tagged {
    /// On global memory, with its result unused.
    fn at_its_simplest(&self) -> Tagged {
        let pointer = Operand::new(&self.rmw.pointer.pointer_type(&self.rmw.value.ty, GLOBAL), "");
        Tagged { rmw: Atomic { pointer, ..self.rmw.clone() }, is_result_used: false, ..*self }
    }

    fn circumstances(&self) -> Circumstances {
        Circumstances { is_result_used: self.is_result_used, is_foreign: self.is_foreign }
    }

    fn probe(&self, spelling: Spelling, is_unsafe_fp: bool, architecture: &Architecture) -> Probe {
        Probe::new(
            spelling,
            &self.rmw,
            self.visible_promises,
            self.circumstances(),
            is_unsafe_fp,
            architecture,
        )
    }

    fn build(&self, builder: &mut Builder, empty_node: &str, architecture: &Architecture) -> Option<Operand> {
        let mut rmw = self.rmw.clone();
        if self.is_negated {
            rmw.value = builder.negate(&rmw.value);
        }
        metadata::attach(&mut rmw, self.promises, empty_node);
        let address_space = if self.is_shared { SHARED } else { rmw.pointer.address_space() };
        spellings::in_address_space(builder, &rmw, address_space, |builder, rmw| {
            spellings::build(builder, self.spelling, rmw, self.circumstances(), architecture)
        })
    }
}
