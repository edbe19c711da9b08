//! Runs the compiler once, on the overlay or on our IR.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result};
use atomicc_rewrite::source::Blocks;
use bstr::ByteSlice;

use super::Compile;
use crate::cc1::Stage;
use crate::{includes, process};

impl Compile<'_> {
    /// `None` if the run met a file that the overlay should have had.
    pub(super) fn run_on_source(&mut self, stage: Stage, blocks: Option<Blocks>) -> Result<Option<Output>> {
        let overlay = &self.unit.overlay;
        let list = self.scratch.reserve("includes");
        let mut arguments = self.job.arguments(stage, |written| overlay.definition(written, blocks));
        let ours = ["-D__atomicc__=1".into(), includes::LIST_FLAG.into(), list.clone().into()];
        arguments.splice(1..1, ours.into_iter().chain(overlay.arguments(self.job, blocks, self.scratch)?));
        // From version 22 on, clang expands no macros in preprocessed input, not even the scaffolding's.
        if let Some(language) = self.job.language_before_preprocessing().filter(|_| overlay.has_blocks()) {
            arguments.extend(["-x".into(), language.into()]);
        }
        let output = self.run_stage(arguments, overlay.standard_input(blocks).map(<[u8]>::to_vec))?;
        let mut listed = includes::listed(&fs::read(list).unwrap_or_default(), self.job);
        if matches!(stage, Stage::Expand) && self.job.has("-include-pch") {
            listed.extend(includes::precompiled_source(&output.stdout));
        }
        let is_stale = self.job.reads_source() && self.unit.overlay.add_includes(self.job, listed);
        Ok((!is_stale).then_some(output))
    }

    /// For a stage that does not depend on what the overlay holds.
    pub(super) fn run_on_all_sources(&mut self, stage: Stage, blocks: Blocks) -> Result<Output> {
        loop {
            if let Some(output) = self.run_on_source(stage, Some(blocks))? {
                return Ok(output);
            }
        }
    }

    /// Adds the stage's outcome to `output`.
    pub(super) fn run_on_ir(&self, stage: Stage, ir: String, output: &mut Output) -> Result<()> {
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

    /// Textual IR opens with the name of the file that it was read from.
    pub(super) fn restore_module_name(&self, output: &mut Output, first_line: &str) -> Result<()> {
        let renamed = |ir: &[u8]| ir.replacen("; ModuleID = '<stdin>'", first_line, 1);
        output.stdout = renamed(&output.stdout);
        match self.job.job.output().map(|path| self.job.locate(path)).filter(|path| {
            path.symlink_metadata().is_ok_and(|found| found.is_file()) && path != Path::new("-")
        }) {
            Some(path) => fs::read(&path)
                .and_then(|ir| fs::write(&path, renamed(&ir)))
                .with_context(|| format!("cannot write '{}'", path.display())),
            None => Ok(()),
        }
    }
}
