//! Which memory a pointer is into. The backend works that out too, but does not tell inline PTX.

use super::{GENERIC, GLOBAL, LOCAL};
use crate::ir::lex::split_list;
use crate::ir::{Definitions, Function, Header, Operand};

pub struct Memories<'a> {
    definitions: Definitions<'a>,
    /// Empty for any other function.
    kernel_parameters: Vec<&'a str>,
}

impl<'a> Memories<'a> {
    pub fn of(function: &'a Function, is_kernel: bool) -> Self {
        let kernel_parameters = if is_kernel { Header(&function.header).parameters() } else { Vec::new() };
        Memories { definitions: Definitions::of(function), kernel_parameters }
    }

    pub fn address_space(&self, pointer: &Operand) -> u32 {
        self.definitions
            .judge_origins(pointer, |origin| self.address_space_of_origin(origin))
            .unwrap_or(GENERIC)
    }

    /// The host can only give a kernel pointers to global memory.
    fn address_space_of_origin(&self, origin: &Operand) -> Option<u32> {
        let definition = self.definitions.get(&origin.value).unwrap_or_default();
        match (self.kernel_parameter(origin), definition.split_once(' ')) {
            _ if origin.address_space() != GENERIC => Some(origin.address_space()),
            (Some(parameter), _) => (!parameter.contains(" byval(")).then_some(GLOBAL),
            (_, Some(("alloca", _))) => Some(LOCAL),
            (_, Some(("load", operands))) => {
                let is_from_host = |holder: &Operand| {
                    let parameter = self.kernel_parameter(holder)?;
                    (parameter.contains(" byval(") && parameter.contains(" readonly ")).then_some(GLOBAL)
                };
                self.definitions
                    .judge_origins(&Operand::parse(split_list(operands, b',').get(1)?), is_from_host)
            }
            _ => None,
        }
    }

    fn kernel_parameter(&self, value: &Operand) -> Option<&'a str> {
        let is_it =
            |parameter: &&str| parameter.strip_suffix(&value.value).is_some_and(|rest| rest.ends_with(' '));
        self.kernel_parameters.iter().copied().find(is_it)
    }
}
