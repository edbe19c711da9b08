//! Puts a job's report together: one entry for each line of the user's and each thing that its atomics become.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use atomicc_parser::{Key, Order, Scope};
use bstr::ByteSlice;

use super::advice::{Advice, Case};
use super::callers::{Callers, Route};
use super::format::{Entry, Kernel, Lowering, Report, UNKNOWN};
use super::frames::{Frame, Frames, function_name};
use super::sites::{self, Site};
use super::specimens::{Specimen, Surroundings};
use super::trials::Trials;
use super::{Compiler, Sources, Subject};
use crate::amdgpu::architectures::Architecture;
use crate::ir::lex::bare_name;
use crate::ir::{Atomic, Function, Linkage, Module, location, repair_annotations};
use crate::marker::Marker;
use crate::{Error, Target, stand_ins};

/// The functions that reach an entry, by their indices.
type Roots = BTreeSet<usize>;

/// An atomic, and one way in which it is reached.
#[derive(Clone)]
struct Use {
    site: Site,
    /// The word that the source has where the atomic itself stands.
    builtin: String,
    /// The symbol of the function that it was written in.
    function: String,
    route: Route,
    roots: Roots,
}

pub fn survey(
    subject: &Subject,
    compiler: &mut dyn Compiler,
    sources: &dyn Sources,
) -> Result<Report, Error> {
    let optimised = stand_ins::reveal(subject.optimised)?;
    let module = Module::parse(&optimised);
    let defined = module.functions();
    let functions: HashMap<_, _> =
        defined.map(|(index, entity)| (index, Function::parse(entity.text))).collect();
    let sites = sites::read(&module, &functions, subject.settings.target, compiler)?;
    if sites.is_empty() && subject.history.removed.is_empty() {
        return Ok(Report::default());
    }
    let unoptimised = repair_annotations(subject.unoptimised);
    let unoptimised = Module::parse(&unoptimised);
    let frames = Frames::new(&unoptimised, &module, sources);
    let mut uses =
        unmerged(uses(&sites, Callers::new(&module, &functions, &frames, sources), sources), &frames);
    uses.extend(removed(subject, &unoptimised, sources));

    let cases: Vec<_> = uses.iter().map(|found| case(found, subject, &frames, &unoptimised)).collect();
    let mut trials = Trials::new(&unoptimised, subject.settings);
    let advice = loop {
        let round: Vec<_> = cases.iter().map(|case| case.advice(&mut trials)).collect();
        match round.into_iter().collect::<Option<Vec<_>>>() {
            Some(advice) => break advice,
            None => trials.run(compiler)?,
        }
    };
    let entries = cases.iter().zip(advice).map(|(case, advice)| entry(case, advice, subject, sources));
    Ok(gather(entries.zip(uses.iter().map(|found| &found.roots)), &module, subject.architecture))
}

fn uses(sites: &[Site], mut callers: Callers, sources: &dyn Sources) -> Vec<Use> {
    let mut uses = Vec::new();
    for site in sites {
        let innermost = callers.innermost(site.position);
        let builtin = word_at(&innermost, sources);
        let mut routes: HashMap<_, Roots> = HashMap::new();
        for (route, root) in callers.routes(site.position, site.operation.name == "cmpxchg") {
            routes.entry(route).or_default().insert(root);
        }
        uses.extend(routes.into_iter().map(|(route, roots)| Use {
            site: site.clone(),
            builtin: builtin.clone(),
            function: innermost.symbol.clone(),
            route,
            roots,
        }));
    }
    // A loop's first load is part of it, as is a copy of its first round that the optimiser has put before it.
    let retried: HashSet<_> =
        uses.iter().filter(|found| found.route.is_retried).map(|found| found.route.frame.clone()).collect();
    uses.retain_mut(|Use { site, route, .. }| {
        let is_part = retried.contains(&route.frame);
        route.is_retried = is_part && site.operation.name == "cmpxchg";
        !is_part || site.operation.name != "load"
    });
    uses
}

