//! Most CUDA files have no atomics. One that seems so is compiled whole first, and its PTX shows whether it is.

use std::fs;
use std::process::Output;

use anyhow::Result;
use atomicc_rewrite::nvptx;
use atomicc_rewrite::source::Blocks;

use super::Compile;
use super::strategy::Progress;
use crate::cc1::{Action, Processor, Stage};

pub enum Trial {
    NotMade,
    NoAtomics(Output),
    /// The run stands if the IR turns out to have none.
    Doubtful(Output),
}

impl Compile<'_> {
    pub(super) fn try_whole(&mut self) -> Result<Trial> {
        let job = self.job;
        let file = job.output_file();
        let makes_ptx = job.processor() == Processor::Nvptx
            && job.action() == Action::GenerateCode
            && job.reads_source()
            && !job.has_prefixed("-emit-llvm")
            && file.as_ref().is_none_or(|path| path.is_file() || !path.exists());
        let uses_precompiled = job.precompiles() || job.has("-include-pch") || job.imports_modules();
        if !makes_ptx
            || uses_precompiled
            || self.overlay.may_have_atomics
            || self.concerns_enzyme()
            || !self.overlay.substitutions().is_empty()
        {
            return Ok(Trial::NotMade);
        }
        self.progress = Progress::Unmarked;
        let output = self.run_on_source(Stage::Whole, Some(Blocks::Erased))?;
        self.progress = Progress::Open;
        // Older backends crash on some atomics.
        let Some(output) =
            output.filter(|output| output.status.success() && !self.overlay.needs_expansion(job))
        else {
            return Ok(Trial::NotMade);
        };
        let ptx = file.map_or_else(|| Ok(output.stdout.clone()), fs::read)?;
        Ok(if nvptx::may_show_atomics(&ptx) { Trial::Doubtful(output) } else { Trial::NoAtomics(output) })
    }
}
