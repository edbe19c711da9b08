//! From a job's input to resolved IR, or to its output if nothing of ours turns out to concern it.

use std::mem;
use std::path::Path;
use std::process::Output;

use anyhow::Result;
use atomicc_rewrite::source::{Blocks, restore_checksums, restore_debug_info};
use atomicc_rewrite::{Settings, Target, fusion};

use super::findings::Check;
use super::late::LateWork;
use super::strategy::Progress;
use super::survey::Survey;
use super::{Compile, Outcome, edit_output, read_ir};
use crate::cc1::{Action, Stage};
use crate::diagnostics::Diagnostic;
use crate::overlay::mentions_prelude;
use crate::process::reported_failure;

impl Compile<'_> {
    /// `whole` is the outcome of an undivided run, if there has been one.
    pub(super) fn start(&mut self, whole: Option<Output>) -> Result<Outcome> {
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
            return Ok(self.refusal(output, diagnostics));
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

    pub(super) fn settings<'s>(&'s self, target: &'s Target) -> Settings<'s> {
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
