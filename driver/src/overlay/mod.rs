//! The scaffolded copies that clang reads in place of the user's files.

mod arguments;
mod guesses;
mod remaps;

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use atomicc_parser::{
    EXPANDED_BLOCK, EnzymeUse, Options, Scan, annotation_uses_are_valid, defines_any, scan, uses_are_valid,
};
use atomicc_rewrite::source::{self, Blocks, MARKS_WITNESS, Substitution};
use bstr::ByteSlice;

use crate::cache::Version;
use crate::cc1::{Cc1, Processor};
use crate::includes;
use crate::inputs::Inputs;
pub use remaps::mentions_prelude;

pub const PREDEFINITION: &str = "-D__atomicc__=1";

const STANDARD_INPUT: &str = "<stdin>";

#[derive(Debug, PartialEq, Eq, Hash)]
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
        (is_drained || scan.enzyme.is_called || scan.has_findings()).then(|| {
            let (scaffolded, answered) =
                (source::scaffold(&original, &scan), source::answer_feature_tests(&original, &scan));
            Source { origin, scan, original, scaffolded, answered, is_drained, is_guessed: false }
        })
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
    /// With the version that was read, for a regular file.
    seen: HashMap<PathBuf, Option<Version>>,
    sources: Vec<Source>,
    precompiled: Vec<u8>,
    has_precompiled_blocks: bool,
    pub has_precompiled_marks: bool,
    /// A guess, from the words in the input and in the headers that it seems to include.
    pub may_have_atomics: bool,
    /// The options of the blocks in the preprocessed text, once that has been read.
    pub expanded_options: Vec<Options>,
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
            seen: HashMap::new(),
            sources: Vec::new(),
            has_precompiled_blocks: precompiled.contains_str(EXPANDED_BLOCK),
            has_precompiled_marks: precompiled.contains_str(MARKS_WITNESS),
            may_have_atomics: false,
            expanded_options: Vec::new(),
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
        let mut vendors = HashSet::new();
        overlay.may_have_atomics = guesses::suggests_atomics(&drained);
        while let Some((path, is_guessed)) = pending.pop_front() {
            let Some(text) = overlay.read_once(job, &path) else { continue };
            let headers = includes::guessed(job, &path, &text);
            if vendors.contains(&path) || guesses::is_vendors(&path) {
                vendors.extend(headers.iter().cloned());
            } else if job.processor() == Processor::Nvptx && !overlay.may_have_atomics {
                overlay.may_have_atomics = guesses::suggests_atomics(&text);
            }
            pending.extend(headers.into_iter().map(|header| (header, true)));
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
        self.seen.insert(input.to_owned(), None);
        self.sources.extend(Source::new(origin, text.clone(), true));
        Ok(text)
    }

    /// Takes in the files that a run read, and drops the wrong guesses.
    pub fn add_includes(&mut self, job: &Cc1, listed: Vec<Vec<PathBuf>>) -> Guess {
        let before = (self.has_blocks(), self.substitutions().is_empty());
        let all_listed: HashSet<_> = listed.iter().flatten().collect();
        self.sources.retain_mut(|source| match &source.origin {
            Origin::File(path) if std::mem::take(&mut source.is_guessed) && !all_listed.contains(path) => {
                self.seen.remove(path).is_none()
            }
            _ => true,
        });
        let had_too_many = before != (self.has_blocks(), self.substitutions().is_empty());

        // An edit since we read a file may have added a block, which clang would pass over.
        let held: HashSet<_> = self.sources.iter().map(|source| &source.origin).collect();
        self.seen.retain(|path, read| {
            read.is_none_or(|read| job.locate(path).metadata().is_ok_and(|now| Version::of(&now) == read))
                || held.contains(&Origin::File(path.clone()))
        });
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
            self.has_unseen_files |= !meanings.iter().any(|path| self.seen.contains_key(path));
        }
        match (self.substitutions().len() > known, had_too_many) {
            (true, _) => Guess::TooFew,
            (false, true) => Guess::TooMany,
            (false, false) => Guess::Right,
        }
    }

    /// The text of a file that is new to us.
    fn read_once(&mut self, job: &Cc1, path: &Path) -> Option<Vec<u8>> {
        let located = (!self.seen.contains_key(path)).then(|| job.locate(path))?;
        let found = located.metadata().ok()?;
        let is_file = found.is_file();
        self.seen.insert(path.to_owned(), is_file.then(|| Version::of(&found)));
        is_file.then(|| fs::read(located).ok())?
    }

    /// Whether no text that it has seen concerns us.
    pub fn is_empty(&self) -> bool {
        self.sources.iter().all(|source| !source.is_drained && !source.scan.has_findings())
    }

    pub fn enzyme_use(&self) -> EnzymeUse {
        // A precompiled header does not keep its strings as text.
        let precompiled = EnzymeUse::of(&self.precompiled);
        let precompiled = EnzymeUse { is_annotated: precompiled != EnzymeUse::default(), ..precompiled };
        self.sources.iter().fold(precompiled, |found, source| found.or(source.scan.enzyme))
    }

    pub fn has_blocks(&self) -> bool {
        self.has_precompiled_blocks || self.sources.iter().any(|source| !source.scan.sites.is_empty())
    }

    /// The options of each block, with `None` for those that only the preprocessed text can tell.
    pub fn block_options(&self) -> impl Iterator<Item = Option<Options>> {
        let written = self.sources.iter().flat_map(|source| &source.scan.sites).map(|site| site.options);
        let unknown = self.has_precompiled_blocks.then_some(None);
        written.chain(unknown).chain(self.expanded_options.iter().copied().map(Some))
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
        let annotating = self.sources.iter().flat_map(|source| &source.scan.annotation_macros);
        let annotating: Vec<_> = annotating.map(String::as_str).collect();
        if macros.is_empty() && callees.is_empty() && annotating.is_empty() {
            return false;
        }
        let is_valid = |text: &[u8]| {
            uses_are_valid(text, &macros)
                && annotation_uses_are_valid(text, &annotating)
                && !defines_any(text, &callees)
        };
        let mut files = self.seen.keys().filter_map(|path| read_regular_file(job, path));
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

    /// `blocks` is `None` to leave the attributes as written.
    pub fn standard_input(&self, blocks: Option<Blocks>) -> Option<&[u8]> {
        self.sources
            .iter()
            .find(|source| source.origin == Origin::StandardInput)
            .map(|source| source.text(blocks))
    }
}

fn input_name<'a>(job: &'a Cc1) -> &'a Path {
    job.input().filter(|&input| input != "-").unwrap_or(Path::new(STANDARD_INPUT))
}

/// Never a pipe, which reading would drain or block on.
fn read_regular_file(job: &Cc1, path: &Path) -> Option<Vec<u8>> {
    Some(job.locate(path)).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok())
}
