//! A job's arguments with the overlay in place.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::Result;
use atomicc_rewrite::source::{self, Blocks, Marks};
use bstr::ByteSlice;

use super::remaps::{Remaps, has_separator};
use super::{Origin, Overlay, PREDEFINITION, input_name, read_regular_file};
use crate::cc1::{Cc1, SourceChanges, Stage};
use crate::scratch::Scratch;
use crate::{includes, process};

impl Overlay<'_> {
    /// `blocks` is `None` to leave the attributes as written.
    pub fn arguments(
        &self,
        job: &Cc1,
        stage: Stage,
        blocks: Option<Blocks>,
        marks: Marks,
        scratch: &Scratch,
    ) -> Result<Vec<OsString>> {
        let mut changes = SourceChanges::default();
        let mut remaps = Remaps { arguments: Vec::new(), scratch };
        let mut definitions = marks.definitions();
        if let Some(blocks) = blocks.filter(|_| self.has_blocks()) {
            definitions.extend(source::definitions(blocks, job.is_cxx()));
        }
        let input = Origin::named(input_name(job));
        let language = job
            .language_before_preprocessing()
            .filter(|_| !definitions.is_empty() && !expands_preprocessed(job));
        if let Some(language) = language {
            let held = self
                .sources
                .iter()
                .find(|source| source.origin == input)
                .map(|source| source.text(blocks).to_vec());
            let text = held.or_else(|| read_regular_file(job, input_name(job))).unwrap_or_default();
            let name = includes::first_marked_file(&text).filter(|name| !has_separator(name));
            let name = name.unwrap_or_else(|| input_name(job).to_owned());
            remaps.add_virtual(&name, &text)?;
            changes.input = Some((language, name));
        }
        // A module is built without the prelude, and shared with compiles that have other scaffolding.
        let mut needs_prelude_in_headers = marks.any() || matches!(stage, Stage::Expand);
        for source in
            self.sources.iter().filter(|source| source.is_drained || source.original != source.text(blocks))
        {
            let text = source.text(blocks);
            needs_prelude_in_headers |= source.origin != input;
            match &source.origin {
                origin if *origin == input && changes.input.is_some() => {}
                Origin::Definition => {
                    let [written, replaced] =
                        [&source.original[..], text].map(|text| OsString::from_vec(text.to_vec()));
                    changes.definitions.insert(written, replaced);
                }
                Origin::File(path) if source.is_drained => remaps.add_virtual(path, text)?,
                Origin::File(path) if !self.is_precompiled(job, path, blocks)? => {
                    remaps.add_real(job, path, text)?
                }
                _ => {}
            }
        }
        changes.includes_all_as_text = needs_prelude_in_headers && job.builds_header_modules();
        if !definitions.is_empty() {
            remaps.add_prelude(job, &definitions)?;
        }
        let mut arguments = job.arguments(stage, &changes);
        // The prelude goes before the job's own `-include`s, and our macro after its `-D`s, whose lines are numbered.
        arguments.splice(1..1, remaps.arguments);
        arguments.push(PREDEFINITION.into());
        Ok(arguments)
    }

    /// Clang refuses to remap a file that it has in precompiled form, where it is scaffolded already.
    fn is_precompiled(&self, job: &Cc1, path: &Path, blocks: Option<Blocks>) -> Result<bool> {
        let is_loaded = blocks.is_some_and(|blocks| blocks != Blocks::Named);
        Ok(is_loaded
            && self.precompiled.contains_str(std::path::absolute(job.locate(path))?.as_os_str().as_bytes()))
    }
}

/// From version 22 on, clang expands no macros in preprocessed input, not even the scaffolding's.
fn expands_preprocessed(job: &Cc1) -> bool {
    let probe = duct::cmd!(&job.job.program, "-cc1", "-fsyntax-only", "-x", "cpp-output", "-").unchecked();
    process::capture(probe.stdin_bytes("#define nothing\nnothing\n"))
        .is_ok_and(|output| output.status.success())
}
