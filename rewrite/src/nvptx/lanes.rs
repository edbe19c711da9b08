//! A warp's lanes, for aggregation.

use super::instructions::{LANE_INSTRUCTIONS, WARP_REDUCTIONS};
use super::memory::Memories;
use super::{GENERIC, GLOBAL, LOCAL, SHARED, Target};
use crate::aggregate::{Gpu, Lanes, Memory, Site, Warp};
use crate::ir::{Atomic, Builder, Function, Operand};

pub struct Nvptx<'a>(pub &'a Target);

impl Gpu for Nvptx<'_> {
    fn lanes(&self, _: &str) -> Option<Box<dyn Lanes>> {
        self.0.has(LANE_INSTRUCTIONS).then(|| Box::new(Ptx) as _)
    }

    fn memories<'a>(&self, function: &'a Function, is_kernel: bool) -> Box<dyn Fn(&Operand) -> Memory + 'a> {
        let memories = Memories::of(function, is_kernel);
        Box::new(move |pointer| match memories.address_space(pointer) {
            GENERIC => Memory::Generic,
            GLOBAL => Memory::Global,
            SHARED => Memory::Shared,
            LOCAL => Memory::Private,
            _ => Memory::Other,
        })
    }

    /// `ptxas` makes loops of the others.
    fn is_quick_in_shared_memory(&self, atomic: &Atomic) -> bool {
        atomic.value.ty == "i32"
    }

    /// As `ptxas` 12.4 does. It combines other values too, but only where all 32 lanes are active.
    fn combines_uniform(&mut self, site: &Site) -> bool {
        let adds = matches!(&*site.atomic.operation, "add" | "sub");
        site.memory == Memory::Global
            && match &*site.atomic.value.ty {
                "i32" if site.is_value_uniform => adds || !site.is_result_used,
                "i32" => self.0.has(WARP_REDUCTIONS) && !site.is_result_used,
                "i64" => adds && site.is_value_uniform,
                _ => false,
            }
    }
}

struct Ptx;

/// For the instructions whose intrinsics differ between backends, or are missing in some.
fn mask_from_assembly(builder: &mut Builder, text: &str, arguments: &[&Operand]) -> Operand {
    let classes: String =
        arguments.iter().map(|argument| if argument.ty == "i32" { ",r" } else { ",l" }).collect();
    let arguments = Vec::from_iter(arguments.iter().map(ToString::to_string)).join(", ");
    builder.value(
        "i32",
        format!("call i32 asm sideeffect \"{text}\", \"=r{classes}\"({arguments}) convergent nounwind"),
    )
}

impl Lanes for Ptx {
    fn gather(&self, builder: &mut Builder) -> Warp {
        Warp {
            active: mask_from_assembly(builder, "activemask.b32 $0;", &[]),
            lane: builder.call("i32", "llvm.nvvm.read.ptx.sreg.laneid", &[]),
        }
    }

    fn ballot(&self, builder: &mut Builder, warp: &Warp, condition: &Operand) -> Operand {
        builder.call("i32", "llvm.nvvm.vote.ballot.sync", &[&warp.active, condition])
    }

    fn shuffle(&self, builder: &mut Builder, warp: &Warp, word: &Operand, lane: &Operand) -> Operand {
        builder.call(
            "i32",
            "llvm.nvvm.shfl.sync.idx.i32",
            &[&warp.active, word, lane, &Operand::new("i32", "31")],
        )
    }

    fn group(&self, builder: &mut Builder, warp: &Warp, address: &Operand) -> Operand {
        let text = format!("match.any.sync.b{} $0, $1, $2;", &address.ty[1..]);
        mask_from_assembly(builder, &text, &[address, &warp.active])
    }

    fn synchronise(&self, builder: &mut Builder, warp: &Warp) {
        builder.call_void("llvm.nvvm.bar.warp.sync", &[&warp.active]);
    }

    fn is_private(&self, builder: &mut Builder, pointer: &Operand) -> Operand {
        let pointer = builder.cast("bitcast", pointer, &pointer.pointer_type("i8", GENERIC));
        builder.call("i1", "llvm.nvvm.isspacep.local", &[&pointer])
    }
}
