//! The compiler wrapper. This is the only crate that touches files and processes.

mod args;
mod cache;
mod cc1;
mod commands;
mod compile;
mod compiler_caches;
mod diagnostics;
mod direct;
mod doctor;
mod includes;
mod inputs;
mod jobs;
mod locate;
mod overlay;
mod plugins;
mod probes;
mod process;
mod report;
mod response;
mod run;
mod scanner;
mod scratch;
mod unit_id;
mod virtual_files;
mod warnings;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

pub use locate::Language;

use args::CommandLine;
use inputs::Inputs;
use jobs::Listing;
use locate::Compiler;
use scratch::Scratch;

/// What clang exits with, in silence, when nobody reads its output any more.
const CLOSED_PIPE: u8 = 74;

/// Runs the command line of this process. `language` is the binary's, which a symlink's name overrides.
pub fn main(language: Language) -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let (outcome, failure) = match commands::is_called_for(&arguments) {
        true => (commands::run(arguments), commands::FAILURE),
        false => (wrap(language, arguments), 1),
    };
    process::yield_to_signal();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return CLOSED_PIPE;
        }
        diagnostics::print(format!("atomicc: error: {error:#}\n").as_bytes());
        failure
    }))
}

fn wrap(language: Language, mut arguments: Vec<OsString>) -> anyhow::Result<u8> {
    if scanner::is_called_for(&arguments) {
        return scanner::exec(arguments);
    }
    let compiler_cache = compiler_caches::take_name(&mut arguments);
    let compiler = Compiler::locate(language, &mut arguments);
    if commands::asks_for_help(&arguments) {
        return commands::help(compiler, arguments);
    }
    let compiler = compiler?;
    if arguments == [compiler_caches::IDENTITY_OPTION] {
        diagnostics::print_to_stdout(compiler_caches::identity(&compiler)?.as_bytes())?;
        return Ok(0);
    }
    if let Some(program) = compiler_cache {
        compiler_caches::launch(program, &compiler, &arguments)?;
    }
    let command_line = CommandLine::parse(arguments)?;
    if !command_line.may_compile() {
        return compiler.pass_through(&command_line);
    }
    let inputs = Inputs::default();
    if let Some(code) = direct::attempt(&compiler, &command_line, &inputs)? {
        return Ok(code);
    }
    let scratch = Scratch::new()?;
    match Listing::ask(&compiler, &command_line, &scratch)? {
        Some(listing) => run::run(&listing, &compiler, &command_line, &inputs, &scratch),
        None => {
            drop(scratch);
            compiler.pass_through(&command_line)
        }
    }
}
