//! Takes our own options out of the command line.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomicc_parser::{Key, Options};
use atomicc_rewrite::Flags;

use crate::cc1::Cc1;
use crate::response;
use crate::warnings::{Levels, Switch};

/// Driver options whose value is the next argument, which is then neither an option nor an input.
const TAKE_A_VALUE: [&str; 38] = [
    "-o",
    "-x",
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-B",
    "-T",
    "-u",
    "-z",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "-mllvm",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xoffload-linker",
    "-Xcuda-ptxas",
    "-Xanalyzer",
    "-rpath",
    "--param",
    "--config",
    "--serialize-diagnostics",
    "-include-pch",
    "-ivfsoverlay",
    "-working-directory",
    "-Xcuda-fatbinary",
];

/// Inputs that only the linker reads.
const LINKER_EXTENSIONS: [&str; 5] = ["o", "obj", "a", "so", "lo"];

/// Which of a command's compiles an option is for.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Audience {
    All,
    Host,
    Device,
    /// `gfx90a`, or the `amdgcn` of a triple.
    Architecture(String),
}

impl Audience {
    /// For an option that passes the next argument on to some of the compiles.
    fn of_prefix(argument: &str) -> Option<Audience> {
        let architecture =
            |name: &str| Audience::Architecture(name.split([':', '-']).next().unwrap_or(name).to_owned());
        match argument {
            "-Xclang" => Some(Audience::All),
            "-Xarch_host" => Some(Audience::Host),
            "-Xarch_device" | "-Xopenmp-target" => Some(Audience::Device),
            _ => argument
                .strip_prefix("-Xarch_")
                .or(argument.strip_prefix("-Xopenmp-target="))
                .map(architecture),
        }
    }

