//! The kind of processor that a module is for, and which of its passes does each job.

use std::borrow::Cow;
use std::io::Write;

use atomicc_parser::Options;

use crate::amdgpu::{self, Backend};
use crate::tagging::Tagger;
use crate::{Error, Notice, aggregate, cpu, nvptx};

pub enum Target {
    Amdgpu(amdgpu::Target),
    Nvptx(nvptx::Target),
    Cpu,
}

impl Target {
    pub(crate) fn tagger(&self) -> Box<dyn Tagger + '_> {
        match self {
            Target::Amdgpu(target) => Box::new(amdgpu::Tagger::new(target)),
            Target::Nvptx(_) => Box::<nvptx::Tagger>::default(),
            Target::Cpu => Box::new(cpu::Tagger),
        }
    }

    /// As much of a block as concerns it.
    pub(crate) fn relevant(&self, block: Options) -> Options {
        if matches!(self, Target::Cpu) { cpu::relevant(block) } else { block }
    }

    /// Lowering does this first. A report does it apart, to see what was decided.
    pub(crate) fn aggregate<'a>(
        &self,
        ir: &'a str,
        backend: &mut dyn Backend,
    ) -> Result<Cow<'a, str>, Error> {
        match self {
            Target::Amdgpu(target) => aggregate::answer(ir, &mut amdgpu::Amdgpu { target, backend }),
            Target::Nvptx(target) => aggregate::answer(ir, &mut nvptx::Nvptx(target)),
            Target::Cpu => Ok(ir.into()),
        }
    }

    /// Writes optimised IR with its tags replaced, and returns what cannot be honoured.
    pub fn lower(
        &self,
        ir: &str,
        backend: &mut dyn Backend,
        output: &mut dyn Write,
    ) -> Result<Vec<Notice>, Error> {
        match self {
            Target::Amdgpu(target) => amdgpu::lower(ir, target, backend, output).map(|()| Vec::new()),
            Target::Nvptx(target) => nvptx::lower(ir, target, output),
            Target::Cpu => unreachable!("host code has no tags"),
        }
    }
}
