//! Runs one front-end job: whole if nothing of ours concerns it, else in stages with the IR rewritten between.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Output};

use anyhow::{Context, Result, bail};
use atomicc_parser::Expansion;
use atomicc_rewrite::source::{Blocks, restore_debug_info, restore_diagnostics};
use atomicc_rewrite::{Notice, Settings, Severity, TargetRegions, amdgpu};
use bstr::ByteSlice;

use crate::args::{JobOptions, WarningLevel};
use crate::cc1::{Action, Cc1, Processor, Stage};
use crate::diagnostics::{self, Diagnostic, Position, Style};
use crate::overlay::Overlay;
use crate::probes::Prober;
use crate::scratch::Scratch;
use crate::{includes, process};

/// What the jobs of one input file share.
#[derive(Default)]
pub struct Unit {
    overlay: Overlay,
    target_regions: TargetRegions,
    /// Each is given once, however many architectures there are.
    reported: HashSet<Diagnostic>,
}

pub struct Compile<'a> {
    pub job: &'a Cc1<'a>,
    pub options: JobOptions,
    pub unit: &'a mut Unit,
    pub scratch: &'a Scratch,
    pub adds_colour: bool,
}

impl Compile<'_> {
    pub fn run(mut self) -> Result<ExitStatus> {
        self.unit.overlay.add_arguments(self.job)?;
        let ir_file = self.scratch.reserve("ll");
        // Which headers hold blocks shows only once a run has read them. It is then done again.
        let first = loop {
            if self.unit.overlay.needs_expansion && self.blocks().is_some() && !self.check_blocks()? {
                return Ok(rejected());
            }
            let stage = if self.is_split()? { Stage::Front(&ir_file) } else { Stage::Whole };
            if let Some(output) = self.run_on_source(stage, self.blocks())? {
                break output;
            }
        };
        if first.status.success()
            && self.unit.overlay.has_blocks
            && self.job.has_openmp_targets()
            && !self.job.is_offloaded()
        {
            self.find_target_regions()?;
        }
        if !first.status.success() || !self.is_split()? {
            self.show(&first)?;
            return Ok(first.status);
        }
        self.finish(first, read_ir(&ir_file)?)
    }

    /// What becomes of the blocks in this job, or `None` if they stay as written.
    fn blocks(&self) -> Option<Blocks> {
        match (self.job.action(), self.job.processor()) {
            _ if !self.job.reads_source() => None,
            (Action::Preprocess, _) => None,
            (Action::Inspect, _) | (_, Processor::Cpu) => Some(Blocks::Erased),
            _ => Some(Blocks::Marked),
        }
    }

    fn has_markers(&self) -> bool {
        self.unit.overlay.has_blocks && self.blocks() == Some(Blocks::Marked)
    }

    fn has_flags(&self) -> bool {
        !self.options.flags.is_empty()
            && matches!(self.job.processor(), Processor::Amdgpu | Processor::AmdSpirv)
    }

    fn is_split(&self) -> Result<bool> {
        let is_governed = self.has_markers() || self.has_flags();
        if is_governed && self.job.processor() == Processor::AmdSpirv {
            bail!("atomic options cannot be honoured for SPIR-V; name the GPU with --offload-arch");
        }
        if self.has_markers()
            && (self.job.action() == Action::PrecompileModule || self.job.has_prefixed("-fmodule-output="))
        {
            bail!(
                "atomic blocks cannot be honoured in the device code of a module interface; move them to a header"
            );
        }
        let misrecords_sources = self.job.records_sources() && !self.unit.overlay.substitutions().is_empty();
        Ok(self.job.action() == Action::GenerateCode && (is_governed || misrecords_sources))
    }

    /// The stages after the front end.
    fn finish(&mut self, mut output: Output, mut ir: String) -> Result<ExitStatus> {
        let first_line = ir.lines().next().unwrap_or_default().to_owned();
        if self.job.records_sources() {
            ir = restore_debug_info(ir, &self.unit.overlay.substitutions());
        }
        let target = || amdgpu::Target {
            architecture: self.job.architecture(),
            is_linked_as_ir: self.job.is_linked_as_ir(),
        };
        let mut has_tags = false;
        let mut notices = Vec::new();
        if self.has_markers() || self.has_flags() {
            let amdgpu = (self.job.processor() == Processor::Amdgpu).then(target);
            let resolved = atomicc_rewrite::resolve(
                &ir,
                &Settings { flags: self.options.flags, amdgpu, target_regions: &self.unit.target_regions },
            )?;
            (ir, has_tags, notices) = (resolved.ir, resolved.has_tags, resolved.notices);
        }
        let target = target();
        let diagnostics = self.diagnostics_of(notices)?;
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            self.show(&output)?;
            self.report(diagnostics);
            return Ok(rejected());
        }

        let front_diagnostics = output.stderr.len();
        if has_tags {
            let optimised = self.scratch.reserve("ll");
            self.run_on_ir(Stage::Optimise(&optimised), ir, &mut output)?;
            ir = if output.status.success() {
                self.lower(&read_ir(&optimised)?, &target)?
            } else {
                String::new()
            };
        }
        if output.status.success() {
            self.run_on_ir(Stage::Back { is_optimised: has_tags }, ir, &mut output)?;
        }
        if output.status.success() && self.job.has("-emit-llvm") {
            self.restore_module_name(&mut output, &first_line)?;
        }
        self.relocate_late_diagnostics(&mut output, front_diagnostics)?;
        self.show(&output)?;
        self.report(diagnostics);
        Ok(output.status)
    }

    fn lower(&self, ir: &str, target: &amdgpu::Target) -> Result<String> {
        let mut prober = Prober::new(self.job, self.scratch);
        let lowered = amdgpu::lower(ir, target, &mut prober)?;
        prober.failure.map_or(Ok(lowered), Err)
    }

    /// Textual IR opens with the name of the file that it was read from.
    fn restore_module_name(&self, output: &mut Output, first_line: &str) -> Result<()> {
        let renamed = |ir: &[u8]| ir.replacen("; ModuleID = '<stdin>'", first_line, 1);
        output.stdout = renamed(&output.stdout);
        match self
            .job
            .job
            .output()
            .map(|path| self.job.locate(path))
            .filter(|path| path.is_file() && path != Path::new("-"))
        {
            Some(path) => fs::read(&path)
                .and_then(|ir| fs::write(&path, renamed(&ir)))
                .with_context(|| format!("cannot write '{}'", path.display())),
            None => Ok(()),
        }
    }

    /// Stages that start from IR have no source to point at. Where they warn or fail, an undivided
    /// compile without our options says the same with the user's lines.
    fn relocate_late_diagnostics(&mut self, output: &mut Output, front_diagnostics: usize) -> Result<()> {
        let complaints = |text: &[u8]| ["warning: ", "error: "].map(|level| text.find_iter(level).count());
        if complaints(&output.stderr[front_diagnostics..]) == [0, 0] || !self.job.reads_source() {
            return Ok(());
        }
        let undivided = self.run_on_source(Stage::Diagnose, Some(Blocks::Erased))?;
        let says_the_same = |undivided: &Output| {
            undivided.status == output.status
                && complaints(&undivided.stderr) != complaints(&output.stderr[..front_diagnostics])
        };
        if let Some(undivided) = undivided.filter(says_the_same) {
            output.stderr = undivided.stderr;
        }
        Ok(())
    }

    fn find_target_regions(&mut self) -> Result<()> {
        let ir_file = self.scratch.reserve("ll");
        let stage = Stage::Front(&ir_file);
        if self.job.action() == Action::GenerateCode
            && self.job.reads_source()
            && self.run_on_source(stage, Some(Blocks::Marked))?.is_some()
        {
            self.unit.target_regions = atomicc_rewrite::target_regions(&read_ir(&ir_file)?)?;
        }
        Ok(())
    }

    fn expansions(&mut self) -> Result<Vec<Expansion>> {
        loop {
            if let Some(output) = self.run_on_source(Stage::Expand, Some(Blocks::Named))? {
                return Ok(atomicc_parser::expansions(&output.stdout));
            }
        }
    }

    /// Reports the invalid blocks. True if there are none.
    fn check_blocks(&mut self) -> Result<bool> {
        const MOST_ERRORS: usize = 19;
        let expansions = self.expansions()?;
        let error = |Expansion { file, line, problem, .. }: Expansion| {
            let problem = problem?;
            let position =
                Position::of_block(&file, line, problem.culprit.as_deref(), self.source_of(&file).as_deref());
            Some(Diagnostic { position: Some(position), is_error: true, message: problem.message })
        };
        let errors: Vec<_> = expansions.into_iter().filter_map(error).take(MOST_ERRORS).collect();
        let is_valid = errors.is_empty();
        self.report(errors);
        Ok(is_valid)
    }

    fn diagnostics_of(&mut self, mut notices: Vec<Notice>) -> Result<Vec<Diagnostic>> {
        let level = self.options.unreached;
        notices.retain(|notice| notice.severity == Severity::Error || level != WarningLevel::Off);
        if notices.iter().any(|notice| notice.severity == Severity::Unreached && notice.location.is_some()) {
            let expansions = self.expansions()?;
            let system: HashSet<_> =
                expansions.iter().filter(|block| block.in_system_header).map(|block| &block.file).collect();
            notices.retain(|notice| {
                notice.severity == Severity::Error
                    || !notice.location.as_ref().is_some_and(|at| system.contains(&at.file))
            });
        }
        let diagnostic = |Notice { location, severity, message }: Notice| {
            let (is_error, option) = match (severity, level) {
                (Severity::Error, _) => (true, ""),
                (_, WarningLevel::Error) => (true, " [-Werror,-Watomic-unreached]"),
                _ => (false, " [-Watomic-unreached]"),
            };
            let position = location
                .map(|at| Position::of_block(&at.file, at.line, None, self.source_of(&at.file).as_deref()));
            Diagnostic { position, is_error, message: message + option }
        };
        Ok(notices.into_iter().map(diagnostic).collect())
    }

    fn source_of(&self, file: &[u8]) -> Option<Vec<u8>> {
        self.unit.overlay.original(self.job, OsStr::from_bytes(file).as_ref())
    }

    fn report(&mut self, diagnostics: Vec<Diagnostic>) {
        let style = Style {
            has_colour: self.adds_colour || self.job.has("-fcolor-diagnostics"),
            has_carets: !self.job.has("-fno-caret-diagnostics"),
        };
        for diagnostic in
            diagnostics.into_iter().filter(|diagnostic| self.unit.reported.insert(diagnostic.clone()))
        {
            diagnostics::print(&diagnostic.render(&style));
        }
    }

    fn show(&self, output: &Output) -> Result<()> {
        diagnostics::print(&restore_diagnostics(&output.stderr, &self.unit.overlay.substitutions()));
        diagnostics::print_to_stdout(&output.stdout).context("cannot write to standard output")
    }

    /// `None` if the run met a file that the overlay should have had.
    fn run_on_source(&mut self, stage: Stage, blocks: Option<Blocks>) -> Result<Option<Output>> {
        let overlay = &self.unit.overlay;
        let list = self.scratch.reserve("includes");
        let mut arguments = self.job.arguments(stage, |written| overlay.definition(written, blocks));
        let ours = ["-D__atomicc__=1".into(), includes::LIST_FLAG.into(), list.clone().into()];
        arguments.splice(1..1, ours.into_iter().chain(overlay.arguments(self.job, blocks, self.scratch)?));
        // From version 22 on, clang expands no macros in preprocessed input, not even the scaffolding's.
        if let Some(language) = self.job.language_before_preprocessing().filter(|_| overlay.has_blocks) {
            arguments.extend(["-x".into(), language.into()]);
        }
        let output = self.run_stage(arguments, overlay.standard_input(blocks).map(<[u8]>::to_vec))?;
        let is_stale = self.job.reads_source()
            && self.unit.overlay.add_includes(self.job, &fs::read(list).unwrap_or_default());
        Ok((!is_stale).then_some(output))
    }

    /// Adds the stage's outcome to `output`.
    fn run_on_ir(&self, stage: Stage, ir: String, output: &mut Output) -> Result<()> {
        let latest = self.run_stage(self.job.arguments(stage, OsStr::to_owned), Some(ir.into_bytes()))?;
        output.status = latest.status;
        output.stdout.extend(latest.stdout);
        output.stderr.extend(latest.stderr);
        Ok(())
    }

    fn run_stage(&self, mut arguments: Vec<OsString>, input: Option<Vec<u8>>) -> Result<Output> {
        arguments.extend(self.adds_colour.then(|| "-fcolor-diagnostics".into()));
        let program = &self.job.job.program;
        let mut command =
            process::command(program, &arguments, self.scratch)?.stdout_capture().stderr_capture();
        if let Some(input) = input {
            command = command.stdin_path(self.scratch.write("input", &input)?);
        }
        process::run(&command).with_context(|| format!("cannot run '{}'", program.display()))
    }
}

/// The status of a compile that has reported errors.
fn rejected() -> ExitStatus {
    ExitStatus::from_raw(1 << 8)
}

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    // Only the comment that names the module can hold anything but ASCII.
    Ok(bstr::ByteVec::into_string_lossy(bytes))
}