    fn includes(&self, job: &Cc1) -> bool {
        match self {
            Audience::All => true,
            Audience::Host => !job.is_offloaded(),
            Audience::Device => job.is_offloaded(),
            Audience::Architecture(name) => {
                job.architecture() == *name || job.triple().split('-').next() == Some(name)
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reporting {
    Off,
    Remarks,
    Folder(PathBuf),
}

impl Reporting {
    pub fn parse(argument: &OsStr) -> Option<Reporting> {
        match argument.as_bytes() {
            b"-fno-atomic-report" => Some(Reporting::Off),
            b"-fatomic-report" => Some(Reporting::Remarks),
            other => {
                Some(Reporting::Folder(OsStr::from_bytes(other.strip_prefix(b"-fatomic-report=")?).into()))
            }
        }
    }
}

#[derive(Debug, Clone)]
enum OwnOption {
    BuildWide(Options),
    Default(Key, bool),
    Warning(Switch),
    Enzyme(PathBuf),
    Report(Reporting),
    ParallelJobs(NonZeroUsize),
}

impl OwnOption {
    fn parse(argument: &OsStr) -> Result<Option<OwnOption>> {
        let argument = argument.as_bytes().strip_prefix(b"-Xclang=").map_or(argument, OsStr::from_bytes);
        let (reporting, argument) = (Reporting::parse(argument), &*argument.to_string_lossy());
        if let Some(reporting) = reporting {
            let is_empty = reporting == Reporting::Folder(PathBuf::new());
            ensure!(!is_empty, "invalid argument '{argument}': expected a folder");
            return Ok(Some(OwnOption::Report(reporting)));
        }
        if let Some(list) = argument.strip_prefix("-fatomic=") {
            let options =
                Options::parse_flag(list).with_context(|| format!("invalid argument '{argument}'"))?;
            return Ok(Some(OwnOption::BuildWide(options)));
        }
        if let Some(program) = argument.strip_prefix("-fatomic-enzyme=") {
            ensure!(!program.is_empty(), "invalid argument '{argument}': expected a program");
            return Ok(Some(OwnOption::Enzyme(program.into())));
        }
        if let Some(count) = argument.strip_prefix("-parallel-jobs=") {
            let count = count
                .parse()
                .ok()
                .with_context(|| format!("invalid argument '{argument}': expected a number from 1"))?;
            return Ok(Some(OwnOption::ParallelJobs(count)));
        }
        let default = || Key::of_clang_flag(argument).map(|(key, on)| OwnOption::Default(key, on));
        Ok(Switch::parse(argument).map(OwnOption::Warning).or_else(default))
    }
}

/// Our options for one compile.
#[derive(Clone)]
pub struct JobOptions {
    pub flags: Flags,
    pub warnings: Levels,
    pub reporting: Reporting,
    /// The program that runs Enzyme on IR.
    pub enzyme: Option<PathBuf>,
    /// The user asked for IR, and not for a link to compile later.
    pub shows_ir: bool,
    /// The user gets to see what the compiler itself writes, and not only an object made of that.
    pub shows_output: bool,
    pub is_unsafe_fp: bool,
}

pub struct CommandLine {
    own: Vec<(Audience, OwnOption)>,
    /// Clang's arguments, with response files expanded.
    others: Vec<OsString>,
    /// The arguments as given, if clang can take them so.
    verbatim: Option<Vec<OsString>>,
    /// Clang's options, each with the value that follows it.
    options: Vec<(OsString, Option<OsString>)>,
    inputs: Vec<PathBuf>,
    has_source: bool,
}

impl CommandLine {
    pub fn parse(given: Vec<OsString>) -> Result<CommandLine> {
        let mut line = CommandLine {
            own: Vec::new(),
            others: Vec::new(),
            verbatim: None,
            options: Vec::new(),
            inputs: Vec::new(),
            has_source: false,
        };
        let mut has_language = false;
        let mut arguments = response::expand(&given).into_iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            let audience = Audience::of_prefix(&text);
            let value = takes_a_value(&text).then(|| arguments.next()).flatten();
            let candidate = value.as_ref().filter(|_| audience.is_some()).unwrap_or(&argument);
            if let Some(option) = OwnOption::parse(candidate)? {
                line.own.push((audience.unwrap_or(Audience::All), option));
                continue;
            }
            for (_, option) in line.own.iter_mut().filter(|_| text == "-Wno-everything") {
                if let OwnOption::Warning(switch) = option {
                    switch.overrule();
                }
            }
            if text.starts_with('-') && text != "-" {
                has_language |= text.starts_with("-x") || text.starts_with("--language");
                line.options.push((argument.clone(), value.clone()));
            } else {
                line.has_source |= !is_linker_input(argument.as_ref()) || has_language;
                line.inputs.push(argument.clone().into());
            }
            line.others.extend([argument].into_iter().chain(value));
        }
        let drained_a_pipe = given
            .iter()
            .filter_map(|argument| response::file_of(argument))
            .any(|path| path.exists() && !path.is_file());
        line.verbatim = (line.own.is_empty() && !drained_a_pipe).then_some(given);
        Ok(line)
    }

    pub fn for_clang(&self) -> &[OsString] {
        self.verbatim.as_ref().unwrap_or(&self.others)
    }

    pub fn expanded(&self) -> &[OsString] {
        &self.others
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|(other, _)| other == option)
    }

    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter_map(|(option, _)| option.to_str())
    }

    /// The values of an option, whether they follow it or are joined to it.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter_map(move |(option, value)| {
            match option.as_bytes().strip_prefix(name.as_bytes())? {
                [] => value.as_deref(),
                joined => Some(OsStr::from_bytes(joined)),
            }
        })
    }

    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    pub fn parallel_jobs(&self) -> Option<usize> {
        self.own.iter().rev().find_map(|(_, option)| {
            if let OwnOption::ParallelJobs(count) = option { Some(count.get()) } else { None }
        })
    }

    /// The arguments of a direct call of the front end.
    pub fn as_cc1(&self) -> Option<&[OsString]> {
        self.others.first().is_some_and(|first| first == "-cc1").then_some(&self.others)
    }

    pub fn has_atomic_flags(&self) -> bool {
        self.own.iter().any(|(_, option)| {
            matches!(option, OwnOption::BuildWide(_) | OwnOption::Default(..) | OwnOption::Enzyme(_))
        })
    }

    pub fn saves_reports(&self) -> bool {
        self.own.iter().any(|(_, option)| matches!(option, OwnOption::Report(Reporting::Folder(_))))
    }

    /// False for links, queries and dry runs, which are clang's alone.
    pub fn may_compile(&self) -> bool {
        self.has_source && !self.has("-###") && !self.has("-cc1as")
    }

    pub fn for_job(&self, job: &Cc1) -> JobOptions {
        let mut flags = Flags::default();
        // These reach the job from a configuration file, or from a wrapper in between.
        let forwarded =
            job.job.arguments.iter().filter_map(|argument| Key::of_clang_flag(argument.to_str()?));
        forwarded.for_each(|(key, on)| flags.set_default(key, on));
        let mut switches = Vec::new();
        let (mut enzyme, mut reporting) = (None, Reporting::Off);
        for (_, option) in self.own.iter().filter(|(audience, _)| audience.includes(job)) {
            match *option {
                OwnOption::BuildWide(options) => flags.set_build_wide(options),
                OwnOption::Default(key, on) => flags.set_default(key, on),
                OwnOption::ParallelJobs(_) => {}
                OwnOption::Warning(switch) => switches.push(switch),
                OwnOption::Report(ref asked) => reporting = asked.clone(),
                OwnOption::Enzyme(ref program) => enzyme = Some(program.clone()),
            }
        }
        let unsafe_fp = self.options().filter(|option| option.ends_with("unsafe-fp-atomics")).last();
        JobOptions {
            flags,
            warnings: Levels::new(job, &switches),
            reporting,
            enzyme,
            shows_ir: self.has("-emit-llvm") && !job.has_prefixed("-flto"),
            shows_output: self.has("-S") || self.has("-emit-llvm") || job.has_prefixed("-save-temps"),
            is_unsafe_fp: unsafe_fp == Some("-munsafe-fp-atomics"),
        }
    }
}

pub fn takes_a_value(option: &str) -> bool {
    TAKE_A_VALUE.contains(&option) || Audience::of_prefix(option).is_some()
}

pub fn is_linker_input(path: &Path) -> bool {
    let is_versioned_library = path.file_name().is_some_and(|name| {
        name.to_string_lossy().trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()).ends_with(".so")
    });
    is_versioned_library
        || path.extension().is_some_and(|extension| LINKER_EXTENSIONS.iter().any(|known| extension == *known))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> CommandLine {
        CommandLine::parse(text.split(' ').map(OsString::from).collect()).unwrap()
    }

    #[test]
    fn takes_our_options_but_not_values_that_look_like_them() {
        let line = parse(
            "-Xarch_device -fatomic=no_remote_memory:on -MT -fatomic=x -Xarch_host -O1 -fatomic-remote-memory a.hip",
        );
        assert_eq!(line.for_clang(), ["-MT", "-fatomic=x", "-Xarch_host", "-O1", "a.hip"]);
    }

    #[test]
    fn links_and_queries_compile_nothing() {
        for (text, may_compile) in [
            ("a.o libb.so.1.2 -o app -l m", false),
            ("--version", false),
            ("-xc a.o", true),
            ("-E -", true),
            ("a.o b.c", true),
        ] {
            assert_eq!(parse(text).may_compile(), may_compile, "{text}");
        }
    }
}
