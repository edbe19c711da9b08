//! Runs Enzyme in a stage of its own, so that its atomics can be told apart before they are optimised.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result};
use atomicc_rewrite::enzyme::{Gradients, Presence};
use bstr::ByteSlice;

use super::late::LateWork;
use super::{Compile, Outcome, read_ir};
use crate::cc1::Stage;
use crate::diagnostics::{Diagnostic, Kind};
use crate::plugins::{ENZYME_CLEAN_UP, Plugin};
use crate::process::{self, reported_failure};

impl Compile<'_> {
    pub(super) fn enzyme_presence(&self) -> Presence {
        let job = self.job;
        let is_deferred = job.defers_optimising();
        match self.plugins().iter().find(|plugin| plugin.is_enzyme) {
            _ if self.options.enzyme.is_some() => Presence::OnRequest,
            None => Presence::Absent,
            Some(_) if job.has("-disable-llvm-passes") && !is_deferred => Presence::Absent,
            Some(plugin) if plugin.is_idle_on_ir && (job.reads_ir() || is_deferred) => Presence::OnRequest,
            Some(_) => Presence::InOptimiser,
        }
    }

    /// Whether the job has to be split for an annotation's sake, or so that Enzyme runs at all.
    pub(super) fn concerns_enzyme(&self) -> bool {
        self.overlay.enzyme_use().is_annotated || (self.options.enzyme.is_some() && self.may_differentiate())
    }

    pub(super) fn may_differentiate(&self) -> bool {
        let job = self.job;
        let may_call = self.overlay.enzyme_use().is_called || job.reads_ir() || job.imports_modules();
        may_call && self.enzyme_presence() != Presence::Absent
    }

    pub(super) fn plugin_arguments(&self, stage: Stage) -> Vec<OsString> {
        // A plugin that is loaded makes its `-mllvm` options known, and runs no pass.
        let mut arguments: Vec<_> =
            self.plugins().iter().flat_map(|plugin| ["-load".into(), plugin.path.clone()]).collect();
        if matches!(stage, Stage::Differentiate(_)) {
            let enzymes = || self.plugins().iter().filter(|plugin| plugin.is_enzyme);
            arguments.extend(enzymes().map(Plugin::for_passes));
            let is_set = self
                .job
                .values("-mllvm")
                .any(|option| option.as_encoded_bytes().contains_str(ENZYME_CLEAN_UP));
            if !is_set && enzymes().any(|plugin| plugin.has_clean_up) {
                arguments.extend(["-mllvm".into(), format!("-{ENZYME_CLEAN_UP}=0").into()]);
            }
        }
        arguments
    }

    /// From resolved IR to the job's output.
    pub(super) fn differentiate(
        &mut self,
        mut gradients: Gradients,
        mut output: Output,
        resolved: &Path,
        mut work: LateWork,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<Outcome> {
        let source = read_ir(resolved)?;
        let held = self.scratch.write("ll", gradients.hold(&source).as_bytes())?;
        let simplified = self.scratch.reserve("ll");
        self.run_on_ir(Stage::Simplify(&simplified), &held, &mut output)?;
        if !output.status.success() {
            return Ok(self.outcome(output, diagnostics));
        }
        let marked = self.scratch.write("ll", gradients.mark(&read_ir(&simplified)?).as_bytes())?;
        let differentiated = match self.options.enzyme.clone() {
            Some(program) => self.filter(&program, &marked, &mut output, &mut diagnostics)?,
            None => {
                let path = self.scratch.reserve("ll");
                self.run_on_ir(Stage::Differentiate(&path), &marked, &mut output)?;
                if output.status.success() { read_ir(&path)? } else { String::new() }
            }
        };
        if !output.status.success() {
            return Ok(self.outcome(output, diagnostics));
        }
        let finished = gradients.finish(&differentiated, &self.target())?;
        diagnostics.extend(self.diagnostics_of(finished.notices)?);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(self.refusal(output, diagnostics));
        }
        work.has_tags |= finished.has_tags;
        // The first line names the module.
        let name = source.lines().next().filter(|line| line.starts_with(';')).unwrap_or_default();
        let path = self.scratch.write("ll", [name, &finished.ir].join("\n").as_bytes())?;
        (self.history.removed, self.history.differentiated) = (finished.removed, finished.ir);
        self.generate(output, &path, work, diagnostics)
    }

    /// Adds the program's outcome to `output`, and returns the IR that it wrote.
    fn filter(
        &self,
        program: &Path,
        ir: &Path,
        output: &mut Output,
        errors: &mut Vec<Diagnostic>,
    ) -> Result<String> {
        let result = self.scratch.reserve("ll");
        let command = process::command(program, &[], self.scratch)?.stdin_path(ir).stdout_path(&result);
        let run = process::capture(command)
            .with_context(|| format!("cannot run '{}', which -fatomic-enzyme= names", program.display()))?;
        output.stderr.extend(run.stderr);
        let ir = if run.status.success() { read_ir(&result)? } else { String::new() };
        if !ir.lines().any(|line| line.starts_with("define ")) {
            let fault = if run.status.success() {
                "wrote no textual IR".to_owned()
            } else {
                format!("failed ({})", run.status)
            };
            let message = format!("Enzyme {fault}; it is run as '{}'", program.display());
            errors.push(Diagnostic { position: None, kind: Kind::Error, message });
            output.status = reported_failure().status;
        }
        Ok(ir)
    }
}