/// The optimiser makes one atomic of several lines', and forgets which. They are the lines that no other claims.
fn unmerged(uses: Vec<Use>, frames: &Frames) -> Vec<Use> {
    let is_merged = |found: &Use| {
        found
            .route
            .frame
            .as_ref()
            .and_then(|frame| frame.place.as_ref())
            .is_some_and(|place| place.column == 0)
    };
    let (merged, mut uses): (Vec<_>, Vec<_>) = uses.into_iter().partition(is_merged);
    let claimed: HashSet<_> = uses.iter().filter_map(|found| found.route.frame.clone()).collect();
    let gist = |Use { site, route, .. }: &Use| {
        (
            route.frame.as_ref().map(|frame| frame.symbol.clone()),
            site.operation.clone(),
            site.outcome.instructions(),
        )
    };
    let told: HashSet<_> = uses.iter().map(gist).collect();
    for found in merged {
        let Some(head) = &found.route.frame else { continue };
        let mut lines = frames.atomics_beside(head, found.route.callee.as_ref());
        lines.retain(|line| !claimed.contains(line));
        // Where unrolling has left each line a copy of its own, the merged one may say nothing new.
        if lines.is_empty() && !told.contains(&gist(&found)) {
            lines.push(head.clone());
        }
        for line in lines {
            let mut copy = found.clone();
            copy.route
                .api_call
                .iter_mut()
                .filter(|call| call.0 == *head)
                .for_each(|call| call.0 = line.clone());
            copy.route.frame = Some(line);
            uses.push(copy);
        }
    }
    uses
}

fn removed(subject: &Subject, unoptimised: &Module, sources: &dyn Sources) -> Vec<Use> {
    if subject.history.removed.is_empty() {
        return Vec::new();
    }
    let module = Module::parse(&subject.history.differentiated);
    let frames = Frames::new(unoptimised, &module, sources);
    let read = |line: &String| {
        let site = Site::removed(&Atomic::parse(line)?, subject.settings.target);
        Some(Use {
            site,
            builtin: String::new(),
            function: String::new(),
            route: Route::of(&frames.of(line, ""), sources)?,
            roots: Roots::new(),
        })
    };
    subject.history.removed.iter().filter_map(read).collect()
}

fn case<'a>(
    Use { site, builtin, function, route, .. }: &'a Use,
    subject: &'a Subject,
    frames: &Frames,
    unoptimised: &Module,
) -> Case<'a> {
    let call = route.api_call.as_ref().and_then(|(caller, api)| frames.call_at(caller, &api.symbol));
    let asked = call.and_then(|line| subject.history.api_calls.get(location(line)?)).copied();
    let written_loop = call.and_then(|line| written_loop(route, line, unoptimised));
    // What has no tag, or no longer the form that it was written in, does not show its options.
    let is_blank = !site.options.names_a_promise() || written_loop.is_some();
    let mut options = site.options;
    if let Some(asked) = asked.filter(|_| is_blank) {
        Key::PROMISES.into_iter().for_each(|key| options.set(key, asked.get(key)));
    }
    let is_amdgpu = matches!(subject.settings.target, Target::Amdgpu(_));
    Case {
        architecture: subject.architecture,
        is_known_architecture: !is_amdgpu || Architecture::named(subject.architecture).is_known(),
        site,
        route,
        builtin,
        options,
        asked: asked.unwrap_or(options),
        has_own_strength: route.is_behind_calls
            && route.api.is_none()
            && names_strength(function, unoptimised),
        written_loop,
    }
}

fn names_strength(function: &str, unoptimised: &Module) -> bool {
    let lines = unoptimised.entity(function).into_iter().flat_map(|function| function.text.lines());
    lines
        .filter_map(|line| Marker::read(line, unoptimised).ok()?)
        .any(|block| block.options.names_scope_or_order())
}

/// The call on `line`, if that atomic API is written as a loop, whether or not the loop has been replaced.
fn written_loop(route: &Route, line: &str, unoptimised: &Module) -> Option<Specimen> {
    let (caller, api) = route.api_call.as_ref()?;
    let is_replaced = api.place.is_none() && unoptimised.entity(&api.symbol)?.first_line().contains(" !dbg ");
    // Around these, the loop is the caller's.
    let is_comparison = ["CAS", "compare"].iter().any(|part| api.function.contains(part));
    let caller =
        unoptimised.entity(&caller.symbol).filter(|_| is_replaced || (route.is_retried && !is_comparison))?;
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
    let (Site { operation, outcome, .. }, route) = (case.site, case.route);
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
            let (symbol, name) = (bare_name(entity.name).into(), function_name(entity.name, ""));
            report.kernels.push(Kernel { symbol, name, arch: architecture.into(), atomics });
        }
    }
    report
}
