//! Why an atomic became what it did, and the least that the user can say to change it.

use atomicc_parser::{Key, Options, Order, Scope};

use super::callers::Route;
use super::format::Lowering;
use super::outcomes::is_on_chip;
use super::sites::{Kind, Site};
use super::specimens::Specimen;
use super::trials::Trials;
use crate::aggregation_state::Aggregation;

/// What an instruction does that each promise excuses, and when the promise is true.
const PROMISES: [(Key, &str, &str); 3] = [
    (
        Key::NoRemoteMemory,
        "does not work on the host's or another device's memory",
        "the memory is this device's",
    ),
    (Key::NoFineGrainedMemory, "does not work on fine-grained memory", "the memory is coarse-grained"),
    (Key::IgnoreDenormalMode, "flushes denormals", "denormals may be flushed"),
];

const ASKS_FOR_SAFETY: &str = "a block or a flag asks for safety here";

/// The sets of rows of [`PROMISES`], from the one that promises least.
const CANDIDATES: [&[usize]; 7] = [&[0], &[1], &[2], &[0, 2], &[1, 2], &[0, 1], &[0, 1, 2]];

/// How the builtins start that take no scope, so that one can be given.
const UNSCOPED_BUILTINS: [&str; 4] = ["__atomic_", "__sync_", "__c11_atomic_", "atomic_"];

/// Parts of the names of those that keep their acquire or release.
const LOCK_BUILTINS: [&str; 3] = ["_lock_", "test_and_set", "_clear"];

/// What the wording and the trials need to know of one atomic on one route.
pub struct Case<'a> {
    pub architecture: &'a str,
    /// We have a table of what its hardware can do.
    pub is_known_architecture: bool,
    pub site: &'a Site,
    pub route: &'a Route,
    /// The word that the source has where the atomic itself stands.
    pub builtin: &'a str,
    /// Those that govern it.
    pub options: Options,
    /// The user's part of those. The rest are an atomic API's own, which its caller may overrule.
    pub asked: Options,
    /// It lies behind calls, in a function whose own block names a scope or an order, which wins over a caller's.
    pub has_own_strength: bool,
    /// The call of the atomic API, if that is written as a loop.
    pub written_loop: Option<Specimen>,
}

#[derive(Default)]
pub struct Advice {
    pub reason: String,
    pub remedy: String,
    pub needs: Vec<Key>,
    pub assumes: Vec<Key>,
}

