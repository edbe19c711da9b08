//! Stands in for `clang-scan-deps`, which build systems give a compile command that only atomicc can read.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::args::CommandLine;
use crate::locate::{self, Compiler, Language};
use crate::overlay::PREDEFINITION;

const NAME: &str = "clang-scan-deps";

pub fn is_called_for(arguments: &[OsString]) -> bool {
    let name = arguments.first().and_then(|own| Path::new(own).file_name());
    name.is_some_and(|name| name.as_encoded_bytes().starts_with(NAME.as_bytes()))
}

/// Replaces this process with the wrapped compiler's scanner.
pub fn exec(mut arguments: Vec<OsString>) -> Result<u8> {
    let start =
        arguments.iter().position(|argument| argument == "--").map_or(arguments.len(), |index| index + 1);
    let mut command = arguments.split_off(start);
    let first = Path::new(command.first().context("expected a compile command after '--'")?);
    let language = Language::of_name(first);
    if !locate::is_ourselves(&which::which(first).unwrap_or_default()) {
        command.insert(0, OsString::new());
    }
    let compiler = Compiler::locate(language, &mut command)?;
    let beside = compiler.program.canonicalize()?.with_file_name(NAME);
    let scanner = locate::on_path(beside.as_ref()).or_else(|| locate::on_path(NAME.as_ref()));
    let scanner =
        scanner.with_context(|| format!("cannot find {NAME} for '{}'", compiler.program.display()))?;
    let compile = compiler.arguments(&CommandLine::parse(command)?, &[PREDEFINITION]);
    let error = Command::new(&scanner).args(&arguments[1..]).arg(&compiler.program).args(compile).exec();
    Err(anyhow!(error).context(format!("cannot run '{}'", scanner.display())))
}
