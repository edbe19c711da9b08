//! Lanes that update one address combine their values, and one of them does the atomic.
//!
//! This runs on optimised IR, just before lowering. The atomic keeps its tag, which now says what was decided,
//! so it becomes the instruction or the loop that it would have been.

mod combine;
mod decision;
mod lanes;
mod uniformity;

use std::borrow::Cow;
use std::collections::HashMap;

pub use decision::{Memory, Site, can_combine};
pub use lanes::{Gpu, Lanes, Warp};

use crate::Error;
use crate::aggregation_state::Aggregation;
use crate::ir::{Atomic, Builder, Entity, Function, Kind, Module, Patch};
use crate::request::{Request, Strength};
use uniformity::LaneUniformity;

/// `ir` with every request for aggregation answered.
pub fn answer<'a>(ir: &'a str, gpu: &mut dyn Gpu) -> Result<Cow<'a, str>, Error> {
    if !Request::asks_for_aggregation(ir) {
        return Ok(ir.into());
    }
    let module = Module::parse(ir);
    let mut patch = Patch::new(&module);
    let is_concerned =
        |entity: &&Entity| entity.kind == Kind::Function && Request::asks_for_aggregation(entity.text);
    for entity in module.entities.iter().filter(is_concerned) {
        let mut function = Function::parse(entity.text);
        let mut builder = Builder::new(entity.text);
        let replacements = answer_in(&function, entity, &module, gpu, &mut builder)?;
        function.replace_lines(replacements);
        patch.declare(builder.declarations);
        patch.replace(entity, function.text());
    }
    Ok(patch.into_text().into())
}

/// The new text of each line that asks.
fn answer_in(
    function: &Function,
    entity: &Entity,
    module: &Module,
    gpu: &mut dyn Gpu,
    builder: &mut Builder,
) -> Result<HashMap<usize, String>, Error> {
    let is_kernel = module.is_kernel(entity);
    let (used, uniformity) = (function.used_values(), LaneUniformity::of(function, is_kernel));
    let (lanes, memory_of) = (gpu.lanes(module.attributes_of(entity)), gpu.memories(function, is_kernel));
    let mut replacements = HashMap::new();
    for (index, line) in function.lines.iter().enumerate() {
        let asked = Request::read(line)?.filter(|(_, request)| request.aggregation == Aggregation::Asked);
        let Some((atomic, mut request)) = asked else { continue };
        let site = Site {
            memory: memory_of(&atomic.pointer),
            is_result_used: used.has_result_of(line),
            is_address_uniform: uniformity.holds_for(&atomic.pointer.value),
            is_value_uniform: uniformity.holds_for(&atomic.value.value),
            atomic,
        };
        let text = match decision::decide(&site, lanes.as_deref(), gpu) {
            Ok(lanes) => {
                request.aggregation = Aggregation::Done;
                if request.strength == Strength::AsWritten {
                    request.strength = Strength::Changed;
                }
                builder.replace(line, &site.atomic.value.ty, |builder| {
                    combine::build(builder, lanes, &site, &request.tag())
                })
            }
            Err(obstacle) => {
                request.aggregation = Aggregation::Declined(obstacle);
                Atomic { scope: request.tag(), ..site.atomic }.in_place_of(line)
            }
        };
        replacements.insert(index, text);
    }
    Ok(replacements)
}
