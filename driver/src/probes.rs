//! Puts probes to the wrapped compiler, and remembers its verdicts for as long as it is the same binary.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use atomicc_rewrite::amdgpu::{Backend, Probe, Verdict};
use atomicc_rewrite::report::{self, Sample};

use crate::cc1::Cc1;
use crate::scratch::Scratch;
use crate::{cache, process};

const VERDICTS: [(Verdict, &str); 4] = [
    (Verdict::Native, "native"),
    (Verdict::Loop, "loop"),
    (Verdict::Combined, "combined"),
    (Verdict::Rejected, "rejected"),
];

/// A backend that dies of one of these will do so every time.
const CRASH_SIGNALS: [i32; 4] = [libc::SIGABRT, libc::SIGSEGV, libc::SIGILL, libc::SIGTRAP];

/// In the cache, it stands for a question that does not compile.
const REJECTED: &str = "rejected";

/// A function to compile on its own, whose assembly tells something in a few words.
trait Question {
    /// Tells this question from every other.
    fn identity(&self) -> &str;

    fn module(questions: &[&Self], architecture: &str) -> String;

    fn answers(assembly: &str) -> Vec<String>;
}

impl Question for Probe {
    fn identity(&self) -> &str {
        self.identity()
    }

    fn module(questions: &[&Self], architecture: &str) -> String {
        Probe::module(questions, architecture)
    }

    fn answers(assembly: &str) -> Vec<String> {
        let word =
            |verdict| VERDICTS.iter().find(|row| row.0 == verdict).map_or(REJECTED, |row| row.1).into();
        Probe::verdicts(assembly).into_iter().map(word).collect()
    }
}

impl Question for Sample {
    fn identity(&self) -> &str {
        self.identity()
    }

    fn module(questions: &[&Self], architecture: &str) -> String {
        Sample::module(questions, architecture)
    }

    fn answers(assembly: &str) -> Vec<String> {
        Sample::mnemonics(assembly)
    }
}

#[derive(Clone, Copy)]
struct Gpu<'a> {
    architecture: &'a str,
    /// As options of the compiler.
    features: &'a [&'a str],
}

pub struct Prober<'a> {
    job: &'a Cc1<'a>,
    scratch: &'a Scratch,
    /// Without a home folder there is none, and every compile asks again.
    cache: Option<PathBuf>,
    known: HashMap<String, String>,
    /// Why a probe could not be run at all. The verdicts are then not to be used.
    pub failure: Option<anyhow::Error>,
}

impl<'a> Prober<'a> {
    pub fn new(job: &'a Cc1, scratch: &'a Scratch) -> Self {
        let cache = cache_file(&job.job.program);
        let text = cache.as_ref().and_then(|path| fs::read(path).ok()).unwrap_or_default();
        let entry = |line: &str| {
            let (key, answer) = line.rsplit_once(';')?.0.split_once(": ")?;
            (line == cache_line(key, answer)).then(|| (key.to_owned(), answer.to_owned()))
        };
        let known = String::from_utf8_lossy(&text).lines().filter_map(entry).collect();
        Prober { job, scratch, cache, known, failure: None }
    }

