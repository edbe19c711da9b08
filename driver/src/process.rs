//! Runs children, and on a signal stops them and removes what they were making.

use std::ffi::OsString;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;
use std::{fs, io, thread};

use duct::unix::HandleExt;
use rustix::process::{Signal, set_parent_process_death_signal};
use rustix::termios;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::response;
use crate::scratch::Scratch;

struct InFlight {
    /// Each with the thread that waits for it.
    children: Vec<(ThreadId, Arc<duct::Handle>)>,
    cancelled: Vec<ThreadId>,
    borrowed: Vec<Option<Box<dyn Send>>>,
    /// Files and folders that must not outlive an interruption.
    unfinished: Vec<PathBuf>,
}

static IN_FLIGHT: Mutex<InFlight> = Mutex::new(InFlight {
    children: Vec::new(),
    cancelled: Vec::new(),
    borrowed: Vec::new(),
    unfinished: Vec::new(),
});
static IS_SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn in_flight() -> MutexGuard<'static, InFlight> {
    IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on a fatal signal is passed to the children, and ends this process only after the clean-up.
pub fn handle_signals() -> io::Result<()> {
    static IS_HANDLING: AtomicBool = AtomicBool::new(false);
    if IS_HANDLING.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    let fatal: Vec<_> =
        [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)).collect();
    for &signal in &fatal {
        signal_hook::flag::register(signal, IS_SIGNALLED.clone())?;
    }
    let mut signals = Signals::new(fatal)?;
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // The lock is held to the end, so that no other child starts.
        let mut in_flight = in_flight();
        in_flight.children.iter().for_each(|(_, child)| _ = child.send_signal(signal));
        in_flight.children.iter().for_each(|(_, child)| _ = child.wait());
        in_flight.borrowed.fill_with(|| None);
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

/// Something lent to this process. It goes back when this is dropped, or on a signal.
pub struct Borrowed(usize);

impl Borrowed {
    /// `take` runs with signals held off.
    pub fn take<T: Send + 'static>(take: impl FnOnce() -> Option<T>) -> Option<Borrowed> {
        let mut in_flight = in_flight();
        in_flight.borrowed.push(Some(Box::new(take()?)));
        Some(Borrowed(in_flight.borrowed.len() - 1))
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        in_flight().borrowed[self.0] = None;
    }
}

pub fn is_too_long(arguments: &[OsString]) -> bool {
    // Linux takes 128 KiB in one argument, and at least as much in all.
    const LONGEST_COMMAND: usize = 120 * 1024;
    arguments.iter().map(|argument| argument.len() + 1).sum::<usize>() > LONGEST_COMMAND
}

/// A command whose failure is a status, not an error. Its arguments go in a response file if they are long.
pub fn command(
    program: &Path,
    arguments: &[OsString],
    scratch: &Scratch,
) -> anyhow::Result<duct::Expression> {
    let is_long = is_too_long(arguments);
    let mut in_file = OsString::from("@");
    if is_long {
        in_file.push(scratch.write("arguments", &response::join(arguments))?);
    }
    // As an `OsStr`, a bare name is looked up on `PATH`.
    Ok(duct::cmd(program.as_os_str(), if is_long { std::slice::from_ref(&in_file) } else { arguments })
        .unchecked())
}

/// The outcome of nothing having been run yet.
pub fn success() -> Output {
    Output { status: ExitStatus::default(), ..reported_failure() }
}

/// Exit code 1, for a job whose errors are told apart from it.
pub fn reported_failure() -> Output {
    Output { status: ExitStatus::from_raw(1 << 8), stdout: Vec::new(), stderr: Vec::new() }
}

pub fn shell_code(status: ExitStatus) -> u8 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

/// Stops the child that this thread waits for, and lets it start no other.
pub fn cancel(thread: ThreadId) {
    let mut in_flight = in_flight();
    in_flight.cancelled.push(thread);
    let children = in_flight.children.iter().filter(|(owner, _)| *owner == thread);
    children.for_each(|(_, child)| _ = child.send_signal(SIGTERM));
}

pub fn run(command: duct::Expression) -> io::Result<Output> {
    wait(start(command)?)
}

/// Runs a command and keeps both its streams. Where ours is a terminal, it writes to one of the same size, so
/// that it colours and wraps its text as it would have.
pub fn capture(command: duct::Expression) -> io::Result<Output> {
    let [out, err] = [io::stdout().as_fd(), io::stderr().as_fd()].map(|stream| {
        let mut settings = termios::tcgetattr(stream).ok()?;
        settings.make_raw();
        let terminal =
            rustix_openpty::openpty(Some(&settings), termios::tcgetwinsize(stream).ok().as_ref()).ok()?;
        Some((terminal.controller, terminal.user))
    });
    let ((out_reader, out_writer), (err_reader, err_writer)) = (out.unzip(), err.unzip());
    let child = start({
        let command =
            out_writer.map_or_else(|| command.stdout_capture(), |writer| command.stdout_file(writer));
        err_writer.map_or_else(|| command.stderr_capture(), |writer| command.stderr_file(writer))
    })?;
    let [stdout, stderr] = [out_reader, err_reader].map(|reader| {
        reader.map(|reader| {
            thread::spawn(|| {
                let mut text = Vec::new();
                // A terminal ends with an error.
                _ = fs::File::from(reader).read_to_end(&mut text);
                text
            })
        })
    });
    let output = wait(child)?;
    let text = |reader: Option<thread::JoinHandle<_>>, piped| {
        reader.and_then(|reader| reader.join().ok()).unwrap_or(piped)
    };
    Ok(Output { stdout: text(stdout, output.stdout), stderr: text(stderr, output.stderr), ..output })
}

/// Takes the command, so that the pipes which it holds are the child's alone afterwards.
fn start(command: duct::Expression) -> io::Result<Arc<duct::Handle>> {
    let command = command.before_spawn(|command| {
        // SAFETY: the closure makes one system call. Even after SIGKILL, no child goes on without us.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
        Ok(())
    });
    let (mut in_flight, owner) = (in_flight(), thread::current().id());
    if in_flight.cancelled.contains(&owner) {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let child = Arc::new(command.start()?);
    in_flight.children.push((owner, child.clone()));
    Ok(child)
}

fn wait(child: Arc<duct::Handle>) -> io::Result<Output> {
    let waited = child.wait().map(drop);
    yield_to_signal();
    in_flight().children.retain(|(_, other)| !Arc::ptr_eq(other, &child));
    waited?;
    Arc::into_inner(child).expect("only the list of children shared it").into_output()
}
