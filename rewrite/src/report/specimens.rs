//! One instruction in a function of its own, with all that its lowering depends on and nothing of the program.

use std::ops::Range;

use crate::amdgpu::{CONSTANT, GENERIC, GLOBAL, pointer_builtin};
use crate::ir::lex::{replace_symbols, split_list};
use crate::ir::{
    Atomic, Call, Definitions, Entity, Fence, Function, Header, Module, Operand, UsedValues, address,
    attribute_list, function_pointer_type, split_result,
};

/// How the attachments start that a backend reads.
const ATTACHMENTS: [&str; 4] = ["!amdgpu.", "!atomic.", "!noalias.addrspace ", "!mmra "];

/// Parts of the names of the function attributes that it reads.
const ATTRIBUTES: [&str; 3] = ["denormal", "unsafe-fp-atomics", "+tgsplit"];

/// With one of these an update may leave memory as it is, and some backends make a load of it.
const NEUTRAL_VALUES: [&str; 2] = ["0", "-1"];

/// The types that describe a buffer or an image. Some backends crash on one that may differ between lanes.
const DESCRIPTORS: [&str; 3] = ["<4 x i32>", "<8 x i32>", "ptr addrspace(8)"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Specimen {
    parameters: Vec<Operand>,
    /// What precedes the instruction.
    cast: String,
    instruction: String,
    result_type: String,
    is_result_used: bool,
    pub attributes: String,
    /// The function that it calls.
    pub callee: Option<String>,
}

impl Specimen {
    /// Makes a parameter of `operand`.
    fn pass(&mut self, operand: &mut Operand) {
        operand.value = format!("%parameter{}", self.parameters.len());
        self.parameters.push(operand.clone());
    }

    /// The parameter is into `memory`, and is cast to the pointer's own type.
    fn pass_pointer(&mut self, memory: u32, pointer: &mut Operand, element: &str) {
        if memory == pointer.address_space() {
            return self.pass(pointer);
        }
        let mut origin = Operand::new(&pointer.pointer_type(element, memory), "");
        self.pass(&mut origin);
        self.cast = format!("  %pointer = addrspacecast {origin} to {}\n", pointer.ty);
        pointer.value = "%pointer".into();
    }

    pub fn without_result(&self) -> Specimen {
        Specimen { is_result_used: false, ..self.clone() }
    }

    /// With an add for a float subtract, which no hardware has.
    pub fn as_add(&self) -> Specimen {
        Specimen { instruction: self.instruction.replacen(" fsub ", " fadd ", 1), ..self.clone() }
    }

    /// `attributes` stands for [`Specimen::attributes`], and `suffix` follows the instruction.
    pub fn definition(&self, name: &str, attributes: &str, suffix: &str) -> String {
        let Specimen { cast, instruction, result_type: ty, .. } = self;
        let parameter = |Operand { ty, value }: &Operand| {
            format!("{ty}{} {value}", if DESCRIPTORS.contains(&&**ty) { " inreg" } else { "" })
        };
        let parameters = Vec::from_iter(self.parameters.iter().map(parameter)).join(", ");
        let (result, returned) = match (&**ty, self.is_result_used) {
            ("void", _) => ("", ""),
            (_, true) => ("%result = ", " %result"),
            (_, false) => ("%result = ", " undef"),
        };
        format!(
            "define {ty} {name}({parameters}) {attributes} {{\n{cast}  {result}{instruction}{suffix}\n  ret {ty}{returned}\n}}\n"
        )
    }
}

/// The function that specimens are taken from.
pub struct Surroundings<'a> {
    module: &'a Module<'a>,
    /// `None` where no pointer is traced to its memory.
    definitions: Option<Definitions<'a>>,
    used: UsedValues<'a>,
    attributes: String,
}

impl<'a> Surroundings<'a> {
    pub fn new(module: &'a Module<'a>, entity: &Entity, function: &'a Function) -> Self {
        let mut attributes = attribute_list(module.attributes_of(entity));
        attributes.retain(|attribute| ATTRIBUTES.iter().any(|part| attribute.contains(part)));
        let (definitions, used) = (Some(Definitions::of(function)), function.used_values());
        Surroundings { module, definitions, used, attributes: attributes.join(" ") }
    }

