//! Records an atomic's options on it, before the optimiser runs.

use atomicc_parser::{Key, Options, Order, Scope};

use super::architectures::Architecture;
use super::probe::UNSAFE_FP_ATTRIBUTE;
use super::{SHARED, Target, builtins, metadata, rules, scopes, spellings};
use crate::aggregate;
use crate::aggregation_state::Aggregation;
use crate::ir::{Atomic, Builder, Call, Fence, attachment, with_attachment};
use crate::request::{Promises, Request, Stances, Strength, Tags};
use crate::tagging::{self, Ask};
use crate::{Error, stand_ins};

pub struct Tagger<'a> {
    target: &'a Target,
    architecture: &'static Architecture,
    tags: Tags,
}

impl tagging::Tagger for Tagger<'_> {
    fn tag(&mut self, line: &str, ask: &Ask, builder: &mut Builder) -> Result<Option<String>, Error> {
        if let Some(call) = Call::parse(line) {
            return builtins::pointer_builtin(&call)
                .map_or(Ok(None), |rmw| self.tag_builtin(line, rmw, ask, builder));
        }
        if Fence::parse(line).is_some() || (ask.options.is_empty() && self.target.ir_input.is_none()) {
            return Ok(None);
        }
        let mut atomic = Atomic::parse(line).ok_or_else(|| Error::unreadable(line))?;
        let strength = scopes::settle(&mut atomic, ask);
        if !atomic.is_rmw() {
            return Ok((strength != Strength::AsWritten).then(|| atomic.in_place_of(line)));
        }
        let attached = metadata::take(&mut atomic);
        let mut options = ask.options;
        let mut has_promise = options.makes_a_promise();
        // Nothing in IR is a front end's default: its producer means what it wrote.
        if let Some(input) = &self.target.ir_input {
            let is_unsafe_fp = atomic.is_floating_point()
                && (input.is_unsafe_fp || ask.attributes.contains(UNSAFE_FP_ATTRIBUTE));
            has_promise |= is_unsafe_fp;
            options =
                promising(options, |key| attached.has(key) || (is_unsafe_fp && key != Key::NoRemoteMemory));
        }
        let operation = match &*atomic.operation {
            "add" => "add",
            "fsub" if has_promise => "fadd",
            _ => ask.written.stands_for,
        };
        let is_asked = options.names_a_promise() || Aggregation::asked_by(options) == Aggregation::Asked;
        if strength == Strength::AsWritten && operation != "fadd" && !is_asked {
            return Ok(None);
        }
        self.attach(atomic, options, attached, strength, operation, line)
    }

    fn shortfall<'a>(&self, line: &'a str, options: Options) -> Option<&'a str> {
        let instructions = builtins::fixed_instructions(&Call::parse(line)?);
        let has_scope = |rmw: &Atomic, scope| {
            let wanted = Atomic { scope: scopes::name_of(scope).into(), ..rmw.clone() };
            self.architecture.dialect.is_none_or(|dialect| line.contains(dialect.scope_operand(&wanted)))
        };
        let is_too_narrow = |rmw: &Atomic| {
            let floor = options.scope.floor.filter(|&floor| floor >= Scope::Agent);
            floor.is_some_and(|floor| !has_scope(rmw, floor) && !has_scope(rmw, Scope::System))
        };
        let falls_short = |rmw: &Atomic| {
            options.strengthens_order() || is_too_narrow(rmw) || self.is_ruled_out(rmw, options)
        };
        instructions.into_iter().find(|(_, rmw)| falls_short(rmw)).map(|(name, _)| name)
    }

    fn has_tags(&self) -> bool {
        !self.tags.is_empty()
    }
}

impl<'a> Tagger<'a> {
    pub fn new(target: &'a Target) -> Self {
        Tagger { target, architecture: Architecture::named(&target.architecture), tags: Tags::default() }
    }

    fn attach(
        &mut self,
        rmw: Atomic,
        options: Options,
        assumed: Promises,
        strength: Strength,
        operation: &str,
        line: &str,
    ) -> Result<Option<String>, Error> {
        let request = Request {
            stances: Stances::new(options, |key| assumed.has(key)),
            strength,
            aggregation: Aggregation::asked_by(options),
            operation: operation.into(),
            scope: rmw.scope.clone(),
        };
        self.tags.attach(&request, rmw, line).map(Some)
    }

    /// A builtin has no scope to carry a tag in, and its backend ignores its order.
    fn tag_builtin(
        &mut self,
        line: &str,
        mut rmw: Atomic,
        ask: &Ask,
        builder: &mut Builder,
    ) -> Result<Option<String>, Error> {
        let strength = scopes::settle(&mut rmw, ask);
        let is_ruled_out = self.is_ruled_out(&rmw, ask.options);
        let is_shared = rmw.pointer.address_space() == SHARED;
        // Lowering has to be able to give the instruction back.
        let is_aggregated = Aggregation::asked_by(ask.options) == Aggregation::Asked
            && aggregate::can_combine(&rmw)
            && (rules::has_instruction(&rmw, false, self.architecture)
                || (is_shared && rmw.operation == "fadd"));
        // A pair has no builtin for shared memory on every architecture, so its loop is left to lowering.
        if is_ruled_out && !is_aggregated && !rmw.value.ty.starts_with('<') {
            return Ok(Some(builder.replace(line, &rmw.value.ty, |builder| {
                spellings::safe_loop(builder, &rmw, self.architecture, builtins::on_shared_memory)
            })));
        }
        let lacks_scope =
            self.architecture.dialect.is_some_and(|dialect| !dialect.scope_operand(&rmw).is_empty());
        let needs_scope = strength != Strength::AsWritten && lacks_scope && rmw.is_floating_point();
        if is_ruled_out || is_aggregated || (needs_scope && !is_shared) {
            let (options, name) =
                (promising(ask.options, |_| true), stand_ins::name_for(&rmw).unwrap_or_default());
            let tagged = self.attach(rmw, options, Promises::default(), strength, name, line)?;
            return Ok((tagged.as_deref().and_then(Atomic::parse))
                .map(|rmw| builder.replace(line, &rmw.value.ty, |builder| stand_ins::emit(builder, &rmw))));
        }
        let needs_fences = rmw.order != Order::Relaxed && ask.options.asks_for_safety();
        Ok(needs_fences.then(|| {
            let [release, acquire] = [Order::Release, Order::Acquire].map(|half| {
                spellings::fence(&rmw, half)
                    .map(|fence| with_attachment(&format!("  {fence}"), "!dbg", attachment(line, "!dbg")))
            });
            Vec::from_iter(release.into_iter().chain([line.to_owned()]).chain(acquire)).join("\n")
        }))
    }

    fn is_ruled_out(&self, rmw: &Atomic, options: Options) -> bool {
        rules::needs_loop(rmw, Stances::new(options, |_| true), false, self.architecture)
    }
}

/// `options`, and the promises that the code makes itself, as far as no request for safety withdraws them.
fn promising(options: Options, is_made: impl Fn(Key) -> bool) -> Options {
    let mut made = Options::default();
    Key::PROMISES.into_iter().for_each(|key| made.set(key, is_made(key).then_some(true)));
    options.over(made.without_promises(if options.asks_for_safe_memory() { &Key::MEMORY } else { &[] }))
}
