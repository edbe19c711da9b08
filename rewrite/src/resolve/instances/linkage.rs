//! Which copy of a function other files, and pointers, get to see.
//!
//! Each function has one public copy and one address. Where the linker may pick that copy for other
//! files, it takes no promise from the flags, and this file's calls go to a file-local one.

use atomicc_parser::Options;

use super::Instances;
use crate::api::Api;
use crate::ir::lex::replace_symbols;
use crate::ir::{Kind, Linkage};
use crate::resolve::context::Context;

impl Instances<'_> {
    pub(super) fn is_kernel(&self, index: usize) -> bool {
        self.graph.module.is_kernel(self.entity(index))
    }

    /// Whether another file's copy of this function may differ from ours.
    pub(super) fn differs_by_file(&self, index: usize) -> bool {
        self.graph.reaches_atomic[index]
            && (self.graph.reaches_block[index] || !self.settings.flags.is_empty())
    }

    pub(super) fn linkage(&self, index: usize) -> Linkage {
        match self.entity(index).linkage {
            Linkage::Instantiated | Linkage::Replaceable if self.settings.is_whole_program => Linkage::Strong,
            Linkage::Inline if self.settings.is_whole_program && self.graph.has_label_addresses[index] => {
                Linkage::Strong
            }
            linkage => linkage,
        }
    }

    /// A copy would bypass the linker's choice, or jump to the original's labels.
    pub(super) fn cannot_be_copied(&self, index: usize) -> bool {
        self.linkage(index) == Linkage::Replaceable || self.graph.has_label_addresses[index]
    }

    /// The context of the copy that keeps the function's name and linkage.
    pub(super) fn public_context(&self, index: usize) -> Context {
        if self.is_kernel(index) {
            return Context::default()
                .continuing(self.settings.target_regions.around(self.entity(index).name));
        }
        let is_merged_by_linker = matches!(self.linkage(index), Linkage::Inline | Linkage::Instantiated);
        self.context_for_anyone(index, is_merged_by_linker && self.differs_by_file(index))
    }

    fn context_for_anyone(&self, index: usize, is_shared: bool) -> Context {
        Context::unconstrained(is_shared).calling(
            Api::of(self.entity(index).name),
            Options::default(),
            self.settings.flags,
        )
    }

    /// The instance that a pointer to this function holds.
    pub(super) fn address_of(&mut self, index: usize) -> Option<String> {
        let context = if self.settings.is_whole_program {
            self.context_for_anyone(index, false)
        } else {
            self.public_context(index)
        };
        self.instance(index, context, None)
    }

    /// Asks for the instances that must exist, and returns the new text of variables that point to functions.
    pub(super) fn add_roots(&mut self, concerned: &[usize]) -> Vec<(usize, String)> {
        for &index in concerned {
            if self.is_kernel(index) || !matches!(self.linkage(index), Linkage::Local | Linkage::Inline) {
                self.instance(index, self.public_context(index), None);
            }
        }
        let entities = self.graph.module.entities.iter().enumerate();
        let mut variables = Vec::new();
        for (index, entity) in
            entities.filter(|(_, entity)| matches!(entity.kind, Kind::Variable | Kind::Alias))
        {
            let keeps_symbols = entity.kind == Kind::Alias || entity.name.starts_with("@llvm.");
            let original = self.outlines.renumber_label_addresses(entity.text, self.graph.module);
            let text = replace_symbols(&original, b'@', |name| {
                let used = self.graph.module.index_of(&original[name])?;
                if keeps_symbols {
                    self.instance(used, self.public_context(used), None)
                } else {
                    self.address_of(used)
                }
            });
            variables.extend((text != entity.text).then(|| (index, text.into_owned())));
        }
        variables
    }
}
