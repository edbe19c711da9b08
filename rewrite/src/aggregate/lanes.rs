//! What aggregation needs of each kind of GPU.

use super::decision::{Memory, Site};
use crate::ir::{Atomic, Builder, Function, Operand};

pub trait Gpu {
    /// Those of a function with these attributes, or `None` if they cannot exchange values.
    fn lanes(&self, attributes: &str) -> Option<Box<dyn Lanes>>;

    /// Tells which memory each of this function's pointers is into.
    fn memories<'a>(&self, function: &'a Function, is_kernel: bool) -> Box<dyn Fn(&Operand) -> Memory + 'a>;

    fn is_quick_in_shared_memory(&self, atomic: &Atomic) -> bool;

    /// Whether a later stage combines this atomic, given that its address is plainly the same in all lanes.
    fn combines_uniform(&mut self, site: &Site) -> bool;
}

/// The lanes of a warp or wavefront that reach an atomic together.
pub struct Warp {
    /// A mask: an integer with a bit for each lane.
    pub active: Operand,
    /// This lane's number, an `i32`.
    pub lane: Operand,
}

/// Instructions between lanes. All lanes of the [`Warp`] have to run each of them.
pub trait Lanes {
    fn gather(&self, builder: &mut Builder) -> Warp;

    /// An integer of which no later optimisation may assume anything.
    fn conceal(&self, _: &mut Builder, integer: &Operand) -> Operand {
        integer.clone()
    }

    /// The mask of the lanes in which `condition` holds.
    fn ballot(&self, builder: &mut Builder, warp: &Warp, condition: &Operand) -> Operand;

    /// The `i32` that `lane` gives, or any if that is not an active lane within reach.
    fn shuffle(&self, builder: &mut Builder, warp: &Warp, word: &Operand, lane: &Operand) -> Operand;

    /// Divides the lanes into groups that each have one `address`, and returns the mask of this lane's group.
    fn group(&self, builder: &mut Builder, warp: &Warp, address: &Operand) -> Operand;

    /// Puts every lane's earlier accesses before every lane's later ones.
    fn synchronise(&self, builder: &mut Builder, warp: &Warp);

    /// Whether a generic pointer is into [`Memory::Private`].
    fn is_private(&self, builder: &mut Builder, pointer: &Operand) -> Operand;

    /// [`Lanes::shuffle`] for any number of 32 or 64 bits.
    fn read(&self, builder: &mut Builder, warp: &Warp, value: &Operand, lane: &Operand) -> Operand {
        let bits = builder.cast("bitcast", value, &value.integer_type());
        let read_word = |builder: &mut Builder, bits: &Operand| {
            let word = builder.resize(bits, "i32");
            let word = self.shuffle(builder, warp, &word, lane);
            builder.resize(&word, &bits.ty)
        };
        let mut whole = read_word(builder, &bits);
        if bits.ty == "i64" {
            let high = builder.binary("lshr", &bits, "32");
            let high = read_word(builder, &high);
            let high = builder.binary("shl", &high, "32");
            whole = builder.binary("or", &whole, &high.value);
        }
        builder.cast("bitcast", &whole, &value.ty)
    }
}

impl Warp {
    /// `mask` shifted left by this lane's number.
    pub fn shifted(&self, builder: &mut Builder, mask: &str) -> Operand {
        let lane = builder.resize(&self.lane, &self.active.ty);
        builder.binary("shl", &Operand::new(&lane.ty, mask), &lane.value)
    }

    /// The lanes of `mask` that come before this one.
    pub fn before(&self, builder: &mut Builder, mask: &Operand) -> Operand {
        let from_here = self.shifted(builder, "-1");
        let earlier = builder.binary("xor", &from_here, "-1");
        builder.binary("and", mask, &earlier.value)
    }

    /// The number of the last lane of `mask`, or -1.
    pub fn last(&self, builder: &mut Builder, mask: &Operand) -> Operand {
        let name = format!("llvm.ctlz.{}", mask.ty);
        let zeros = builder.call(&mask.ty, &name, &[mask, &Operand::new("i1", "false")]);
        let zeros = builder.resize(&zeros, "i32");
        builder.binary("sub", &Operand::new("i32", if mask.ty == "i64" { "63" } else { "31" }), &zeros.value)
    }
}
