//! The jobs that clang's driver would run, as it lists them for `-###`.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use crate::args::{self, CommandLine};
use crate::cc1::Cc1;
use crate::locate::Compiler;
use crate::scratch::Scratch;
use crate::{process, response, unit_id};

/// Makes the driver print the assembly file that it writes, and deletes again, for a HIP link.
const DUMP_HIP_STUB: &str = "-fhip-dump-offload-linker-script";
const HIP_STUB_START: &str = "#       HIP Object Generator";
const HIP_STUB_EXTENSION: &str = ".mcin";

/// These hold a copy of the driver's command line.
const RECORDING_FLAGS: [&str; 2] = ["-record-command-line", "-dwarf-debug-flags"];

struct Tool {
    /// A whole part of its file's name.
    program: &'static str,
    /// An argument that tells this use of the program from others.
    marker: Option<&'static str>,
    /// What the driver calls it on failure, if not by its file's name.
    name: Option<&'static str>,
    output_flags: &'static [&'static str],
    /// It reads no job's output that its arguments do not name.
    names_all_inputs: bool,
}

impl Tool {
    const fn for_device(program: &'static str, output_flags: &'static [&'static str]) -> Tool {
        Tool { program, marker: None, name: None, output_flags, names_all_inputs: true }
    }

    const fn called(program: &'static str, name: &'static str) -> Tool {
        Tool { program, marker: None, name: Some(name), output_flags: &["-o"], names_all_inputs: false }
    }
}

/// The first that fits counts.
const TOOLS: [Tool; 12] = [
    Tool { marker: Some("-flavor"), names_all_inputs: true, ..Tool::called("lld", "amdgcn-link") },
    Tool::for_device("ptxas", &["--output-file"]),
    Tool::for_device("fatbinary", &["--create"]),
    Tool::for_device("offload-bundler", &["-output=", "-outputs="]),
    Tool::for_device("offload-packager", &["-o"]),
    Tool::for_device("offload-binary", &["-o"]),
    Tool {
        marker: Some("--emit-fatbin-only"),
        names_all_inputs: true,
        ..Tool::called("linker-wrapper", "linker")
    },
    Tool::called("linker-wrapper", "linker"),
    Tool::called("ld", "linker"),
    Tool::called("as", "assembler"),
    Tool { marker: Some("-cc1as"), ..Tool::called("clang", "clang integrated assembler") },
    Tool { marker: Some("-cc1"), ..Tool::called("clang", "clang frontend") },
];

#[derive(Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The driver would have run it in its own process.
    pub is_in_process: bool,
}

impl Job {
    pub fn new(program: PathBuf, arguments: Vec<OsString>) -> Job {
        Job { program, arguments, is_in_process: false }
    }

    pub fn is_cc1(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub fn output(&self) -> Option<&Path> {
        let flags = self.tool().map_or(&["-o"][..], |tool| tool.output_flags);
        let output = self.arguments.iter().enumerate().rev().find_map(|(index, argument)| {
            flags.iter().find_map(|flag| match argument.as_bytes().strip_prefix(flag.as_bytes())? {
                [] => self.arguments.get(index + 1).map(OsString::as_os_str),
                joined => flag.ends_with('=').then(|| OsStr::from_bytes(joined)),
            })
        });
        output.map(Path::new)
    }

    /// What may be a path in `a`, `--input=a`, `-inputs=a,b` or `--image=file=a,arch=x`.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let pieces = self
            .arguments
            .iter()
            .map(|whole| whole.as_bytes())
            .flat_map(|whole| whole.split_str(",").chain([whole]));
        let values =
            pieces.flat_map(|piece| piece.find_iter("=").map(move |at| &piece[at + 1..]).chain([piece]));
        values.map(|value| Path::new(OsStr::from_bytes(value)))
    }

    fn tool(&self) -> Option<&'static Tool> {
        let file = self.program.file_name().unwrap_or_default().to_string_lossy();
        let words = format!("-{}-", file.replace('.', "-"));
        TOOLS.iter().find(|tool| {
            words.contains(&format!("-{}-", tool.program))
                && tool.marker.is_none_or(|marker| self.arguments.iter().any(|argument| argument == marker))
        })
    }

    pub fn tool_name(&self) -> Cow<'_, str> {
        let named = self.tool().and_then(|tool| tool.name).map(Cow::from);
        named.unwrap_or_else(|| self.program.file_name().unwrap_or_default().to_string_lossy())
    }

    pub fn names_all_inputs(&self) -> bool {
        self.tool().is_some_and(|tool| tool.names_all_inputs)
    }

    /// The lines that `-v` prints before it.
    pub fn as_verbose(&self) -> Vec<u8> {
        let mut text = Vec::from(if self.is_in_process { " (in-process)\n " } else { " " });
        text.extend(response::quoted(self.program.as_ref()));
        for argument in &self.arguments {
            text.push(b' ');
            let needs_quotes = argument.as_bytes().find_byteset(b" \"\\$").is_some();
            text.extend(if needs_quotes { response::quoted(argument) } else { argument.as_bytes().to_vec() });
        }
        text.push(b'\n');
        text
    }
}

