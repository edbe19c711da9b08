//! The atomics and fences of optimised IR. Each gets a number for its location, which lowering hands on to
//! every instruction that it makes.

use std::collections::HashMap;

use atomicc_parser::{Key, Options, Scope};

use super::callers::Position;
use super::operations::Operation;
use super::outcomes::{self, Outcome};
use super::specimens::{Specimen, Surroundings};
use super::{Compiler, lower};
use crate::aggregation_state::Aggregation;
use crate::amdgpu::{self, metadata};
use crate::ir::{Atomic, Call, Function, Module, Patch, is_atomic, with_attachment};
use crate::request::{Request, Stance, Strength};
use crate::resolve::performs_atomic;
use crate::{Error, Target, nvptx};

const NUMBER: &str = "!site.";

/// How the builtins start that flush a cache.
const FLUSHES: &str = "@llvm.amdgcn.buffer.wbinvl1";

pub fn number_suffix(number: usize) -> String {
    format!(", !dbg {NUMBER}{number}")
}

fn with_number(line: &str, number: usize) -> String {
    with_attachment(line, "!dbg", Some(&format!("{NUMBER}{number}")))
}

pub fn has_numbers(text: &str) -> bool {
    text.contains(NUMBER)
}

pub fn number_of(line: &str) -> Option<usize> {
    line.rsplit_once(NUMBER)?.1.split(',').next()?.parse().ok()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One of LLVM's own.
    Atomic,
    /// An intrinsic that names an instruction.
    Builtin,
    Assembly,
    Fence,
    /// One of Enzyme's that an annotation removed.
    Gradient,
}

impl Kind {
    pub fn of(line: &str) -> Option<Kind> {
        if is_atomic(line) {
            Some(Kind::Atomic)
        } else if performs_atomic(line) {
            let Some(text) = Call::parse(line)?.inline_assembly() else { return Some(Kind::Builtin) };
            // Libraries use `volatile` for data that nobody shares too.
            let instructions = Outcome::of_inline_assembly(text).instructions();
            instructions.iter().any(|mnemonic| !mnemonic.contains(".volatile")).then_some(Kind::Assembly)
        } else if line.contains("@llvm.nvvm.atomic.") {
            Some(Kind::Builtin)
        } else if line.contains(FLUSHES) {
            Some(Kind::Fence)
        } else if let Some(outcome) = amd_assembly(line) {
            Some(if outcome.updates() { Kind::Assembly } else { Kind::Fence })
        } else {
            (line.contains("fence") || line.contains("membar"))
                .then(|| nvptx::fence_on(line))?
                .map(|_| Kind::Fence)
        }
    }
}

/// Inline assembly that updates shared memory or flushes a cache, which no option concerns.
fn amd_assembly(line: &str) -> Option<Outcome> {
    let call = line.contains(" asm ").then(|| Call::parse(line))??;
    let outcome = Outcome::of_inline_assembly(call.inline_assembly()?);
    (outcome.updates() || outcome.fences().iter().any(|fence| !fence.contains('.'))).then_some(outcome)
}

/// The atomic on this line with its real operation and scope, and what its tag asks.
fn read_atomic(line: &str) -> Result<Option<(Atomic, Option<Request>)>, Error> {
    let Some((mut atomic, request)) = Request::read(line)? else {
        let builtin = || amdgpu::pointer_builtin(&Call::parse(line)?);
        return Ok(Atomic::parse(line).or_else(builtin).map(|atomic| (atomic, None)));
    };
    // The optimiser may have made a load or a store of it, and a subtraction is what the user wrote.
    if !request.operation.is_empty() && atomic.is_rmw() && atomic.operation != "fsub" {
        atomic.operation = request.operation.clone();
    }
    Ok(Some((atomic, Some(request))))
}

/// An atomic or a fence of the optimised IR.
#[derive(Clone)]
pub struct Site {
    pub position: Position,
    pub kind: Kind,
    pub operation: Operation,
    pub outcome: Outcome,
    /// The atomic without its tag, and the options that give it that tag again.
    pub specimen: Option<Specimen>,
    pub options: Options,
    pub aggregation: Aggregation,
}