impl Case<'_> {
    pub fn lowering(&self) -> Lowering {
        if self.site.aggregation == Aggregation::Done { Lowering::Aggregated } else { self.instruction() }
    }

    /// What a lane that does the atomic runs.
    fn instruction(&self) -> Lowering {
        let instructions = self.site.outcome.instructions();
        let is_narrower = matches!(&*self.site.operation.ty, "i8" | "i16")
            && !instructions.iter().any(|text| text.ends_with("16"));
        let is_loop = self.site.operation.name != "cmpxchg" || self.route.is_retried || is_narrower;
        match self.site.kind {
            Kind::Assembly => Lowering::InlineAsm,
            Kind::Fence => Lowering::Native,
            _ if instructions.is_empty() => Lowering::Removed,
            _ if self.site.outcome.compares() && is_loop => Lowering::CasLoop,
            _ => Lowering::Native,
        }
    }

    /// `None` until the trials that it asks for have been run.
    pub fn advice(&self, trials: &mut Trials) -> Option<Advice> {
        let (instructions, fences) =
            (self.site.outcome.instructions().join(", "), self.site.outcome.fences().join(", "));
        let because = |reason: String| Some(Advice { reason, ..Advice::default() });
        let weakening = self.weakening(trials);
        let mut advice = match (self.site.kind, self.instruction()) {
            (Kind::Fence, _) => return because(format!("{fences}, which no option changes")),
            (Kind::Assembly, _) if self.route.is_retried => {
                because(format!("{instructions} in a CAS loop, which no option reaches"))
            }
            (Kind::Assembly, _) => because(format!("{instructions}, which no option reaches")),
            (Kind::Builtin, _) if self.site.specimen.is_none() => {
                because(format!("{instructions}, which no option reaches"))
            }
            (Kind::Gradient, _) => because(
                "an annotation says that no other thread reads this element, so its gradient is a plain add"
                    .into(),
            ),
            (_, Lowering::Removed) => because("no other thread can see this memory".into()),
            (_, Lowering::CasLoop) => self.on_loop(trials),
            _ => self.on_instruction(&instructions, trials),
        }?;
        let aggregation = self.site.aggregation.reason();
        match self.site.aggregation {
            Aggregation::Done if self.instruction() == Lowering::CasLoop => {
                advice.reason = format!("{aggregation} for one CAS loop: {}", advice.reason)
            }
            Aggregation::Done => advice.reason = format!("{aggregation}; {}", advice.reason),
            Aggregation::Declined(_) => {
                advice.reason += &format!("; atomicc does not aggregate it: {aggregation}")
            }
            Aggregation::NotAsked | Aggregation::Asked => {}
        }
        if !fences.is_empty() {
            advice.reason += &format!("; its order costs {fences}");
        }
        if let Some((condition, options)) = weakening? {
            advice.remedy += &match &*advice.remedy {
                "" => format!("if {condition}, {}", self.application(options)),
                _ => format!("; if {condition}, add {}", self.spell(options)),
            };
        }
        Some(advice)
    }

    fn on_instruction(&self, instructions: &str, trials: &mut Trials) -> Option<Advice> {
        let open: Vec<_> = Key::MEMORY.into_iter().filter(|&key| self.options.get(key).is_none()).collect();
        let guard = setting(&open, false);
        let specimen = self.site.specimen.as_ref().filter(|_| self.site.operation.name != "cmpxchg");
        let [is_unsafe, needs_promises] = [guard, setting(&Key::PROMISES, false)].map(|refusals| {
            specimen.map_or(Some(false), |specimen| {
                Some(trials.outcome(specimen, refusals.over(self.options))?.compares())
            })
        });
        if open.is_empty() || !is_unsafe? {
            let promised = Key::PROMISES.into_iter().filter(|&key| self.options.get(key) == Some(true));
            let promised = Vec::from_iter(promised.map(|key| key.word(true))).join(", ");
            let ground = if needs_promises? && !promised.is_empty() {
                format!(", under {promised}")
            } else {
                String::new()
            };
            return Some(Advice { reason: format!("{instructions}{ground}"), ..Advice::default() });
        }
        let ground = match self.route.api {
            Some(api) if api.is_unsafe => "an unsafe function's choice",
            _ if self.site.kind == Kind::Builtin => "a builtin's choice",
            _ => "the compiler's default",
        };
        Some(Advice {
            reason: format!(
                "{instructions} rests on {ground} and not on a promise, and loses updates on host memory"
            ),
            remedy: format!("if the memory may be the host's or fine-grained, {}", self.application(guard)),
            assumes: open,
            ..Advice::default()
        })
    }

    fn on_loop(&self, trials: &mut Trials) -> Option<Advice> {
        let because = |reason: String| Some(Advice { reason, ..Advice::default() });
        let is_written = self.route.is_retried || self.written_loop.is_some();
        let subject = if is_written { self.written_loop.as_ref() } else { self.site.specimen.as_ref() };
        let Some(specimen) = subject else {
            let is_by_hand = self.route.callee.is_some()
                || self.builtin.contains("atomic")
                || self.builtin.starts_with("__");
            let author = if is_by_hand { "by hand" } else { "by the compiler's front end" };
            return because(format!("it is written {author}, so no option changes it"));
        };
        let mut is_native = |specimen: &Specimen, options: Options| {
            let outcome = trials.outcome(specimen, options.over(self.options))?;
            Some(!outcome.compares() && !outcome.instructions().is_empty())
        };
        let everything = setting(&Key::PROMISES, true);
        let without_result = is_native(&specimen.without_result(), everything);
        let on_any_memory = is_native(&specimen.as_add(), setting(&Key::PROMISES, false));
        let keys = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| PROMISES[row].0));
        let works = CANDIDATES.map(|rows| is_native(specimen, setting(&keys(rows), true)));
        let works: Vec<_> = works.into_iter().collect::<Option<_>>()?;

        let (architecture, operation) = (self.architecture, self.site.operation.in_words());
        let callee = self.route.api_call.as_ref().map_or("", |(_, api)| &api.function);
        let is_open = |&key: &Key| self.may_promise(key);
        let found =
            CANDIDATES.iter().zip(&works).find(|&(rows, &works)| works && keys(rows).iter().all(is_open));
        let Some((rows, _)) = found else {
            let is_shared =
                self.site.outcome.instructions().iter().all(|instruction| is_on_chip(instruction));
            return because(match works.contains(&true) {
                true if self.route.api.is_some_and(|api| api.is_safe) => {
                    format!("'{callee}' takes no promise")
                }
                true if self.asked.asks_for_safety() => ASKS_FOR_SAFETY.into(),
                true => format!("only a block could promise anything of the memory of '{callee}'"),
                // The loop may be ours, in the place of a builtin.
                false if is_written && self.asked.asks_for_safety() => ASKS_FOR_SAFETY.into(),
                false if is_written => {
                    format!(
                        "'{callee}' is written as a loop, and no promise makes it an instruction on {architecture}"
                    )
                }
                false if without_result? => {
                    format!("{architecture}'s {operation} cannot return the old value")
                }
                false if !self.is_known_architecture => {
                    format!("no promise gets a {operation} for {architecture} from this compiler")
                }
                false if is_shared => format!("{architecture} has no {operation} for shared memory"),
                false => format!("{architecture} has no {operation}"),
            });
        };
        let (needs, promises) = (keys(rows), setting(&keys(rows), true));
        let open = Key::MEMORY.into_iter().filter(|&key| promises.over(self.options).get(key).is_none());
        let rests_on_default = !is_native(specimen, promises.over(setting(&Vec::from_iter(open), false)))?;
        let list = |column: fn(&(Key, &'static str, &'static str)) -> &'static str| {
            Vec::from_iter(rows.iter().map(|&row| column(&PROMISES[row]))).join(" and ")
        };
        let (flaws, mut condition) = (list(|row| row.1), list(|row| row.2));
        let reason = match self.site.operation.name == "fsub" {
            _ if is_written => format!("'{callee}' is written as a loop, which only a promise replaces"),
            true if on_any_memory? => {
                format!("{architecture} has no {operation}, and only a promise makes it an add")
            }
            true => format!("{architecture} has no {operation}, and its add {flaws}"),
            false if on_any_memory? => {
                format!("this compiler uses {architecture}'s {operation} only under a promise")
            }
            false => {
                condition =
                    if rows.len() == 1 { "that does not matter here" } else { "neither matters here" }.into();
                format!("{architecture}'s {operation} {flaws}")
            }
        };
        if rests_on_default {
            condition += " and the memory is coarse-grained, as the compiler assumes";
        }
        let remedy = format!("if {condition}, {}", self.application(promises));
        Some(Advice { reason, remedy, needs, ..Advice::default() })
    }

    fn may_promise(&self, key: Key) -> bool {
        let api = self.route.api.unwrap_or_default();
        let is_out_of_reach = api.is_system && self.route.in_library && Key::MEMORY.contains(&key);
        // Asking for either kind of safe memory withdraws both promises.
        let refuses = |options: Options| {
            options.get(key) == Some(false) || (Key::MEMORY.contains(&key) && options.asks_for_safe_memory())
        };
        let is_refused = refuses(self.asked) && refuses(self.options);
        !(api.is_safe || is_out_of_reach || is_refused)
    }

    /// A weaker order or scope that drops a fence, and when it will do. The outer `None` is a trial's.
    fn weakening(&self, trials: &mut Trials) -> Option<Option<(&'static str, Options)>> {
        let api = self.route.api.unwrap_or_default();
        let is_lock = api.is_lock || LOCK_BUILTINS.iter().any(|part| self.builtin.contains(part));
        let is_unscoped =
            !api.is_system && UNSCOPED_BUILTINS.iter().any(|start| self.builtin.starts_with(start));
        let (fences, mut options) = (self.site.outcome.fences(), Options::default());
        let Some(specimen) =
            self.site.specimen.as_ref().filter(|_| !fences.is_empty() && !self.has_own_strength)
        else {
            return Some(None);
        };
        let condition = if self.site.operation.order == Some(Order::SeqCst) && !is_lock {
            options.order.ceiling = Some(Order::Relaxed);
            "it orders no other access"
        } else if self.site.operation.scope == Some(Scope::System) && is_unscoped {
            options.scope.ceiling = Some(Scope::Agent);
            "only this device's threads share it"
        } else {
            return Some(None);
        };
        let tried = trials.outcome(specimen, options.over(self.options))?;
        let is_cheaper = tried.fences().len() < fences.len() && !tried.instructions().is_empty();
        Some(is_cheaper.then_some((condition, options)))
    }

    /// The user cannot edit a system header.
    fn takes_a_flag(&self) -> bool {
        self.route.in_library || self.route.frame.as_ref().is_none_or(|frame| frame.place.is_none())
    }

    fn application(&self, mut options: Options) -> String {
        if self.takes_a_flag() {
            return format!("compile with -fatomic={}", self.spell(options));
        }
        options.set(Key::ThroughCalls, self.route.is_behind_calls.then_some(true));
        format!("wrap it in [[clang::atomic({})]]", self.spell(options))
    }

    fn spell(&self, options: Options) -> String {
        let keys = Key::PROMISES
            .into_iter()
            .chain([Key::ThroughCalls])
            .filter_map(|key| Some((key, options.get(key)?)));
        let valued = [
            ("scope", options.scope.ceiling.map(Scope::name)),
            ("order", options.order.ceiling.map(Order::name)),
        ];
        let valued = valued.into_iter().filter_map(|(name, value)| Some((name, value?)));
        if self.takes_a_flag() {
            let switches = keys.map(|(key, on)| (key.word(true), if on { "on" } else { "off" }));
            Vec::from_iter(switches.chain(valued).map(|(name, value)| format!("{name}:{value}"))).join(",")
        } else {
            let valued = valued.map(|(name, value)| format!("{name}({value})"));
            Vec::from_iter(keys.map(|(key, on)| key.word(on).to_owned()).chain(valued)).join(", ")
        }
    }
}

fn setting(keys: &[Key], on: bool) -> Options {
    let mut options = Options::default();
    keys.iter().for_each(|&key| options.set(key, Some(on)));
    options
}
