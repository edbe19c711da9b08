//! Runs one front-end job: whole if nothing of ours concerns it, else in stages with the IR rewritten between.

mod enzyme;
mod findings;
mod front;
mod late;
mod ordinary;
mod records;
mod stages;
mod strategy;
mod survey;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::{Arc, OnceLock};
use std::{fs, mem};

use anyhow::{Context, Result};
use atomicc_rewrite::report::{History, Report};
use atomicc_rewrite::{Flags, TargetRegions};

use crate::args::JobOptions;
use crate::cc1::{Action, Cc1, Processor};
use crate::diagnostics::Diagnostic;
use crate::inputs::Inputs;
use crate::overlay::Overlay;
use crate::plugins::Plugin;
use crate::process::success;
use crate::scratch::Scratch;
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
                let nothing = success();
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
}

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    // Only the comment that names the module can hold anything but ASCII.
    Ok(bstr::ByteVec::into_string_lossy(bytes))
}
