//! One front-end job: what it does, and its arguments for each stage when it is split.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::jobs::Job;
use crate::virtual_files::VirtualFiles;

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
    /// It makes every stage tell of its work.
    Record,
    /// It tells which headers are modules.
    ModuleMap,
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
const FLAGS: [(&[&str], bool, Role); 20] = [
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
    (&["-split-dwarf-output"], true, Role::FinalOutput),
    (&["-opt-record-file", "-opt-record-format", "-opt-record-passes"], true, Role::Record),
    (&["-ftime-trace", "-ftime-trace="], false, Role::Record),
    (&["-fimplicit-module-maps", "-fmodule-map-file="], false, Role::ModuleMap),
    (&["-coverage-notes-file=", "-stats-file=", "-ffp-contract=", "-fpass-plugin="], false, Role::Everywhere),
    (&["-fthin-link-bitcode=", "-fembed-bitcode="], false, Role::FinalOutput),
    (
        &[
            "-triple",
            "-aux-triple",
            "-target-cpu",
            "-target-feature",
            "-mllvm",
            "-load",
            "-stack-usage-file",
            "-main-file-name",
            "-working-directory",
            "-fcuda-include-gpubinary",
            "-coverage-notes-file",
            "-coverage-data-file",
            "-diagnostic-log-file",
            "-ivfsoverlay",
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

/// They name a file that the job writes, and whose name is in no output.
const MOVABLE_OUTPUTS: [&str; 10] = [
    "-o",
    "-dependency-file",
    "-serialize-diagnostic-file",
    "-split-dwarf-output",
    "-stack-usage-file",
    "-opt-record-file",
    "-ftime-trace=",
    "-fthin-link-bitcode=",
    "-coverage-notes-file",
    "-coverage-notes-file=",
];

/// With one of these the job appends to a file, or chooses or records its name.
const FIXED_OUTPUTS: [&str; 6] = [
    "-ftime-trace",
    "-header-include-file",
    "-diagnostic-log-file",
    "-stats-file=",
    "-fembed-bitcode=",
    "-gcodeview",
];

/// With an option that starts so, a compile in stages does not give quite what a whole one does.
const SHOW_THE_STAGES: [&str; 6] =
    ["-load", "-Rpass", "-fsanitize=", "-ftime-trace", "-opt-record-file", "-stack-usage-file"];

/// What starts so is for a job's one real run of the optimiser, and not for the runs that prepare for Enzyme.
const OPTIMISER_ONLY: [&str; 13] = [
    "-disable-llvm-passes",
    "-amdgpu-internalize-symbols",
    "-fpass-plugin=",
    "-flto",
    "-funified-lto",
    "-ffat-lto-objects",
    "-fsanitize",
    "-fmemory-profile",
    "-fprofile-instrument",
    "-fprofile-arcs",
    "-ftest-coverage",
    "-coverage-",
    "-Rpass",
];

/// They name device code that the host's job copies into its output.
const DEVICE_CODE: [&str; 2] = ["-fcuda-include-gpubinary", "-fembed-offload-object="];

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
    /// IR on standard input to IR in this file, optimised as far as Enzyme would find it.
    Simplify(&'a Path),
    /// IR on standard input to IR in this file, with no passes but those of the plugins that are added.
    Differentiate(&'a Path),
    /// IR on standard input to optimised IR in this file.
    Optimise(&'a Path),
    /// The same, to bitcode that keeps the order of each value's uses. A backend's choices depend on it.
    OptimiseExactly(&'a Path),
    /// Bitcode on standard input to its text in this file.
    Print(&'a Path),
    /// IR on standard input to the job's output, without optimising it again if it is optimised.
    Back { is_optimised: bool },
}

/// How a stage is to read the sources otherwise than the job says.
#[derive(Default)]
pub struct SourceChanges {
    /// The values of `-D` options, as written and as replaced.
    pub definitions: HashMap<OsString, OsString>,
    /// Its language and its name.
    pub input: Option<(String, PathBuf)>,
    pub includes_all_as_text: bool,
}

struct Flag {
    name: OsString,
    value: Option<OsString>,
    role: Role,
}

impl Flag {
    fn is_one_of(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.name == *name)
    }

    fn belongs_to_the_optimiser(&self) -> bool {
        let word = self.value.as_ref().filter(|_| self.name == "-mllvm").unwrap_or(&self.name);
        let is_named = |start: &&str| word.as_bytes().starts_with(start.as_bytes());
        OPTIMISER_ONLY.iter().any(is_named)
    }

    /// Its arguments, with this value.
    fn spell(&self, value: Option<&OsStr>) -> Vec<OsString> {
        let parts: Vec<_> = [&*self.name].into_iter().chain(value).map(OsStr::to_owned).collect();
        if self.name.as_bytes().ends_with(b"=") { vec![parts.join(OsStr::new(""))] } else { parts }
    }
}

pub struct Cc1<'a> {
    pub job: &'a Job,
    flags: Vec<Flag>,
    virtual_files: VirtualFiles,
}

impl<'a> Cc1<'a> {
    pub fn parse(job: &'a Job) -> Cc1<'a> {
        let mut flags: Vec<Flag> = Vec::new();
        let mut arguments = job.arguments.iter().cloned();
        while let Some(argument) = arguments.next() {
            let rows = FLAGS.iter().flat_map(|&(names, takes_value, role)| {
                names.iter().map(move |&name| (name, takes_value, role))
            });
            let known = rows.into_iter().find_map(|(name, takes_value, role)| {
                let value = match argument.as_bytes().strip_prefix(name.as_bytes())? {
                    [] => takes_value.then(|| arguments.next()).flatten(),
                    joined if name.ends_with('=') || name == "-D" => {
                        Some(OsStr::from_bytes(joined).to_owned())
                    }
                    _ => return None,
                };
                Some(Flag { name: name.into(), value, role })
            });
            flags.push(known.unwrap_or(Flag { name: argument, value: None, role: Role::Everywhere }));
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
        let cc1 = Cc1 { job, flags, virtual_files: VirtualFiles::default() };
        let virtual_files =
            VirtualFiles::read(cc1.values("-ivfsoverlay").map(|path| cc1.locate(path.as_ref())));
        Cc1 { virtual_files, ..cc1 }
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
        self.virtual_files
            .resolve(Path::new(self.values("-working-directory").last().unwrap_or_default()).join(path))
    }

    /// `None` for standard output.
    pub fn output_file(&self) -> Option<PathBuf> {
        self.job.output().filter(|&path| path != "-").map(|path| self.locate(path))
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

    pub fn reads_ir(&self) -> bool {
        self.text_of("-x") == "ir"
    }

    pub fn imports_modules(&self) -> bool {
        self.has_prefixed("-fmodule-file=") || self.has_prefixed("-fprebuilt-module-path=")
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

    /// Whether it saves the state of the front end, for other compiles to load.
    pub fn precompiles(&self) -> bool {
        matches!(self.action(), Action::PrecompileHeader | Action::PrecompileModule)
            || self.has("-fmodule-output=")
    }

    pub fn is_cxx(&self) -> bool {
        ["c++", "clcpp", "cuda", "hip"].iter().any(|name| self.text_of("-x").contains(name))
    }

    pub fn is_cuda_or_hip(&self) -> bool {
        self.has("-fcuda-is-device")
            || ["cuda", "hip"].iter().any(|name| self.text_of("-x").starts_with(name))
    }

    /// The one file of device code that the job embeds.
    pub fn device_code(&self) -> Option<&Path> {
        let mut files = DEVICE_CODE.iter().flat_map(|name| self.values(name));
        files.next().filter(|_| files.next().is_none()).map(Path::new)
    }

    /// Whether it makes the same bytes if its files have other names.
    pub fn has_movable_outputs(&self) -> bool {
        // IR holds the name of the coverage notes.
        let is_recorded = self.has_prefixed("-coverage-notes-file") && !self.has("-emit-obj");
        !is_recorded && !self.precompiles() && !self.flags.iter().any(|flag| flag.is_one_of(&FIXED_OUTPUTS))
    }

    /// The job with other files. `rename` is given each that it writes, and whether that is the main output.
    pub fn with_files(
        &self,
        device_code: Option<&Path>,
        mut rename: impl FnMut(&Path, bool) -> PathBuf,
    ) -> Job {
        let arguments = self.flags.iter().flat_map(|flag| match flag.value.as_deref() {
            Some(path) if flag.is_one_of(&MOVABLE_OUTPUTS) => {
                flag.spell(Some(rename(path.as_ref(), flag.role == Role::Output).as_ref()))
            }
            Some(path) if flag.is_one_of(&DEVICE_CODE) => {
                flag.spell(Some(device_code.map_or(path, Path::as_os_str)))
            }
            value => flag.spell(value),
        });
        Job::new(self.job.program.clone(), arguments.collect())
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

    pub fn optimises(&self) -> bool {
        self.has_prefixed("-O") && !self.has("-O0")
    }

    /// Whether the driver leaves the optimiser to the job that reads this one's IR.
    pub fn defers_optimising(&self) -> bool {
        self.has_prefixed("-save-temps") || self.has_prefixed("-fembed-bitcode")
    }

    pub fn shows_its_stages(&self) -> bool {
        SHOW_THE_STAGES.iter().any(|start| self.has_prefixed(start))
    }

    /// Whether its backend may fuse any multiply and add. That is an option of the language, which IR lacks.
    pub fn fuses_freely(&self) -> bool {
        let mode = self.values("-ffp-contract=").last();
        mode.map_or(self.text_of("-x").starts_with("cuda"), |mode| mode == "fast")
            && !self.has_prefixed("-emit-llvm")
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

    /// Whether the output holds them in a form that only its IR lets us correct.
    pub fn seals_sources(&self) -> bool {
        self.records_sources()
            && (self.has("-gembed-source") || self.has_prefixed("--compress-debug-sections"))
    }

    /// Whether it builds headers into modules as it meets them.
    pub fn builds_header_modules(&self) -> bool {
        self.has("-fmodules") && self.flags.iter().any(|flag| flag.role == Role::ModuleMap)
    }

    pub fn arguments(&self, stage: Stage, sources: &SourceChanges) -> Vec<OsString> {
        let is_for_enzyme = matches!(stage, Stage::Simplify(_) | Stage::Differentiate(_));
        let reads_ir = !matches!(stage, Stage::Whole | Stage::Diagnose | Stage::Expand | Stage::Front(_));
        let keeps = |flag: &&Flag| match flag.role {
            // It adds only what the IR declares and lacks.
            _ if is_for_enzyme && flag.name == "-mlink-builtin-bitcode" => {
                matches!(stage, Stage::Simplify(_))
            }
            // With it, a library's functions are printed with names that clash.
            _ if is_for_enzyme && flag.name == "-discard-value-names" => false,
            _ if is_for_enzyme && flag.belongs_to_the_optimiser() => false,
            _ if matches!(stage, Stage::Optimise(_)) && flag.name == "-disable-llvm-passes" => {
                !self.defers_optimising()
            }
            // We verify the IR that we edited.
            Role::Everywhere => !(reads_ir && flag.name == "-disable-llvm-verifier"),
            Role::SourceInput | Role::Language | Role::Input => !reads_ir,
            Role::SourceOutput => matches!(stage, Stage::Whole | Stage::Front(_)),
            Role::FinalOutput | Role::Output => matches!(stage, Stage::Whole | Stage::Back { .. }),
            Role::ModuleMap => !sources.includes_all_as_text,
            Role::Record => !is_for_enzyme && !matches!(stage, Stage::Diagnose | Stage::Expand),
            Role::Action(_) => matches!(stage, Stage::Whole | Stage::Diagnose | Stage::Back { .. }),
        };
        let mut arguments = Vec::new();
        for flag in self.flags.iter().filter(keeps) {
            let defined = flag
                .value
                .as_ref()
                .filter(|_| flag.name == "-D")
                .and_then(|written| sources.definitions.get(written));
            match &sources.input {
                Some((language, name)) if flag.role == Role::Input => arguments.extend([
                    "-main-file-name".into(),
                    name.into(),
                    "-x".into(),
                    language.into(),
                    name.into(),
                ]),
                _ => arguments.extend(flag.spell(defined.or(flag.value.as_ref()).map(OsString::as_os_str))),
            }
        }
        let (added, output): (&[&str], _) = match stage {
            Stage::Whole => (&[], None),
            Stage::Diagnose => (&[], Some(Path::new("/dev/null"))),
            Stage::Expand => (&["-E", "-w"], Some(Path::new("-"))),
            Stage::Front(output) => {
                (&["-emit-llvm", "-disable-llvm-passes", "-no-emit-llvm-uselists"], Some(output))
            }
            Stage::Simplify(output) => {
                (&["-flto=thin", "-emit-llvm", "-no-emit-llvm-uselists", "-x", "ir", "-"], Some(output))
            }
            Stage::Differentiate(output) => {
                (&["-O0", "-emit-llvm", "-no-emit-llvm-uselists", "-x", "ir", "-"], Some(output))
            }
            Stage::Optimise(output) => {
                (&["-emit-llvm", "-no-emit-llvm-uselists", "-x", "ir", "-"], Some(output))
            }
            Stage::OptimiseExactly(output) => {
                (&["-emit-llvm-bc", "-emit-llvm-uselists", "-x", "ir", "-"], Some(output))
            }
            Stage::Print(output) => (
                &["-emit-llvm", "-disable-llvm-passes", "-no-emit-llvm-uselists", "-x", "ir", "-"],
                Some(output),
            ),
            Stage::Back { is_optimised: true } => (&["-disable-llvm-passes", "-x", "ir", "-"], None),
            Stage::Back { is_optimised: false } => (&["-x", "ir", "-"], None),
        };
        arguments.extend(added.iter().map(OsString::from));
        arguments.extend(output.into_iter().flat_map(|output| ["-o".into(), output.into()]));
        arguments
    }
}
