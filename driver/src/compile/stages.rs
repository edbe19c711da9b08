//! Runs the compiler once, on the overlay or on our IR.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{fs, thread};

use anyhow::{Context, Result};
use atomicc_rewrite::source::{Blocks, Marks};
use bstr::ByteSlice;

use super::{Compile, LateFile};
use crate::cc1::{Cc1, Processor, SourceChanges, Stage};
use crate::overlay::Guess;
use crate::plugins::Plugin;
use crate::{includes, process};

impl Compile<'_> {
    /// `None` if the run has to be done again, now that the overlay knows the files that it read.
    pub(super) fn run_on_source(&mut self, stage: Stage, blocks: Option<Blocks>) -> Result<Option<Output>> {
        let overlay = &self.overlay;
        let list = self.scratch.reserve("includes");
        let arguments = if self.job.reads_source() {
            let marks =
                if matches!(stage, Stage::Whole | Stage::Front(_)) { self.marks() } else { Marks::default() };
            let mut listing = vec![includes::LIST_FLAG.into(), list.clone().into()];
            // Asking for the remarks of a pass that does not exist gives locations, and no debug information.
            if matches!(stage, Stage::Front(_)) && self.needs_locations() && !self.job.has_prefixed("-Rpass=")
            {
                listing.push("-Rpass=atomicc-none".into());
            }
            [overlay.arguments(self.job, stage, blocks, marks, self.scratch)?, listing].concat()
        } else {
            self.job.arguments(stage, &SourceChanges::default())
        };
        let input = match (overlay.standard_input(blocks), self.device_code) {
            (Some(text), _) => Input::File(self.scratch.write("input", text)?),
            (None, Some(file)) => Input::Late(file.clone()),
            (None, None) => Input::Inherited,
        };
        let output = self.run_stage(stage, arguments, input)?;
        let mut listed = includes::listed(&fs::read(list).unwrap_or_default(), self.job);
        if matches!(stage, Stage::Expand) && self.job.has("-include-pch") {
            listed.extend(includes::precompiled_source(&output.stdout));
        }
        let enzyme = |this: &Self| (this.concerns_enzyme(), this.needs_locations());
        let before = enzyme(self);
        let stands = match self.overlay.add_includes(self.job, listed) {
            _ if enzyme(self) != before => false,
            Guess::Right => true,
            Guess::TooFew => false,
            // Macros that nothing uses show only in an output that keeps macros.
            Guess::TooMany => {
                matches!(stage, Stage::Whole)
                    && !self.job.precompiles()
                    && !["-debug-info-macro", "-fmodules"].iter().any(|flag| self.job.has(flag))
            }
        };
        Ok(stands.then_some(output))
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
    pub(super) fn run_on_ir(&mut self, stage: Stage, ir: &Path, output: &mut Output) -> Result<()> {
        let input = Input::File(ir.to_owned());
        let arguments = [self.job.arguments(stage, &SourceChanges::default()), self.added_to(stage)].concat();
        let latest = self.run_stage(stage, arguments, input)?;
        output.status = latest.status;
        output.stdout.extend(latest.stdout);
        output.stderr.extend(latest.stderr);
        Ok(())
    }

    pub(super) fn plugins(&self) -> &[Plugin] {
        self.plugins.get_or_init(|| Plugin::all(self.job))
    }

    fn added_to(&self, stage: Stage) -> Vec<OsString> {
        match stage {
            Stage::Simplify(_) | Stage::Differentiate(_) => self.plugin_arguments(stage),
            _ => self.in_place_of_the_front_end(stage),
        }
    }

    /// The options that do to a run on IR what the front end would have done to a whole compile.
    fn in_place_of_the_front_end(&self, stage: Stage) -> Vec<OsString> {
        const FUSION: &str = "-nvptx-fma-level";
        let job = self.job;
        let has_own_level =
            job.values("-mllvm").any(|option| option.as_encoded_bytes().contains_str(&FUSION[1..]));
        let fuses =
            job.processor() == Processor::Nvptx && job.fuses_freely() && job.optimises() && !has_own_level;
        let fusion = fuses.then(|| ["-mllvm".into(), format!("{FUSION}=2").into()]);
        // A plugin such as Enzyme adds its passes when it sees source, or when it is named as a pass plugin.
        let has_passes = |plugin: &&Plugin| {
            job.reads_source() && plugin.is_idle_on_ir && !matches!(stage, Stage::Back { is_optimised: true })
        };
        let plugins = self.plugins().iter().filter(has_passes).map(Plugin::for_passes);
        fusion.into_iter().flatten().chain(plugins).collect()
    }

    fn run_stage(&mut self, stage: Stage, arguments: Vec<OsString>, input: Input) -> Result<Output> {
        let program = &self.job.job.program;
        let mut command = process::command(program, &arguments, self.scratch)?;
        command = match input {
            Input::Inherited => command,
            Input::File(path) => command.stdin_path(path),
            Input::Late(file) => {
                let (reader, mut writer) = io::pipe()?;
                // If the file never comes, the job is cancelled and this thread ends with the process.
                thread::spawn(move || writer.write_all(&fs::read(file.wait())?));
                command.stdin_file(reader)
            }
        };
        let output =
            process::capture(command).with_context(|| format!("cannot run '{}'", program.display()))?;
        self.records.collect(self.job, stage);
        Ok(output)
    }
}

/// Corrects the job's output, in a file or on standard output.
pub fn edit_output(job: &Cc1, output: &mut Output, edit: impl Fn(&mut Vec<u8>)) -> Result<()> {
    edit(&mut output.stdout);
    let file = job.output_file();
    let Some(path) = file.filter(|path| output.status.success() && path.is_file()) else { return Ok(()) };
    let edited = fs::read(&path).and_then(|mut bytes| {
        edit(&mut bytes);
        fs::write(&path, bytes)
    });
    edited.with_context(|| format!("cannot write '{}'", path.display()))
}

/// A run's standard input.
enum Input {
    Inherited,
    File(PathBuf),
    Late(LateFile),
}
