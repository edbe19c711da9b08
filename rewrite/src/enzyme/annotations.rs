//! Turns `annotate("enzyme_noatomic")` into an attribute of its function or parameter.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use atomicc_parser::{ANNOTATIONS, misplacement_message};

use super::{Presence, REVERSE_MODES, has_function, hold};
use crate::ir::lex::{split_list, split_type, symbols};
use crate::ir::{
    Call, Entity, Function, Header, Kind, Module, Operand, Patch, address, attribute_list, opcode,
    split_result, stored,
};
use crate::marker::string;
use crate::{Location, Notice, Severity};

/// Both are written, since a newer Enzyme knows the second.
pub const ATTRIBUTES: [&str; 2] = ["\"enzyme_noatomic\"", "\"enzyme_elementwise_read\""];

const ON_GLOBALS: &str = "@llvm.global.annotations";
const ON_VARIABLE: &str = "@llvm.var.annotation";
const ON_FIELD: &str = "@llvm.ptr.annotation";

pub fn has_attribute(text: &str) -> bool {
    ATTRIBUTES.iter().any(|attribute| text.contains(attribute))
}

/// Whether the function or one of its parameters is.
pub fn is_annotated(module: &Module, function: &Entity) -> bool {
    has_attribute(function.first_line()) || has_attribute(module.attributes_of(function))
}

/// Also returns an error for each annotation that is on something else.
pub fn to_attributes(ir: &str, presence: Presence) -> (Cow<'_, str>, Vec<Notice>) {
    if !ANNOTATIONS.iter().any(|name| ir.contains(&format!("c\"{name}\\00\""))) {
        return (ir.into(), Vec::new());
    }
    let module = Module::parse(ir);
    let mut reader = Reader { module: &module, patch: Patch::new(&module), errors: Vec::new() };
    let annotated = reader.take_global_annotations();
    // Inlining would lose the attribute before an Enzyme that runs later sees it.
    let stays_whole = presence == Presence::Absent && has_function(&module, &REVERSE_MODES);
    for (_, entity) in module.functions() {
        if !annotated.contains(entity.name) && !entity.text.contains(".annotation") {
            continue;
        }
        let mut function = Function::parse(entity.text);
        let has_parameters = reader.take_local_annotations(&mut function);
        let mut attributes = attribute_list(module.attributes_of(entity));
        attributes.extend(ATTRIBUTES.iter().filter(|_| annotated.contains(entity.name)));
        if has_parameters || annotated.contains(entity.name) {
            if stays_whole {
                hold::keep_from_inlining(&mut attributes);
            }
            function.header =
                Header(&function.header).with_attributes(&reader.patch.add_attributes(&attributes)).into();
            reader.patch.replace(entity, function.text());
        }
    }
    (reader.patch.into_text().into(), reader.errors)
}

struct Reader<'a> {
    module: &'a Module<'a>,
    patch: Patch<'a>,
    errors: Vec<Notice>,
}

impl<'a> Reader<'a> {
    /// Every kind of annotation has these fields: what it is on, its text, its file and its line.
    fn is_ours(&self, fields: &[&str]) -> bool {
        let text = fields.get(1).and_then(|field| string(field, self.module));
        fields.len() > 3 && text.is_some_and(|text| ANNOTATIONS.iter().any(|name| name.as_bytes() == text))
    }

    fn refuse(&mut self, fields: &[&str], subject: &str) {
        let place = string(fields[2], self.module).zip(Operand::parse(fields[3]).value.parse().ok());
        self.errors.push(Notice {
            location: place.map(|(file, line)| Location::of_line(file, line)),
            severity: Severity::Error,
            message: misplacement_message(subject),
        });
    }

