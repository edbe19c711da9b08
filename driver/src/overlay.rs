//! The scaffolded copies that clang reads in place of the user's files, for all the jobs of one input.

use std::collections::{HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use atomicc_parser::{EXPANDED_BLOCK, Scan, defines_any, scan, uses_are_valid};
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

impl Origin {
    /// By the name that clang gives it.
    fn named(name: &Path) -> Origin {
        if name == Path::new("<stdin>") { Origin::StandardInput } else { Origin::File(name.to_owned()) }
    }
}

struct Source {
    origin: Origin,
    scan: Scan,
    original: Vec<u8>,
    scaffolded: Vec<u8>,
    /// With the attributes as written, for `-E`.
    answered: Vec<u8>,
    /// Clang cannot read it for itself any more.
    is_drained: bool,
    /// No run has been seen to read it yet.
    is_guessed: bool,
}

impl Source {
    /// `None` for a text that does not concern us.
    fn new(origin: Origin, original: Vec<u8>, is_drained: bool) -> Option<Source> {
        let scan = scan(&original);
        (is_drained || scan.needs_expansion || !scan.sites.is_empty() || !scan.feature_tests.is_empty()).then(
            || {
                let (scaffolded, answered) =
                    (source::scaffold(&original, &scan), source::answer_feature_tests(&original, &scan));
                Source { origin, scan, original, scaffolded, answered, is_drained, is_guessed: false }
            },
        )
    }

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
    has_precompiled_blocks: bool,
    /// A run read a file that we could not find, and a block there must not pass in silence.
    has_unseen_files: bool,
}

impl Overlay {
    /// Takes in what the job's arguments name, and the headers that its input seems to include.
    pub fn add_arguments(&mut self, job: &Cc1) -> Result<()> {
        let input = job.input().filter(|input| *input != Path::new("-"));
        if input.is_none() && self.seen.insert("-".into()) {
            let mut text = Vec::new();
            io::stdin().read_to_end(&mut text).context("cannot read standard input")?;
            self.sources.extend(Source::new(Origin::StandardInput, text, true));
        }
        if !job.reads_source() {
            return Ok(());
        }
        for definition in job.values("-D").map(OsStr::as_bytes) {
            if self.held_definition(definition).is_none() {
                self.sources.extend(Source::new(Origin::Definition, definition.to_vec(), false));
            }
        }

        let named = input.map(Path::to_owned).into_iter().chain(includes::forced(job));
        let mut pending: VecDeque<_> = named.map(|path| (path, false)).collect();
        while let Some((path, is_guessed)) = pending.pop_front() {
            let Some((text, is_pipe)) = self.read_once(job, &path) else { continue };
            pending.extend(includes::guessed(job, &path, &text).into_iter().map(|header| (header, true)));
            self.sources.extend(
                Source::new(Origin::File(path), text, is_pipe).map(|source| Source { is_guessed, ..source }),
            );
        }

        // A precompiled header keeps the names of its macros and files as plain text.
        let precompiled = job.values("-include-pch").last().map(|name| job.locate(name.as_ref()));
        self.precompiled = precompiled.and_then(|path| fs::read(path).ok()).unwrap_or_default();
        self.has_precompiled_blocks = self.precompiled.contains_str(EXPANDED_BLOCK);
        Ok(())
    }

    /// Takes in the files that a run read, and drops the wrong guesses. True if that run has to be done again.
    pub fn add_includes(&mut self, job: &Cc1, listed: Vec<Vec<PathBuf>>) -> bool {
        let before = (self.has_blocks(), self.substitutions().is_empty());
        let is_listed = |path: &PathBuf| listed.iter().flatten().any(|other| other == path);
        self.sources.retain_mut(|source| match &source.origin {
            Origin::File(path) if std::mem::take(&mut source.is_guessed) && !is_listed(path) => {
                !self.seen.remove(path)
            }
            _ => true,
        });
        let had_too_much = before != (self.has_blocks(), self.substitutions().is_empty());

        let known = self.substitutions().len();
        for meanings in listed {
            self.has_unseen_files |=
                !meanings.iter().any(|path| self.seen.contains(path) || job.locate(path).exists());
            for path in meanings {
                let text = self.read_once(job, &path);
                self.sources.extend(text.and_then(|(text, _)| Source::new(Origin::File(path), text, false)));
            }
        }
        had_too_much || self.substitutions().len() > known
    }

    /// The text of a file that is new to us, and whether it came from a pipe.
    fn read_once(&mut self, job: &Cc1, path: &Path) -> Option<(Vec<u8>, bool)> {
        let located = (!self.seen.contains(path)).then(|| job.locate(path))?;
        let kind = located.metadata().ok()?.file_type();
        self.seen.insert(path.to_owned());
        let is_pipe = kind.is_fifo() && job.input() == Some(path);
        (kind.is_file() || is_pipe).then(|| Some((fs::read(located).ok()?, is_pipe)))?
    }

    pub fn has_blocks(&self) -> bool {
        self.has_precompiled_blocks || self.sources.iter().any(|source| !source.scan.sites.is_empty())
    }

    /// Whether only the preprocessed text can tell that every block is valid.
    pub fn needs_expansion(&self, job: &Cc1) -> bool {
        if self.has_unseen_files
            || self.has_precompiled_blocks
            || self.sources.iter().any(|source| source.scan.needs_expansion)
        {
            return true;
        }
        let macros: Vec<_> =
            self.sources.iter().flat_map(|source| &source.scan.block_macros).map(String::as_str).collect();
        let sites = self.sources.iter().flat_map(|source| &source.scan.sites);
        let callees = Vec::from_iter(
            sites.flat_map(|site| &site.within).map(|(name, _)| name.as_str()).collect::<HashSet<_>>(),
        );
        if macros.is_empty() && callees.is_empty() {
            return false;
        }
        let is_valid = |text: &[u8]| uses_are_valid(text, &macros) && !defines_any(text, &callees);
        let mut files = self.seen.iter().filter_map(|path| read_regular_file(job, path));
        let definitions =
            job.values("-D").filter_map(|definition| Some(definition.as_bytes().split_once_str("=")?.1));
        let drained =
            self.sources.iter().filter(|source| source.is_drained).map(|source| &source.original[..]);
        !(files.all(|text| is_valid(&text)) && definitions.chain(drained).all(is_valid))
    }

    /// Leaves as written the attributes in the arguments of a macro on this line. True if there are any.
    pub fn leave_as_written(&mut self, file: &Path, line: usize) -> bool {
        let origin = Origin::named(file);
        let Some(source) = self.sources.iter_mut().find(|source| source.origin == origin) else {
            return false;
        };
        let is_on_line = |offset: usize| source.original[..offset].find_iter("\n").count() + 1 == line;
        let before = source.scan.sites.len();
        source.scan.sites.retain(|site| !site.within.iter().any(|&(_, offset)| is_on_line(offset)));
        source.scaffolded = source::scaffold(&source.original, &source.scan);
        source.scan.sites.len() < before
    }

    pub fn substitutions(&self) -> Vec<Substitution<'_>> {
        let changed = self.sources.iter().filter(|source| source.original != source.scaffolded);
        changed
            .map(|source| Substitution { original: &source.original, scaffolded: &source.scaffolded })
            .collect()
    }

    /// The user's text of a file that clang names.
    pub fn original(&self, job: &Cc1, name: &Path) -> Option<Vec<u8>> {
        let origin = Origin::named(name);
        let held = self.sources.iter().find(|source| source.origin == origin);
        held.map(|source| source.original.clone()).or_else(|| read_regular_file(job, name))
    }

    /// In the methods below, `blocks` is `None` to leave the attributes as written.
    pub fn standard_input(&self, blocks: Option<Blocks>) -> Option<&[u8]> {
        self.sources
            .iter()
            .find(|source| source.origin == Origin::StandardInput)
            .map(|source| source.text(blocks))
    }

    fn held_definition(&self, written: &[u8]) -> Option<&Source> {
        self.sources.iter().find(|source| source.origin == Origin::Definition && source.original == written)
    }

    pub fn definition(&self, written: &OsStr, blocks: Option<Blocks>) -> OsString {
        let source = self.held_definition(written.as_bytes());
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
        for source in
            self.sources.iter().filter(|source| source.is_drained || source.original != source.text(blocks))
        {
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
        let Some(blocks) = blocks.filter(|_| self.has_blocks()) else { return Ok(arguments) };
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

/// Never a pipe, which reading would drain or block on.
fn read_regular_file(job: &Cc1, path: &Path) -> Option<Vec<u8>> {
    Some(job.locate(path)).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok())
}
