//! Runs children, and on a signal stops them and removes what they were making.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

use duct::unix::HandleExt;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::response;
use crate::scratch::Scratch;

struct InFlight {
    children: Vec<Arc<duct::Handle>>,
    /// Files and folders that must not outlive an interruption.
    unfinished: Vec<PathBuf>,
}

static IN_FLIGHT: Mutex<InFlight> = Mutex::new(InFlight { children: Vec::new(), unfinished: Vec::new() });
static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn in_flight() -> MutexGuard<'static, InFlight> {
    IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on a fatal signal is passed to the children, and ends this process only after the clean-up.
pub fn handle_signals() -> io::Result<()> {
    let fatal: Vec<_> =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)).collect();
    for &signal in &fatal {
        signal_hook::flag::register(signal, IS_SIGNALLED.clone())?;
    }
    let mut signals = Signals::new(fatal)?;
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // The lock is held to the end, so that no other child starts.
        let in_flight = in_flight();
        in_flight.children.iter().for_each(|child| _ = child.send_signal(signal));
        in_flight.children.iter().for_each(|child| _ = child.wait());
        in_flight.unfinished.iter().for_each(|path| discard(path));
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
    Ok(())
}

/// As under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action makes the call a query.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// After a signal this never returns, so that its effects on a child are not reported as failures.
pub fn yield_to_signal() {
    while IS_SIGNALLED.load(Ordering::SeqCst) {
        thread::park();
    }
}

/// A file or folder that is removed on a signal, or when this is dropped, unless it is kept.
pub struct Unfinished(Option<PathBuf>);

impl Unfinished {
    /// `create` runs with signals held off, so that what it makes is never left behind.
    pub fn create(create: impl FnOnce() -> io::Result<PathBuf>) -> io::Result<Unfinished> {
        let mut in_flight = in_flight();
        let path = create()?;
        in_flight.unfinished.push(path.clone());
        Ok(Unfinished(Some(path)))
    }

    /// An output that a child is about to write. Anything but a regular file is never ours to remove.
    pub fn output(path: Option<&Path>) -> Unfinished {
        let is_removable = |path: &&Path| {
            *path != Path::new("-") && path.symlink_metadata().map_or(true, |found| found.is_file())
        };
        let path = path.filter(is_removable).map(Path::to_owned);
        in_flight().unfinished.extend(path.clone());
        Unfinished(path)
    }

    pub fn path(&self) -> &Path {
        self.0.as_deref().unwrap_or(Path::new(""))
    }

    pub fn keep(mut self) {
        let path = self.0.take();
        in_flight().unfinished.retain(|other| Some(other) != path.as_ref());
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let mut in_flight = in_flight();
            discard(path);
            in_flight.unfinished.retain(|other| other != path);
        }
    }
}

fn discard(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// A command whose failure is a status, not an error. Its arguments go in a response file if they are long.
pub fn command(
    program: &Path,
    arguments: &[OsString],
    scratch: &Scratch,
) -> anyhow::Result<duct::Expression> {
    // Linux takes 128 KiB in one argument, and at least as much in all.
    const LONGEST_COMMAND: usize = 120 * 1024;
    let is_long = arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() > LONGEST_COMMAND;
    let mut in_file = OsString::from("@");
    if is_long {
        in_file.push(scratch.write("arguments", &response::join(arguments))?);
    }
    // As an `OsStr`, a bare name is looked up on `PATH`.
    Ok(duct::cmd(program.as_os_str(), if is_long { std::slice::from_ref(&in_file) } else { arguments })
        .unchecked())
}

/// Exit code 1, for a job whose errors have been printed.
pub fn reported_failure() -> ExitStatus {
    ExitStatus::from_raw(1 << 8)
}

pub fn run(command: &duct::Expression) -> io::Result<Output> {
    let child = {
        let mut in_flight = in_flight();
        let child = Arc::new(command.start()?);
        in_flight.children.push(child.clone());
        child
    };
    let waited = child.wait().map(drop);
    yield_to_signal();
    in_flight().children.retain(|other| !Arc::ptr_eq(other, &child));
    waited?;
    Arc::into_inner(child).expect("only the list of children shared it").into_output()
}
