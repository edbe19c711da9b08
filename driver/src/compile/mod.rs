//! Runs one front-end job: whole if nothing of ours concerns it, else in stages with the IR rewritten between.

mod findings;
mod stages;

use std::collections::HashSet;
use std::fs;

use std::path::Path;
use std::process::{ExitStatus, Output};

use anyhow::{Context, Result, bail};
use atomicc_rewrite::source::{Blocks, restore_debug_info};
use atomicc_rewrite::{Settings, TargetRegions, amdgpu};

use crate::args::JobOptions;
use crate::cc1::{Action, Cc1, Processor, Stage};
use crate::diagnostics::Diagnostic;
use crate::overlay::Overlay;
use crate::probes::Prober;
use crate::process::reported_failure;
use crate::scratch::Scratch;
use findings::Check;

/// What the jobs of one input file share.
#[derive(Default)]
pub struct Unit {
    overlay: Overlay,
    target_regions: TargetRegions,
    /// Each is given once, however many architectures there are.
    reported: HashSet<Diagnostic>,
}

pub struct Compile<'a> {
    pub job: &'a Cc1<'a>,
    pub options: JobOptions,
    pub unit: &'a mut Unit,
    pub scratch: &'a Scratch,
    pub adds_colour: bool,
}

impl Compile<'_> {
    pub fn run(mut self) -> Result<ExitStatus> {
        self.unit.overlay.add_arguments(self.job)?;
        let ir_file = self.scratch.reserve("ll");
        // Which headers hold blocks is certain only once a run has read them. After a surprise it is done again.
        let mut first = loop {
            let stage = if self.is_split()? { Stage::Front(&ir_file) } else { Stage::Whole };
            let Some(output) = self.run_on_source(stage, self.blocks())? else { continue };
            let needs_check = self.blocks().is_some() && self.unit.overlay.needs_expansion(self.job);
            match if needs_check { self.check_blocks()? } else { Check::Passed } {
                Check::Passed => break output,
                Check::Failed => return Ok(reported_failure()),
                Check::OverlayChanged => {}
            }
        };
        if first.status.success() && self.may_enclose_target_regions() {
            first = self.find_target_regions()?.unwrap_or(first);
        }
        if !first.status.success() || !self.is_split()? {
            self.show(&first)?;
            return Ok(first.status);
        }
        self.finish(first, read_ir(&ir_file)?)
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
        self.unit.overlay.has_blocks() && self.blocks() == Some(Blocks::Marked)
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
        if self.has_markers()
            && (self.job.action() == Action::PrecompileModule || self.job.has_prefixed("-fmodule-output="))
        {
            bail!(
                "atomic blocks cannot be honoured in the device code of a module interface; move them to a header"
            );
        }
        let misrecords_sources = self.job.records_sources() && !self.unit.overlay.substitutions().is_empty();
        Ok(self.job.action() == Action::GenerateCode && (is_governed || misrecords_sources))
    }

    /// The stages after the front end.
    fn finish(&mut self, mut output: Output, mut ir: String) -> Result<ExitStatus> {
        let first_line = ir.lines().next().unwrap_or_default().to_owned();
        if self.job.records_sources() {
            ir = restore_debug_info(ir, &self.unit.overlay.substitutions());
        }
        let target = amdgpu::Target {
            architecture: self.job.architecture(),
            is_linked_as_ir: self.job.is_linked_as_ir(),
        };
        let mut has_tags = false;
        let mut notices = Vec::new();
        if self.has_markers() || self.has_flags() {
            let amdgpu = (self.job.processor() == Processor::Amdgpu).then_some(&target);
            let resolved = atomicc_rewrite::resolve(
                &ir,
                &Settings {
                    flags: self.options.flags,
                    is_whole_program: self.job.is_whole_program(),
                    amdgpu,
                    target_regions: &self.unit.target_regions,
                },
            )?;
            (ir, has_tags, notices) = (resolved.ir, resolved.has_tags, resolved.notices);
        }

        let diagnostics = self.diagnostics_of(notices)?;
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            self.show(&output)?;
            self.report(diagnostics);
            return Ok(reported_failure());
        }

        let front_diagnostics = output.stderr.len();
        if has_tags {
            let optimised = self.scratch.reserve("ll");
            self.run_on_ir(Stage::Optimise(&optimised), ir, &mut output)?;
            ir = if output.status.success() {
                self.lower(&read_ir(&optimised)?, &target)?
            } else {
                String::new()
            };
        }
        if output.status.success() {
            self.run_on_ir(Stage::Back { is_optimised: has_tags }, ir, &mut output)?;
        }
        if output.status.success() && self.job.has("-emit-llvm") {
            self.restore_module_name(&mut output, &first_line)?;
        }
        self.relocate_late_diagnostics(&mut output, front_diagnostics)?;
        self.show(&output)?;
        self.report(diagnostics);
        Ok(output.status)
    }

    fn lower(&self, ir: &str, target: &amdgpu::Target) -> Result<String> {
        let mut prober = Prober::new(self.job, self.scratch);
        let lowered = amdgpu::lower(ir, target, &mut prober)?;
        prober.failure.map_or(Ok(lowered), Err)
    }

    fn may_enclose_target_regions(&self) -> bool {
        let is_host = self.job.has_openmp_targets() && !self.job.is_offloaded();
        is_host
            && self.unit.overlay.has_blocks()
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
        self.unit.target_regions = atomicc_rewrite::target_regions(&read_ir(&ir_file)?)?;
        Ok(None)
    }
}

fn read_ir(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    // Only the comment that names the module can hold anything but ASCII.
    Ok(bstr::ByteVec::into_string_lossy(bytes))
}
