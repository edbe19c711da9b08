//! Puts a job's report together: one entry for each line of the user's and each thing that its atomics become.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use atomicc_parser::{Key, Options, Order, Scope};
use bstr::ByteSlice;

use super::advice::{Advice, Case};
use super::callers::{Callers, Position, Route};
use super::format::{Entry, Kernel, Lowering, Report, UNKNOWN};
use super::frames::{Frame, Frames, function_name};
use super::outcomes::{self, Outcome};
use super::sites::{self, Kind, Operation};
use super::specimens::{Specimen, Surroundings};
use super::trials::Trials;
use super::{Compiler, Sources, Subject, lower};
use crate::amdgpu::{architectures::Architecture, metadata};
use crate::ir::{self, Function, Linkage, Module, Patch, repair_annotations};
use crate::request::{Stance, Strength};
use crate::{Error, Target};

/// An atomic or a fence of the optimised IR.
struct Site {
    position: Position,
    kind: Kind,
    operation: Operation,
    outcome: Outcome,
    specimen: Option<Specimen>,
    options: Options,
    is_safety_asked: bool,
}

/// The functions that reach an entry, by their indices.
type Roots = BTreeSet<usize>;

pub fn survey(
    subject: &Subject,
    compiler: &mut dyn Compiler,
    sources: &dyn Sources,
) -> Result<Report, Error> {
    let module = Module::parse(subject.optimised);
    let defined = module.entities.iter().enumerate().filter(|(_, entity)| entity.kind == ir::Kind::Function);
    let functions: HashMap<_, _> =
        defined.map(|(index, entity)| (index, Function::parse(entity.text))).collect();
    let sites = read_sites(&module, &functions, subject.settings.target, compiler)?;
    if sites.is_empty() {
        return Ok(Report::default());
    }
    let unoptimised = repair_annotations(subject.unoptimised);
    let unoptimised = Module::parse(&unoptimised);
    let frames = Frames::new(&unoptimised, &module, sources);
    let mut callers = Callers::new(&module, &functions, &frames, sources);
    let mut routed = Vec::new();
    for site in &sites {
        let builtin = word_at(&callers.innermost(site.position), sources);
        let mut routes: HashMap<_, Roots> = HashMap::new();
        for (route, root) in callers.routes(site.position, site.operation.name == "cmpxchg") {
            routes.entry(route).or_default().insert(root);
        }
        routed.extend(routes.into_iter().map(|(route, roots)| (site, builtin.clone(), route, roots)));
    }
    // The optimiser may have put a copy of a loop's first round before it.
    let retried: Vec<_> =
        routed.iter().filter(|row| row.2.is_retried).map(|row| row.2.frame.clone()).collect();
    for (site, _, route, _) in &mut routed {
        route.is_retried = site.operation.name == "cmpxchg" && retried.contains(&route.frame);
    }
    // A loop's first load is part of it.
    routed.retain(|(site, _, route, _)| site.operation.name != "load" || !retried.contains(&route.frame));

    let is_known_architecture = !matches!(subject.settings.target, Target::Amdgpu(_))
        || Architecture::named(subject.architecture).is_known();
    let cases = routed.iter().map(|(site, builtin, route, _)| Case {
        architecture: subject.architecture,
        is_known_architecture,
        kind: site.kind,
        operation: &site.operation,
        outcome: &site.outcome,
        route,
        builtin,
        specimen: site.specimen.as_ref(),
        options: site.options,
        is_safety_asked: site.is_safety_asked,
        written_loop: written_loop(route, &frames, &unoptimised),
    });
    let cases: Vec<_> = cases.collect();
    let mut trials = Trials::new(&unoptimised, subject.settings);
    let advice = loop {
        let round: Vec<_> = cases.iter().map(|case| case.advice(&mut trials)).collect();
        match round.into_iter().collect::<Option<Vec<_>>>() {
            Some(advice) => break advice,
            None => trials.run(compiler)?,
        }
    };
    let entries = cases.iter().zip(advice).map(|(case, advice)| entry(case, advice, subject, sources));
    Ok(gather(entries.zip(routed.iter().map(|row| &row.3)), &module, subject.architecture))
}

