//! Runs one front-end job: whole if nothing of ours concerns it, else in stages with the IR rewritten between.

mod enzyme;
mod findings;
mod late;
mod ordinary;
mod records;
mod stages;
mod strategy;
mod survey;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::{Arc, OnceLock};
use std::{fs, mem};

use anyhow::{Context, Result};
use atomicc_rewrite::report::{History, Report};
use atomicc_rewrite::source::{Blocks, restore_checksums, restore_debug_info};
use atomicc_rewrite::{Flags, Settings, Target, TargetRegions, fusion};

use crate::args::JobOptions;
use crate::cc1::{Action, Cc1, Processor, Stage};
use crate::diagnostics::Diagnostic;
use crate::inputs::Inputs;
use crate::overlay::{Overlay, mentions_prelude};
use crate::plugins::Plugin;
use crate::process::reported_failure;
use crate::scratch::Scratch;
use findings::Check;
use late::LateWork;
use ordinary::Trial;
use records::Records;
pub use stages::edit_output;
use strategy::Progress;
use survey::Survey;

/// A file that is being made. Its path comes when it is whole.
pub type LateFile = Arc<OnceLock<PathBuf>>;

pub struct Outcome {
    pub output: Output,
    /// Ours, which follow clang's.
    pub diagnostics: Vec<Diagnostic>,
    pub report: Box<Report>,
}

/// What a job leaves for the one that reads its output.
#[derive(Default)]
pub struct Handover {
    target_regions: TargetRegions,
    /// The flags have had their effect on the output.
    is_resolved: bool,
    /// The output before lowering, if the next job is to optimise it, as with `-save-temps`.
    tagged_ir: Option<PathBuf>,
}

pub struct Compile<'a> {
    job: &'a Cc1<'a>,
    options: JobOptions,
    scratch: &'a Scratch,
    /// What the job embeds, if it is to read that from its standard input.
    device_code: Option<&'a LateFile>,
    overlay: Overlay<'a>,
    records: Records,
    handover: Handover,
    progress: Progress,
    plugins: OnceCell<Vec<Plugin>>,
    survey: Survey,
    /// What the front end wrote.
    unoptimised: PathBuf,
    history: History,
    report: Report,
}

impl<'a> Compile<'a> {
    pub fn run(
        job: &'a Cc1,
        mut options: JobOptions,
        before: Option<&Handover>,
        device_code: Option<&'a LateFile>,
        inputs: &'a Inputs,
        scratch: &'a Scratch,
    ) -> Result<(Outcome, Handover)> {
        let continued = before.filter(|before| before.is_resolved && !job.reads_source());
        if continued.is_some() || job.processor() == Processor::Cpu {
            options.flags = Flags::default();
        }
        let progress = if continued.is_some() { Progress::Continued } else { Progress::Open };
        let new = |survey| {
            let handover = Handover {
                target_regions: before.map(|before| before.target_regions.clone()).unwrap_or_default(),
                is_resolved: job.action() == Action::GenerateCode,
                tagged_ir: None,
            };
            anyhow::Ok(Compile {
                job,
                options: options.clone(),
                scratch,
                device_code,
                overlay: Overlay::new(job, inputs)?,
                records: Records::default(),
                handover,
                progress,
                plugins: OnceCell::new(),
                survey,
                unoptimised: PathBuf::new(),
                history: History::default(),
                report: Report::default(),
            })
        };
        let survey = if continued.is_some() { Survey::None } else { Survey::for_job(job, &options)? };
        // It goes first, so that the files which both runs write are the real one's.
        let apart = (survey == Survey::Only).then(|| new(survey)?.only_survey());
        let mut compile = new(if apart.is_some() { Survey::None } else { survey })?;
        let outcome = match continued.and_then(|before| before.tagged_ir.as_ref()) {
            Some(path) => {
                let nothing = Output { status: ExitStatus::default(), ..reported_failure() };
                compile.generate(
                    nothing,
                    path,
                    LateWork { has_tags: true, needs_fusion: false },
                    Vec::new(),
                )?
            }
            None => match compile.try_whole()? {
                Trial::NotMade => compile.start(None)?,
                Trial::NoAtomics(output) => compile.outcome(output, Vec::new()),
                Trial::Doubtful(output) => compile.start(Some(output))?,
            },
        };
        if !outcome.output.status.success() {
            return Ok((outcome, compile.handover));
        }
        let report = apart.unwrap_or_else(|| Ok(mem::take(&mut compile.report)))?;
        Ok((compile.tell(report, outcome), compile.handover))
    }

