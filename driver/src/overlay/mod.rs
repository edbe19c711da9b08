//! The scaffolded copies that clang reads in place of the user's files.

mod remaps;

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use atomicc_parser::{EXPANDED_BLOCK, Scan, defines_any, scan, uses_are_valid};
use atomicc_rewrite::source::{self, Blocks, Substitution};
use bstr::ByteSlice;

use crate::cc1::{Cc1, Processor, SourceChanges, Stage};
use crate::inputs::Inputs;
use crate::scratch::Scratch;
use crate::{includes, process};
use remaps::{Remaps, has_separator};

pub const PREDEFINITION: &str = "-D__atomicc__=1";

const STANDARD_INPUT: &str = "<stdin>";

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
        if name == STANDARD_INPUT { Origin::StandardInput } else { Origin::File(name.to_owned()) }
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

/// How the guesses at a job's headers turned out.
#[derive(PartialEq, Eq)]
pub enum Guess {
    Right,
    TooMany,
    TooFew,
}

pub struct Overlay<'a> {
    inputs: &'a Inputs,
    seen: HashSet<PathBuf>,
    sources: Vec<Source>,
    precompiled: Vec<u8>,
    has_precompiled_blocks: bool,
    /// A run read a file that we could not find, and a block there must not pass in silence.
    has_unseen_files: bool,
}

impl<'a> Overlay<'a> {
    /// Takes in what the job's arguments name, and the headers that its input seems to include.
    pub fn new(job: &Cc1, inputs: &'a Inputs) -> Result<Self> {
        // A precompiled header keeps the names of its macros and files as plain text.
        let precompiled =
            job.values("-include-pch").last().and_then(|name| read_regular_file(job, name.as_ref()));
        let precompiled = precompiled.unwrap_or_default();
        let mut overlay = Overlay {
            inputs,
            seen: HashSet::new(),
            sources: Vec::new(),
            has_precompiled_blocks: precompiled.contains_str(EXPANDED_BLOCK),
            precompiled,
            has_unseen_files: false,
        };
        let input = input_name(job);
        let drained = overlay.drain(job).with_context(|| format!("cannot read '{}'", input.display()))?;
        if !job.reads_source() {
            return Ok(overlay);
        }
        let definitions =
            job.values("-D").map(|text| Source::new(Origin::Definition, text.as_bytes().to_vec(), false));
        overlay.sources.extend(definitions.flatten());

        let named = [input.to_owned()].into_iter().chain(includes::forced(job)).map(|path| (path, false));
        let guessed = includes::guessed(job, input, &drained).into_iter().chain(inputs.surprises(input));
        let mut pending: VecDeque<_> = named.chain(guessed.map(|path| (path, true))).collect();
        while let Some((path, is_guessed)) = pending.pop_front() {
            let Some(text) = overlay.read_once(job, &path) else { continue };
            pending.extend(includes::guessed(job, &path, &text).into_iter().map(|header| (header, true)));
            let source = Source::new(Origin::File(path), text, false);
            overlay.sources.extend(source.map(|source| Source { is_guessed, ..source }));
        }
        Ok(overlay)
    }

    /// Takes in an input that can be read only once, and returns its text.
    fn drain(&mut self, job: &Cc1) -> io::Result<Vec<u8>> {
        let input = input_name(job);
        let (origin, text) = if input == STANDARD_INPUT {
            let read = || {
                let mut text = Vec::new();
                io::stdin().read_to_end(&mut text).map(|_| text)
            };
            (Origin::StandardInput, self.inputs.drain(input, read)?)
        } else if job.reads_source()
            && job.locate(input).metadata().is_ok_and(|found| found.file_type().is_fifo())
        {
            (Origin::File(input.to_owned()), self.inputs.drain(input, || fs::read(job.locate(input)))?)
        } else {
            return Ok(Vec::new());
        };
        self.seen.insert(input.to_owned());
        self.sources.extend(Source::new(origin, text.clone(), true));
        Ok(text)
    }

