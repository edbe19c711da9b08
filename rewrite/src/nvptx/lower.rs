//! Turns each tagged atomic, and each fence, into PTX.

use std::collections::HashMap;
use std::io::Write;

use atomicc_parser::Key;

use super::acquires::Acquires;
use super::lanes::Nvptx;
use super::memory::Memories;
use super::spell::{Circumstances, Speller};
use super::{SHARED, Target, assembly};
use crate::ir::{Builder, Entity, Fence, Function, Kind, Module, Patch, flushes_denormals, has_fence};
use crate::request::{Request, Stance};
use crate::{Error, Notice, aggregate, api, cas_loop, stand_ins};

/// Replaces every tag that [`crate::resolve()`] put in `ir`. Returns the blocks that cannot be honoured.
pub fn lower(ir: &str, target: &Target, output: &mut dyn Write) -> Result<Vec<Notice>, Error> {
    let ir = stand_ins::reveal(ir)?;
    let ir = aggregate::answer(&ir, &mut Nvptx(target))?;
    let module = Module::parse(&ir);
    let speller = Speller { target, module: &module };
    let acquires = Acquires::of(&module);
    let mut patch = Patch::new(&module);
    let mut notices = Vec::new();
    let is_concerned = |text| Request::is_in(text) || has_fence(text) || assembly::has_demand(text);
    for entity in
        module.entities.iter().filter(|entity| entity.kind == Kind::Function && is_concerned(entity.text))
    {
        let mut function = Function::parse(entity.text);
        notices.extend(assembly::judge_demands(&mut function.lines, &api::display_name(entity.name)));
        let mut builder = Builder::new(entity.text);
        let replacements = spell(&function, entity, &speller, &acquires, &mut builder)?;
        function.replace_lines(replacements);
        patch.declare(builder.declarations);
        patch.replace(entity, function.text());
    }
    patch.write(output)?;
    Ok(notices)
}

/// The new text of each line that changes.
fn spell(
    function: &Function,
    entity: &Entity,
    speller: &Speller,
    acquires: &Acquires,
    builder: &mut Builder,
) -> Result<HashMap<usize, String>, Error> {
    let memories = Memories::of(function, speller.module.is_kernel(entity));
    let used = function.used_values();
    let before_acquires = acquires.lines_before(function, entity);
    let keeps_denormals = !flushes_denormals(speller.module.attributes_of(entity));
    let mut replacements = HashMap::new();
    for (index, line) in function.lines.iter().enumerate() {
        if let Some(fence) = Fence::parse(line).filter(|_| !speller.target.shows_ir) {
            let text = builder.replace(line, "void", |builder| {
                speller.fence(builder, &fence);
                None
            });
            replacements.insert(index, text);
        }
        let Some((mut atomic, request)) = Request::read(line)? else { continue };
        let has_stand_in = !request.operation.is_empty();
        if has_stand_in {
            atomic.operation = request.operation;
        }
        let address_space = memories.address_space(&atomic.pointer);
        // The instruction flushes denormals, except in shared memory.
        let may_flush = matches!(&*atomic.operation, "fadd" | "fsub")
            && atomic.value.ty == "float"
            && address_space != SHARED;
        let circumstances = Circumstances {
            address_space,
            may_only_write: !used.has_result_of(line) && !before_acquires.contains(&index),
            needs_loop: may_flush
                && keeps_denormals
                && request.stances.promises(&[Stance::Refused]).has(Key::IgnoreDenormalMode),
        };
        let is_known = !atomic.is_rmw() || atomic.value.is_pointer() || cas_loop::supports(&atomic);
        if !is_known {
            return Err(Error::unreadable(line));
        }
        let text = builder.replace(line, &atomic.result_type(), |builder| {
            match speller.target.shows_ir && !has_stand_in {
                true if circumstances.needs_loop => cas_loop::build(builder, &atomic, &Builder::atomic),
                true => builder.atomic(&atomic),
                false => speller.atomic(builder, &atomic, circumstances),
            }
        });
        replacements.insert(index, text);
    }
    Ok(replacements)
}
