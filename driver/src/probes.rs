//! Puts probes to the wrapped compiler, and remembers its verdicts for as long as it is the same binary.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use atomicc_rewrite::amdgpu::{Backend, Probe, Verdict};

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

pub struct Prober<'a> {
    job: &'a Cc1<'a>,
    scratch: &'a Scratch,
    /// Without a home folder there is none, and every compile asks again.
    cache: Option<PathBuf>,
    known: HashMap<String, Verdict>,
    /// Why a probe could not be run at all. The verdicts are then not to be used.
    pub failure: Option<anyhow::Error>,
}

impl<'a> Prober<'a> {
    pub fn new(job: &'a Cc1, scratch: &'a Scratch) -> Self {
        let cache = cache_file(&job.job.program);
        let text = cache.as_ref().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let entry = |line: &str| {
            let (key, word) = line.split_once(' ')?;
            Some((key.to_owned(), VERDICTS.iter().find(|row| row.1 == word)?.0))
        };
        Prober { job, scratch, cache, known: text.lines().filter_map(entry).collect(), failure: None }
    }

    /// `None` if the backend rejects the module.
    fn generate(&self, architecture: &str, action: &str, module: &str) -> Result<Option<Vec<u8>>> {
        let (program, triple) = (&self.job.job.program, self.job.triple());
        let arguments = [
            "-cc1",
            "-triple",
            &triple,
            "-target-cpu",
            architecture,
            "-O1",
            "-disable-llvm-passes",
            action,
            "-o",
            "-",
            "-x",
            "ir",
            "-",
        ];
        let command = process::command(program, &arguments.map(OsString::from), self.scratch)?;
        let command =
            command.dir(self.scratch.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin_bytes(module);
        let output = process::run(command.stdout_capture().stderr_null())?;
        if output.status.signal().is_some_and(|signal| !CRASH_SIGNALS.contains(&signal)) {
            bail!("'{}' was stopped: {}", program.display(), output.status);
        }
        Ok(output.status.success().then_some(output.stdout))
    }

    /// One probe that does not compile spoils its whole module, so a failed batch is halved.
    fn compile(&self, architecture: &str, probes: &[&Probe]) -> Result<Vec<Verdict>> {
        let module = Probe::module(probes, architecture);
        let assembly = self.generate(architecture, "-S", &module)?.unwrap_or_default();
        let verdicts = Probe::verdicts(&String::from_utf8_lossy(&assembly));
        // Inline assembly is read only on the way to an object.
        let assembles = || {
            Ok::<_, anyhow::Error>(
                !module.contains(" asm ") || self.generate(architecture, "-emit-obj", &module)?.is_some(),
            )
        };
        if verdicts.len() == probes.len() && assembles()? {
            return Ok(verdicts);
        }
        if probes.len() == 1 {
            return Ok(vec![Verdict::Rejected]);
        }
        let (first, second) = probes.split_at(probes.len() / 2);
        Ok([self.compile(architecture, first)?, self.compile(architecture, second)?].concat())
    }

    /// One appending write, so that compiles running side by side do not tear each other's lines.
    fn remember(&self, entries: &[(String, Verdict)]) -> io::Result<()> {
        let Some(path) = &self.cache else { return Ok(()) };
        let line = |(key, verdict): &(String, Verdict)| {
            VERDICTS.iter().find(|row| row.0 == *verdict).map(|row| format!("{key} {}\n", row.1))
        };

        OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(entries.iter().filter_map(line).collect::<String>().as_bytes())
    }
}

impl Backend for Prober<'_> {
    fn judge(&mut self, architecture: &str, probes: &[Probe]) -> Vec<Verdict> {
        let keys: Vec<_> = probes
            .iter()
            .map(|probe| format!("{:x}", md5::compute([architecture, probe.identity()].concat())))
            .collect();
        let mut asked = HashSet::new();
        let (new_keys, new_probes): (Vec<_>, Vec<_>) = keys
            .iter()
            .zip(probes)
            .filter(|(key, _)| !self.known.contains_key(*key) && asked.insert(*key))
            .unzip();
        if !new_probes.is_empty() {
            match self.compile(architecture, &new_probes) {
                Ok(verdicts) => {
                    let entries: Vec<_> = new_keys.into_iter().cloned().zip(verdicts).collect();
                    // The cache only saves time, so it may be read-only or full.
                    _ = self.remember(&entries);
                    self.known.extend(entries);
                }
                Err(error) => self.failure = Some(error),
            }
        }
        keys.iter().map(|key| self.known.get(key).copied().unwrap_or(Verdict::Rejected)).collect()
    }
}

fn cache_file(compiler: &Path) -> Option<PathBuf> {
    let real = compiler.canonicalize().ok()?;
    let file = real.metadata().ok()?;
    let identity = format!("{real:?} {} {} {} {}", file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    cache::file("probes", identity.as_bytes()).ok()
}