    /// Takes in the files that a run read, and drops the wrong guesses.
    pub fn add_includes(&mut self, job: &Cc1, listed: Vec<Vec<PathBuf>>) -> Guess {
        let before = (self.has_blocks(), self.substitutions().is_empty());
        let is_listed = |path: &PathBuf| listed.iter().flatten().any(|other| other == path);
        self.sources.retain_mut(|source| match &source.origin {
            Origin::File(path) if std::mem::take(&mut source.is_guessed) && !is_listed(path) => {
                !self.seen.remove(path)
            }
            _ => true,
        });
        let had_too_many = before != (self.has_blocks(), self.substitutions().is_empty());

        let known = self.substitutions().len();
        for meanings in listed {
            for path in &meanings {
                let text = self.read_once(job, path);
                if let Some(source) =
                    text.and_then(|text| Source::new(Origin::File(path.clone()), text, false))
                {
                    self.inputs.add_surprise(input_name(job), path.clone());
                    self.sources.push(source);
                }
            }
            self.has_unseen_files |= !meanings.iter().any(|path| self.seen.contains(path));
        }
        match (self.substitutions().len() > known, had_too_many) {
            (true, _) => Guess::TooFew,
            (false, true) => Guess::TooMany,
            (false, false) => Guess::Right,
        }
    }

    /// The text of a file that is new to us.
    fn read_once(&mut self, job: &Cc1, path: &Path) -> Option<Vec<u8>> {
        let located = (!self.seen.contains(path)).then(|| job.locate(path))?;
        let is_file = located.metadata().ok()?.is_file();
        self.seen.insert(path.to_owned());
        is_file.then(|| fs::read(located).ok())?
    }

    /// Whether no text that it has seen concerns us.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn has_blocks(&self) -> bool {
        self.has_precompiled_blocks || self.sources.iter().any(|source| !source.scan.sites.is_empty())
    }

    /// Whether only the preprocessed text can tell that every block is valid.
    pub fn needs_expansion(&self, job: &Cc1) -> bool {
        // The list of a run leaves out the headers within modules.
        if self.has_unseen_files
            || (job.builds_header_modules() && job.processor() != Processor::Cpu)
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

    /// The job's arguments for a stage, with the overlay in place.
    pub fn arguments(
        &self,
        job: &Cc1,
        stage: Stage,
        blocks: Option<Blocks>,
        scratch: &Scratch,
    ) -> Result<Vec<OsString>> {
        let mut changes = SourceChanges::default();
        let mut remaps = Remaps { arguments: Vec::new(), scratch };
        for source in
            self.sources.iter().filter(|source| source.is_drained || source.original != source.text(blocks))
        {
            let text = source.text(blocks);
            let is_input = source.origin == Origin::named(input_name(job));
            // A module is built without the prelude, and shared with compiles that have other scaffolding.
            changes.includes_all_as_text |= !is_input && job.builds_header_modules();
            let language = job
                .language_before_preprocessing()
                .filter(|_| is_input && self.has_blocks() && !expands_preprocessed(job));
            match (&source.origin, language) {
                (Origin::Definition, _) => {
                    changes.definitions.insert(
                        OsString::from_vec(source.original.clone()),
                        OsString::from_vec(text.to_vec()),
                    );
                }
                (_, Some(language)) => {
                    let name = includes::first_marked_file(text).filter(|name| !has_separator(name));
                    let name = name.unwrap_or_else(|| input_name(job).to_owned());
                    remaps.add_virtual(&name, text)?;
                    changes.input = Some((language, name));
                }
                (Origin::File(path), None) if source.is_drained => remaps.add_virtual(path, text)?,
                (Origin::File(path), None) if !self.is_precompiled(job, path, blocks)? => {
                    remaps.add_real(job, path, text)?
                }
                _ => {}
            }
        }
        changes.includes_all_as_text |= matches!(stage, Stage::Expand) && job.builds_header_modules();
        if let Some(blocks) = blocks.filter(|_| self.has_blocks()) {
            remaps.add_prelude(job, blocks)?;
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

fn input_name<'a>(job: &'a Cc1) -> &'a Path {
    job.input().filter(|&input| input != "-").unwrap_or(Path::new(STANDARD_INPUT))
}

/// Never a pipe, which reading would drain or block on.
fn read_regular_file(job: &Cc1, path: &Path) -> Option<Vec<u8>> {
    Some(job.locate(path)).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok())
}
