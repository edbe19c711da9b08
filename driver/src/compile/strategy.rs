//! Whether a job is split, and what its front end is told.

use anyhow::{Result, bail};
use atomicc_parser::Options;
use atomicc_rewrite::source::{Blocks, Marks};
use atomicc_rewrite::{Target, amdgpu, nvptx};

use super::Compile;
use super::survey::Survey;
use crate::cc1::{Action, Processor};

/// How far a job has got in finding whether it concerns us.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Open,
    /// Its source does not compile with the usual marks.
    CoarselyMarked,
    /// Its input is what an earlier job of this command made, so the options have had their effect.
    Continued,
    /// Its IR has been seen, and it is compiled again without our additions.
    Unmarked,
}

impl Compile<'_> {
    /// What becomes of the blocks in this job, or `None` if they stay as written.
    pub(super) fn blocks(&self) -> Option<Blocks> {
        let strengthens = || self.overlay.block_options().flatten().any(Options::strengthens_order);
        match (self.job.action(), self.job.processor()) {
            _ if !self.job.reads_source() => None,
            (Action::Preprocess, _) => None,
            _ if self.progress == Progress::Unmarked => Some(Blocks::Erased),
            (Action::Inspect, _) => Some(Blocks::Erased),
            (_, Processor::Cpu) if !strengthens() => Some(Blocks::Erased),
            _ => Some(Blocks::Marked),
        }
    }

    pub(super) fn marks(&self) -> Marks {
        let may_name = |options: Option<Options>| options.is_none_or(Options::names_scope_or_order);
        // A precompiled header or module cannot know what its users will ask.
        let is_asked = self.job.precompiles()
            || self.options.flags.names_scope_or_order()
            || self.overlay.block_options().any(may_name);
        let is_coarse = self.progress == Progress::CoarselyMarked;
        match self.job.processor() {
            _ if self.blocks() != Some(Blocks::Marked) => Marks::default(),
            Processor::Nvptx => Marks { scopes: true, locks: is_asked, cuda: true, is_coarse },
            Processor::Amdgpu => Marks { scopes: is_asked, locks: is_asked, cuda: false, is_coarse },
            _ => Marks::default(),
        }
    }

    pub(super) fn is_split(&self) -> Result<bool> {
        let has_markers = self.overlay.has_blocks() && self.blocks() == Some(Blocks::Marked);
        let is_asked = has_markers || !self.options.flags.is_empty();
        if has_markers && self.job.precompiles() && self.job.action() != Action::PrecompileHeader {
            bail!(
                "this atomic block cannot be honoured in a module interface; move its function to a header"
            );
        }
        let may_lower = |options: Options| options.scope.ceiling.is_some() || options.order.ceiling.is_some();
        let lowers = self.options.flags.names_scope_or_order()
            || self.overlay.block_options().flatten().any(may_lower);
        if lowers && self.marks().any() && self.job.has("-include-pch") && !self.overlay.has_precompiled_marks
        {
            bail!(
                "scope and order cannot be honoured with a header that plain clang precompiled; precompile it with atomicc"
            );
        }
        let may_have_marks =
            self.marks().any() || self.overlay.has_precompiled_marks || self.job.imports_modules();
        let is_governed = match self.job.processor() {
            Processor::AmdSpirv if is_asked => {
                bail!("atomic options cannot be honoured for SPIR-V; name the GPU with --offload-arch")
            }
            _ if matches!(self.progress, Progress::Continued | Progress::Unmarked)
                || self.job.has_prefixed("-fthinlto-index=") =>
            {
                false
            }
            Processor::Amdgpu | Processor::Cpu if self.concerns_enzyme() || self.survey != Survey::None => {
                true
            }
            Processor::Amdgpu => is_asked || may_have_marks || !self.job.reads_source(),
            Processor::Nvptx => true,
            Processor::Cpu | Processor::AmdSpirv => has_markers,
        };
        Ok(self.job.action() == Action::GenerateCode && (is_governed || self.misrecords_sources()))
    }

    /// Whether the front end has to give instructions their places in the source.
    pub(super) fn needs_locations(&self) -> bool {
        self.may_differentiate() || self.survey != Survey::None
    }

    fn misrecords_sources(&self) -> bool {
        self.job.seals_sources() && !self.overlay.substitutions().is_empty()
    }

    /// For a job that was split on suspicion and has no atomic to change: whether going on from its IR would show.
    pub(super) fn is_better_whole(&self, needs_fusion: bool) -> bool {
        let is_suspicion = self.job.processor() != Processor::Amdgpu || self.job.reads_ir();
        let would_show =
            needs_fusion || self.options.shows_output || self.job.reads_ir() || self.job.shows_its_stages();
        is_suspicion && would_show && !self.job.precompiles() && !self.misrecords_sources()
    }

    pub(super) fn target(&self) -> Target {
        let job = self.job;
        let number = |text: &str, prefix| {
            text.strip_prefix(prefix)?.trim_end_matches(char::is_alphabetic).parse().ok()
        };
        match job.processor() {
            Processor::Amdgpu => Target::Amdgpu(amdgpu::Target {
                architecture: job.architecture(),
                is_linked_as_ir: job.is_linked_as_ir(),
                ir_input: job
                    .reads_ir()
                    .then_some(amdgpu::IrInput { is_unsafe_fp: self.options.is_unsafe_fp }),
            }),
            Processor::Nvptx => Target::Nvptx(nvptx::Target {
                architecture: number(&job.architecture(), "sm_").unwrap_or(0),
                ptx_version: job
                    .values("-target-feature")
                    .filter_map(|feature| number(feature.to_str()?, "+ptx"))
                    .max()
                    .unwrap_or(0),
                shows_ir: self.options.shows_ir
                    || (job.architecture().is_empty() && job.has_prefixed("-flto")),
            }),
            Processor::Cpu | Processor::AmdSpirv => Target::Cpu,
        }
    }
}
