//! Checks the atomics in users' inline PTX against the blocks around them.
//!
//! Libcu++ has one text for each order, and only the optimiser finds which is used. So a block's demand
//! rides on the text as a comment, and is judged if it is still there afterwards.

use std::borrow::Cow;
use std::collections::HashSet;

use atomicc_parser::{Options, Order, Scope};

use super::SCOPES;
use super::spell::QUALIFIERS;
use crate::ir::lex::{escape, unescape};
use crate::ir::{Call, Fence, Operand, label, opcode, result_type};
use crate::tagging::shortfall_message;
use crate::{Location, Notice, Severity};

const DEMAND_START: &str = "/*atomicc:";
const DEMAND_END: &str = ":atomicc*/";

/// The mnemonic of each statement, with its qualifiers.
fn mnemonics(line: &str) -> Vec<String> {
    let text =
        line.contains(" asm ").then(|| Call::parse(line)?.inline_assembly()).flatten().unwrap_or_default();
    let text = unescape(text.split(DEMAND_START).next().unwrap_or(text));
    let text = String::from_utf8_lossy(&text).replace("$(", "{").replace("$)", "}");
    let statements = text.split([';', '{', '}']);
    let words = statements.filter_map(|statement| {
        statement.split_whitespace().find(|word| !word.starts_with('@') && !word.ends_with(':'))
    });
    words.map(str::to_owned).collect()
}

fn has(mnemonic: &str, qualifier: &str) -> bool {
    mnemonic.split('.').skip(1).any(|word| word == qualifier.trim_start_matches('.'))
}

fn is_atomic(mnemonic: &str) -> bool {
    match mnemonic.split('.').next() {
        Some("atom" | "red") => true,
        Some("ld" | "st") => has(mnemonic, "volatile") || QUALIFIERS.iter().any(|row| has(mnemonic, row.1)),
        _ => false,
    }
}

fn fence_order(mnemonic: &str) -> Option<Order> {
    match mnemonic.split('.').next()? {
        "membar" => Some(Order::SeqCst),
        "fence" if has(mnemonic, "sc") => Some(Order::SeqCst),
        "fence" => Some(written_order(mnemonic).unwrap_or(Order::AcqRel)),
        _ => None,
    }
}

pub fn scope_of(mnemonic: &str) -> Scope {
    let unnamed = if has(mnemonic, "volatile") { Scope::System } else { Scope::Agent };
    SCOPES.iter().find(|row| has(mnemonic, row.2)).map_or(unnamed, |row| row.0)
}

pub fn written_order(mnemonic: &str) -> Option<Order> {
    QUALIFIERS.iter().find(|row| has(mnemonic, row.1)).map(|row| row.0)
}

pub fn has_atomic(line: &str) -> bool {
    mnemonics(line).iter().any(|mnemonic| is_atomic(mnemonic))
}

/// Whether this line does nothing but load its result, without order, from where its one argument points.
pub fn is_relaxed_load(line: &str, call: &Call) -> bool {
    let text = call.inline_assembly().filter(|_| call.arguments.len() == 1);
    let Some((mnemonic, operands)) = text.and_then(|text| text.trim().split_once(' ')) else { return false };
    // A narrower load would widen its result.
    let bits = Operand::new(&result_type(&line[..call.callee_at]), "").bits();
    mnemonic.starts_with("ld.")
        && (has(mnemonic, "relaxed") || has(mnemonic, "volatile"))
        && !has(mnemonic, "shared")
        && bits.is_some_and(|bits| mnemonic.ends_with(&bits.to_string()))
        && operands.replace(' ', "") == "$0,[$1];"
}

/// The order of the fence on this line, in any of its forms.
pub fn fence_on(line: &str) -> Option<Order> {
    let by_intrinsic = ["@llvm.nvvm.membar.", "@llvm.nvvm.fence."].iter().any(|name| line.contains(name));
    (Fence::parse(line).map(|fence| fence.order))
        .or(by_intrinsic.then_some(Order::SeqCst))
        .or_else(|| mnemonics(line).iter().find_map(|mnemonic| fence_order(mnemonic)))
}

