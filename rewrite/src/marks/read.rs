//! How the marks read in IR.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use atomicc_parser::Scope;

use super::{CUDA_PREFIX, CUDA_SCOPES, LOCK, LOCK_AHEAD, NAMED, PREFIX, SCOPE_AHEAD, SCOPED_FAMILIES};
use crate::Error;
use crate::ir::lex::{split_list, symbols};
use crate::ir::{Atomic, Fence, Flow, Function, Module, Operand, is_atomic, label, opcode, split_result};
use crate::marker::Annotation;
use crate::tagging::Written;

/// A scope on its way to a `switch`.
#[derive(Clone, Copy)]
struct Selector {
    /// The line of its mark.
    mark: usize,
    scopes: &'static [Option<Scope>],
    constant: Option<usize>,
}

/// Takes the marks out of `function` without moving a line, and returns what they say of each line.
/// `removed` is given each line that was a mark.
pub fn take<'a>(
    function: &mut Function<'a>,
    module: &Module,
    mut removed: impl FnMut(&'a str),
) -> Result<HashMap<usize, Written>, Error> {
    let mut selectors: HashMap<&str, Selector> = HashMap::new();
    let (mut switches, mut following) = (Vec::new(), Vec::new());
    let (mut scoped_calls, mut has_lock) = (0, false);
    for (index, text) in function.lines.iter_mut().enumerate() {
        let Cow::Borrowed(line) = *text else { continue };
        let (result, instruction) = split_result(line);
        if let Some((annotation, result)) = Annotation::read(line, module, PREFIX).zip(result) {
            let value = Operand::parse(annotation.call.arguments[0]);
            *text = format!("  {result} = bitcast {value} to {}", value.ty).into();
            removed(line);
            match SCOPED_FAMILIES.iter().find(|row| row.0 == annotation.text) {
                Some(&(_, scopes)) => {
                    _ = selectors.insert(result, Selector { mark: index, scopes, constant: None })
                }
                None if annotation.text == SCOPE_AHEAD => scoped_calls += 1,
                None if annotation.text == LOCK_AHEAD => has_lock = true,
                None => following.push((index, meaning(&annotation.text))),
            }
        } else if let Some(&selector) =
            symbols(instruction, b'%').find_map(|name| selectors.get(&instruction[name]))
        {
            let constant = match opcode(line) {
                "or" => first_number(&instruction["or ".len()..]),
                "sext" | "zext" | "trunc" => selector.constant,
                _ => None,
            };
            selectors.extend(result.map(|result| (result, Selector { constant, ..selector })));
            switches.extend((opcode(line) == "switch").then_some((index, selector)));
        }
    }
    let (flow, lines) = (Flow::of(&function.lines), &mut function.lines);
    let atomics: HashSet<_> = (0..lines.len()).filter(|&index| may_be_marked(&lines[index])).collect();
    let mut written = HashMap::new();
    let selected: HashSet<_> = switches.iter().map(|(_, selector): &(_, Selector)| selector.mark).collect();
    let in_doubt = Written {
        keeps_system_scope: scoped_calls > selected.len(),
        is_lock: has_lock,
        ..Written::default()
    };
    if in_doubt != Written::default() {
        written.extend(atomics.iter().map(|&line| (line, in_doubt)));
    }
    for (mark, meaning) in following {
        let reached = flow.before(vec![mark], |line| atomics.contains(&line));
        written.extend(reached.into_iter().filter(|line| atomics.contains(line)).map(|line| (line, meaning)));
    }
    for (start, selector) in switches {
        read_switch(lines, start, selector, &flow, &atomics, &mut written)?;
    }
    Ok(written)
}

fn may_be_marked(line: &str) -> bool {
    is_atomic(line) || line.contains("@llvm.nvvm.atomic.") || Fence::parse(line).is_some()
}

fn first_number(operands: &str) -> Option<usize> {
    Operand::parse(split_list(operands, b',').first()?).value.parse().ok()
}

fn meaning(mark: &str) -> Written {
    let scope = CUDA_SCOPES.iter().find(|row| mark.strip_prefix(CUDA_PREFIX) == Some(row.0)).map(|row| row.1);
    Written {
        scope,
        is_relaxed: scope.is_some(),
        is_lock: mark == LOCK,
        keeps_system_scope: mark == NAMED,
        ..Written::default()
    }
}

/// Notes the scope of each case's atomics. Where the scope is a constant, only its case keeps them.
fn read_switch(
    lines: &mut [Cow<str>],
    start: usize,
    selector: Selector,
    flow: &Flow,
    atomics: &HashSet<usize>,
    written: &mut HashMap<usize, Written>,
) -> Result<(), Error> {
    let unreadable = || Error::unreadable(&lines[start]);
    let end =
        start + lines[start..].iter().position(|line| line.starts_with("  ]")).ok_or_else(unreadable)?;
    let case = |line: usize| Some((first_number(&lines[line]), *flow.targets(line).first()?));
    // The default comes last. It is for the system scope.
    let cases =
        (start + 1..end).chain([start]).map(case).collect::<Option<Vec<_>>>().ok_or_else(unreadable)?;
    let scope_of = |number: usize| *selector.scopes.get(number)?;
    let is_case = |case: &&(Option<usize>, usize), number| {
        case.0.map_or(scope_of(number) == Some(Scope::System), |own| own == number)
    };
    let taken = selector
        .constant
        .map(|number| cases.iter().find(|case| is_case(case, number)).ok_or(Error::InvalidScope))
        .transpose()?;
    for &(number, target) in &cases {
        let scope = number.and_then(scope_of).unwrap_or(Scope::System);
        for &index in flow.after(target, |line| atomics.contains(&line)).intersection(atomics) {
            if taken.is_none_or(|taken| taken.1 == target) {
                written.insert(index, Written { scope: Some(scope), ..Written::default() });
            } else {
                written.remove(&index);
                let result = split_result(&lines[index]).0.zip(Atomic::parse(&lines[index]));
                let nothing =
                    result.map(|(name, atomic)| format!("  {name} = freeze {} undef", atomic.result_type()));
                lines[index] = nothing.unwrap_or_default().into();
            }
        }
    }
    if let Some(&(_, target)) = taken {
        let jump = format!(
            "  br label %{}{}",
            label(&lines[target]).unwrap_or_default(),
            &lines[end]["  ]".len()..]
        );
        lines[start..=end].fill(Cow::Borrowed(""));
        lines[start] = jump.into();
    }
    Ok(())
}
