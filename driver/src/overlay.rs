//! The scaffolded copies that clang reads in place of the user's files, for all the jobs of one input.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use atomicc_parser::{EXPANDED_BLOCK, scan};
use atomicc_rewrite::source::{self, Blocks, Substitution};
use bstr::ByteSlice;

use crate::cc1::{Action, Cc1};
use crate::scratch::Scratch;
use crate::{cache, includes};

/// Clang leaves a file of this name out of depfiles.
const PRELUDE_NAME: &str = "<built-in>";

const ALLOW_LINE_MARKERS: &str = "#if __has_warning(\"-Wgnu-line-marker\")\n#pragma clang diagnostic ignored \"-Wgnu-line-marker\"\n#endif\n";

#[derive(Debug, PartialEq, Eq)]
enum Origin {
    File(PathBuf),
    StandardInput,
    /// A `-D` option.
    Definition,
}

struct Source {
    origin: Origin,
    original: Vec<u8>,
    scaffolded: Vec<u8>,
    /// With the attributes as written, for `-E`.
    answered: Vec<u8>,
}

impl Source {
    fn text(&self, blocks: Option<Blocks>) -> &[u8] {
        if blocks.is_some() { &self.scaffolded } else { &self.answered }
    }
}

#[derive(Default)]
pub struct Overlay {
    seen: HashSet<PathBuf>,
    sources: Vec<Source>,
    /// The precompiled header of the current job.
    precompiled: Vec<u8>,
    pub has_blocks: bool,
    /// Only the preprocessed text can tell whether every block is valid.
    pub needs_expansion: bool,
}

impl Overlay {
    /// Takes in what the job's arguments name.
    pub fn add_arguments(&mut self, job: &Cc1) -> Result<()> {
        match job.input() {
            Some(input) if input != Path::new("-") => _ = self.add_file(job, input),
            _ if self.seen.insert("-".into()) => {
                let mut text = Vec::new();
                io::stdin().read_to_end(&mut text).context("cannot read standard input")?;
                self.add(Origin::StandardInput, text, true);
            }
            _ => {}
        }
        if !job.reads_source() {
            return Ok(());
        }
        for definition in job.values("-D") {
            self.add(Origin::Definition, definition.as_bytes().to_vec(), false);
        }
        for header in includes::forced(job) {
            self.add_file(job, &header);
        }
        // A precompiled header keeps the names of its macros and files as plain text.
        self.precompiled = job
            .values("-include-pch")
            .last()
            .and_then(|name| fs::read(job.locate(name.as_ref())).ok())
            .unwrap_or_default();
        self.has_blocks |= self.precompiled.contains_str(EXPANDED_BLOCK);
        Ok(())
    }

    /// Takes in the files that a run read. True if that run has to be done again.
    pub fn add_includes(&mut self, job: &Cc1, list: &[u8]) -> bool {
        let before = (self.sources.len(), self.needs_expansion);
        for meanings in includes::listed(list, job) {
            let found = meanings.iter().filter(|path| self.add_file(job, path)).count();
            // A block in a file that we cannot see must not pass in silence.
            self.needs_expansion |= found == 0;
        }
        before != (self.sources.len(), self.needs_expansion)
    }

    /// False if there is no such file.
    fn add_file(&mut self, job: &Cc1, path: &Path) -> bool {
        if self.seen.contains(path) {
            return true;
        }
        let located = job.locate(path);
        let Ok(kind) = located.metadata().map(|metadata| metadata.file_type()) else { return false };
        self.seen.insert(path.to_owned());
        let is_piped_input = kind.is_fifo() && job.input() == Some(path);
        if job.reads_source() && (kind.is_file() || is_piped_input) {
            self.add(Origin::File(path.to_owned()), fs::read(located).unwrap_or_default(), is_piped_input);
        }
        true
    }

