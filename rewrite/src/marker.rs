//! The marker that stands for a block: how C spells it, and how it reads in IR.

use atomicc_parser::Options;

use crate::Error;
use crate::ir::lex::{symbols, unescape};
use crate::ir::{Call, Module};

const PREFIX: &str = "atomicc:";
pub const INTRINSIC: &str = "@llvm.annotation.";

/// The replacement list of a variadic macro that goes before a compound statement.
///
/// The statement becomes the `else` of an `if` that is never taken. Clang emits its basic blocks
/// between that branch and the one that the empty `{}` jumps to, whatever jumps in or out.
pub fn macro_body() -> String {
    // These two show even in a system header's macro. `-Weverything` would cost 35 kB a block.
    let ignored = ["dangling-else", "constant-evaluated"]
        .map(|name| format!(r#"_Pragma("clang diagnostic ignored \"-W{name}\"")"#));
    let marker = format!(r#"__builtin_annotation(__builtin_COLUMN(), "{PREFIX}" #__VA_ARGS__)"#);
    let test = format!("if (__atomicc_at_run_time && {marker} && 0) {{}} else");
    format!(
        r#"_Pragma("clang diagnostic push") {} {test} _Pragma("clang diagnostic pop")"#,
        ignored.join(" ")
    )
}

/// The macro that [`macro_body`] relies on. An annotation is no constant expression, so `constexpr` code skips it.
pub fn support(is_cxx: bool) -> (String, String) {
    ("__atomicc_at_run_time".into(), if is_cxx { "!__builtin_is_constant_evaluated()" } else { "1" }.into())
}

/// Where a block is written, or where the macro that holds it is used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: Vec<u8>,
    pub line: usize,
    /// Where its option list ends, which tells apart the blocks of one line.
    end_column: usize,
}

pub struct Marker {
    pub options: Options,
    pub location: Location,
}

impl Marker {
    /// `None` for any other instruction, the user's own annotations included.
    pub fn read(line: &str, module: &Module) -> Result<Option<Marker>, Error> {
        let Some(call) = Call::parse(line).filter(|call| call.callee.starts_with(INTRINSIC)) else {
            return Ok(None);
        };
        let string = |index: usize| {
            let argument = call.arguments.get(index)?;
            let global = module.entity(&argument[symbols(argument, b'@').next()?])?;
            let (_, text) = global.text.split_once(" c\"")?;
            Some(unescape(text.split_once("\\00\"")?.0))
        };
        let number = |index: usize| call.arguments.get(index)?.rsplit(' ').next()?.parse().ok();
        let text = string(1).unwrap_or_default();
        let Some(options) = text.strip_prefix(PREFIX.as_bytes()) else {
            return Ok(None);
        };
        let read = || {
            Some(Marker {
                options: Options::parse_block(&String::from_utf8_lossy(options)).ok()?,
                location: Location { file: string(2)?, line: number(3)?, end_column: number(0)? },
            })
        };
        read().map(Some).ok_or_else(|| Error::unreadable(line))
    }
}
