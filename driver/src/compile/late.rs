//! From resolved IR to a job's output: optimise, lower, generate code.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{fs, mem};

use anyhow::Result;
use atomicc_rewrite::{Notice, block_names, fusion};
use bstr::ByteSlice;

use super::survey::Survey;
use super::{Compile, Outcome, edit_output, read_ir};
use crate::cc1::Stage;
use crate::diagnostics::Diagnostic;
use crate::probes::Prober;

/// What has to be done to IR once it is optimised.
pub struct LateWork {
    pub has_tags: bool,
    pub needs_fusion: bool,
}

impl Compile<'_> {
    pub(super) fn generate(
        &mut self,
        mut output: Output,
        resolved: &Path,
        LateWork { has_tags, needs_fusion }: LateWork,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Result<Outcome> {
        if self.survey == Survey::Only {
            self.survey_aside(resolved)?;
            return Ok(self.outcome(output, diagnostics));
        }
        let is_optimised = has_tags || needs_fusion || self.survey == Survey::OnTheWay;
        let front_diagnostics = output.stderr.len();
        // What the backend is to read, and the text that a report reads.
        let (mut ir, mut optimised) = (resolved.to_owned(), resolved.to_owned());
        if has_tags && self.job.has("-disable-llvm-passes") {
            self.handover.tagged_ir = Some(ir.clone());
        } else if has_tags || needs_fusion {
            optimised = self.scratch.reserve("ll");
            self.run_on_ir(Stage::Optimise(&optimised), resolved, &mut output)?;
            ir.clone_from(&optimised);
        } else if self.survey == Survey::OnTheWay {
            (ir, optimised) = (self.scratch.reserve("bc"), self.scratch.reserve("ll"));
            self.run_on_ir(Stage::OptimiseExactly(&ir), resolved, &mut output)?;
            if output.status.success() {
                self.run_on_ir(Stage::Print(&optimised), &ir, &mut output)?;
            }
        }
        if output.status.success() && has_tags {
            let errors;
            (ir, errors) = self.lower(&ir)?;
            // A job that goes on from the tagged IR judges it, once it is optimised.
            if !errors.is_empty() && self.handover.tagged_ir.is_none() {
                diagnostics.extend(self.diagnostics_of(errors)?);
                return Ok(self.refusal(output, diagnostics));
            }
        }
        if output.status.success() && needs_fusion {
            (ir, ()) = self.scratch.write_with("ll", |file| Ok(fusion::allow(&read_ir(&ir)?, file)?))?;
        }
        if output.status.success() {
            self.run_on_ir(Stage::Back { is_optimised }, &ir, &mut output)?;
        }
        if output.status.success() && self.survey == Survey::OnTheWay {
            self.take_survey(&optimised)?;
        }
        self.restore_names(resolved, &mut output)?;
        mem::take(&mut self.records).join(self.job)?;
        self.relocate_late_diagnostics(&mut output, front_diagnostics)?;
        Ok(self.outcome(output, diagnostics))
    }

    fn lower(&self, tagged: &Path) -> Result<(PathBuf, Vec<Notice>)> {
        let (ir, mut prober) = (read_ir(tagged)?, Prober::new(self.job, self.scratch));
        let lowered =
            self.scratch.write_with("ll", |file| Ok(self.target().lower(&ir, &mut prober, file)?))?;
        prober.failure.map_or(Ok(lowered), Err)
    }

    /// Gives a textual output the names that an undivided compile would have.
    fn restore_names(&self, resolved: &Path, output: &mut Output) -> Result<()> {
        if self.job.has("-emit-llvm") {
            // Textual IR opens with the name of the file that it was read from.
            let first_line = BufReader::new(fs::File::open(resolved)?)
                .split(b'\n')
                .next()
                .transpose()?
                .unwrap_or_default();
            edit_output(self.job, output, |ir| *ir = ir.replacen("; ModuleID = '<stdin>'", &first_line, 1))?;
        } else if self.job.has("-S") && self.job.has("-discard-value-names") && self.job.reads_source() {
            edit_output(self.job, output, |assembly| *assembly = block_names::remove(assembly))?;
        }
        Ok(())
    }
}