    /// `None` if the backend rejects the module.
    fn generate(&self, target: Gpu, action: &str, module: &str) -> Result<Option<Vec<u8>>> {
        let (program, triple) = (&self.job.job.program, self.job.triple());
        let rest = ["-O1", "-disable-llvm-passes", action, "-o", "-", "-x", "ir", "-"];
        let arguments =
            [&["-cc1", "-triple", &triple, "-target-cpu", target.architecture], target.features, &rest]
                .concat();
        let command = process::command(
            program,
            &Vec::from_iter(arguments.into_iter().map(OsString::from)),
            self.scratch,
        )?;
        let command =
            command.dir(self.scratch.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin_bytes(module);
        let output = process::run(command.stdout_capture().stderr_null())?;
        if output.status.signal().is_some_and(|signal| !CRASH_SIGNALS.contains(&signal)) {
            bail!("'{}' was stopped: {}", program.display(), output.status);
        }
        Ok(output.status.success().then_some(output.stdout))
    }

    /// One question that does not compile spoils its whole module, so a failed batch is halved.
    fn compile<Q: Question>(&self, target: Gpu, questions: &[&Q]) -> Result<Vec<String>> {
        let module = Q::module(questions, target.architecture);
        let assembly = self.generate(target, "-S", &module)?.unwrap_or_default();
        let answers = Q::answers(&String::from_utf8_lossy(&assembly));
        // Inline assembly is read only on the way to an object.
        let assembles = || {
            Ok::<_, anyhow::Error>(
                !module.contains(" asm ") || self.generate(target, "-emit-obj", &module)?.is_some(),
            )
        };
        if answers.len() == questions.len() && assembles()? {
            return Ok(answers);
        }
        if questions.len() == 1 {
            return Ok(vec![REJECTED.into()]);
        }
        let (first, second) = questions.split_at(questions.len() / 2);
        Ok([self.compile(target, first)?, self.compile(target, second)?].concat())
    }

    /// One appending write, so that compiles running side by side do not tear each other's lines.
    fn remember(&self, entries: &[(String, String)]) -> io::Result<()> {
        let Some(path) = &self.cache else { return Ok(()) };
        let lines: String = entries.iter().map(|(key, answer)| cache_line(key, answer) + "\n").collect();
        OpenOptions::new().create(true).append(true).open(path)?.write_all(lines.as_bytes())
    }

    fn ask<Q: Question>(&mut self, target: Gpu, questions: &[Q]) -> Vec<&str> {
        let key = |question: &Q| {
            format!(
                "{:x}",
                md5::compute([target.architecture, &target.features.concat(), question.identity()].concat())
            )
        };
        let keys: Vec<_> = questions.iter().map(key).collect();
        let mut asked = HashSet::new();
        let (new_keys, new_questions): (Vec<_>, Vec<_>) = keys
            .iter()
            .zip(questions)
            .filter(|(key, _)| !self.known.contains_key(*key) && asked.insert(*key))
            .unzip();
        if !new_questions.is_empty() {
            match self.compile(target, &new_questions) {
                Ok(answers) => {
                    let entries: Vec<_> = new_keys.into_iter().cloned().zip(answers).collect();
                    // The cache only saves time, so it may be read-only or full.
                    _ = self.remember(&entries);
                    self.known.extend(entries);
                }
                Err(error) => self.failure = Some(error),
            }
        }
        keys.iter().map(|key| self.known.get(key).map_or(REJECTED, String::as_str)).collect()
    }
}

impl Backend for Prober<'_> {
    fn judge(&mut self, architecture: &str, probes: &[Probe]) -> Vec<Verdict> {
        let verdict =
            |answer| VERDICTS.iter().find(|row| row.1 == answer).map_or(Verdict::Rejected, |row| row.0);
        self.ask(Gpu { architecture, features: &[] }, probes).into_iter().map(verdict).collect()
    }
}

impl report::Compiler for Prober<'_> {
    fn optimises(&self) -> bool {
        self.job.optimises()
    }

    fn mnemonics(&mut self, samples: &[Sample]) -> Vec<Option<String>> {
        let (job, architecture) = (self.job, self.job.architecture());
        let features =
            job.values("-target-feature").filter_map(|feature| Some(["-target-feature", feature.to_str()?]));
        let features: Vec<_> = features.flatten().collect();
        self.ask(Gpu { architecture: &architecture, features: &features }, samples)
            .into_iter()
            .map(|answer| (answer != REJECTED).then(|| answer.into()))
            .collect()
    }
}

/// The checksum tells a line that a full disk cut short, or that was damaged since.
fn cache_line(key: &str, answer: &str) -> String {
    format!("{key}: {answer};{:x}", md5::compute([key, answer].concat()))
}

fn cache_file(compiler: &Path) -> Option<PathBuf> {
    let real = compiler.canonicalize().ok()?;
    let identity = format!("{real:?} {:?}", cache::Version::of(&real.metadata().ok()?));
    cache::file("probes", identity.as_bytes()).ok()
}
