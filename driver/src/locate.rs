//! Finds the compiler to wrap.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};

use crate::args::CommandLine;
use crate::scratch::Scratch;
use crate::{cache, process};

/// As the first argument, it names the compiler whatever that is called.
const WRAP_OPTION: &str = "--atomicc-wrap=";

const DEPTH_VARIABLE: &str = "ATOMICC_DEPTH";
const DEEPEST_NESTING: u32 = 8;
pub const OWN_NAMES: [&str; 2] = ["atomicc", "atomicxx"];

/// Each is a whole part of a compiler's name, between hyphens: `clang++-19`, `x86_64-linux-gnu-clang`.
const COMPILER_NAMES: [&str; 14] = [
    "clang",
    "clang++",
    "amdclang",
    "amdclang++",
    "hipcc",
    "hipcc.bin",
    "cc",
    "c++",
    "CC",
    "gcc",
    "g++",
    "mpicc",
    "mpicxx",
    "mpic++",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    pub fn of_name(program: &Path) -> Language {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if name.contains("++") || name.ends_with("xx") { Language::Cxx } else { Language::C }
    }
}

pub struct Compiler {
    /// As found, with links unresolved: clang reads its mode and target from its name.
    pub program: PathBuf,
    pub leading_arguments: Vec<OsString>,
}

impl Compiler {
    /// Takes our own name, and the compiler's if it follows, off the front of `arguments`.
    pub fn locate(language: Language, arguments: &mut Vec<OsString>) -> Result<Compiler> {
        count_nesting()?;
        let own_name =
            arguments.drain(..arguments.len().min(1)).next().map(PathBuf::from).unwrap_or_default();
        let masquerade = own_name.file_name().filter(|name| is_compiler_name(name));
        let language = if masquerade.is_some() { Language::of_name(&own_name) } else { language };

        if let Some(path) =
            arguments.first().and_then(|first| first.as_bytes().strip_prefix(WRAP_OPTION.as_bytes()))
        {
            let program = OsStr::from_bytes(path).into();
            arguments.remove(0);
            return Ok(Compiler::as_named(program));
        }
        if arguments
            .first()
            .is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-") && is_compiler_name(first))
        {
            let name = arguments.remove(0);
            let program = on_path(&name).or_else(|| which::which(&name).ok());
            return program
                .map(Compiler::as_named)
                .with_context(|| format!("cannot find the compiler '{}'", name.display()));
        }
        if let Some(name) = env::var_os("ATOMICC_CLANG").filter(|name| !name.is_empty()) {
            let program = on_path(&name)
                .with_context(|| format!("ATOMICC_CLANG is '{}', which is not a compiler", name.display()))?;
            return Ok(Compiler::for_language(program, language));
        }
        if let Some(program) = masquerade.and_then(on_path) {
            return Ok(Compiler::as_named(program));
        }
        let program =
            installed_clang().context("cannot find clang; install it, or set ATOMICC_CLANG to its path")?;
        Ok(Compiler::for_language(program, language))
    }

    fn as_named(program: PathBuf) -> Compiler {
        Compiler { program, leading_arguments: Vec::new() }
    }

    fn for_language(program: PathBuf, language: Language) -> Compiler {
        if Language::of_name(&program) == language {
            return Compiler::as_named(program);
        }
        let (from, to, mode) = match language {
            Language::C => ("clang++", "clang", "--driver-mode=gcc"),
            Language::Cxx => ("clang", "clang++", "--driver-mode=g++"),
        };
        // The other name is better than the flag: it heads diagnostics, and picks configuration files.
        let name = program.file_name().unwrap_or_default().to_string_lossy().replacen(from, to, 1);
        let sibling = program.with_file_name(name);
        if sibling != program && sibling.is_file() && !is_ourselves(&sibling) {
            return Compiler::as_named(sibling);
        }
        Compiler { program, leading_arguments: vec![mode.into()] }
    }

    pub fn is_for_cxx(&self) -> bool {
        (Language::of_name(&self.program) == Language::Cxx) == self.leading_arguments.is_empty()
    }

