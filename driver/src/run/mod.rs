//! Runs a listing's jobs, with the outputs, diagnostics and exit status that clang's driver would give.

mod ahead;
mod database;
mod failure;
mod plan;
mod reports;
mod schedule;
mod slots;

use std::collections::HashSet;
use std::process::Output;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;

use crate::args::CommandLine;
use crate::cc1::Cc1;
use crate::compile::{Compile, Handover, LateFile, Outcome, edit_output};
use crate::compiler_caches;
use crate::diagnostics::{self, Diagnostic, Style};
use crate::inputs::Inputs;
use crate::jobs::Listing;
use crate::locate::Compiler;
use crate::process::{self, Unfinished};
use crate::scratch::Scratch;
use ahead::{Delivery, StandIn};
use plan::Step;
use reports::Reports;
use slots::Slots;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// Every earlier step is concluded.
    InTurn,
    Ahead(Option<StandIn>),
}

struct Finished {
    outcome: Outcome,
    /// For a step that ran ahead.
    delivery: Option<Delivery>,
}

struct Runner<'a> {
    compiler: &'a Compiler,
    command_line: &'a CommandLine,
    scratch: &'a Scratch,
    is_verbose: bool,
    steps: Vec<Step<'a>>,
    inputs: &'a Inputs,
    /// One of each for a step.
    handovers: Vec<OnceLock<Handover>>,
    outputs: Vec<LateFile>,
    /// Each is given once, however many architectures there are.
    reported: Mutex<HashSet<Diagnostic>>,
    reports: Mutex<Reports>,
    /// What is to end preprocessed text.
    spoiler: Option<String>,
}

/// Returns the exit status.
pub fn run(
    listing: &Listing,
    compiler: &Compiler,
    command_line: &CommandLine,
    inputs: &Inputs,
    scratch: &Scratch,
) -> Result<u8> {
    let spoiler = compiler_caches::spoiler(command_line)?.filter(|_| command_line.has("-E"));
    let slots = Slots::new(command_line.parallel_jobs());
    let is_verbose = command_line.has("-v") && command_line.as_cc1().is_none();
    diagnostics::print_to_stdout(&listing.stdout)?;
    diagnostics::print(&listing.preamble(is_verbose));
    database::write(compiler, command_line, scratch)?;
    let steps = plan::steps(&listing.jobs, scratch.path());
    let runner = Runner {
        compiler,
        command_line,
        scratch,
        is_verbose,
        inputs,
        handovers: steps.iter().map(|_| OnceLock::new()).collect(),
        outputs: steps.iter().map(|_| Arc::default()).collect(),
        reported: Mutex::default(),
        spoiler,
        reports: Reports::new(&steps, command_line).into(),
        steps,
    };
    let code = schedule::run(&runner, slots)?;
    runner.reports.into_inner().unwrap_or_else(PoisonError::into_inner).save()?;
    Ok(code)
}

impl Runner<'_> {
    fn execute(&self, index: usize, start: Start) -> Result<Finished> {
        let step = &self.steps[index];
        let Start::Ahead(stand_in) = start else {
            self.show_command(step);
            let output = Unfinished::output(step.output);
            let outcome = match &step.cc1 {
                Some(job) => self.compile(index, job, None)?,
                None => self.run_tool(step, process::run)?,
            };
            if outcome.output.status.success() {
                output.keep();
            }
            return Ok(Finished { outcome, delivery: None });
        };
        let Some(job) = &step.cc1 else {
            return Ok(Finished {
                outcome: self.run_tool(step, process::capture)?,
                delivery: Some(Delivery::default()),
            });
        };
        let (moved, delivery) = Delivery::arrange(job, stand_in, self.scratch)?;
        let piped = step.embeds.filter(|_| stand_in == Some(StandIn::Pipe)).map(|maker| &self.outputs[maker]);
        Ok(Finished { outcome: self.compile(index, &Cc1::parse(&moved), piped)?, delivery: Some(delivery) })
    }

    fn compile(&self, index: usize, job: &Cc1, piped: Option<&LateFile>) -> Result<Outcome> {
        let before = self.steps[index].needs.iter().find_map(|&need| self.handovers[need].get());
        let options = self.command_line.for_job(job);
        let (mut outcome, handover) = Compile::run(job, options, before, piped, self.inputs, self.scratch)?;
        if let Some(line) = &self.spoiler {
            edit_output(job, &mut outcome.output, |text| {
                text.extend(text.first().map_or("", |_| line).bytes())
            })?;
        }
        _ = self.handovers[index].set(handover);
        Ok(outcome)
    }

    fn run_tool(&self, step: &Step, run: fn(duct::Expression) -> std::io::Result<Output>) -> Result<Outcome> {
        let command = process::command(&step.job.program, &step.job.arguments, self.scratch)?;
        let output = run(command.env("TMPDIR", self.scratch.path())).unwrap_or_else(|_| {
            let program = step.job.program.display();
            let message = format!("unable to execute command: Executable \"{program}\" doesn't exist!");
            Output { stderr: failure::as_driver(self.compiler, [message]), ..process::reported_failure() }
        });
        Ok(Outcome { output, diagnostics: Vec::new(), report: Box::default() })
    }

    /// Says that the step's output can be read.
    fn announce(&self, index: usize) {
        _ = self.steps[index].output.map(|path| self.outputs[index].set(path.to_owned()));
    }

    fn show_command(&self, step: &Step) {
        if self.is_verbose {
            diagnostics::print(&step.job.as_verbose());
        }
    }

    /// Shows what the step did. Returns its exit status, or `None` if it has to run again in its turn.
    fn conclude(&self, index: usize, Finished { outcome, delivery }: Finished) -> Result<Option<u8>> {
        let (step, status) = (&self.steps[index], outcome.output.status);
        if let Some(delivery) = delivery {
            if delivery.deliver(status.success()).is_err() {
                return Ok(None);
            }
            drop(Unfinished::output(step.output.filter(|_| !status.success())));
            self.show_command(step);
        }
        diagnostics::print(&outcome.output.stderr);
        diagnostics::print_to_stdout(&outcome.output.stdout)?;
        if let Some(job) = &step.cc1 {
            let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
            let new =
                outcome.diagnostics.into_iter().filter(|diagnostic| reported.insert(diagnostic.clone()));
            new.for_each(|diagnostic| diagnostics::print(&diagnostic.render(&Style::of(job))));
        }
        if !status.success() {
            return Ok(Some(failure::report(step.job, status, self.compiler)));
        }
        self.reports.lock().unwrap_or_else(PoisonError::into_inner).add(index, *outcome.report);
        self.announce(index);
        Ok(Some(0))
    }
}
