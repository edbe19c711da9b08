//! Follows an atomic outwards, through inlined calls and real ones, to the line that the user wrote.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Sources;
use super::frames::{Frame, Frames};
use super::loops::Loops;
use crate::api::{Api, is_device_library};
use crate::ir::lex::symbols;
use crate::ir::{Atomic, Call, Function, Kind, Linkage, Module, Operand, split_result};

/// One way to reach an atomic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Route {
    /// The line to report.
    pub frame: Option<Frame>,
    /// That is a system header's, for want of any of the user's.
    pub in_library: bool,
    /// What that line calls, unless the atomic stands there itself.
    pub callee: Option<Frame>,
    /// The atomic API that it lies in.
    pub api: Option<Api>,
    /// The frame that calls that API, and the API's own.
    pub api_call: Option<(Frame, Frame)>,
    /// A block on that line reaches the atomic only with `through_calls`.
    pub is_behind_calls: bool,
    pub in_loop: bool,
    /// It is a compare-exchange that a loop in the source repeats until it succeeds.
    pub is_retried: bool,
    /// The next loop on the way out may be that one.
    may_be_retried: bool,
    last: Option<Frame>,
}

impl Route {
    /// `None` in a device library, whose atomics talk to the runtime and are nobody's to change.
    fn through(mut self, frame: &Frame, sources: &dyn Sources) -> Option<Route> {
        if is_device_library(&frame.symbol) {
            return None;
        }
        let is_users = frame.place.as_ref().is_some_and(|place| !sources.is_system_header(&place.file));
        if let Some(last) = self.last.as_ref().filter(|last| Api::of(&last.symbol).is_some()) {
            self.api_call = Some((frame.clone(), last.clone()));
        }
        if let Some(api) = Api::of(&frame.symbol) {
            self.api = Some(api.calling(self.api.unwrap_or_default()));
            (self.frame, self.callee, self.in_library, self.is_behind_calls) = (None, None, false, false);
        } else if self.frame.is_none() || self.in_library {
            // A library's wrapper around an atomic says less than the line that calls it.
            let is_vague =
                self.frame.as_ref().is_none_or(|known| known.function.to_lowercase().contains("atomic"));
            if is_users || (is_vague && frame.place.is_some()) {
                self.callee = self.last.take();
                (self.frame, self.in_library) = (Some(frame.clone()), !is_users);
            }
            self.is_behind_calls |= !is_users;
        }
        self.last = Some(frame.clone());
        Some(self)
    }

    /// For an instruction whose callers do not matter.
    pub fn of(frames: &[Frame], sources: &dyn Sources) -> Option<Route> {
        frames
            .iter()
            .try_fold(Route::default(), |route, frame| route.through(frame, sources))
            .map(Route::finished)
    }

    /// Where no caller has a location, the outermost function is all that can be named.
    fn finished(self) -> Route {
        Route { frame: self.frame.or(self.last), last: None, may_be_retried: false, ..self }
    }
}

/// A function's index among the entities, and the index of one of its lines.
pub type Position = (usize, usize);

/// What a line adds to every route through it.
struct Level {
    frames: Vec<Frame>,
    loops: usize,
    /// Its result ends the innermost loop.
    ends_loop: bool,
    /// It passes a constant as the value to compare with, as a lock or a hash table does.
    expects_a_constant: bool,
}

pub struct Callers<'a> {
    module: &'a Module<'a>,
    functions: &'a HashMap<usize, Function<'a>>,
    frames: &'a Frames<'a>,
    sources: &'a dyn Sources,
    calls: HashMap<usize, Vec<Position>>,
    loops: HashMap<usize, Loops<'a>>,
    levels: HashMap<(Position, bool), Rc<Level>>,
}

