//! The compilation database entries of `-MJ`, which the driver writes as it plans the jobs, but not in a dry run.

use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::args::CommandLine;
use crate::locate::Compiler;
use crate::process;
use crate::scratch::Scratch;

/// Makes each job fail as it starts.
const STOP: [&str; 2] = ["-Xclang", "-atomicc-plan-only"];

pub fn write(compiler: &Compiler, command_line: &CommandLine, scratch: &Scratch) -> Result<()> {
    let Some(place) = command_line.values("-MJ").last() else { return Ok(()) };
    let planned = scratch.reserve("json");
    let added = [STOP[0].into(), STOP[1].into(), "-MJ".into(), OsString::from(&planned)];
    let command = process::command(&compiler.program, &compiler.arguments(command_line, &added), scratch)?;
    process::run(command.env("TMPDIR", scratch.path()).stdin_null().stdout_null().stderr_null())?;
    let entries =
        fs::read(planned).unwrap_or_default().replace(format!(", \"{}\", \"{}\"", STOP[0], STOP[1]), "");
    fs::write(place, entries).with_context(|| format!("cannot write '{}'", place.display()))
}