fn read_sites(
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
            numbered.lines[at] = sites::numbered(&function.lines[at], found.len()).into();
            found.push(read_site((index, at), kind, &function.lines[at], &surroundings, target)?);
        }
        patch.replace(&module.entities[index], numbered.text());
    }
    if found.is_empty() {
        return Ok(found);
    }
    let mut numbered = Vec::new();
    patch.write(&mut numbered)?;
    let mut outcomes = outcomes::read(&lower(&numbered.to_str_lossy(), target, compiler)?, compiler)?;
    for (number, site) in found.iter_mut().enumerate() {
        site.outcome = outcomes.remove(&number).unwrap_or_default();
        if site.specimen.is_none() {
            site.operation = Operation::of_other(
                &functions[&site.position.0].lines[site.position.1],
                &site.outcome,
                target,
            );
        }
    }
    // A barrier has narrower fences, which cost next to nothing.
    let is_costly =
        |site: &Site| site.operation.scope >= Some(Scope::Agent) && !site.outcome.fences().is_empty();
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
    let mut site =
        Site { position, kind, operation, outcome, specimen: None, options, is_safety_asked: false };
    let Some((mut atomic, request)) = sites::read_atomic(line)? else { return Ok(site) };
    site.operation = Operation::of_atomic(&atomic, target);
    let Some(request) = request else { return Ok(Site { specimen: surroundings.specimen(line), ..site }) };
    let [promised, refused] =
        [Stance::Promised, Stance::Refused].map(|stance| request.stances.promises(&[stance]));
    for key in Key::PROMISES {
        site.options.set(key, (promised.has(key) || refused.has(key)).then_some(promised.has(key)));
    }
    site.is_safety_asked = site.options.asks_for_safety();
    if request.strength == Strength::NarrowedFromSystem {
        (site.options.scope.ceiling, atomic.scope) = (site.operation.scope, String::new());
    }
    metadata::attach(&mut atomic, request.stances.promises(&[Stance::Assumed]), "!{}");
    Ok(Site { specimen: surroundings.specimen(&atomic.in_place_of(line)), ..site })
}

/// The user's call of an atomic API that is written as a loop, whether or not that has been replaced.
fn written_loop(route: &Route, frames: &Frames, unoptimised: &Module) -> Option<Specimen> {
    let (frame, callee) = (route.frame.as_ref()?, route.callee.as_ref().filter(|_| route.api.is_some())?);
    let name = callee.function.to_lowercase();
    let is_comparison = name.contains("cas") || name.contains("compare");
    let line = frames.call_at(frame, &callee.symbol).filter(|_| route.is_retried && !is_comparison)?;
    let caller = unoptimised.entity(&frame.symbol)?;
    Surroundings::new(unoptimised, caller, &Function::parse(caller.text)).specimen(line)
}

fn word_at(frame: &Frame, sources: &dyn Sources) -> String {
    let word = frame.place.as_ref().and_then(|place| {
        let line = sources.line(&place.file, place.line)?;
        let rest = line.get(place.column.checked_sub(1)?..)?.iter().map(|&byte| char::from(byte));
        Some(rest.take_while(|&character| character.is_ascii_alphanumeric() || character == '_').collect())
    });
    word.unwrap_or_default()
}

fn entry(case: &Case, advice: Advice, subject: &Subject, sources: &dyn Sources) -> Entry {
    let Case { operation, outcome, route, .. } = case;
    let place = route.frame.as_ref().and_then(|frame| frame.place.as_ref());
    let name = |frame: &Option<Frame>| frame.as_ref().map(|frame| frame.function.clone()).unwrap_or_default();
    let words = |keys: Vec<Key>| keys.into_iter().map(|key| key.word(true).to_owned()).collect();
    let text = place.and_then(|place| sources.line(&place.file, place.line)).unwrap_or_default();
    Entry {
        file: place.map_or(subject.input, |place| &place.file).to_string_lossy().into_owned(),
        line: place.map_or(0, |place| place.line),
        column: place.map_or(0, |place| place.column),
        function: name(&route.frame),
        arch: subject.architecture.into(),
        op: operation.name.clone(),
        ty: operation.ty.clone(),
        scope: operation.scope.map_or(UNKNOWN, Scope::name).into(),
        order: operation.order.map_or(UNKNOWN, Order::name).into(),
        lowering: case.lowering(),
        reason: advice.reason,
        remedy: advice.remedy,
        callee: name(&route.callee),
        text: text.trim().to_str_lossy().into_owned(),
        instructions: outcome.instructions(),
        fences: outcome.fences(),
        needs: words(advice.needs),
        assumes: words(advice.assumes),
        in_loop: route.in_loop,
        in_library: route.in_library,
        at_link_time: subject.is_for_link && case.lowering() != Lowering::InlineAsm,
    }
}

/// Makes one entry of those that say the same.
fn gather<'a>(
    entries: impl Iterator<Item = (Entry, &'a Roots)>,
    module: &Module,
    architecture: &str,
) -> Report {
    let mut merged: BTreeMap<Entry, (bool, Roots)> = BTreeMap::new();
    for (entry, roots) in entries {
        let in_loop = entry.in_loop;
        let known = merged.entry(Entry { in_loop: false, ..entry }).or_default();
        known.0 |= in_loop;
        known.1.extend(roots);
    }
    let mut report = Report::default();
    let mut reached: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (entry, (in_loop, roots)) in merged {
        roots.into_iter().for_each(|root| reached.entry(root).or_default().push(report.atomics.len()));
        report.atomics.push(Entry { in_loop, ..entry });
    }
    for (root, atomics) in reached {
        let entity = &module.entities[root];
        // A kernel that is static in the source is external in IR, since the host has to find it.
        let is_static = entity.linkage == Linkage::Local
            || ["@_ZL", "_GLOBAL__N"].iter().any(|part| entity.name.contains(part));
        if module.is_kernel(entity) && !is_static {
            let (symbol, name) =
                (entity.name.trim_matches(['@', '"']).into(), function_name(entity.name, ""));
            report.kernels.push(Kernel { symbol, name, arch: architecture.into(), atomics });
        }
    }
    report
}
