//! The marker that stands for a block: how C spells it, and how it reads in IR.

use atomicc_parser::Options;

use crate::ir::lex::{symbols, unescape};
use crate::ir::{Call, Module};
use crate::{Error, Location};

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

/// A call of `__builtin_annotation`.
pub struct Annotation<'a> {
    pub call: Call<'a>,
    /// Its text, after the prefix.
    pub text: String,
}

impl<'a> Annotation<'a> {
    /// `None` unless its text starts with `prefix`, as the user's own do not.
    pub fn read(line: &'a str, module: &Module, prefix: &str) -> Option<Annotation<'a>> {
        let call = line
            .contains(INTRINSIC)
            .then(|| Call::parse(line))?
            .filter(|call| call.callee.starts_with(INTRINSIC))?;
        let text =
            String::from_utf8_lossy(string(call.arguments.get(1)?, module)?.strip_prefix(prefix.as_bytes())?)
                .into_owned();
        Some(Annotation { call, text })
    }
}

/// The text of the constant that an argument points to.
pub fn string(argument: &str, module: &Module) -> Option<Vec<u8>> {
    let global = module.entity(&argument[symbols(argument, b'@').next()?])?;
    let (_, text) = global.text.split_once(" c\"")?;
    Some(unescape(text.split_once("\\00\"")?.0))
}

pub struct Marker {
    pub options: Options,
    pub location: Location,
}

impl Marker {
    /// `None` for any other instruction.
    pub fn read(line: &str, module: &Module) -> Result<Option<Marker>, Error> {
        let Some(Annotation { call, text }) = Annotation::read(line, module, PREFIX) else { return Ok(None) };
        let number = |index: usize| call.arguments.get(index)?.rsplit(' ').next()?.parse().ok();
        let read = || {
            let file = string(call.arguments.get(2)?, module)?;
            Some(Marker {
                options: Options::parse_block(&text).ok()?,
                location: Location { file, line: number(3)?, column: None, end_column: number(0)? },
            })
        };
        read().map(Some).ok_or_else(|| Error::unreadable(line))
    }
}