    /// `whole` is the outcome of an undivided run, if there has been one.
    fn start(&mut self, whole: Option<Output>) -> Result<Outcome> {
        let ir_file = self.scratch.reserve("ll");
        // Which headers hold blocks is certain only once a run has read them. After a surprise it is done again.
        let mut first = loop {
            let stage = if self.is_split()? { Stage::Front(&ir_file) } else { Stage::Whole };
            let Some(output) = self.run_on_source(stage, self.blocks())? else { continue };
            let scaffolding = |this: &Self| (this.blocks(), this.marks(), this.overlay.substitutions().len());
            let used = scaffolding(self);
            let needs_check = self.blocks().is_some() && self.overlay.needs_expansion(self.job);
            match if needs_check { self.check_blocks()? } else { Check::Passed } {
                Check::Passed if used == scaffolding(self) => break output,
                Check::Failed(errors) => return Ok(self.outcome(reported_failure(), errors)),
                Check::Passed | Check::OverlayChanged => {}
            }
        };
        if self.marks().any() && mentions_prelude(&first.stderr) {
            let unmarked = self.diagnose_unmarked()?;
            if unmarked.status == first.status {
                first.stderr = unmarked.stderr;
            } else if self.progress == Progress::Open {
                self.progress = Progress::CoarselyMarked;
                return self.start(whole);
            }
        }
        if first.status.success() && self.may_enclose_target_regions() {
            first = self.find_target_regions()?.unwrap_or(first);
        }
        if first.status.success() && self.is_split()? {
            return self.resolve(first, &ir_file, whole);
        }
        let substitutions = self.overlay.substitutions();
        if self.job.action() == Action::GenerateCode
            && self.job.records_sources()
            && !substitutions.is_empty()
        {
            edit_output(self.job, &mut first, |bytes| restore_checksums(bytes, &substitutions))?;
        }
        Ok(self.outcome(first, Vec::new()))
    }

    /// The stages after the front end.
    fn resolve(&mut self, output: Output, front: &Path, whole: Option<Output>) -> Result<Outcome> {
        self.unoptimised = front.to_owned();
        let mut ir = read_ir(front)?;
        if self.job.records_sources() {
            ir = restore_debug_info(ir, &self.overlay.substitutions());
        }
        let target = self.target();
        let settings = self.settings(&target);
        let written =
            self.scratch.write_with("ll", |file| Ok(atomicc_rewrite::resolve(&ir, &settings, file)?));
        let needs_fusion = self.job.fuses_freely() && fusion::matters(&ir);
        drop(ir);
        if let Some(atomicc_rewrite::Error::InvalidScope) =
            written.as_ref().err().and_then(|error| error.downcast_ref())
        {
            let unmarked = self.diagnose_unmarked()?;
            if !unmarked.status.success() {
                return Ok(self.outcome(unmarked, Vec::new()));
            }
        }
        let (path, resolved) = written?;
        self.history.api_calls = resolved.api_calls;
        let diagnostics = self.diagnostics_of(resolved.notices)?;
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(self.outcome(Output { stderr: output.stderr, ..reported_failure() }, diagnostics));
        }
        if !resolved.is_changed && (whole.is_some() || self.is_better_whole(needs_fusion)) {
            self.survey_aside(&path)?;
            if self.survey == Survey::Only {
                return Ok(self.outcome(output, diagnostics));
            }
            if let Some(whole) = whole {
                return Ok(self.outcome(whole, diagnostics));
            }
            self.progress = Progress::Unmarked;
            return Ok(Outcome { diagnostics, ..self.start(None)? });
        }
        let work = LateWork { has_tags: resolved.has_tags, needs_fusion };
        match resolved.gradients {
            Some(gradients) => self.differentiate(gradients, output, &path, work, diagnostics),
            None => self.generate(output, &path, work, diagnostics),
        }
    }

    fn settings<'s>(&'s self, target: &'s Target) -> Settings<'s> {
        Settings {
            flags: self.options.flags,
            is_whole_program: self.job.is_whole_program(),
            target,
            target_regions: &self.handover.target_regions,
            enzyme: self.enzyme_presence(),
        }
    }

    /// Runs the front end where no builtin is a macro of ours.
    fn diagnose_unmarked(&mut self) -> Result<Output> {
        let progress = mem::replace(&mut self.progress, Progress::Unmarked);
        let output = self.run_on_all_sources(Stage::Front(&self.scratch.reserve("ll")), Blocks::Erased)?;
        self.progress = progress;
        Ok(output)
    }

    fn may_enclose_target_regions(&self) -> bool {
        let is_host = self.job.has_openmp_targets() && !self.job.is_offloaded();
        is_host
            && self.overlay.has_blocks()
            && self.job.action() == Action::GenerateCode
            && self.job.reads_source()
    }

    /// Returns the run that failed, if it did.
    fn find_target_regions(&mut self) -> Result<Option<Output>> {
        let ir_file = self.scratch.reserve("ll");
        let output = self.run_on_all_sources(Stage::Front(&ir_file), Blocks::Marked)?;
        if !output.status.success() {
            return Ok(Some(output));
        }
        self.handover.target_regions = atomicc_rewrite::target_regions(&read_ir(&ir_file)?)?;
        Ok(None)
    }
}

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    // Only the comment that names the module can hold anything but ASCII.
    Ok(bstr::ByteVec::into_string_lossy(bytes))
}
