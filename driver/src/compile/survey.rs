//! Gets a job's report without changing its code.

use std::path::Path;
use std::process::Output;

use anyhow::{Result, bail, ensure};
use atomicc_rewrite::report::{self, Entry, Report, Subject};
use atomicc_rewrite::{Target, Warning, nvptx};
use bstr::ByteSlice;

use super::{Compile, Outcome, read_ir};
use crate::args::{JobOptions, Reporting};
use crate::cc1::{Action, Cc1, Processor, Stage};
use crate::diagnostics::{Diagnostic, Kind, Position};
use crate::probes::Prober;
use crate::process::{reported_failure, success};
use crate::report::sources::{JobSources, Lines};
use crate::warnings::Level;

/// How a run of a job gets the optimised IR that a report is made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Survey {
    None,
    /// It is compiled in stages, with source locations.
    OnTheWay,
    /// Those would show in the output. So this run ends after the optimiser, and another makes the output.
    Only,
}

impl Survey {
    pub fn for_job(job: &Cc1, options: &JobOptions) -> Result<Survey> {
        let is_wanted =
            options.reporting != Reporting::Off || options.warnings.of(Warning::CasLoop) != Level::Off;
        let makes_device_code = job.processor() != Processor::Cpu && job.action() == Action::GenerateCode;
        if !is_wanted || !makes_device_code || job.has_prefixed("-fthinlto-index=") {
            return Ok(Survey::None);
        }
        if job.processor() == Processor::AmdSpirv || job.architecture().is_empty() {
            bail!(
                "atomics cannot be reported or checked for SPIR-V or an unknown GPU; name one with --offload-arch or -march"
            );
        }
        // OpenMP writes the locations into strings of the program.
        let keeps_ir = job.has_prefixed("-emit-llvm") && (options.shows_output || job.has("-fopenmp"));
        let would_show = keeps_ir || job.shows_its_stages() || job.precompiles() || job.defers_optimising();
        Ok(if would_show { Survey::Only } else { Survey::OnTheWay })
    }
}

impl Compile<'_> {
    pub(super) fn only_survey(mut self) -> Result<Report> {
        let Outcome { output, .. } = self.start(None)?;
        ensure!(
            output.status.success(),
            "cannot compile the code for its report:\n{}",
            output.stderr.as_bstr()
        );
        Ok(self.report)
    }

    /// For a run that does not go on from the optimised IR.
    pub(super) fn survey_aside(&mut self, resolved: &Path) -> Result<()> {
        if self.survey == Survey::None {
            return Ok(());
        }
        let optimised = self.scratch.reserve("ll");
        let mut output = success();
        self.run_on_ir(Stage::Optimise(&optimised), resolved, &mut output)?;
        ensure!(
            output.status.success(),
            "cannot optimise the code for its report:\n{}",
            output.stderr.as_bstr()
        );
        self.take_survey(&optimised)
    }

    pub(super) fn take_survey(&mut self, optimised: &Path) -> Result<()> {
        let target = match self.target() {
            Target::Nvptx(target) => Target::Nvptx(nvptx::Target { shows_ir: false, ..target }),
            target => target,
        };
        let (job, sources) = (self.job, JobSources::new(self.job));
        let is_assembled_next =
            job.defers_optimising() && job.processor() == Processor::Nvptx && !job.has_prefixed("-flto");
        let subject = Subject {
            unoptimised: &read_ir(&self.unoptimised)?,
            optimised: &read_ir(optimised)?,
            history: &self.history,
            settings: &self.settings(&target),
            input: &sources.input,
            architecture: &job.architecture(),
            is_for_link: job.has_prefixed("-emit-llvm") && !job.is_whole_program() && !is_assembled_next,
        };
        let mut prober = Prober::new(job, self.scratch);
        let report = report::survey(&subject, &mut prober, &sources);
        self.report = prober.failure.map_or(Ok(report), Err)??;
        Ok(())
    }

    /// Adds the remarks and warnings of a job that succeeded. One that is an error fails it.
    pub(super) fn tell(&self, report: Report, mut outcome: Outcome) -> Outcome {
        let (lines, warnings) = (Lines::default(), &self.options.warnings);
        let diagnostic = |entry: &Entry, kind, suffix: &str| {
            let file = self.as_clang_names(entry.file.as_bytes());
            let snippet =
                entry.line.checked_sub(1).and_then(|index| lines.of(entry.file.as_ref()).get(index).cloned());
            let position = Position { file: file.into(), line: entry.line, column: entry.column, snippet };
            let place = if entry.line == 0 { format!("in '{}': ", entry.function) } else { String::new() };
            Diagnostic { position: Some(position), kind, message: place + &entry.message() + suffix }
        };
        for entry in &report.atomics {
            if self.options.reporting == Reporting::Remarks {
                outcome.diagnostics.push(diagnostic(entry, Kind::Remark, " [-fatomic-report]"));
            }
            let kind = warnings.of(Warning::CasLoop).kind().filter(|_| entry.is_avoidable_loop());
            outcome
                .diagnostics
                .extend(kind.map(|kind| diagnostic(entry, kind, &warnings.suffix(Warning::CasLoop))));
        }
        if outcome.diagnostics.iter().any(Diagnostic::is_error) {
            outcome.output = Output { stderr: outcome.output.stderr, ..reported_failure() };
        }
        Outcome { report: report.into(), ..outcome }
    }
}
