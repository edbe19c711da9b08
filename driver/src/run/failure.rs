//! What clang's driver says, and exits with, when one of its jobs fails.

use std::ffi::CStr;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use bstr::ByteSlice;

use crate::jobs::Job;
use crate::locate::Compiler;
use crate::{diagnostics, process};

const KILLED_JOB: u8 = 254;

/// Returns the exit status that the failure calls for.
pub fn report(job: &Job, status: ExitStatus, compiler: &Compiler) -> u8 {
    let is_clang_itself = job.arguments.first().is_some_and(|first| first == "-cc1" || first == "-cc1as");
    if is_clang_itself && status.code() == Some(1) {
        return 1;
    }
    // A crash in the driver's own process is caught, and given the code that a shell would give.
    let code = status.code().or(status.signal().filter(|_| job.is_in_process).map(|signal| 128 + signal));
    let cause = code.map_or("due to signal".to_owned(), |code| format!("with exit code {code}"));
    let killed = status.signal().filter(|_| code.is_none()).map(|signal| {
        // SAFETY: the C library's text is valid until its next call, and no other thread makes one.
        let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy();
        format!(
            "unable to execute command: {name}{}",
            if status.core_dumped() { " (core dumped)" } else { "" }
        )
    });
    let failed = format!("{} command failed {cause} (use -v to see invocation)", job.tool_name());
    diagnostics::print(&as_driver(compiler, killed.into_iter().chain([failed])));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(KILLED_JOB)
}

/// These errors as the driver prints them.
pub fn as_driver(compiler: &Compiler, messages: impl IntoIterator<Item = String>) -> Vec<u8> {
    // Its name differs by version and its colours by terminal, so it is made to show both.
    const OPTION: &str = "-no-such-option";
    let refusal =
        process::capture(duct::cmd!(&compiler.program, OPTION).unchecked()).map(|output| output.stderr);
    let line = refusal.as_ref().ok().and_then(|text| text.lines().next());
    let parts = line
        .and_then(|line| Some((line.split_once_str("unknown argument")?.0, line.rsplit_once_str("'")?.1)));
    let (before, after) = parts.unwrap_or((b"clang: error: ", b""));
    messages.into_iter().flat_map(|message| [before, message.as_bytes(), after, b"\n"].concat()).collect()
}