pub fn read(
    module: &Module,
    functions: &HashMap<usize, Function>,
    target: &Target,
    compiler: &mut dyn Compiler,
) -> Result<Vec<Site>, Error> {
    let mut patch = Patch::new(module);
    let mut found = Vec::new();
    for (&index, function) in functions {
        let kinds = function.lines.iter().enumerate().filter_map(|(at, line)| Some((at, Kind::of(line)?)));
        let kinds: Vec<_> = kinds.collect();
        if kinds.is_empty() {
            continue;
        }
        let (surroundings, mut numbered) =
            (Surroundings::new(module, &module.entities[index], function), function.clone());
        for (at, kind) in kinds {
            numbered.lines[at] = with_number(&function.lines[at], found.len()).into();
            found.push(read_site((index, at), kind, &function.lines[at], &surroundings, target)?);
        }
        patch.replace(&module.entities[index], numbered.text());
    }
    if found.is_empty() {
        return Ok(found);
    }
    let numbered = patch.into_text();
    let answered = target.aggregate(&numbered, compiler)?;
    for line in answered.lines().filter(|line| Request::is_in(line)) {
        if let Some((number, (_, request))) = number_of(line).zip(Request::read(line)?) {
            found[number].aggregation = request.aggregation;
        }
    }
    let mut outcomes = outcomes::read(&lower(&answered, target, compiler)?, compiler)?;
    for (number, site) in found.iter_mut().enumerate() {
        site.outcome = outcomes.remove(&number).transpose()?.unwrap_or_default();
        if site.specimen.is_none() {
            site.operation = Operation::of_other(
                &functions[&site.position.0].lines[site.position.1],
                &site.outcome,
                target,
            );
        }
    }
    // A barrier has narrower fences, which cost next to nothing.
    let is_costly = |site: &Site| {
        site.operation.scope.is_none_or(|scope| scope >= Scope::Agent) && !site.outcome.fences().is_empty()
    };
    found.retain(|site| site.kind != Kind::Fence || is_costly(site));
    Ok(found)
}

/// All but its outcome, and what only that tells.
fn read_site(
    position: Position,
    kind: Kind,
    line: &str,
    surroundings: &Surroundings,
    target: &Target,
) -> Result<Site, Error> {
    let outcome = Outcome::default();
    let operation = Operation::of_other(line, &outcome, target);
    let options = Options::default();
    let mut site = Site {
        position,
        kind,
        operation,
        outcome,
        specimen: None,
        options,
        aggregation: Aggregation::NotAsked,
    };
    let Some((mut atomic, request)) = read_atomic(line)? else { return Ok(site) };
    site.operation = Operation::of_atomic(&atomic, target);
    let Some(request) = request else { return Ok(Site { specimen: surroundings.specimen(line), ..site }) };
    let [promised, refused] =
        [Stance::Promised, Stance::Refused].map(|stance| request.stances.promises(&[stance]));
    for key in Key::PROMISES {
        site.options.set(key, (promised.has(key) || refused.has(key)).then_some(promised.has(key)));
    }
    if request.strength == Strength::NarrowedFromSystem {
        (site.options.scope.ceiling, atomic.scope) = (site.operation.scope, String::new());
    }
    metadata::attach(&mut atomic, request.stances.promises(&[Stance::Assumed]), "!{}");
    Ok(Site { specimen: surroundings.specimen(&atomic.in_place_of(line)), ..site })
}

impl Site {
    /// For an atomic that is in the code no more.
    pub fn removed(atomic: &Atomic, target: &Target) -> Site {
        let operation = Operation::of_atomic(&Atomic { scope: String::new(), ..atomic.clone() }, target);
        Site {
            position: (0, 0),
            kind: Kind::Gradient,
            operation,
            outcome: Outcome::default(),
            specimen: None,
            options: Options::default(),
            aggregation: Aggregation::NotAsked,
        }
    }
}
