//! Keeps covered code to the reads that its source makes.
//!
//! A read that the compiler adds has a gradient of zero. Without an atomic, adding that loses another thread's update.

use std::collections::HashMap;

use crate::ir::lex::split_list;
use crate::ir::{Builder, Call, Function, Operand, address, label, opcode, operands, sequence, split_result};

/// The optimiser moves a read out of its condition where it knows the memory to be valid.
pub fn without_speculation(function: &str) -> String {
    let mut parts = function.split(" dereferenceable");
    let first = parts.next().unwrap_or_default().to_owned();
    let without_size = |part: &str| {
        let sized =
            part.trim_start_matches("_or_null").strip_prefix('(').and_then(|size| size.split_once(')'));
        sized.map_or_else(|| format!(" dereferenceable{part}"), |(_, rest)| rest.to_owned())
    };
    first + &String::from_iter(parts.map(without_size))
}

/// Clang reads `v.x` by loading all of `v`. This loads only the lanes that are taken.
pub fn narrow_vector_reads(function: &mut Function) {
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in function.lines.iter().enumerate().filter(|(_, line)| line.contains(" <")) {
        operands(line).for_each(|name| users.entry(name).or_default().push(index));
    }
    let mut builder = Builder::new(&function.text());
    let mut replacements = HashMap::new();
    for (index, line) in function.lines.iter().enumerate() {
        let (Some(result), Some(rest)) = (split_result(line).0, split_result(line).1.strip_prefix("load <"))
        else {
            continue;
        };
        let Some(&[user]) = users.get(result).map(Vec::as_slice) else { continue };
        let between = function.lines.get(index + 1..user).unwrap_or(&function.lines);
        if let Some(text) = narrowed(line, &function.lines[user], &mut builder)
            .filter(|_| !between.iter().any(|line| may_write(line)))
        {
            let ty = split_list(rest, b'>')[0];
            replacements.extend([(index, format!("  {result} = freeze <{ty}> undef")), (user, text)]);
        }
    }
    function.replace_lines(replacements);
}

/// A call without arguments is taken for one such as `threadIdx.x`.
fn may_write(line: &str) -> bool {
    let is_writer = matches!(opcode(line), "store" | "atomicrmw" | "cmpxchg" | "fence");
    is_writer || label(line).is_some() || Call::parse(line).is_some_and(|call| !call.arguments.is_empty())
}

/// The text for `user`, with loads of its own in the place of `load`.
fn narrowed(load: &str, user: &str, builder: &mut Builder) -> Option<String> {
    let (result, instruction) = split_result(load);
    let parts = split_list(instruction.strip_prefix("load ")?, b',');
    let (ty, pointer, attachments) = (parts[0], address(load)?, parts.get(3..)?);
    let (count, element) = sequence(ty)?;
    let operands = split_list(split_result(user).1.split_once(' ')?.1, b',');
    let lanes = match opcode(user) {
        _ if Operand::typed(operands[0]).value != result? => return None,
        "extractelement" => vec![Operand::typed(operands.get(1)?)],
        "shufflevector" => {
            let mask = Operand::typed(operands.get(2)?).value.replace("zeroinitializer", "i32 0");
            let lanes = split_list(mask.trim_matches(['<', '>']), b',').into_iter().map(Operand::typed);
            lanes.filter(|lane| lane.value.parse().is_ok_and(|lane: usize| lane < count)).collect()
        }
        _ => return None,
    };
    let align = (Operand::new(element, "").bits()? / 8).min(parts[2].strip_prefix("align ")?.parse().ok()?);
    let build = |builder: &mut Builder| {
        let first =
            builder.cast("bitcast", &pointer, &pointer.pointer_type(element, pointer.address_space()));
        let read = |builder: &mut Builder, lane: &Operand| {
            let place = builder.value(&first.ty, format!("getelementptr {element}, {first}, {lane}"));
            let load = format!("load {element}, {place}, align {align}");
            builder.value(element, [&[&*load], attachments].concat().join(", "))
        };
        if opcode(user) == "extractelement" {
            return Some(read(builder, &lanes[0]));
        }
        let vector = lanes.iter().fold(Operand::new(ty, "undef"), |vector, lane| {
            let value = read(builder, lane);
            builder.value(ty, format!("insertelement {vector}, {value}, {lane}"))
        });
        Some(builder.value(ty, format!("shufflevector {vector}, {}, {}", operands[1], operands[2])))
    };
    (align > 0).then(|| builder.replace(user, element, build))
}
