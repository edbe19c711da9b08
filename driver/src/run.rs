//! Runs a listing's jobs in order, and fails as clang's driver would.

use std::collections::{HashMap, HashSet};

use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;
use bstr::ByteSlice;

use crate::args::CommandLine;
use crate::cc1::Cc1;
use crate::compile::{Compile, Unit};
use crate::diagnostics;
use crate::jobs::{Job, Listing};
use crate::locate::Compiler;
use crate::process::{self, Unfinished};
use crate::scratch::Scratch;

/// A program, an argument that it may start with, and the name that the driver gives it on failure.
const TOOL_NAMES: [(&str, Option<&str>, &str); 5] = [
    ("lld", Some("-flavor"), "amdgcn-link"),
    ("ld", None, "linker"),
    ("clang-linker-wrapper", None, "linker"),
    ("as", None, "assembler"),
    ("clang", Some("-cc1"), "clang frontend"),
];

/// Returns the exit status.
pub fn run(
    listing: &Listing,
    compiler: &Compiler,
    command_line: &CommandLine,
    scratch: &Scratch,
) -> Result<u8> {
    let is_verbose = command_line.has("-v") && command_line.as_cc1().is_none();
    diagnostics::print_to_stdout(&listing.stdout)?;
    diagnostics::print(&listing.preamble(is_verbose));
    if command_line.options().any(|option| option.starts_with("-MJ")) {
        write_database_entry(compiler, command_line, scratch)?;
    }
    let adds_colour = diagnostics::terminal_wants_colour(command_line);
    let mut units: HashMap<_, Unit> = HashMap::new();
    let mut made = HashSet::new();
    let mut missing = HashSet::new();
    let mut exit_code = 0;
    for job in &listing.jobs {
        let cc1 = job.is_cc1().then(|| Cc1::parse(job));
        // After a failure, only other inputs' CPU compiles still have something new to report.
        let is_independent =
            |cc1: &Cc1| !cc1.has("-aux-triple") && !cc1.input().is_some_and(|input| missing.contains(input));
        if exit_code != 0 && !cc1.as_ref().is_some_and(is_independent) {
            missing.extend(job.output());
            continue;
        }
        if is_verbose {
            diagnostics::print(&job.as_verbose());
        }

        let output = Unfinished::output(job.output());
        let status = match &cc1 {
            Some(cc1) => {
                let mut options = command_line.for_job(cc1);
                if !cc1.reads_source() && cc1.input().is_some_and(|input| made.contains(input)) {
                    // An earlier job has lowered this IR already.
                    options.flags = Default::default();
                }
                let unit = units.entry(cc1.input().map(Path::to_owned)).or_default();
                Compile { job: cc1, options, unit, scratch, adds_colour }.run()?
            }
            None => run_tool(job, compiler, scratch)?,
        };
        if status.success() {
            output.keep();
            made.extend(job.output());
        } else {
            missing.extend(job.output());
            let code = report_failure(job, status, compiler);
            exit_code = if exit_code == 0 { code } else { exit_code };
        }
    }
    Ok(exit_code)
}

/// The driver writes `-MJ`'s file as it plans the jobs, but not in a dry run. Ours then replace its outputs.
fn write_database_entry(compiler: &Compiler, command_line: &CommandLine, scratch: &Scratch) -> Result<()> {
    let arguments = [&compiler.leading_arguments, command_line.for_clang()].concat();
    let command = process::command(&compiler.program, &arguments, scratch)?.env("TMPDIR", scratch.path());
    process::run(&command.stdin_null().stdout_null().stderr_null())?;
    Ok(())
}

fn run_tool(job: &Job, compiler: &Compiler, scratch: &Scratch) -> Result<ExitStatus> {
    let command = process::command(&job.program, &job.arguments, scratch)?.env("TMPDIR", scratch.path());
    Ok(process::run(&command).map(|output| output.status).unwrap_or_else(|_| {
        report(
            compiler,
            &format!("unable to execute command: Executable \"{}\" doesn't exist!", job.program.display()),
        );
        process::reported_failure()
    }))
}

/// Returns the exit status that the failure calls for.
fn report_failure(job: &Job, status: ExitStatus, compiler: &Compiler) -> u8 {
    let is_clang_itself = job.arguments.first().is_some_and(|first| first == "-cc1" || first == "-cc1as");
    if is_clang_itself && status.code() == Some(1) {
        return 1;
    }
    let program = job.program.file_name().unwrap_or_default().to_string_lossy();
    let is_tool = |&&(name, first, _): &&(&str, Option<&str>, &str)| {
        (program == name || program.split(['-', '.']).any(|part| part == name))
            && first.is_none_or(|first| job.arguments.first().is_some_and(|found| found == first))
    };
    let tool = TOOL_NAMES.iter().find(is_tool).map_or(&*program, |row| row.2);
    let cause = status.code().map_or("due to signal".to_owned(), |code| format!("with exit code {code}"));
    report(compiler, &format!("{tool} command failed {cause} (use -v to see invocation)"));
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

fn report(compiler: &Compiler, message: &str) {
    // What the driver calls itself differs by version, so it is made to say.
    let refusal = process::run(
        &duct::cmd!(&compiler.program, "--no-such-option").unchecked().stdout_null().stderr_capture(),
    );
    let name = refusal
        .as_ref()
        .ok()
        .and_then(|output| output.stderr.split_once_str(": "))
        .map_or(&b"clang"[..], |(name, _)| name);
    diagnostics::print(&[name, b": error: ", message.as_bytes(), b"\n"].concat());
}
