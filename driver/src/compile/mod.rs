//! Runs one front-end job: whole if nothing of ours concerns it, else in stages with the IR rewritten between.

mod findings;
mod records;
mod stages;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::{Arc, OnceLock};
use std::{fs, mem};

use anyhow::{Context, Result, bail};
use atomicc_rewrite::source::{Blocks, restore_checksums, restore_debug_info};
use atomicc_rewrite::{Settings, TargetRegions, amdgpu};
use bstr::ByteSlice;

use crate::args::JobOptions;
use crate::cc1::{Action, Cc1, Processor, Stage};
use crate::diagnostics::Diagnostic;
use crate::inputs::Inputs;
use crate::overlay::Overlay;
use crate::probes::Prober;
use crate::process::reported_failure;
use crate::scratch::Scratch;
use findings::Check;
use records::Records;

/// A file that is being made. Its path comes when it is whole.
pub type LateFile = Arc<OnceLock<PathBuf>>;

pub struct Outcome {
    pub output: Output,
    /// Ours, which follow clang's.
    pub diagnostics: Vec<Diagnostic>,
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
        if continued.is_some() {
            options.flags = Default::default();
        }
        let handover = Handover {
            target_regions: before.map(|before| before.target_regions.clone()).unwrap_or_default(),
            is_resolved: job.action() == Action::GenerateCode,
            tagged_ir: None,
        };
        let overlay = Overlay::new(job, inputs)?;
        let mut compile =
            Compile { job, options, scratch, device_code, overlay, records: Records::default(), handover };
        let outcome = match continued.and_then(|before| before.tagged_ir.as_ref()) {
            Some(path) => {
                let nothing = Output { status: ExitStatus::default(), ..reported_failure() };
                compile.generate(nothing, path, true, Vec::new())?
            }
            None => compile.start()?,
        };
        Ok((outcome, compile.handover))
    }

    fn start(&mut self) -> Result<Outcome> {
        let ir_file = self.scratch.reserve("ll");
        // Which headers hold blocks is certain only once a run has read them. After a surprise it is done again.
        let mut first = loop {
            let stage = if self.is_split()? { Stage::Front(&ir_file) } else { Stage::Whole };
            let Some(output) = self.run_on_source(stage, self.blocks())? else { continue };
            let needs_check = self.blocks().is_some() && self.overlay.needs_expansion(self.job);
            match if needs_check { self.check_blocks()? } else { Check::Passed } {
                Check::Passed => break output,
                Check::Failed(errors) => return Ok(self.outcome(reported_failure(), errors)),
                Check::OverlayChanged => {}
            }
        };
        if first.status.success() && self.may_enclose_target_regions() {
            first = self.find_target_regions()?.unwrap_or(first);
        }
        if first.status.success() && self.is_split()? {
            return self.resolve(first, &ir_file);
        }
        let substitutions = self.overlay.substitutions();
        if self.job.action() == Action::GenerateCode
            && self.job.records_sources()
            && !substitutions.is_empty()
        {
            self.edit_output(&mut first, |bytes| restore_checksums(bytes, &substitutions))?;
        }
        Ok(self.outcome(first, Vec::new()))
    }

    /// What becomes of the blocks in this job, or `None` if they stay as written.
    fn blocks(&self) -> Option<Blocks> {
        match (self.job.action(), self.job.processor()) {
            _ if !self.job.reads_source() => None,
            (Action::Preprocess, _) => None,
            (Action::Inspect, _) | (_, Processor::Cpu) => Some(Blocks::Erased),
            _ => Some(Blocks::Marked),
        }
    }

    fn has_markers(&self) -> bool {
        self.overlay.has_blocks() && self.blocks() == Some(Blocks::Marked)
    }

    fn has_flags(&self) -> bool {
        !self.options.flags.is_empty()
            && matches!(self.job.processor(), Processor::Amdgpu | Processor::AmdSpirv)
    }

    fn is_split(&self) -> Result<bool> {
        let is_governed = self.has_markers() || self.has_flags();
        if is_governed && self.job.processor() == Processor::AmdSpirv {
            bail!("atomic options cannot be honoured for SPIR-V; name the GPU with --offload-arch");
        }
        if self.has_markers() && self.job.precompiles() && self.job.action() != Action::PrecompileHeader {
            bail!(
                "atomic blocks cannot be honoured in the device code of a module interface; move them to a header"
            );
        }
        let misrecords_sources = self.job.seals_sources() && !self.overlay.substitutions().is_empty();
        Ok(self.job.action() == Action::GenerateCode && (is_governed || misrecords_sources))
    }

    fn target(&self) -> amdgpu::Target {
        amdgpu::Target { architecture: self.job.architecture(), is_linked_as_ir: self.job.is_linked_as_ir() }
    }

    /// The stages after the front end.
    fn resolve(&mut self, output: Output, front: &Path) -> Result<Outcome> {
        let mut ir = read_ir(front)?;
        if self.job.records_sources() {
            ir = restore_debug_info(ir, &self.overlay.substitutions());
        }
        let target = self.target();
        let settings = Settings {
            flags: self.options.flags,
            is_whole_program: self.job.is_whole_program(),
            amdgpu: (self.job.processor() == Processor::Amdgpu).then_some(&target),
            target_regions: &self.handover.target_regions,
        };
        let (path, resolved) =
            self.scratch.write_with("ll", |file| Ok(atomicc_rewrite::resolve(&ir, &settings, file)?))?;
        drop(ir);
        let diagnostics = self.diagnostics_of(resolved.notices)?;
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            return Ok(self.outcome(Output { stderr: output.stderr, ..reported_failure() }, diagnostics));
        }
        self.generate(output, &path, resolved.has_tags, diagnostics)
    }

    /// From resolved IR to the job's output.
    fn generate(
        &mut self,
        mut output: Output,
        resolved: &Path,
        has_tags: bool,
        diagnostics: Vec<Diagnostic>,
    ) -> Result<Outcome> {
        let front_diagnostics = output.stderr.len();
        let mut ir = resolved.to_owned();
        if has_tags && self.job.has("-disable-llvm-passes") {
            self.handover.tagged_ir = Some(ir.clone());
        } else if has_tags {
            ir = self.scratch.reserve("ll");
            self.run_on_ir(Stage::Optimise(&ir), resolved, &mut output)?;
        }
        if output.status.success() {
            ir = if has_tags { self.lower(&ir)? } else { ir };
            self.run_on_ir(Stage::Back { is_optimised: has_tags }, &ir, &mut output)?;
        }
        if self.job.has("-emit-llvm") {
            // Textual IR opens with the name of the file that it was read from.
            let first_line = BufReader::new(fs::File::open(resolved)?)
                .split(b'\n')
                .next()
                .transpose()?
                .unwrap_or_default();
            self.edit_output(&mut output, |ir| *ir = ir.replacen("; ModuleID = '<stdin>'", &first_line, 1))?;
        }
        mem::take(&mut self.records).join(self.job)?;
        self.relocate_late_diagnostics(&mut output, front_diagnostics)?;
        Ok(self.outcome(output, diagnostics))
    }

    fn lower(&self, tagged: &Path) -> Result<PathBuf> {
        let (ir, mut prober) = (read_ir(tagged)?, Prober::new(self.job, self.scratch));
        let (path, ()) = self
            .scratch
            .write_with("ll", |file| Ok(amdgpu::lower(&ir, &self.target(), &mut prober, file)?))?;
        prober.failure.map_or(Ok(path), Err)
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

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    // Only the comment that names the module can hold anything but ASCII.
    Ok(bstr::ByteVec::into_string_lossy(bytes))
}
