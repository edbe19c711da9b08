//! Keeps the optimiser from what Enzyme and we have yet to see, and lets go afterwards.

use std::borrow::Cow;

use super::annotations::{ATTRIBUTES, is_annotated};
use super::blocks::is_call_attribute;
use super::exact::{narrow_vector_reads, without_speculation};
use super::known;
use super::math::{self, Companion};
use crate::ir::lex::split_list;
use crate::ir::{Atomic, Entity, Function, Header, Module, Patch, attribute_list};
use crate::reach::reachable;

/// We made the function `noinline`.
const HELD: &str = "\"atomicc.held\"";
/// It had been `alwaysinline`.
const WAS_FORCED: &str = "\"atomicc.alwaysinline\"";
/// Enzyme knows it by its name or its address, so it is neither inlined nor copied.
const KNOWN: &str = "\"atomicc.known\"";

/// The variable that takes a held function's address, so that it and its parameters stay.
pub const HOLDER: &str = "@atomicc.held.";

/// It starts the scope of a user's add that has no tag, which Enzyme's own would otherwise look like.
const WRITTEN: &str = "atomicc.written.";

pub fn keep_from_inlining(attributes: &mut Vec<&str>) {
    if attributes.contains(&"noinline") {
        return;
    }
    attributes.iter_mut().filter(|word| **word == "alwaysinline").for_each(|word| *word = WAS_FORCED);
    attributes.extend(["noinline", HELD]);
}

pub fn is_known_to_enzyme(module: &Module, function: &Entity) -> bool {
    module.attributes_of(function).contains(KNOWN)
}

/// Whether Enzyme made this add.
pub fn is_accumulation(atomic: &Atomic) -> bool {
    atomic.operation == "fadd" && !atomic.scope.starts_with("atomicc")
}

pub fn hold(ir: &str) -> String {
    let module = Module::parse(ir);
    let mut patch = Patch::new(&module);
    let known = known::functions(&module);
    let is_annotated = |function: &Entity| is_annotated(&module, function);
    let covered = reachable(
        module.functions().filter(|(_, entity)| is_annotated(entity)).map(|(index, _)| index),
        |index| module.mentions(module.entities[index].text),
    );
    let mut held = Vec::new();
    for (index, entity) in module.functions() {
        let is_held = known.contains(entity.name) || is_annotated(entity);
        if !is_held && !covered.contains(&index) && !entity.text.contains(" atomicrmw fadd ") {
            continue;
        }
        let mut function = Function::parse(entity.text);
        if is_held {
            let mut attributes = attribute_list(module.attributes_of(entity));
            keep_from_inlining(&mut attributes);
            attributes.extend(known.contains(entity.name).then_some(KNOWN));
            function.header =
                Header(&function.header).with_attributes(&patch.add_attributes(&attributes)).into();
            held.push((entity.name.to_owned(), Header(entity.first_line()).pointer_type()));
        }
        function.lines.iter_mut().for_each(set_apart);
        if covered.contains(&index) {
            narrow_vector_reads(&mut function);
            patch.replace(entity, without_speculation(&function.text()));
        } else {
            patch.replace(entity, function.text());
        }
    }
    // Enzyme would declare the C library's name itself, with a linkage that no declaration may have.
    for Companion { in_library, in_c, ty, parameters, .. } in math::companions(&module) {
        for name in [in_library, in_c].into_iter().filter(|name| module.entity(name).is_none()) {
            patch.append(format!("declare {ty} {name}({parameters})"));
            held.push((name, format!("{ty} ({parameters})*")));
        }
    }
    let is_typed = module.has_typed_pointers();
    for (number, (name, ty)) in held.iter().enumerate() {
        patch.append(format!(
            "{HOLDER}{number} = addrspace(1) global {} {name}",
            if is_typed { ty } else { "ptr" }
        ));
    }
    patch.into_text()
}

fn set_apart(line: &mut Cow<str>) {
    let atomic = line.contains(" atomicrmw ").then(|| Atomic::parse(line)).flatten();
    if let Some(atomic) = atomic.filter(is_accumulation) {
        *line = Atomic { scope: format!("{WRITTEN}{}", atomic.scope), ..atomic }.in_place_of(line).into();
    }
}

/// Removes what clang adds for ThinLTO, whose pipeline we borrow because it stops before unrolling and vectorising.
pub fn without_summary(ir: &str) -> String {
    let flag = ir.lines().find(|line| line.starts_with('!') && line.contains(", !\"EnableSplitLTOUnit\", "));
    let flag = flag.and_then(|line| line.split(' ').next());
    edit_lines(ir, |line| match line.strip_prefix("!llvm.module.flags = !{") {
        Some(list) => {
            let mut flags = split_list(list.trim_end_matches('}'), b',');
            flags.retain(|other| Some(*other) != flag);
            Some(format!("!llvm.module.flags = !{{{}}}", flags.join(", ")))
        }
        None => line.starts_with('^').then(String::new),
    })
}

/// Lets the annotated functions be inlined before they are differentiated, now that their reads are marked.
pub fn loosen(ir: &str) -> String {
    let loosened = edit_attributes(ir, |attributes| {
        // What was inferred of the code does not hold of its gradient, which may call `malloc`.
        attributes.retain(|word| {
            !word.starts_with("\"amdgpu-no-") && !ATTRIBUTES.contains(word) && !is_call_attribute(word)
        });
        if attributes.contains(&HELD) && !attributes.contains(&KNOWN) {
            attributes.iter_mut().filter(|word| **word == "noinline").for_each(|word| *word = "alwaysinline");
        }
    });
    edit_lines(&loosened, |line| {
        let without = |line: String, attribute: &&str| line.replace(&format!(" {attribute}"), "");
        line.starts_with("define ").then(|| ATTRIBUTES.iter().fold(line.to_owned(), without))
    })
}

pub fn release(ir: &str) -> String {
    let holders = |line: &str| line.starts_with(HOLDER).then(String::new);
    edit_attributes(&edit_lines(ir, holders), |attributes| {
        if attributes.contains(&HELD) && !attributes.contains(&"optnone") {
            attributes.retain(|word| !matches!(*word, "noinline" | "alwaysinline"));
            attributes.extend(attributes.contains(&WAS_FORCED).then_some("alwaysinline"));
        }
        attributes.retain(|word| ![HELD, WAS_FORCED, KNOWN].contains(word));
    })
}

/// Gives the users' adds their scopes back.
pub fn restore_scopes(ir: &str) -> String {
    ir.replace(&format!(" syncscope(\"{WRITTEN}\")"), "")
        .replace(&format!("syncscope(\"{WRITTEN}"), "syncscope(\"")
}

fn edit_lines(ir: &str, edit: impl Fn(&str) -> Option<String>) -> String {
    ir.lines().fold(String::with_capacity(ir.len()), |text, line| {
        text + edit(line).as_deref().unwrap_or(line) + "\n"
    })
}

fn edit_attributes(ir: &str, edit: impl Fn(&mut Vec<&str>)) -> String {
    edit_lines(ir, |line| {
        let (name, group) = line.strip_prefix("attributes ")?.split_once(" = ")?;
        let mut attributes = attribute_list(group);
        edit(&mut attributes);
        // LLVM takes a group that is not defined for an empty one, and refuses one that is defined so.
        Some(if attributes.is_empty() {
            String::new()
        } else {
            format!("attributes {name} = {{ {} }}", attributes.join(" "))
        })
    })
}
