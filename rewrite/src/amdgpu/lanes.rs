//! A wavefront's lanes, for aggregation.

use super::probe::{Backend, Probe, Verdict};
use super::{GENERIC, GLOBAL, PRIVATE, SHARED, Target};
use crate::aggregate::{Gpu, Lanes, Memory, Site, Warp};
use crate::ir::{Atomic, Builder, Definitions, Function, Operand};

/// How a family's names start, and whether it has wavefronts of 32 lanes as well as of 64. In those families
/// `ds_bpermute` may reach only the lanes in its own half of the wider one.
const FAMILIES: [(&str, bool); 4] = [("gfx9", false), ("gfx10", true), ("gfx11", true), ("gfx12", true)];

/// Lanes are grouped by this many bits of their address's hash, with one ballot for each.
const HASH_BITS: u32 = 8;
/// 2^32 over the golden ratio, which spreads evenly spaced addresses best.
const HASH_FACTOR: i32 = 0x9E37_79B1_u32.cast_signed();

pub struct Amdgpu<'a> {
    pub target: &'a Target,
    pub backend: &'a mut dyn Backend,
}

impl Gpu for Amdgpu<'_> {
    fn lanes(&self, attributes: &str) -> Option<Box<dyn Lanes>> {
        let &(_, has_wave32) = FAMILIES.iter().find(|row| self.target.architecture.starts_with(row.0))?;
        let is_wave32 =
            has_wave32 && attributes.contains("+wavefrontsize32") && !attributes.contains("+wavefrontsize64");
        // Not every clang states the size. Code for 64 lanes is right for 32 too.
        let mask = if is_wave32 { "i32" } else { "i64" };
        Some(Box::new(Wavefront { mask, is_in_halves: has_wave32 && !is_wave32 }))
    }

    fn memories<'a>(&self, function: &'a Function, _: bool) -> Box<dyn Fn(&Operand) -> Memory + 'a> {
        let definitions = Definitions::of(function);
        Box::new(move |pointer| {
            match definitions.judge_origins(pointer, |origin| Some(origin.address_space())) {
                None | Some(GENERIC) => Memory::Generic,
                Some(GLOBAL) => Memory::Global,
                Some(SHARED) => Memory::Shared,
                Some(PRIVATE) => Memory::Private,
                Some(_) => Memory::Other,
            }
        })
    }

    /// A shuffle goes through the same unit.
    fn is_quick_in_shared_memory(&self, atomic: &Atomic) -> bool {
        !atomic.is_floating_point()
    }

    /// Any other operation may become a loop of ours, and a backend combines varying values one lane at a time.
    fn combines_uniform(&mut self, site: &Site) -> bool {
        let (atomic, name) = (&site.atomic, &self.target.architecture);
        atomic.operation == "add"
            && site.is_value_uniform
            && atomic.pointer.address_space() == GLOBAL
            && self.backend.judge(name, &[Probe::uniform(atomic)]) == [Verdict::Combined]
    }
}

struct Wavefront {
    mask: &'static str,
    is_in_halves: bool,
}

/// Up to LLVM 16, backends reuse a ballot that other lanes took on an equal operand. None equals this one.
fn opaque(builder: &mut Builder, integer: &Operand) -> Operand {
    let ty = &integer.ty;
    builder.value(ty, format!("call {ty} asm sideeffect \"\", \"=v,0\"({integer}) convergent nounwind"))
}

impl Wavefront {
    /// `llvm.amdgcn.ballot` has to be as wide as the wavefront up to LLVM 16. This need not.
    fn lanes_with_nonzero(&self, builder: &mut Builder, word: &Operand) -> Operand {
        const NOT_EQUAL: &str = "33";
        let [zero, predicate] = ["0", NOT_EQUAL].map(|constant| Operand::new("i32", constant));
        builder.call(self.mask, &format!("llvm.amdgcn.icmp.{}.i32", self.mask), &[word, &zero, &predicate])
    }

    /// The lanes of `group` in which `condition` is as in this one.
    fn agreeing(&self, builder: &mut Builder, warp: &Warp, group: &Operand, condition: &Operand) -> Operand {
        let holds = self.ballot(builder, warp, condition);
        let own = builder.cast("sext", condition, self.mask);
        let differing = builder.binary("xor", &holds, &own.value);
        let same = builder.binary("xor", &differing, "-1");
        builder.binary("and", group, &same.value)
    }
}

impl Lanes for Wavefront {
    fn gather(&self, builder: &mut Builder) -> Warp {
        let [all, zero] = ["-1", "0"].map(|constant| Operand::new("i32", constant));
        let mut lane = builder.call("i32", "llvm.amdgcn.mbcnt.lo", &[&all, &zero]);
        if self.mask == "i64" {
            lane = builder.call("i32", "llvm.amdgcn.mbcnt.hi", &[&all, &lane]);
        }
        let [lane, all] = [&lane, &all].map(|word| opaque(builder, word));
        Warp { active: self.lanes_with_nonzero(builder, &all), lane }
    }

    /// A link's optimiser would fold the votes on a constant address into a read that wave32's backends reject.
    fn conceal(&self, builder: &mut Builder, integer: &Operand) -> Operand {
        opaque(builder, integer)
    }

    fn ballot(&self, builder: &mut Builder, _: &Warp, condition: &Operand) -> Operand {
        let word = builder.resize(condition, "i32");
        self.lanes_with_nonzero(builder, &word)
    }

    fn shuffle(&self, builder: &mut Builder, _: &Warp, word: &Operand, lane: &Operand) -> Operand {
        let offset = builder.binary("shl", lane, "2");
        builder.call("i32", "llvm.amdgcn.ds.bpermute", &[&offset, word])
    }

    /// No instruction matches values. Of the lanes whose hashes agree, those with the last one's address are a
    /// group, and any other stays alone.
    fn group(&self, builder: &mut Builder, warp: &Warp, address: &Operand) -> Operand {
        let low = builder.resize(address, "i32");
        let index = builder.binary("lshr", &low, "2");
        let hash = builder.binary("mul", &index, &HASH_FACTOR.to_string());
        let bits = (32 - HASH_BITS..32).map(|bit| (&hash, 1 << bit));
        let mut alike = warp.active.clone();
        for (word, bit) in bits.chain(self.is_in_halves.then_some((&warp.lane, 32_i32))) {
            let bit = builder.binary("and", word, &bit.to_string());
            let is_set = builder.compare("ne", &bit, "0");
            alike = self.agreeing(builder, warp, &alike, &is_set);
        }
        let last = warp.last(builder, &alike);
        let theirs = self.read(builder, warp, address, &last);
        let is_same = builder.compare("eq", address, &theirs.value);
        let same = self.ballot(builder, warp, &is_same);
        let (group, alone) = (builder.binary("and", &alike, &same.value), warp.shifted(builder, "1"));
        builder.select(&is_same, &group, &alone)
    }

    /// The lanes move together, so this is no instruction. It binds the compiler.
    fn synchronise(&self, builder: &mut Builder, _: &Warp) {
        builder.emit("fence syncscope(\"wavefront\") release");
        builder.call_void("llvm.amdgcn.wave.barrier", &[]);
        builder.emit("fence syncscope(\"wavefront\") acquire");
    }

    fn is_private(&self, builder: &mut Builder, pointer: &Operand) -> Operand {
        let pointer = builder.cast("bitcast", pointer, &pointer.pointer_type("i8", GENERIC));
        builder.call("i1", "llvm.amdgcn.is.private", &[&pointer])
    }
}
