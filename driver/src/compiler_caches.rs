//! Lets ccache and sccache tell apart the compilers that atomicc stands in for, and keeps them from skipping a report.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use crate::args::{CommandLine, Reporting};
use crate::cache;
use crate::locate::{Compiler, wrap_option};

const NAMES: [&str; 2] = ["ccache", "sccache"];

pub const IDENTITY_OPTION: &str = "--atomicc-identity";

/// Takes the cache out of `atomicc ccache clang++ ...`.
pub fn take_name(arguments: &mut Vec<OsString>) -> Option<OsString> {
    let name = Path::new(arguments.get(1)?).file_name()?;
    NAMES.iter().any(|known| name == *known).then(|| arguments.remove(1))
}

/// A text that changes whenever atomicc or the compiler does.
pub fn identity(compiler: &Compiler) -> Result<String> {
    let describe = |path: &Path| {
        let (real, file) = (path.canonicalize()?, path.metadata()?);
        anyhow::Ok(format!("{real:?} {} {}.{:09}\n", file.len(), file.mtime(), file.mtime_nsec()))
    };
    let mut text = describe(&env::current_exe()?)? + &describe(&compiler.program)?;
    // A wrapper such as hipcc stays the same when its clang changes.
    if !compiler.is_clang() {
        let version =
            duct::cmd!(&compiler.program, "--version").stderr_null().stdout_capture().unchecked().run()?;
        text += &format!("{:x}\n", md5::compute(version.stdout));
    }
    Ok(text)
}

/// Replaces this process with the cache. It returns `Ok` if a hit would skip a report, or if there is no folder
/// to keep the script in.
pub fn launch(cache_program: OsString, compiler: &Compiler, arguments: &[OsString]) -> Result<()> {
    if arguments.iter().any(|argument| matches!(Reporting::parse(argument), Some(Reporting::Folder(_)))) {
        return Ok(());
    }
    let Ok(script) = write_script(compiler) else { return Ok(()) };
    let error = Command::new(&cache_program).arg(script).args(arguments).exec();
    Err(anyhow!(error).context(format!("cannot run '{}'", cache_program.display())))
}

/// A compiler for the cache to call. Its path, its text and its time all follow from the identity.
fn write_script(compiler: &Compiler) -> Result<PathBuf> {
    let wrapped = wrap_option(&std::path::absolute(&compiler.program)?);
    let words = [&[env::current_exe()?.into(), wrapped], &compiler.leading_arguments[..]].concat();
    let command = shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?;
    let stamp = md5::compute([identity(compiler)?.as_bytes(), &command].concat());
    let text = [format!("#!/bin/sh\n# {stamp:x}\nexec ").as_bytes(), &command, b" \"$@\"\n"].concat();

    // Caches choose their rules by the compiler's name.
    let folder = cache::file("compiler", &text)?;
    let script = folder.join(if compiler.is_for_cxx() { "clang++" } else { "clang" });
    if !fs::read(&script).is_ok_and(|found| found == text) {
        fs::create_dir_all(&folder)?;
        let mut new =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempfile_in(&folder)?;
        new.write_all(&text)?;
        const PAST_NANOSECONDS: u128 = 1 << 60;
        let time = Duration::from_nanos((u128::from_le_bytes(stamp.0) % PAST_NANOSECONDS) as u64);
        new.as_file().set_modified(UNIX_EPOCH + time)?;
        // A file that is open for writing cannot be run.
        new.into_temp_path().persist(&script).context("cannot write a script")?;
    }
    Ok(script)
}

/// A hit in a cache that runs us would write no report. So what we preprocess for it ends in this line, which names
/// a file that does not exist, and another each time.
pub fn spoiler(command_line: &CommandLine) -> Result<Option<String>> {
    let Some(cache) = command_line.saves_reports().then(calling_cache).flatten() else { return Ok(None) };
    let asks_depend_mode = || duct::cmd!(&cache, "--get-config", "depend_mode").stderr_null().read();
    let skips_preprocessor = cache.ends_with("ccache") && asks_depend_mode().is_ok_and(|mode| mode == "true");
    ensure!(
        !skips_preprocessor,
        "a hit in ccache's depend mode would write no report; put atomicc before ccache, or set CCACHE_DISABLE=1"
    );
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    Ok(Some(format!("# 1 \"/atomicc-report-{}-{now}\"\n", std::process::id())))
}

/// There may be scripts between it and us.
fn calling_cache() -> Option<PathBuf> {
    const MOST_SCRIPTS: usize = 3;
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let callers =
        std::iter::successors(Some(std::os::unix::process::parent_id()), parent).take(MOST_SCRIPTS + 1);
    let mut programs = callers.filter_map(|process| fs::read_link(format!("/proc/{process}/exe")).ok());
    programs.find(|program| NAMES.iter().any(|name| program.ends_with(name)))
}
