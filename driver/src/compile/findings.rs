//! What a compile tells the user: our errors and warnings, and clang's in the user's own text.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Output;

use anyhow::Result;
use atomicc_parser::{Expansion, Outcome as Expanded};
use atomicc_rewrite::source::{Blocks, restore_diagnostics};
use atomicc_rewrite::{Notice, Severity, Warning};
use bstr::ByteSlice;

use super::{Compile, Outcome};
use crate::cc1::Stage;
use crate::diagnostics::{Diagnostic, Kind, Position};
use crate::process::reported_failure;
use crate::warnings::Level;

pub enum Check {
    Passed,
    Failed(Vec<Diagnostic>),
    OverlayChanged,
}

impl Compile<'_> {
    fn expansions(&mut self) -> Result<Vec<Expansion>> {
        Ok(atomicc_parser::expansions(&self.run_on_all_sources(Stage::Expand, Blocks::Named)?.stdout))
    }

    /// Finds the invalid blocks.
    pub(super) fn check_blocks(&mut self) -> Result<Check> {
        const MOST_ERRORS: usize = 19;
        let expansions = self.expansions()?;
        // Text that only becomes a string, such as a kernel's source for run-time compilation, is no block.
        let (strings, code): (Vec<_>, Vec<_>) =
            expansions.into_iter().partition(|found| found.outcome == Expanded::Stringified);
        let only_strings = strings.iter().filter(|string| {
            code.iter().all(|block| (&block.file, block.line) != (&string.file, string.line))
        });
        let mut is_changed = false;
        for string in only_strings {
            is_changed |=
                self.overlay.leave_as_written(OsStr::from_bytes(&string.file).as_ref(), string.line);
        }
        if is_changed {
            return Ok(Check::OverlayChanged);
        }
        let valid = code.iter().filter_map(|block| {
            if let Expanded::Valid(options) = block.outcome { Some(options) } else { None }
        });
        self.overlay.expanded_options = valid.collect();
        let error = |Expansion { file, line, outcome, .. }: Expansion| {
            let Expanded::Invalid(problem) = outcome else { return None };
            let position =
                Position::of_block(&file, line, problem.culprit.as_deref(), self.source_of(&file).as_deref());
            Some(Diagnostic { position: Some(position), kind: Kind::Error, message: problem.message })
        };
        let errors: Vec<_> = code.into_iter().filter_map(error).take(MOST_ERRORS).collect();
        Ok(if errors.is_empty() { Check::Passed } else { Check::Failed(errors) })
    }

    pub(super) fn diagnostics_of(&mut self, mut notices: Vec<Notice>) -> Result<Vec<Diagnostic>> {
        notices.retain(|notice| self.level_of(notice.severity) != Level::Off);
        let is_unreached = |notice: &Notice| notice.severity == Severity::Warning(Warning::Unreached);
        if notices
            .iter()
            .any(|notice| is_unreached(notice) && notice.location.is_some() && self.overlay.has_blocks())
        {
            let expansions = self.expansions()?;
            let system: HashSet<_> =
                expansions.iter().filter(|block| block.in_system_header).map(|block| &block.file).collect();
            notices.retain(|notice| {
                !is_unreached(notice) || !notice.location.as_ref().is_some_and(|at| system.contains(&at.file))
            });
        }
        let diagnostic = |Notice { location, severity, message }: Notice| {
            let message = match severity {
                Severity::Warning(warning) => message + &self.options.warnings.suffix(warning),
                Severity::Error => message,
            };
            let position = location.map(|at| {
                let (source, file) = (self.source_of(&at.file), self.as_clang_names(&at.file));
                match at.column {
                    Some(column) => Position::new(file, at.line, column, source.as_deref()),
                    None => Position::of_block(&at.file, at.line, None, source.as_deref()),
                }
            });
            Some(Diagnostic { position, kind: self.level_of(severity).kind()?, message })
        };
        Ok(notices.into_iter().filter_map(diagnostic).collect())
    }

    fn level_of(&self, severity: Severity) -> Level {
        match severity {
            Severity::Warning(warning) => self.options.warnings.of(warning),
            Severity::Error => Level::Error,
        }
    }

    /// Clang names a file from the working folder if the command does.
    pub(super) fn as_clang_names<'f>(&self, file: &'f [u8]) -> &'f [u8] {
        let root =
            self.job.input().filter(|input| input.is_relative()).and_then(|_| std::env::current_dir().ok());
        let shortened =
            root.zip(file.to_str().ok()).map(|(root, file)| crate::report::shortened(file, &root));
        shortened.map_or(file, str::as_bytes)
    }

    fn source_of(&self, file: &[u8]) -> Option<Vec<u8>> {
        self.overlay.original(self.job, OsStr::from_bytes(file).as_ref())
    }

    pub(super) fn outcome(&self, mut output: Output, diagnostics: Vec<Diagnostic>) -> Outcome {
        output.stderr = restore_diagnostics(&output.stderr, &self.overlay.substitutions());
        Outcome { output, diagnostics, report: Box::default() }
    }

    /// For a job that fails by an error of ours.
    pub(super) fn refusal(&self, output: Output, diagnostics: Vec<Diagnostic>) -> Outcome {
        self.outcome(Output { stderr: output.stderr, ..reported_failure() }, diagnostics)
    }

    /// Stages that start from IR have no source to point at. Where they warn or fail, an undivided
    /// compile without our options says the same with the user's lines.
    pub(super) fn relocate_late_diagnostics(
        &mut self,
        output: &mut Output,
        front_diagnostics: usize,
    ) -> Result<()> {
        let late = output.stderr.split_off(front_diagnostics);
        output.stderr.extend(late.lines_with_terminator().flat_map(with_location_first));
        let complaints = |text: &[u8]| ["warning: ", "error: "].map(|level| text.find_iter(level).count());
        if complaints(&output.stderr[front_diagnostics..]) == [0, 0] || !self.job.reads_source() {
            return Ok(());
        }
        let undivided = self.run_on_all_sources(Stage::Diagnose, Blocks::Erased)?;
        if undivided.status == output.status
            && complaints(&undivided.stderr) != complaints(&output.stderr[..front_diagnostics])
        {
            output.stderr = undivided.stderr;
        }
        Ok(())
    }
}

/// From IR, clang prints `remark: file:1:2: text`, in which no editor finds the file.
fn with_location_first(line: &[u8]) -> Vec<u8> {
    let reordered = line.find(": ").and_then(|end| {
        let (level, rest) = line.split_at(end + 2);
        let (codes, rest) =
            rest.split_at(rest.strip_prefix(b"\x1b[0m\x1b[1m").map_or(0, |text| rest.len() - text.len()));
        let (location, text) = rest.split_at(rest.find(": ")? + 2);
        let mut numbers = location[..location.len() - 2].rsplit_str(":").take(2);
        let is_location = numbers.all(|number| !number.is_empty() && number.iter().all(u8::is_ascii_digit));
        let is_level = ["remark: ", "warning: ", "error: "].iter().any(|known| level.ends_with_str(known));
        (is_level && is_location).then(|| [codes, location, level, codes, text].concat())
    });
    reordered.unwrap_or_else(|| line.to_vec())
}
