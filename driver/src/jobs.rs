//! The jobs that clang's driver would run, as it lists them for `-###`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use crate::args::CommandLine;
use crate::cc1::Cc1;
use crate::locate::Compiler;
use crate::scratch::Scratch;
use crate::{process, response, unit_id};

/// Makes the driver print the assembly file that it writes, and deletes again, for a HIP link.
const DUMP_HIP_STUB: &str = "-fhip-dump-offload-linker-script";
const HIP_STUB_START: &str = "#       HIP Object Generator";
const HIP_STUB_EXTENSION: &str = ".mcin";

#[derive(Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The driver would have run it in its own process.
    pub is_in_process: bool,
}

impl Job {
    pub fn is_cc1(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub fn output(&self) -> Option<&Path> {
        self.arguments.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| pair[1].as_ref())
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
            let job = Job {
                program: compiler.program.clone(),
                arguments: arguments.to_vec(),
                is_in_process: false,
            };
            return Ok(Some(Listing { jobs: vec![job], ..Listing::default() }));
        }
        let list = |extra: &[&str]| -> Result<(Listing, bool)> {
            let mut arguments = compiler.leading_arguments.clone();
            arguments.extend(command_line.for_clang().iter().cloned());
            // Options end at `--`.
            let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
            arguments.splice(end..end, extra.iter().map(OsString::from));
            let command =
                process::command(&compiler.program, &arguments, scratch)?.env("TMPDIR", scratch.path());
            let output = process::run(&command.stdin_null().stdout_capture().stderr_capture())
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
        listing.restore_hip_stub()?;
        listing.restore_folders(scratch)?;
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

    fn restore_unit_ids(&mut self, arguments: &[OsString], added: &[&str]) {
        let correction = |job: &Job| {
            let listed =
                job.arguments.iter().find_map(|argument| argument.to_str()?.strip_prefix("-cuid="))?;
            Some((
                listed.to_owned(),
                unit_id::without_additions(listed, Cc1::parse(job).input()?, arguments, added)?,
            ))
        };
        let corrections: HashMap<_, _> = self.jobs.iter().filter_map(correction).collect();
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

    fn restore_hip_stub(&mut self) -> Result<()> {
        let Some(path) = self.hip_stub().map(Path::to_owned) else { return Ok(()) };
        let start = self.lines.iter().position(|line| line.starts_with_str(HIP_STUB_START));
        let start = start.context(
            "cannot compile and link relocatable device code in one command with this compiler; use -c first",
        )?;
        let is_assembly =
            |line: &Vec<u8>| line.starts_with(b"#") || line.starts_with(b" ") || line.starts_with(b"_");
        let text: Vec<u8> = self.lines.extract_if(start.., |line| is_assembly(line)).flatten().collect();
        std::fs::write(path, text).context("cannot write a temporary file")
    }

    /// Some drivers make folders for their temporary files, and a dry run removes them again.
    fn restore_folders(&self, scratch: &Scratch) -> Result<()> {
        let temporaries = self.arguments().map(Path::new).filter(|path| path.starts_with(scratch.path()));
        temporaries
            .filter_map(Path::parent)
            .try_for_each(std::fs::create_dir_all)
            .context("cannot make a temporary folder")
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
}
