//! Governs a virtual call, or a call through a function pointer.

use atomicc_parser::Key;

use super::{Instances, Site};
use crate::ir::{Builder, Call, Header, Operand, function_pointer_type};

impl Instances<'_> {
    /// Makes the call go to the governed copy of whichever function the pointer holds.
    /// The pointer itself never holds that copy, so no promise travels with it.
    pub(super) fn redirect_pointer(&mut self, site: &Site, builder: &mut Builder) -> Option<String> {
        let through_calls = site.blocks.over(site.context.caller).get(Key::ThroughCalls) == Some(true);
        let needs_local_copy = !self.settings.is_whole_program && !self.settings.flags.is_empty();
        let call =
            (through_calls || needs_local_copy).then(|| Call::parse(site.line))?.filter(Call::is_indirect)?;
        let (before, after) =
            (&site.line[..call.callee_at], &site.line[call.callee_at + call.callee.len()..]);
        let signature = function_pointer_type(before, &call.arguments);
        let is_typed = self.graph.module.has_typed_pointers();
        let address_space = before
            .split(' ')
            .skip_while(|word| *word != "call")
            .take_while(|word| *word != "ptr")
            .find(|word| word.starts_with("addrspace("));
        let (cast, ty) = match address_space {
            _ if is_typed => ("bitcast", signature.clone()),
            Some(address_space) => ("addrspacecast", format!("ptr {address_space}")),
            None => ("bitcast", "ptr".to_owned()),
        };

        let mut candidates = Vec::new();
        for &index in &self.graph.pointees {
            let header = Header(self.entity(index).first_line());
            // A typed `this` differs between a virtual function and its overrides.
            let fits = if is_typed {
                header.parameters().len() == call.arguments.len()
            } else {
                header.pointer_type() == signature
            };
            if fits && !self.is_kernel(index) {
                let own_type = if is_typed { header.pointer_type() } else { "ptr".to_owned() };
                let names = [self.address_of(index)?, self.callee(index, site)?];
                if names[0] != names[1] {
                    candidates.push(names.map(|name| format!("{cast} ({own_type} {name} to {ty})")));
                    self.compared.insert(index);
                }
            }
        }
        let pointer = Operand::new(&ty, call.callee);
        Some(builder.precede(|builder| {
            let target = candidates.iter().fold(pointer.clone(), |otherwise, [held, governed]| {
                let matches = builder.value("i1", format!("icmp eq {pointer}, {held}"));
                builder.value(&ty, format!("select {matches}, {ty} {governed}, {otherwise}"))
            });
            format!("{before}{}{after}", target.value)
        }))
    }
}