    /// As a backend sees them, which traces no pointer in a function that is not optimised.
    pub fn for_backend(
        module: &'a Module<'a>,
        entity: &Entity,
        function: &'a Function,
        optimises: bool,
    ) -> Self {
        let all = Surroundings::new(module, entity, function);
        let is_optimised = optimises && !module.attributes_of(entity).contains(" optnone ");
        Surroundings { definitions: all.definitions.filter(|_| is_optimised), ..all }
    }

    /// The address space that `pointer` is known to be into.
    pub fn memory_of(&self, pointer: &Operand) -> u32 {
        let traced = self.definitions.as_ref().and_then(|definitions| {
            definitions.judge_origins(pointer, |origin| {
                // Only the host writes constant memory, kernel arguments included, and it knows no other memory.
                let holder = definitions.get(&origin.value).and_then(address);
                let is_from_host = holder.is_some_and(|holder| holder.address_space() == CONSTANT);
                Some(if origin.address_space() == GENERIC && is_from_host {
                    GLOBAL
                } else {
                    origin.address_space()
                })
            })
        });
        traced.unwrap_or(pointer.address_space())
    }

    /// For an atomic, a fence or a call.
    pub fn specimen(&self, line: &str) -> Option<Specimen> {
        let is_result_used = self.used.has_result_of(line);
        let mut specimen = Specimen {
            parameters: Vec::new(),
            cast: String::new(),
            instruction: String::new(),
            result_type: "void".into(),
            is_result_used,
            attributes: self.attributes.clone(),
            callee: None,
        };
        if let Some(mut atomic) = Atomic::parse(line) {
            specimen.pass_pointer(self.memory_of(&atomic.pointer), &mut atomic.pointer, &atomic.value.ty);
            let is_neutral = atomic.is_rmw() && NEUTRAL_VALUES.contains(&&*atomic.value.value);
            if atomic.operation != "load" && !is_neutral {
                specimen.pass(&mut atomic.value);
            }
            atomic.comparison.iter_mut().for_each(|comparison| specimen.pass(&mut comparison.expected));
            atomic.attachments = self.attachments(line);
            (specimen.instruction, specimen.result_type) = (atomic.to_string(), atomic.result_type());
        } else if let Some(fence) = Fence::parse(line) {
            specimen.instruction = [vec![fence.to_string()], self.attachments(line)].concat().join(", ");
        } else {
            let call = Call::parse(line)?;
            let builtin = pointer_builtin(&call);
            let declaration = self.module.entity(call.callee).map(|callee| Header(callee.first_line()));
            let parameters = declaration.map(|header| header.parameters()).unwrap_or_default();
            let is_immediate =
                |index: usize| parameters.get(index).is_some_and(|text| text.contains(" immarg"));
            // An order or a scope is an integer that follows the operand.
            let arguments = call.arguments.iter().enumerate().map(|(index, &text)| {
                let mut operand = Operand::parse(text);
                let before = text.strip_suffix(&operand.value).unwrap_or(text);
                if let Some(rmw) = builtin.as_ref().filter(|_| index == 0) {
                    specimen.pass_pointer(self.memory_of(&operand), &mut operand, &rmw.value.ty);
                } else if index < 2 && call.arguments.len() > 1 && !is_immediate(index)
                    || operand.value.contains(['%', '@'])
                {
                    specimen.pass(&mut operand);
                }
                format!("{before}{}", operand.value)
            });
            let arguments = Vec::from_iter(arguments).join(", ");
            let start = split_result(&line[..call.callee_at]).1;
            specimen.instruction = format!("{start}{}({arguments})", call.callee);
            specimen.result_type = function_pointer_type(start, &[]).strip_suffix(" ()*")?.into();
            specimen.callee = Some(call.callee.into());
        }
        Some(specimen)
    }

    fn attachments(&self, line: &str) -> Vec<String> {
        read_attachments(line).map(|part| with_nodes_in_place(part, self.module)).collect()
    }
}

fn read_attachments(line: &str) -> impl Iterator<Item = &str> {
    split_list(line, b',').into_iter().filter(|part| ATTACHMENTS.iter().any(|start| part.starts_with(start)))
}

fn with_nodes_in_place(text: &str, module: &Module) -> String {
    let node = |span: Range<usize>| Some(with_nodes_in_place(module.metadata(&text[span])?, module));
    replace_symbols(text, b'!', node).into_owned()
}

/// A line of `module` that a backend reads in the same way in any other.
pub fn portable(line: &str, module: &Module) -> String {
    read_attachments(line)
        .fold(line.to_owned(), |line, part| line.replacen(part, &with_nodes_in_place(part, module), 1))
}