impl<'a> Callers<'a> {
    /// `functions` are all that the optimised `module` defines.
    pub fn new(
        module: &'a Module<'a>,
        functions: &'a HashMap<usize, Function<'a>>,
        frames: &'a Frames<'a>,
        sources: &'a dyn Sources,
    ) -> Self {
        let mut calls: HashMap<_, Vec<_>> = HashMap::new();
        for (&caller, function) in functions {
            // A function whose address is passed on, as OpenMP does with a region, counts as called there.
            for (at, line) in function.lines.iter().enumerate() {
                let named = symbols(line, b'@').filter_map(|name| module.index_of(&line[name]));
                for callee in named.filter(|&index| module.entities[index].kind == Kind::Function) {
                    calls.entry(callee).or_default().push((caller, at));
                }
            }
        }
        Callers { module, functions, frames, sources, calls, loops: HashMap::new(), levels: HashMap::new() }
    }

    /// The frame that the instruction itself stands in.
    pub fn innermost(&mut self, position: Position) -> Frame {
        self.level(position, false).frames[0].clone()
    }

    /// Each route to an atomic, with the function that it starts in.
    pub fn routes(&mut self, atomic: Position, compares: bool) -> HashSet<(Route, usize)> {
        let (mut routes, mut seen) = (HashSet::new(), HashSet::new());
        let mut pending = vec![(atomic, Route { may_be_retried: compares, ..Route::default() })];
        while let Some((position, mut route)) = pending.pop() {
            let level = self.level(position, route.may_be_retried);
            let is_retry = route.may_be_retried && level.ends_loop && !level.expects_a_constant;
            route.may_be_retried &= level.loops == 0 && !level.expects_a_constant;
            route.in_loop |= level.loops > usize::from(is_retry);
            route.is_retried |= is_retry;
            let route =
                level.frames.iter().try_fold(route, |route, frame| route.through(frame, self.sources));
            let Some(route) = route.filter(|route| seen.insert((position.0, route.clone()))) else {
                continue;
            };
            let function = &self.module.entities[position.0];
            let calls = self.calls.get(&position.0).map_or(&[][..], Vec::as_slice);
            pending.extend(calls.iter().map(|&call| (call, route.clone())));
            let is_exported =
                function.linkage == Linkage::Strong && route.frame.is_some() && !route.in_library;
            // Without optimisation, an atomic API stays in the module when its last call has been replaced.
            let is_left_over =
                route.frame.is_none() && route.api.is_some() && function.linkage != Linkage::Strong;
            let is_outermost = calls.iter().all(|call| call.0 == position.0) && !is_left_over;
            if is_exported || is_outermost || self.module.is_kernel(function) {
                routes.insert((route.finished(), position.0));
            }
        }
        routes
    }

    fn level(&mut self, (index, at): Position, compares: bool) -> Rc<Level> {
        let function = &self.functions[&index];
        let level = self.levels.entry(((index, at), compares)).or_insert_with(|| {
            let (line, loops) =
                (&function.lines[at], self.loops.entry(index).or_insert_with(|| Loops::of(function)));
            let nest = loops.around(at);
            let expected = compares.then(|| expected_value(line)).flatten();
            // A compare-exchange that takes the expected value by reference also puts a result there.
            let by_reference = expected.as_ref().filter(|expected| expected.is_pointer());
            let results = split_result(line).0.into_iter().chain(by_reference.map(|pointer| &*pointer.value));
            // A hash table tries another cell in each round.
            let moves_on =
                |body| Atomic::parse(line).is_some_and(|atomic| loops.changes(body, &atomic.pointer.value));
            Rc::new(Level {
                frames: self.frames.of(line, self.module.entities[index].name),
                loops: nest.len(),
                ends_loop: compares
                    && nest.last().is_some_and(|body| loops.ends_by(body, results) && !moves_on(body)),
                expects_a_constant: expected.as_ref().is_some_and(|value| !value.value.starts_with('%')),
            })
        });
        level.clone()
    }
}

/// The second operand of a `cmpxchg`, and of the assembly and the functions that stand for one.
fn expected_value(line: &str) -> Option<Operand> {
    match Atomic::parse(line) {
        Some(atomic) => Some(atomic.comparison?.expected),
        None => {
            Some(Operand::parse(Call::parse(line).filter(|call| call.arguments.len() >= 3)?.arguments[1]))
        }
    }
}