#[derive(Debug, Default)]
pub struct Listing {
    pub jobs: Vec<Job>,
    /// The lines that are not jobs: the banner, and the driver's diagnostics.
    lines: Vec<Vec<u8>>,
    /// What a wrapper such as hipcc printed on its way.
    pub stdout: Vec<u8>,
}

impl Listing {
    /// `None` if there is nothing to compile, or an error that clang had better report itself.
    pub fn ask(
        compiler: &Compiler,
        command_line: &CommandLine,
        scratch: &Scratch,
    ) -> Result<Option<Listing>> {
        if let Some(arguments) = command_line.as_cc1() {
            let job = Job::new(compiler.program.clone(), arguments.to_vec());
            return Ok(Some(Listing { jobs: vec![job], ..Listing::default() }));
        }
        let list = |extra: &[&str]| -> Result<(Listing, bool)> {
            let arguments = compiler.arguments(command_line, extra);
            let command =
                process::command(&compiler.program, &arguments, scratch)?.env("TMPDIR", scratch.path());
            let output = process::capture(command.stdin_null())
                .with_context(|| format!("cannot run '{}'", compiler.program.display()))?;
            Ok((Listing { stdout: output.stdout, ..Listing::parse(&output.stderr) }, output.status.success()))
        };
        let mut added = vec!["-###"];
        let (mut listing, succeeded) = list(&added)?;
        // Clang 14 exits with 0 after some errors.
        if !succeeded || listing.lines.iter().any(|line| line.contains_str("error: ")) {
            return Ok(None);
        }
        if !listing.jobs.iter().any(Job::is_cc1) {
            if command_line.has_atomic_flags()
                && !listing.lines.iter().any(|line| line.contains_str("clang"))
                && listing.stdout.is_empty()
            {
                bail!("atomic options need clang, and '{}' is not one", compiler.program.display());
            }
            return Ok(None);
        }
        if listing.hip_stub().is_some() {
            added.push(DUMP_HIP_STUB);
            listing = list(&added)?.0;
        }
        listing.restore_unit_ids(&[&compiler.leading_arguments, command_line.expanded()].concat(), &added);
        listing.restore_recorded_commands(&added);
        listing.restore_hip_stub()?;
        listing.restore_temporaries(scratch)?;
        Ok(Some(listing))
    }

    fn parse(mut text: &[u8]) -> Listing {
        let mut listing = Listing::default();
        let mut is_in_process = false;
        while let Some(line) = text.lines_with_terminator().next() {
            let mut words = Vec::new();
            let mut rest = text;
            while let Some((word, after)) = quoted_word(rest) {
                words.push(word);
                rest = after;
            }
            if let (Some(after), [program, arguments @ ..]) = (rest.strip_prefix(b"\n"), &words[..]) {
                listing.jobs.push(Job {
                    program: program.into(),
                    arguments: arguments.to_vec(),
                    is_in_process,
                });
                text = after;
            } else {
                text = &text[line.len()..];
                listing.lines.extend((line != b" (in-process)\n" && words.is_empty()).then(|| line.to_vec()));
            }
            is_in_process = line == b" (in-process)\n";
        }
        listing
    }

    /// What the driver itself prints before its jobs run.
    pub fn preamble(&self, is_verbose: bool) -> Vec<u8> {
        let is_diagnostic = |line: &[u8]| {
            ["warning: ", "note: ", "remark: "].iter().any(|level| line.contains_str(level))
                || line.starts_with(b"### ")
        };
        self.lines.iter().filter(|line| is_verbose || is_diagnostic(line)).flatten().copied().collect()
    }

    fn arguments(&self) -> impl Iterator<Item = &OsString> {
        self.jobs.iter().flat_map(|job| &job.arguments)
    }

    fn hip_stub(&self) -> Option<&Path> {
        self.arguments().find(|argument| argument.as_bytes().ends_with_str(HIP_STUB_EXTENSION)).map(Path::new)
    }

    /// The options of the configuration files that the banner names.
    fn configured_arguments(&self) -> Vec<OsString> {
        let files = self.lines.iter().filter_map(|line| line.strip_prefix(b"Configuration file: "));
        files
            .flat_map(|name| response::configuration(OsStr::from_bytes(name.trim_ascii_end()).as_ref()))
            .collect()
    }