    /// `is_drained` says that clang cannot read the text for itself any more.
    fn add(&mut self, origin: Origin, original: Vec<u8>, is_drained: bool) {
        let scan = scan(&original);
        self.has_blocks |= !scan.sites.is_empty();
        self.needs_expansion |= scan.needs_expansion;
        if is_drained || !scan.sites.is_empty() || !scan.feature_tests.is_empty() {
            let (scaffolded, answered) =
                (source::scaffold(&original, &scan), source::answer_feature_tests(&original, &scan));
            self.sources.push(Source { origin, original, scaffolded, answered });
        }
    }

    pub fn substitutions(&self) -> Vec<Substitution<'_>> {
        let changed = self.sources.iter().filter(|source| source.original != source.scaffolded);
        changed
            .map(|source| Substitution { original: &source.original, scaffolded: &source.scaffolded })
            .collect()
    }

    /// The user's text of a file that clang names.
    pub fn original(&self, job: &Cc1, name: &Path) -> Option<Vec<u8>> {
        let origin =
            if name == Path::new("<stdin>") { Origin::StandardInput } else { Origin::File(name.to_owned()) };
        let held = self.sources.iter().find(|source| source.origin == origin);
        held.map(|source| source.original.clone()).or_else(|| {
            Some(job.locate(name)).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok())
        })
    }

    /// In the methods below, `blocks` is `None` to leave the attributes as written.
    pub fn standard_input(&self, blocks: Option<Blocks>) -> Option<&[u8]> {
        self.sources
            .iter()
            .find(|source| source.origin == Origin::StandardInput)
            .map(|source| source.text(blocks))
    }

    pub fn definition(&self, written: &OsStr, blocks: Option<Blocks>) -> OsString {
        let source = self
            .sources
            .iter()
            .find(|source| source.origin == Origin::Definition && source.original == written.as_bytes());
        source.map_or_else(|| written.to_owned(), |source| OsString::from_vec(source.text(blocks).to_vec()))
    }

    /// The arguments that put the overlay in place. They go before the job's own `-include`s.
    pub fn arguments(&self, job: &Cc1, blocks: Option<Blocks>, scratch: &Scratch) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        let mut remap = |name: &Path, text: &[u8]| -> Result<()> {
            let copy = scratch.write("source", text)?;
            arguments
                .extend(["-remap-file".into(), [name.as_os_str(), copy.as_os_str()].join(OsStr::new(";"))]);
            Ok(())
        };
        for source in &self.sources {
            let Origin::File(path) = &source.origin else { continue };
            // Clang refuses to remap a file that it has in precompiled form, where it is scaffolded already.
            let loads_precompiled = blocks.is_some_and(|blocks| blocks != Blocks::Named);
            if loads_precompiled
                && self
                    .precompiled
                    .contains_str(std::path::absolute(job.locate(path))?.as_os_str().as_bytes())
            {
                continue;
            }
            let mut name = path.clone();
            // The flag splits at `;`, but takes any name of the same file.
            if path.as_os_str().as_bytes().contains(&b';') {
                name = scratch.reserve("link");
                std::os::unix::fs::symlink(std::path::absolute(job.locate(path))?, &name)?;
            }
            remap(&name, source.text(blocks))?;
        }
        let Some(blocks) = blocks.filter(|_| self.has_blocks) else { return Ok(arguments) };
        let mut prelude = source::prelude(blocks);
        if job.language_before_preprocessing().is_some() {
            prelude += ALLOW_LINE_MARKERS;
        }
        let name = if job.action() == Action::PrecompileHeader {
            // Every compile that uses the header reads this file again.
            cache::lasting_file("prelude", prelude.as_bytes())
                .context("cannot precompile a header that has atomic blocks")?
        } else {
            remap(&Path::new(".").join(PRELUDE_NAME), prelude.as_bytes())?;
            PRELUDE_NAME.into()
        };
        arguments.extend(["-include".into(), name.into()]);
        Ok(arguments)
    }
}
