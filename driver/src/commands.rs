//! What atomicc does besides compiling: `report`, `doctor` and its part of `--help`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::locate::{Compiler, OWN_NAMES};
use crate::{diagnostics, doctor, process, report};

/// The exit status for an error, since 1 tells of a regression.
pub const FAILURE: u8 = 2;

const HELP: &str = include_str!("help.txt");

#[derive(Parser)]
#[command(name = "atomicc")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Sums up the reports that a build with -fatomic-report=DIR wrote
    Report(report::Arguments),
    /// Shows the wrapped compiler, its defaults, and what each promise does on each target with it
    Doctor(doctor::Arguments),
}

/// Under a compiler's name, these words are the names of input files.
pub fn is_called_for(arguments: &[OsString]) -> bool {
    let [program, first, ..] = arguments else { return false };
    first.to_str().is_some_and(Command::has_subcommand)
        && OWN_NAMES.iter().any(|name| Path::new(program).ends_with(name))
}

pub fn run(arguments: Vec<OsString>) -> Result<u8> {
    match CommandLine::parse_from(arguments).command {
        Command::Report(arguments) => report::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
    }
}

/// Among other arguments, `--help` is a build system's question to clang.
pub fn asks_for_help(arguments: &[OsString]) -> bool {
    arguments == ["--help"] || arguments == ["-help"]
}

/// Ours comes last, so that it stays on the screen. It needs no compiler.
pub fn help(compiler: Result<Compiler>, arguments: Vec<OsString>) -> Result<u8> {
    let mut separator = "";
    if let Ok(Compiler { program, leading_arguments }) = compiler {
        process::run(duct::cmd(program, [leading_arguments, arguments].concat()).unchecked())?;
        separator = "\n";
    }
    diagnostics::print_to_stdout([separator, HELP].concat().as_bytes())?;
    Ok(0)
}