    fn restore_unit_ids(&mut self, given: &[OsString], added: &[&str]) {
        let compiles: Vec<_> = self.jobs.iter().filter(|job| job.is_cc1()).map(Cc1::parse).collect();
        let inputs: HashSet<_> = compiles.iter().filter_map(Cc1::input).collect();
        let is_input = |path: &Path| inputs.contains(path) || args::is_linker_input(path);
        let readings =
            LazyCell::new(|| unit_id::Readings::new(&self.configured_arguments(), given, is_input));
        let correction = |job: &Cc1| {
            let listed =
                job.job.arguments.iter().find_map(|argument| argument.to_str()?.strip_prefix("-cuid="))?;
            Some((listed.to_owned(), readings.without_additions(listed, job.input()?, added)?))
        };
        let corrections: HashMap<_, _> = compiles.iter().filter_map(correction).collect();
        for (listed, real) in corrections {
            let (listed_flag, real_flag) = (format!("-cuid={listed}"), format!("-cuid={real}"));
            let flags = self
                .jobs
                .iter_mut()
                .flat_map(|job| &mut job.arguments)
                .filter(|argument| **argument == *listed_flag);
            flags.for_each(|flag| *flag = (&real_flag).into());
            let (listed, real) = (unit_id::in_symbols(&listed), unit_id::in_symbols(&real));
            self.lines.iter_mut().for_each(|line| *line = line.replace(&listed, &real));
        }
    }

    fn restore_recorded_commands(&mut self, added: &[&str]) {
        let added = format!(" {}", added.join(" "));
        for arguments in self.jobs.iter_mut().map(|job| &mut job.arguments) {
            for index in 1..arguments.len() {
                if RECORDING_FLAGS.iter().any(|flag| arguments[index - 1] == *flag) {
                    arguments[index] =
                        OsString::from_vec(arguments[index].as_bytes().replacen(&added, "", 1));
                }
            }
        }
    }

    fn restore_hip_stub(&mut self) -> Result<()> {
        let Some(path) = self.hip_stub().map(Path::to_owned) else { return Ok(()) };
        let start = self.lines.iter().position(|line| line.starts_with_str(HIP_STUB_START));
        let start = start.context(
            "cannot compile and link relocatable device code in one command with this compiler; use -c first",
        )?;
        let is_assembly =
            |line: &Vec<u8>| line.starts_with(b"#") || line.starts_with(b" ") || line.starts_with(b"_");
        let text: Vec<u8> = self.lines.extract_if(start.., |line| is_assembly(line)).flatten().collect();
        fs::write(path, text).context("cannot write a temporary file")
    }

    /// The driver makes its temporary files, and folders for them, and a dry run removes them again.
    fn restore_temporaries(&self, scratch: &Scratch) -> Result<()> {
        let is_temporary = |path: &&Path| {
            path.strip_prefix(scratch.path())
                .is_ok_and(|rest| !rest.is_empty() && !rest.as_os_str().as_bytes().contains(&b','))
        };
        let create = |path: &Path| {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            fs::File::options().create(true).append(true).open(path).map(drop)
        };
        self.jobs
            .iter()
            .flat_map(Job::paths)
            .filter(is_temporary)
            .try_for_each(create)
            .context("cannot write a temporary file")
    }
}

/// Reads ` "word"`. A newline within the quotes is printed as it is.
fn quoted_word(text: &[u8]) -> Option<(OsString, &[u8])> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match bytes.next()? {
            b'"' => return Some((OsString::from_vec(word), bytes.as_slice())),
            b'\\' => word.push(*bytes.next()?),
            &byte => word.push(byte),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_jobs_from_the_banner_and_warnings() {
        let listing = Listing::parse(b"clang version 19\nclang: warning: w\n (in-process)\n \"/c\" \"-cc1\" \"a\\\"\n\\$b\" \"\"\n \"ld\" \"-o\" \"x\"\n");
        assert_eq!(listing.preamble(false), b"clang: warning: w\n");
        assert_eq!(
            listing.jobs[0],
            Job {
                program: "/c".into(),
                arguments: vec!["-cc1".into(), "a\"\n$b".into(), "".into()],
                is_in_process: true
            }
        );
        assert_eq!((listing.jobs[1].output(), listing.jobs[1].is_in_process), (Some(Path::new("x")), false));
    }

    #[test]
    fn any_listing_is_read_and_any_arguments_come_back() {
        const PIECES: [&[u8]; 10] =
            [b"\"", b" \"", b"\\", b"$", b" ", b"\n", b"-cc1", b"-o", b" (in-process)\n", b"\xE9"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut soup = |most| {
            Vec::from_iter((0..rng.usize(..most)).flat_map(|_| PIECES[rng.usize(..PIECES.len())]).copied())
        };
        for _ in 0..20_000 {
            Listing::parse(&soup(16)).jobs.iter().for_each(|job| _ = (job.output(), job.tool_name()));
            let arguments = [(); 3].map(|()| OsString::from_vec(soup(5)));
            let quoted = arguments
                .iter()
                .flat_map(|argument| [vec![b' '], crate::response::quoted(argument)])
                .flatten();
            let listing = Listing::parse(&[&b" \"cc\""[..], &Vec::from_iter(quoted), b"\n"].concat());
            assert_eq!(listing.jobs, [Job::new("cc".into(), arguments.into())]);
        }
    }
}
