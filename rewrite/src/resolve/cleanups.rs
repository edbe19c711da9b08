//! Calls that lie among a block's instructions, but may belong to a scope around it.
//!
//! Where a jump out of a block is the only way out of an outer scope, clang puts that scope's cleanups
//! right before the jump. Nothing tells those from the block's own calls, so each call that may be
//! one gets the safety of both readings, and only the promises that they share.

use std::collections::HashMap;

use atomicc_parser::{Key, Options};

use super::outline::{Block, Outline};
use crate::ir::lex::symbols;
use crate::ir::{Call, Operand, label, opcode, split_result, targets};

pub fn withhold_promises(outline: &mut Outline) {
    for (line, outer) in doubtful_calls(outline) {
        let Some(inner) = outline.block(line) else { continue };
        let options =
            agreed(outer.map(|outer| outline.blocks[outer].options).unwrap_or_default(), inner.options);
        let block = Block { parent: outline.block_at[line], options, location: inner.location.clone() };
        outline.block_at[line] = Some(outline.blocks.len());
        outline.blocks.push(block);
    }
}

fn agreed(outer: Options, inner: Options) -> Options {
    let goes_through = [outer, inner].map(|options| options.get(Key::ThroughCalls) == Some(true));
    let mut options = inner.only_safety().over(outer.only_safety());
    options.scope.floor = inner.scope.floor.max(outer.scope.floor);
    options.order.floor = options.order.floor.map(|floor| floor.join(outer.order.least()));
    if goes_through == [true; 2] && (outer.scope, outer.order) == (inner.scope, inner.order) {
        (options.scope, options.order) = (inner.scope, inner.order);
    }
    for key in Key::PROMISES {
        if goes_through == [true; 2] && outer.get(key) == inner.get(key) {
            options.set(key, inner.get(key));
        }
    }
    options.set(
        Key::ThroughCalls,
        goes_through.contains(&true).then_some(true).or(inner.get(Key::ThroughCalls)),
    );
    options
}

/// Each with the innermost block that it certainly lies in.
fn doubtful_calls(outline: &Outline) -> Vec<(usize, Option<usize>)> {
    let lines = &outline.function.lines;
    let labels: HashMap<_, _> =
        lines.iter().enumerate().filter_map(|(index, line)| Some((label(line)?, index))).collect();
    // The stack object that each pointer is into, and the block that first touched each object.
    let mut objects: HashMap<&str, &str> = HashMap::new();
    let mut made_in: HashMap<&str, Option<usize>> = HashMap::new();
    let mut doubtful = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let block = outline.block_at[index];
        let (result, instruction) = split_result(line);
        let may_clean_up = |call: &Call| {
            is_destructor(call.callee)
                || (!call.callee.ends_with("Ev") && ends_in_jump_out(outline, index, &labels))
        };
        let call = Call::parse(line).filter(|call| {
            block.is_some() && call.arguments.len() == 1 && !call.callee.starts_with("@llvm.")
        });
        let object =
            call.filter(may_clean_up).and_then(|call| objects.get(&*Operand::parse(call.arguments[0]).value));
        if let Some(object) = object {
            let home = made_in.get(object).copied().flatten();
            let outer =
                outline.ancestry(block).find(|&block| outline.ancestry(home).any(|other| other == block));
            doubtful.extend((outer != block).then_some((index, outer)));
            continue;
        }
        let mut mentioned =
            symbols(instruction, b'%').filter_map(|name| objects.get(&instruction[name]).copied());
        match (opcode(line), result) {
            ("alloca", Some(name)) => objects.extend([(name, name)]),
            ("addrspacecast" | "bitcast" | "getelementptr" | "phi", Some(name)) => {
                let object = mentioned.next();
                objects.extend(object.map(|object| (name, object)));
            }
            _ => mentioned.for_each(|object| _ = made_in.entry(object).or_insert(block)),
        }
    }
    doubtful
}

fn is_destructor(symbol: &str) -> bool {
    symbol.starts_with("@_Z") && ["D1Ev", "D2Ev"].iter().any(|suffix| symbol.ends_with(suffix))
}

/// Whether only what cleanups are made of lies between this call and a jump out of its block.
fn ends_in_jump_out(outline: &Outline, call: usize, labels: &HashMap<&str, usize>) -> bool {
    const MOST_CLEANUP_LINES: usize = 256;
    let lines = &outline.function.lines;
    let is_inside = |line: usize| {
        outline.ancestry(outline.block_at[line]).any(|block| Some(block) == outline.block_at[call])
    };
    let is_cleanup = |line: &str| {
        matches!(opcode(line), "call" | "load" | "addrspacecast" | "bitcast" | "getelementptr")
            || line.starts_with("    #dbg_")
    };
    let last = (call..lines.len())
        .take(MOST_CLEANUP_LINES)
        .find(|&index| !is_cleanup(&lines[index]))
        .filter(|&last| is_inside(last));
    last.is_some_and(|last| {
        opcode(&lines[last]) == "ret"
            || targets(&lines[last]).any(|target| labels.get(target).is_some_and(|&line| !is_inside(line)))
    })
}
