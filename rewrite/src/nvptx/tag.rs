//! Settles each atomic's order and scope, and marks it as ours to lower, before the optimiser runs.

use atomicc_parser::Scope;

use super::{assembly, name_of, scope_named};
use crate::Error;
use crate::aggregation_state::Aggregation;
use crate::ir::{Atomic, Builder, Call, Fence, Operand, location};
use crate::request::{Request, Stances, Strength, Tags};
use crate::stand_ins::STAND_IN;
use crate::tagging::{self, Ask};

/// What CUDA's `atomicInc` and `atomicDec` are up to clang 20. LLVM 14 lacks these operations.
const INTRINSICS: [(&str, &str); 2] =
    [("@llvm.nvvm.atomic.load.inc.32", "uinc_wrap"), ("@llvm.nvvm.atomic.load.dec.32", "udec_wrap")];

pub fn is_atomic_call(line: &str) -> bool {
    INTRINSICS.iter().any(|row| line.contains(row.0)) || assembly::has_atomic(line)
}

#[derive(Default)]
pub struct Tagger {
    tags: Tags,
    has_demands: bool,
}

impl tagging::Tagger for Tagger {
    fn tag(&mut self, line: &str, ask: &Ask, _: &mut Builder) -> Result<Option<String>, Error> {
        if let Some(fence) = Fence::parse(line) {
            let named = ask.written.scope.map(|scope| Fence { scope: name_of(scope), ..fence });
            return Ok(named.map(|named| line.replacen(&fence.to_string(), &named.to_string(), 1)));
        }
        let (mut atomic, operation) = match Call::parse(line) {
            None => (Atomic::parse(line).ok_or_else(|| Error::unreadable(line))?, ask.written.stands_for),
            Some(call) => {
                match (INTRINSICS.iter().find(|row| call.callee.starts_with(row.0)), &call.arguments[..]) {
                    (Some(row), [pointer, value]) => {
                        let [pointer, value] = [pointer, value].map(|text| Operand::parse(text));
                        let attachments = Vec::from_iter(location(line).map(str::to_owned));
                        (
                            Atomic {
                                attachments,
                                ..Atomic::relaxed(STAND_IN, pointer, value, name_of(Scope::Agent))
                            },
                            row.1,
                        )
                    }
                    _ => {
                        let demanding = assembly::demand(line, ask.options, ask.origin);
                        self.has_demands |= demanding.is_some();
                        return Ok(demanding);
                    }
                }
            }
        };
        ask.set_orders(&mut atomic);
        let request = Request {
            stances: Stances::new(ask.options, |_| false),
            strength: Strength::Changed,
            aggregation: Aggregation::asked_by(ask.options),
            operation: operation.into(),
            scope: name_of(ask.scope(scope_named(&atomic.scope))).into(),
        };
        self.tags.attach(&request, atomic, line).map(Some)
    }

    fn has_tags(&self) -> bool {
        !self.tags.is_empty() || self.has_demands
    }
}
