//! One front-end job: what it does, and its arguments for each stage when it is split.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::jobs::Job;

/// What a flag has to do with the stages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Everywhere,
    /// It adds to the IR, and would do so again to IR input.
    SourceInput,
    /// It makes the front end write or print something.
    SourceOutput,
    /// It makes code generation write something.
    FinalOutput,
    Action(Action),
    Output,
    Language,
    Input,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Preprocess,
    GenerateCode,
    PrecompileHeader,
    PrecompileModule,
    /// It reads the source and makes no code.
    Inspect,
}

/// Flags, whether they take the next argument, and their role. One that ends in `=` is a prefix.
const FLAGS: [(&[&str], bool, Role); 16] = [
    (&["-o"], true, Role::Output),
    (&["-x"], true, Role::Language),
    (&["-E", "-Eonly"], false, Role::Action(Action::Preprocess)),
    (
        &["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only", "-emit-codegen-only"],
        false,
        Role::Action(Action::GenerateCode),
    ),
    (&["-emit-pch"], false, Role::Action(Action::PrecompileHeader)),
    (
        &["-emit-module", "-emit-module-interface", "-emit-reduced-module-interface", "-emit-header-unit"],
        false,
        Role::Action(Action::PrecompileModule),
    ),
    (
        &[
            "-fsyntax-only",
            "-analyze",
            "-ast-dump",
            "-ast-dump=",
            "-ast-dump-all",
            "-ast-list",
            "-ast-print",
            "-dump-tokens",
            "-dump-raw-tokens",
            "-extract-api",
        ],
        false,
        Role::Action(Action::Inspect),
    ),
    (&["-plugin"], true, Role::Action(Action::Inspect)),
    (&["-mlink-builtin-bitcode", "-mlink-bitcode-file"], true, Role::SourceInput),
    (&["-fembed-offload-object="], false, Role::SourceInput),
    (
        &["-dependency-file", "-MT", "-header-include-file", "-serialize-diagnostic-file", "-add-plugin"],
        true,
        Role::SourceOutput,
    ),
    (
        &["-v", "-H", "-P", "-MP", "-MG", "-sys-header-deps", "-verify", "-verify=", "-fmodule-output="],
        false,
        Role::SourceOutput,
    ),
    (&["-split-dwarf-output", "-stack-usage-file", "-opt-record-file"], true, Role::FinalOutput),
    (&["-fthin-link-bitcode=", "-fembed-bitcode="], false, Role::FinalOutput),
    (
        &[
            "-triple",
            "-aux-triple",
            "-target-cpu",
            "-target-feature",
            "-mllvm",
            "-main-file-name",
            "-working-directory",
        ],
        true,
        Role::Everywhere,
    ),
    (
        &[
            "-D",
            "-U",
            "-I",
            "-include",
            "-imacros",
            "-include-pch",
            "-iquote",
            "-isystem",
            "-idirafter",
            "-isysroot",
            "-internal-isystem",
            "-internal-externc-isystem",
        ],
        true,
        Role::Everywhere,
    ),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Processor {
    Amdgpu,
    Nvptx,
    /// AMD's SPIR-V, whose instructions are chosen only when the program runs.
    AmdSpirv,
    Cpu,
}

/// A run of the compiler that a job is made of.
#[derive(Debug, Clone, Copy)]
pub enum Stage<'a> {
    /// The job as the driver gave it.
    Whole,
    /// The job, with nothing written but its diagnostics.
    Diagnose,
    /// Source to preprocessed text on standard output, in silence.
    Expand,
    /// Source to unoptimised IR in this file.
    Front(&'a Path),
    /// IR on standard input to optimised IR in this file.
    Optimise(&'a Path),
    /// IR on standard input to the job's output, without optimising it again if it is optimised.
    Back { is_optimised: bool },
}

struct Flag {
    name: OsString,
    value: Option<OsString>,
    role: Role,
}

pub struct Cc1<'a> {
    pub job: &'a Job,
    flags: Vec<Flag>,
}

impl<'a> Cc1<'a> {
    pub fn parse(job: &'a Job) -> Cc1<'a> {
        let mut flags: Vec<Flag> = Vec::new();
        let mut arguments = job.arguments.iter().cloned();
        while let Some(name) = arguments.next() {
            let text = name.to_string_lossy();
            let matches =
                |known: &&str| if known.ends_with('=') { text.starts_with(known) } else { text == *known };
            let (takes_value, role) = FLAGS
                .iter()
                .find(|row| row.0.iter().any(matches))
                .map_or((false, Role::Everywhere), |row| (row.1, row.2));
            flags.push(Flag { name, value: takes_value.then(|| arguments.next()).flatten(), role });
        }
        // The driver puts the input last. A direct call may put it anywhere, so there it has to be a file.
        let may_be_input = |flag: &Flag| flag.name == "-" || !flag.name.as_encoded_bytes().starts_with(b"-");
        let follows_language = flags
            .windows(2)
            .rposition(|pair| pair[0].role == Role::Language && may_be_input(&pair[1]))
            .map(|index| index + 1);
        let input = follows_language
            .or_else(|| flags.iter().rposition(|flag| flag.name == "-" || Path::new(&flag.name).is_file()));
        if let Some(index) = input {
            flags[index].role = Role::Input;
        }
        Cc1 { job, flags }
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn has_prefixed(&self, prefix: &str) -> bool {
        self.flags.iter().any(|flag| flag.name.as_encoded_bytes().starts_with(prefix.as_bytes()))
    }

    pub fn last_of<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        self.flags.iter().rev().find_map(|flag| names.iter().copied().find(|name| flag.name == *name))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.flags.iter().filter(move |flag| flag.name == name).filter_map(|flag| flag.value.as_deref())
    }

    fn text_of(&self, name: &str) -> String {
        self.values(name).last().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn triple(&self) -> String {
        self.text_of("-triple")
    }

    pub fn architecture(&self) -> String {
        self.text_of("-target-cpu")
    }

    pub fn input(&self) -> Option<&Path> {
        self.flags.iter().find(|flag| flag.role == Role::Input).map(|flag| Path::new(&flag.name))
    }

    /// Where this process finds a file that the job names.
    pub fn locate(&self, path: &Path) -> PathBuf {
        Path::new(self.values("-working-directory").last().unwrap_or_default()).join(path)
    }

    pub fn action(&self) -> Action {
        let action = |flag: &Flag| if let Role::Action(action) = flag.role { Some(action) } else { None };
        self.flags.iter().rev().find_map(action).unwrap_or(Action::Inspect)
    }

    pub fn processor(&self) -> Processor {
        match self.triple().split('-').collect::<Vec<_>>()[..] {
            [architecture, ..]
                if architecture.starts_with("amdgcn") || architecture.starts_with("amdgpu") =>
            {
                Processor::Amdgpu
            }
            ["nvptx" | "nvptx64", ..] => Processor::Nvptx,
            ["spirv64", "amd", ..] => Processor::AmdSpirv,
            _ => Processor::Cpu,
        }
    }

    /// Whether the input is in a language that can have blocks.
    pub fn reads_source(&self) -> bool {
        !matches!(
            &*self.text_of("-x"),
            "ir" | "assembler" | "assembler-with-cpp" | "ast" | "pcm" | "precompiled-header"
        )
    }

    /// For preprocessed input, the language that it came from.
    pub fn language_before_preprocessing(&self) -> Option<String> {
        let language = self.text_of("-x");
        language.strip_suffix("cpp-output").map(|stem| stem.strip_suffix('-').unwrap_or("c").to_owned())
    }

    /// Whether this is the device's side of a compile that has a host's too.
    pub fn is_offloaded(&self) -> bool {
        self.has("-fcuda-is-device")
            || self.has("-fopenmp-is-device")
            || self.has("-fopenmp-is-target-device")
    }

    pub fn has_openmp_targets(&self) -> bool {
        self.has("-fopenmp")
            && (self.has_prefixed("-fopenmp-targets=") || self.has_prefixed("--offload-targets="))
    }

    /// Whether the linker will see this job's code as IR, with other files'.
    pub fn is_linked_as_ir(&self) -> bool {
        self.has("-fgpu-rdc")
            || self.has("-fopenmp")
            || self.has_prefixed("-flto")
            || self.has("-emit-llvm-bc")
    }

    /// Whether no other file's code is ever linked with this job's.
    pub fn is_whole_program(&self) -> bool {
        self.has("-fcuda-is-device") && !self.has("-fgpu-rdc")
    }

    /// Whether the output holds checksums or copies of the source files.
    pub fn records_sources(&self) -> bool {
        self.has_prefixed("-debug-info-kind=")
            && ["-dwarf-version=5", "-dwarf-version=6", "-gcodeview"].iter().any(|flag| self.has(flag))
    }

    /// The arguments of one stage. `-D` options go through `define`.
    pub fn arguments(&self, stage: Stage, define: impl Fn(&OsStr) -> OsString) -> Vec<OsString> {
        let reads_ir = matches!(stage, Stage::Optimise(_) | Stage::Back { .. });
        let keeps = |flag: &&Flag| match flag.role {
            // We verify the IR that we edited.
            Role::Everywhere => !(reads_ir && flag.name == "-disable-llvm-verifier"),
            Role::SourceInput | Role::Language | Role::Input => !reads_ir,
            Role::SourceOutput => matches!(stage, Stage::Whole | Stage::Front(_)),
            Role::FinalOutput | Role::Output => matches!(stage, Stage::Whole | Stage::Back { .. }),
            Role::Action(_) => matches!(stage, Stage::Whole | Stage::Diagnose | Stage::Back { .. }),
        };
        let mut arguments = Vec::new();
        for flag in self.flags.iter().filter(keeps) {
            arguments.push(flag.name.clone());
            arguments.extend(
                flag.value
                    .as_deref()
                    .map(|value| if flag.name == "-D" { define(value) } else { value.to_owned() }),
            );
        }
        let (added, output): (&[&str], _) = match stage {
            Stage::Whole => (&[], None),
            Stage::Diagnose => (&[], Some(Path::new("/dev/null"))),
            Stage::Expand => (&["-E", "-w"], Some(Path::new("-"))),
            Stage::Front(output) => {
                (&["-emit-llvm", "-disable-llvm-passes", "-no-emit-llvm-uselists"], Some(output))
            }
            Stage::Optimise(output) => {
                (&["-emit-llvm", "-no-emit-llvm-uselists", "-x", "ir", "-"], Some(output))
            }
            Stage::Back { is_optimised: true } => (&["-disable-llvm-passes", "-x", "ir", "-"], None),
            Stage::Back { is_optimised: false } => (&["-x", "ir", "-"], None),
        };
        arguments.extend(added.iter().map(OsString::from));
        arguments.extend(output.into_iter().flat_map(|output| ["-o".into(), output.into()]));
        arguments
    }
}
