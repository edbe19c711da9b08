//! The compiler wrapper. This is the only crate that touches files and processes.

mod args;
mod cache;
mod cc1;
mod compile;
mod diagnostics;
mod includes;
mod jobs;
mod locate;
mod overlay;
mod probes;
mod process;
mod response;
mod run;
mod scratch;
mod unit_id;

use std::ffi::OsString;
use std::process::ExitCode;

pub use locate::Language;

use args::CommandLine;
use jobs::Listing;
use locate::Compiler;
use scratch::Scratch;

/// Runs the command line of this process. `language` is the binary's, which a symlink's name overrides.
pub fn main(language: Language) -> ExitCode {
    let outcome = wrap(language, std::env::args_os().collect());
    process::yield_to_signal();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        diagnostics::print(format!("atomicc: error: {error:#}\n").as_bytes());
        1
    }))
}

fn wrap(language: Language, mut arguments: Vec<OsString>) -> anyhow::Result<u8> {
    let compiler = Compiler::locate(language, &mut arguments)?;
    let command_line = CommandLine::parse(arguments)?;
    if !command_line.may_compile() {
        return Err(compiler.exec(command_line.for_clang()));
    }
    let scratch = Scratch::new()?;
    match Listing::ask(&compiler, &command_line, &scratch)? {
        Some(listing) => run::run(&listing, &compiler, &command_line, &scratch),
        None => {
            drop(scratch);
            Err(compiler.exec(command_line.for_clang()))
        }
    }
}
