//! Gives a lone CPU compile to clang's own driver, which saves asking it for its jobs.
//!
//! That run lists the files that it read, and stands only if none of them concerns us.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, PipeReader};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::{env, panic, thread};

use anyhow::Result;

use crate::args::CommandLine;
use crate::cc1::Cc1;
use crate::inputs::Inputs;
use crate::jobs::Job;
use crate::locate::Compiler;
use crate::overlay::{Overlay, PREDEFINITION};
use crate::{diagnostics, includes, process};

const CPU_EXTENSIONS: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];
const GPU_TARGETS: [&str; 4] = ["amdgcn", "amdgpu", "nvptx", "spirv"];

/// With one of these, one input makes one job.
const STOP_BEFORE_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// How the options start that need the list of jobs.
const NEED_THE_JOBS: [&[&str]; 4] = [
    // They print or record the command line.
    &["-v", "--verbose", "-MJ", "-gen-cdb", "-frecord-", "-grecord-"],
    // They make more jobs.
    &["-save-temps", "--save-temps", "-fembed-bitcode", "-fno-integrated-", "-no-integrated-"],
    // They may bring in a GPU.
    &["--offload", "-fopenmp-targets", "-fsycl", "--hip", "--language", "--config", "-Xclang", "-Xarch_"],
    // They change what is read, in ways that the list does not show.
    &["-Xpreprocessor", "-Wp,-i", "-include-pch", "--include", "-ivfs", "-fmodule", "-working-directory"],
];

/// The driver hands these on as they are.
const SOURCE_OPTIONS: [&str; 7] = ["-D", "-I", "-iquote", "-isystem", "-idirafter", "-include", "-imacros"];

/// Returns the exit status, or `None` if the command has to be run job by job.
pub fn attempt(compiler: &Compiler, command_line: &CommandLine, inputs: &Inputs) -> Result<Option<u8>> {
    let Some(job) = expected_job(compiler, command_line) else { return Ok(None) };
    let job = Cc1::parse(&job);
    let mut overlay = Overlay::new(&job, inputs)?;
    if !overlay.is_empty() || !sees_forced_includes(&job) {
        return Ok(None);
    }

    process::handle_signals()?;
    let (lists, writer) = io::pipe()?;
    let list_path = format!("/proc/{}/fd/{}", std::process::id(), writer.as_raw_fd());
    let added = [PREDEFINITION, includes::LIST_FLAG, &list_path].map(|flag| ["-Xclang", flag]);
    let arguments = compiler.arguments(command_line, added.as_flattened());
    if process::is_too_long(&arguments) {
        return Ok(None);
    }
    let (is_idle, output) = thread::scope(|scope| {
        let running = scope.spawn(move || {
            let _open_while_it_runs = writer;
            process::capture(duct::cmd(&compiler.program, arguments).unchecked())
        });
        let is_idle = reads_nothing_of_ours(lists, &mut overlay, &job);
        (is_idle, running.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    let Ok(output) = output else { return Ok(None) };
    let code = process::shell_code(output.status);
    let has_crashed = code > 1;
    if !is_idle && !has_crashed {
        return Ok(None);
    }
    diagnostics::print(&output.stderr);
    diagnostics::print_to_stdout(&output.stdout)?;
    Ok(Some(code))
}

/// As much of the one job as the command line tells, if it looks like a lone CPU compile.
fn expected_job(compiler: &Compiler, command_line: &CommandLine) -> Option<Job> {
    let [input] = command_line.inputs() else { return None };
    let is_cpu_source = match command_line.values("-x").collect::<Vec<_>>()[..] {
        [] => input.extension().is_some_and(|found| CPU_EXTENSIONS.iter().any(|known| found == *known)),
        [language] => language == "c" || language == "c++",
        _ => false,
    };
    let targets = command_line.values("-target").chain(command_line.values("--target="));
    let is_gpu = |name: &OsStr| GPU_TARGETS.iter().any(|gpu| name.to_string_lossy().contains(gpu));
    let needs_the_jobs =
        |option: &str| NEED_THE_JOBS.iter().copied().flatten().any(|start| option.starts_with(start));
    let is_lone_cpu_compile = is_cpu_source
        && STOP_BEFORE_LINKING.iter().any(|option| command_line.has(option))
        && !command_line.options().any(needs_the_jobs)
        && !targets.chain(compiler.program.file_name()).any(is_gpu)
        // A flag must never be lost on a target that the command line does not show.
        && !command_line.has_atomic_flags()
        && !command_line.saves_reports()
        && env::var_os("CCC_OVERRIDE_OPTIONS").is_none()
        && input.is_file()
        && !input.starts_with("/dev")
        && compiler.is_clang();
    let options = SOURCE_OPTIONS
        .iter()
        .flat_map(|&name| command_line.values(name).map(move |value| [name.as_ref(), value]));
    let arguments = options.flatten().chain(["-x".as_ref(), "c++".as_ref(), input.as_os_str()]);
    is_lone_cpu_compile.then(|| Job::new(compiler.program.clone(), arguments.map(OsString::from).collect()))
}

/// False if one is in a folder that only the driver knows, or would be read in precompiled form.
fn sees_forced_includes(job: &Cc1) -> bool {
    let is_precompiled =
        |header: &Path| ["pch", "gch"].iter().any(|kind| header.with_added_extension(kind).exists());
    let named: Vec<_> = job.values("-include").chain(job.values("-imacros")).collect();
    includes::forced(job).len() == named.len() && !named.iter().any(|header| is_precompiled(header.as_ref()))
}

/// The files are read while clang tidies up. A second list is that of a job which the command line did not show.
fn reads_nothing_of_ours(lists: PipeReader, overlay: &mut Overlay, job: &Cc1) -> bool {
    let mut lists = BufReader::new(lists);
    let mut list = Vec::new();
    while !list.ends_with(includes::LIST_END)
        && lists.read_until(b'\n', &mut list).is_ok_and(|length| length > 0)
    {}
    overlay.add_includes(job, includes::listed(&list, job));
    io::copy(&mut lists, &mut io::sink()).is_ok_and(|more| more == 0)
        && !list.is_empty()
        && overlay.is_empty()
}