/// `line` with the block's demand on it.
pub fn demand(line: &str, options: Options, origin: Option<&Location>) -> Option<String> {
    let (order, scope) = (options.order.least(), options.scope.floor.unwrap_or(Scope::Thread));
    let origin = origin.filter(|_| order != Order::Relaxed || scope > Scope::Workgroup)?;
    let text = Call::parse(line)?.inline_assembly()?;
    let file = escape(&origin.file);
    let demand =
        format!("{DEMAND_START}{}:{}:{}:{file}{DEMAND_END}", order as usize, scope as usize, origin.line);
    Some(line.replacen(&format!("\"{text}\""), &format!("\"{text}{demand}\""), 1))
}

pub fn has_demand(text: &str) -> bool {
    text.contains(DEMAND_START)
}

/// Takes the demands out of a function's lines, and tells of those that are not met.
pub fn judge_demands(lines: &mut [Cow<str>], function: &str) -> Vec<Notice> {
    let mut notices = Vec::new();
    let is_only = |line: &str, kind: fn(&str) -> bool| {
        mnemonics(line).iter().all(|mnemonic| kind(mnemonic) || !is_atomic(mnemonic))
    };
    let compares = |line: &&Cow<str>| is_only(line, |mnemonic| has(mnemonic, "cas"));
    let with_loops: HashSet<_> =
        lines.iter().filter(compares).filter_map(|line| Some(split_demand(line)?.1.to_owned())).collect();
    for index in 0..lines.len() {
        let Some((before, demand, after)) = split_demand(&lines[index]) else { continue };
        // The first load of a loop only makes a guess.
        if !(with_loops.contains(demand) && is_only(&lines[index], |mnemonic| mnemonic.starts_with("ld."))) {
            notices.extend(judge(lines, index, demand, function));
        }
        lines[index] = [before, after].concat().into();
    }
    notices
}

fn split_demand(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.split_once(DEMAND_START)?;
    rest.split_once(DEMAND_END).map(|(demand, after)| (before, demand, after))
}

fn judge(lines: &[Cow<str>], index: usize, demand: &str, function: &str) -> Option<Notice> {
    let [order, scope, line, file] = Vec::from_iter(demand.splitn(4, ':'))[..] else { return None };
    let mut orders = QUALIFIERS.iter().map(|row| row.0).chain([Order::SeqCst]);
    let order = orders.find(|&known| order.parse() == Ok(known as usize))?;
    let scope = SCOPES.iter().find(|row| scope.parse() == Ok(row.0 as usize))?.0;

    let is_event = |line: &&Cow<str>| label(line).is_some() || matches!(opcode(line), "call" | "fence");
    let is_event = |line: &&Cow<str>| {
        is_event(line) && !line.contains(" @llvm.dbg.") && !line.contains(" @llvm.lifetime.")
    };
    let outside = [lines[..index].iter().rfind(is_event), lines[index + 1..].iter().find(is_event)];
    let [before, after] = outside.map(|line| fence_on(line?));
    let mnemonics = mnemonics(&lines[index]);
    let (_, weak) = mnemonics.iter().enumerate().filter(|(_, mnemonic)| is_atomic(mnemonic)).find(
        |&(at, mnemonic)| {
            let fence = |side: &[String], outside: Option<Order>| {
                side.iter()
                    .filter_map(|other| fence_order(other))
                    .chain(outside)
                    .fold(Order::Relaxed, Order::join)
            };
            !gives(mnemonic, fence(&mnemonics[..at], before), fence(&mnemonics[at..], after), order, scope)
        },
    )?;
    Some(Notice {
        location: Some(Location::of_line(unescape(file), line.parse().ok()?)),
        severity: Severity::Error,
        message: shortfall_message(weak, function),
    })
}

/// `before` and `after` are the orders of the fences around it.
fn gives(mnemonic: &str, before: Order, after: Order, order: Order, scope: Scope) -> bool {
    let own = written_order(mnemonic).unwrap_or(Order::Relaxed);
    let acquires = own.acquires() || after.acquires() || mnemonic.starts_with("st.");
    let releases = own.releases() || before.releases() || mnemonic.starts_with("ld.");
    (scope_of(mnemonic) >= scope || has(mnemonic, "shared"))
        && (acquires || !order.acquires())
        && (releases || !order.releases())
        && (before == Order::SeqCst || order != Order::SeqCst)
}