    /// False for wrappers such as hipcc, mpicxx and ccache, as far as names tell.
    pub fn is_clang(&self) -> bool {
        let is_named =
            |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("clang"));
        is_named(&self.program) && self.program.canonicalize().is_ok_and(|real| is_named(&real))
    }

    /// Its arguments for the command line, with `added` as the last options.
    pub fn arguments(&self, command_line: &CommandLine, added: &[impl AsRef<OsStr>]) -> Vec<OsString> {
        let mut arguments = [&self.leading_arguments, command_line.for_clang()].concat();
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end..end, added.iter().map(|argument| argument.as_ref().to_owned()));
        arguments
    }

    /// Replaces this process with the compiler, unless the arguments need a response file that someone must remove.
    pub fn pass_through(&self, command_line: &CommandLine) -> Result<u8> {
        let arguments = [&self.leading_arguments, command_line.for_clang()].concat();
        let error = Command::new(&self.program).args(&arguments).exec();
        let outcome = if error.kind() == io::ErrorKind::ArgumentListTooLong {
            let scratch = Scratch::new()?;
            process::run(process::command(&self.program, &arguments, &scratch)?)
        } else {
            Err(error)
        };
        Ok(process::shell_code(
            outcome.with_context(|| format!("cannot run '{}'", self.program.display()))?.status,
        ))
    }
}

pub fn wrap_option(program: &Path) -> OsString {
    [WRAP_OPTION.as_ref(), program.as_os_str()].join(OsStr::new(""))
}

/// Another wrapper may call us back as its compiler, without end.
fn count_nesting() -> Result<()> {
    let depth: u32 = env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= DEEPEST_NESTING {
        bail!("the wrapped compiler calls atomicc again; set ATOMICC_CLANG to the path of a real clang");
    }
    // SAFETY: no other thread has been started yet.
    unsafe { env::set_var(DEPTH_VARIABLE, (depth + 1).to_string()) };
    Ok(())
}

fn is_compiler_name(path: &OsStr) -> bool {
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let is_version = |part: &&str| {
        part.starts_with(|first: char| first.is_ascii_digit()) && !part.contains(char::is_alphabetic)
    };
    name.rsplit('-').find(|part| !is_version(part)).is_some_and(|part| COMPILER_NAMES.contains(&part))
}

pub fn on_path(name: &OsStr) -> Option<PathBuf> {
    which::which_all(name).ok()?.find(|program| !is_ourselves(program))
}

pub fn is_ourselves(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else { return false };
    OWN_NAMES.iter().any(|name| real.ends_with(name)) || env::current_exe().is_ok_and(|own| own == real)
}

fn installed_clang() -> Option<PathBuf> {
    let rocm = env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from).join("llvm/bin");
    on_path("clang".as_ref())
        .or_else(|| on_path(rocm.join("clang").as_ref()))
        .or_else(|| versioned_clang(&rocm))
}

/// The search runs each candidate three times, so its answer is kept until a folder that it looked in changes.
fn versioned_clang(rocm: &Path) -> Option<PathBuf> {
    let settings =
        ["PATH", "CLANG_PATH", "LLVM_CONFIG_PATH"].map(|name| env::var_os(name).unwrap_or_default());
    let folders = env::split_paths(&settings[0]).chain([rocm.to_owned()]);
    let times: Vec<_> =
        folders.map(|folder| folder.metadata().and_then(|found| found.modified()).ok()).collect();
    let memo = cache::file("clang", format!("{settings:?} {rocm:?} {times:?}").as_bytes()).ok();
    memo.as_ref().and_then(|memo| fs::read_link(memo).ok()).filter(|program| program.is_file()).or_else(
        || {
            let program = Some(clang_sys::support::Clang::find(Some(rocm), &[])?.path)
                .filter(|found| !is_ourselves(found))?;
            _ = memo.map(|memo| std::os::unix::fs::symlink(&program, memo));
            Some(program)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_compilers_from_inputs() {
        for name in ["clang++-19", "/opt/rocm/bin/hipcc", "x86_64-linux-gnu-clang-17.0", "/usr/bin/c++"] {
            assert!(is_compiler_name(name.as_ref()), "{name}");
        }
        for name in ["clang.cpp", "clang-test.o", "clang-14.c", "clang/a.cc", "libclang.so"] {
            assert!(!is_compiler_name(name.as_ref()), "{name}");
        }
    }
}
