//! Keeps the optimiser from what Enzyme and we have yet to see, and lets go afterwards.

use std::collections::HashSet;

use atomicc_parser::ENZYME_CALL;

use super::annotations::{ATTRIBUTES, has_attribute};
use super::blocks::is_call_attribute;
use crate::ir::lex::{split_list, symbols};
use crate::ir::{Atomic, Entity, Header, Kind, Module, Patch, attribute_list};
use crate::request::Request;
use crate::resolve::is_device_library;

/// We made the function `noinline`.
const HELD: &str = "\"atomicc.held\"";
/// It had been `alwaysinline`.
const WAS_FORCED: &str = "\"atomicc.alwaysinline\"";
/// Enzyme knows it by its name or its address, so it is neither inlined nor copied.
const KNOWN: &str = "\"atomicc.known\"";

/// The variable that takes a held function's address, so that its parameters stay.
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
    let registered = registered_functions(&module);
    let is_typed = module.has_typed_pointers();
    for (index, entity) in
        module.entities.iter().enumerate().filter(|(_, entity)| entity.kind == Kind::Function)
    {
        let (mut header, body) = (entity.first_line().to_owned(), &entity.text[entity.first_line().len()..]);
        let group = module.attributes_of(entity);
        let is_annotated = has_attribute(&header) || has_attribute(group);
        let is_known = is_math(entity.name)
            || registered.contains(entity.name)
            || group.contains("\"enzyme_") && !is_annotated;
        if is_known || is_annotated {
            let mut attributes = attribute_list(group);
            keep_from_inlining(&mut attributes);
            attributes.extend(is_known.then_some(KNOWN));
            let ty = if is_typed { Header(&header).pointer_type() } else { "ptr".into() };
            patch.append(format!("{HOLDER}{index} = addrspace(1) global {ty} {}", entity.name));
            header = Header(&header).with_attributes(&patch.add_attributes(&attributes));
        } else if !body.contains(" fadd ") {
            continue;
        }
        patch.replace(entity, header + &String::from_iter(body.split_inclusive('\n').map(set_apart)));
    }
    patch.into_text()
}

/// Enzyme differentiates a device library's functions by name, and cannot differentiate their bodies.
fn is_math(name: &str) -> bool {
    is_device_library(name) && ["@__nv_", "@__ocml_"].iter().any(|prefix| name.starts_with(prefix))
}

/// Those with a custom derivative, or with one of Enzyme's other annotations.
fn registered_functions<'a>(module: &Module<'a>) -> HashSet<&'a str> {
    let registers = |entity: &&Entity| {
        entity.kind == Kind::Variable
            && (entity.name.contains(ENZYME_CALL) || entity.name == "@llvm.global.annotations")
    };
    let names =
        |entity: &Entity<'a>| symbols(entity.text, b'@').map(|name| &entity.text[name]).collect::<Vec<_>>();
    module.entities.iter().filter(registers).flat_map(names).collect()
}

fn set_apart(line: &str) -> String {
    let is_untagged = line.contains(" atomicrmw ") && !Request::is_in(line);
    match is_untagged.then(|| Atomic::parse(line.trim_end())).flatten().filter(is_accumulation) {
        Some(atomic) => {
            Atomic { scope: format!("{WRITTEN}{}", atomic.scope), ..atomic }.in_place_of(line) + "\n"
        }
        None => line.to_owned(),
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
    let holders = |line: &str| line.starts_with(HOLDER).then(String::new);
    let loosened = edit_attributes(&edit_lines(ir, holders), |attributes| {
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
    edit_attributes(ir, |attributes| {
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
