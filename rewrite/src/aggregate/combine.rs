//! The code around an aggregated atomic.
//!
//! A group's updates take effect in the order of its lanes. Its last lane, the leader, does them all at once.

use super::decision::{Memory, Site, combiner};
use super::lanes::{Lanes, Warp};
use crate::cas_loop;
use crate::ir::{Atomic, Builder, Operand};

struct Combiner<'a> {
    lanes: &'a dyn Lanes,
    warp: Warp,
    site: &'a Site,
}

/// Emits the atomic, with this `scope`, and all around it. Returns this lane's result, if that is used.
pub fn build(builder: &mut Builder, lanes: &dyn Lanes, site: &Site, scope: &str) -> Option<Operand> {
    let own = &site.atomic.value;
    let combiner = Combiner { lanes, warp: lanes.gather(builder), site };
    let warp = &combiner.warp;
    let address = combiner.address(builder);
    let address = lanes.conceal(builder, &address);
    let collides = combiner.sees_a_collision(builder, &address);

    let combine = |builder: &mut Builder| {
        let group = lanes.group(builder, warp, &address);
        let total = combiner.up_to_this_lane(builder, &group);
        let leader = warp.last(builder, &group);
        let leads = builder.compare("eq", &leader, &warp.lane.value);
        // What a lane did before, fences included, comes before its leader's atomic.
        lanes.synchronise(builder, warp);
        [total, leads, group]
    };
    let alone = [own.clone(), Operand::new("i1", "true"), Operand::new(&warp.active.ty, "0")];
    let [total, leads, group] = builder.when(&collides, combine, alone);

    let atomic = Atomic { value: total.clone(), scope: scope.into(), ..site.atomic.clone() };
    let issue = |builder: &mut Builder| builder.value(&own.ty, &atomic);
    // And what it does afterwards comes after.
    let wait = |builder: &mut Builder| lanes.synchronise(builder, warp);
    if !site.is_result_used {
        builder.only_if(&leads, |builder| _ = issue(builder));
        builder.only_if(&collides, wait);
        return None;
    }
    let zero = Operand::new(&own.ty, "zeroinitializer");
    let [old] = builder.when(&leads, |builder| [issue(builder)], [zero]);
    let share = |builder: &mut Builder| {
        wait(builder);
        [combiner.result(builder, &group, &total, &old)]
    };
    let [result] = builder.when(&collides, share, [old.clone()]);
    Some(result)
}

impl Combiner<'_> {
    /// An integer that two lanes share only if they update the same memory.
    fn address(&self, builder: &mut Builder) -> Operand {
        let pointer = &self.site.atomic.pointer;
        let ty = if self.site.memory == Memory::Shared { "i32" } else { "i64" };
        let address = builder.cast("ptrtoint", pointer, ty);
        if self.site.memory != Memory::Generic {
            return address;
        }
        // No aligned atomic has an odd address.
        let lane = builder.resize(&self.warp.lane, ty);
        let even = builder.binary("shl", &lane, "1");
        let odd = builder.binary("or", &even, "1");
        let is_private = self.lanes.is_private(builder, pointer);
        builder.select(&is_private, &odd, &address)
    }

    /// The cheap test. If it errs, that costs only time.
    fn sees_a_collision(&self, builder: &mut Builder, address: &Operand) -> Operand {
        let low = builder.resize(address, "i32");
        let partner = self.partner(builder);
        let other = self.lanes.shuffle(builder, &self.warp, &low, &partner);
        let is_same = builder.compare("eq", &low, &other.value);
        self.any(builder, &is_same)
    }

    /// The active lane that this one compares addresses with. An odd lane looks 1 back, which finds runs. The even
    /// ones look from 2 to 16 back, which finds addresses that recur with such a period.
    fn partner(&self, builder: &mut Builder) -> Operand {
        let Warp { active, lane } = &self.warp;
        let is_odd = builder.cast("trunc", lane, "i1");
        let half = builder.binary("lshr", lane, "1");
        let skipped = builder.binary("and", &half, "15");
        let far = builder.binary("sub", lane, &skipped.value);
        let from = Warp { active: active.clone(), lane: builder.select(&is_odd, lane, &far) };
        let earlier = from.before(builder, active);
        from.last(builder, &earlier)
    }

    fn any(&self, builder: &mut Builder, condition: &Operand) -> Operand {
        let mask = self.lanes.ballot(builder, &self.warp, condition);
        builder.compare("ne", &mask, "0")
    }

    /// The operand that does the updates of this lane and of those before it in its group.
    fn up_to_this_lane(&self, builder: &mut Builder, group: &Operand) -> Operand {
        let (atomic, earlier) = (&self.site.atomic, self.warp.before(builder, group));
        let own = &atomic.value;
        if combiner(atomic) == Some("add") && own.value.parse::<i64>().is_ok() {
            let others = builder.call(&earlier.ty, &format!("llvm.ctpop.{}", earlier.ty), &[&earlier]);
            let others = builder.resize(&others, &own.ty);
            let count = builder.binary("add", &others, "1");
            return builder.binary("mul", &count, &own.value);
        }
        // Subtracting 0.0 and then -0.0 is adding -0.0 + 0.0, which is not subtracting 0.0 + -0.0.
        let flip = |builder: &mut Builder, value: &Operand| {
            if atomic.operation == "fsub" { builder.negate(value) } else { value.clone() }
        };
        let first = [flip(builder, own), self.warp.last(builder, &earlier)];
        // A lane's value covers the group's lanes after `link`. Each step doubles their number.
        let [total, _] = builder.repeat(first, |builder, [value, link]| {
            let [their_value, their_link] =
                [value, link].map(|operand| self.lanes.read(builder, &self.warp, operand, link));
            let both = self.apply(builder, combiner(atomic).unwrap_or_default(), &their_value, value);
            let is_linked = builder.compare("sge", link, "0");
            let next =
                [builder.select(&is_linked, &both, value), builder.select(&is_linked, &their_link, link)];
            let is_unfinished = builder.compare("sge", &next[1], "0");
            (self.any(builder, &is_unfinished), next)
        });
        flip(builder, &total)
    }

    /// What this lane would have found. `old` is what it found if it leads.
    fn result(&self, builder: &mut Builder, group: &Operand, total: &Operand, old: &Operand) -> Operand {
        let earlier = self.warp.before(builder, group);
        let [leader, previous] = [group, &earlier].map(|mask| self.warp.last(builder, mask));
        let old = self.lanes.read(builder, &self.warp, old, &leader);
        let by_others = self.lanes.read(builder, &self.warp, total, &previous);
        let updated = self.apply(builder, &self.site.atomic.operation, &old, &by_others);
        let is_first = builder.compare("eq", &earlier, "0");
        builder.select(&is_first, &old, &updated)
    }

    fn apply(&self, builder: &mut Builder, operation: &str, old: &Operand, value: &Operand) -> Operand {
        let update = Atomic { operation: operation.into(), value: value.clone(), ..self.site.atomic.clone() };
        cas_loop::apply(builder, &update, old).expect("a loop can do every operation that is combined")
    }
}