    /// Returns the names of the annotated functions.
    fn take_global_annotations(&mut self) -> BTreeSet<&'a str> {
        let mut functions = BTreeSet::new();
        let Some((list, before, mut entries, after)) = self.module.entity(ON_GLOBALS).and_then(array) else {
            return functions;
        };
        entries.retain(|entry| {
            let fields = structure_fields(split_type(entry).1);
            if !self.is_ours(&fields) {
                return true;
            }
            match symbols(fields[0], b'@').next().and_then(|name| self.module.entity(&fields[0][name])) {
                Some(entity) if entity.kind != Kind::Variable => _ = functions.insert(entity.name),
                _ => self.refuse(&fields, "a variable"),
            }
            false
        });
        let kept = entries.first().map(|first| {
            format!(
                "{before} global [{} x {}] [{}]{after}",
                entries.len(),
                split_type(first).0,
                entries.join(", ")
            )
        });
        self.patch.replace(list, kept.unwrap_or_default());
        functions
    }

    /// True if a parameter has one.
    fn take_local_annotations(&mut self, function: &mut Function) -> bool {
        let mut header = function.header.to_string();
        // What each value is a copy of, and what each stack slot holds so far.
        let mut copies: HashMap<String, String> = HashMap::new();
        let mut contents: HashMap<String, String> = HashMap::new();
        let mut pointer_slots = BTreeSet::new();
        function.lines.retain(|line| {
            let (result, instruction) = split_result(line);
            let original = |value: &str| copies.get(value).map_or(value, String::as_str).to_owned();
            let operand = || Some(Operand::parse(instruction.split_once(' ')?.1.rsplit_once(" to ")?.0));
            let slot = address(line).map(|pointer| original(&pointer.value));
            let copied = match opcode(line) {
                "alloca" => {
                    let ty = split_type(&instruction["alloca ".len()..]).0;
                    pointer_slots
                        .extend(result.filter(|_| Operand::new(ty, "").is_pointer()).map(str::to_owned));
                    None
                }
                "bitcast" | "addrspacecast" => operand().map(|operand| original(&operand.value)),
                "load" => slot.and_then(|slot| contents.get(&slot).cloned()),
                "store" => {
                    contents.extend(slot.zip(stored(line).map(|value| original(&value))));
                    None
                }
                _ => None,
            };
            let call = Call::parse(line).filter(|call| self.is_ours(&call.arguments));
            match call {
                Some(call) if call.callee.starts_with(ON_FIELD) => self.refuse(&call.arguments, "a field"),
                // Only a parameter's slot is filled before it is annotated.
                Some(call) if call.callee.starts_with(ON_VARIABLE) => {
                    let slot = original(&Operand::parse(call.arguments[0]).value);
                    match contents.get(&slot).filter(|_| pointer_slots.contains(&slot)) {
                        Some(parameter) => header = with_annotated_parameter(&header, parameter),
                        None => self.refuse(&call.arguments, "a variable, or a parameter of another type"),
                    }
                    return false;
                }
                _ => copies.extend(result.map(str::to_owned).zip(copied)),
            }
            true
        });
        let is_annotated = header != function.header;
        function.header = header.into();
        is_annotated
    }
}

/// A variable that holds an array: itself, the text before its type, its items, and the text after them.
fn array<'a>(entity: &'a Entity<'a>) -> Option<(&'a Entity<'a>, &'a str, Vec<&'a str>, &'a str)> {
    let (before, rest) = entity.text.split_once(" global ")?;
    let rest = split_type(rest).1;
    let items = *split_list(rest, b',').first()?;
    Some((
        entity,
        before,
        split_list(items.strip_prefix('[')?.strip_suffix(']')?, b','),
        &rest[items.len()..],
    ))
}

fn structure_fields(structure: &str) -> Vec<&str> {
    split_list(structure.trim_start_matches('{').trim_end_matches('}'), b',')
}

fn with_annotated_parameter(header: &str, name: &str) -> String {
    let found = symbols(header, b'%').filter(|span| &header[span.clone()] == name).last();
    match found.map(|span| header.split_at(span.start)) {
        Some((before, after)) if !before.ends_with(&format!("{} ", ATTRIBUTES[1])) => {
            format!("{before}{} {after}", ATTRIBUTES.join(" "))
        }
        _ => header.to_owned(),
    }
}
