//! Runs two commands in turn, and compares their times.

use std::fs;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Seconds {
    pub wall: f64,
    pub cpu: f64,
}

pub struct Comparison {
    pub plain: Seconds,
    pub ratio: Seconds,
}

/// Each side's best run counts, since a shared machine only ever adds time. `prepare` is not timed.
pub fn compare(
    pairs: usize,
    prepare: impl Fn(),
    plain: &duct::Expression,
    ours: &duct::Expression,
) -> Comparison {
    let time = |command| {
        prepare();
        time(command)
    };
    // This fills the caches: the file system's, and atomicc's of what the backend does.
    time(ours);
    let pair = |index| {
        let early = (index % 2 == 1).then(|| time(ours));
        (time(plain), early.unwrap_or_else(|| time(ours)))
    };
    let (plain, ours): (Vec<_>, Vec<_>) = (0..pairs).map(pair).unzip();
    let [plain, ours] = [plain, ours].map(|runs| Seconds {
        wall: least(runs.iter().map(|run| run.wall)),
        cpu: least(runs.iter().map(|run| run.cpu)),
    });
    Comparison { plain, ratio: Seconds { wall: ours.wall / plain.wall, cpu: ours.cpu / plain.cpu } }
}

pub fn time(command: &duct::Expression) -> Seconds {
    let (start, cpu_before) = (Instant::now(), children_cpu());
    command.stdout_null().run().expect("the command succeeds");
    Seconds { wall: start.elapsed().as_secs_f64(), cpu: children_cpu() - cpu_before }
}

/// The most bytes that the command's own process held, without its children.
pub fn peak_memory(command: &duct::Expression) -> f64 {
    let running = command.start().expect("the command starts");
    let status = format!("/proc/{}/status", running.pids()[0]);
    let mut peak = 0.0;
    while running.try_wait().expect("the command succeeds").is_none() {
        let text = fs::read_to_string(&status).unwrap_or_default();
        let line = text.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak = line.and_then(|size| size.trim().parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    peak * 1024.0
}

fn children_cpu() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, which the call only writes.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

pub fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}
