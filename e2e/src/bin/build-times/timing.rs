//! Runs two commands, and compares their times.
//!
//! A shared machine's speed can change by half from one second to the next. Two things are steady even so: the
//! ratio of CPU times when both commands share one core at once, and a lone command's wall time per CPU second.

use std::fs;
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

#[derive(Clone, Copy)]
pub struct Seconds {
    pub wall: f64,
    pub cpu: f64,
}

/// Medians. The ratios are of the second command to the first.
pub struct Comparison {
    pub plain_seconds: f64,
    pub cpu: f64,
    /// On cores of steady speed.
    pub wall: f64,
    /// By the clock, for runs one after the other.
    pub clock: f64,
}

/// `prepare` is not timed.
pub fn compare(
    rounds: usize,
    prepare: impl Fn(),
    plain: &duct::Expression,
    ours: &duct::Expression,
) -> Comparison {
    let alone = |command| {
        prepare();
        time(command)
    };
    // This fills the caches: the file system's, and atomicc's of what the backend does.
    alone(ours);
    let round = |index| {
        let early = (index % 2 == 1).then(|| alone(ours));
        let (plain_alone, ours_alone) = (alone(plain), early.unwrap_or_else(|| alone(ours)));
        prepare();
        (plain_alone, ours_alone, cpu_ratio_on_one_core(plain, ours))
    };
    let rounds: Vec<_> = (0..rounds).map(round).collect();
    let summary = |of: fn(&(Seconds, Seconds, f64)) -> f64| median(rounds.iter().map(of));
    let cpu = summary(|round| round.2);
    Comparison {
        plain_seconds: summary(|(plain, _, _)| plain.wall),
        cpu,
        wall: cpu * summary(|(plain, ours, _)| (ours.wall / ours.cpu) / (plain.wall / plain.cpu)),
        clock: summary(|(plain, ours, _)| ours.wall / plain.wall),
    }
}

fn cpu_ratio_on_one_core(plain: &duct::Expression, ours: &duct::Expression) -> f64 {
    let (allowed, mut one) = (sched_getaffinity(None).expect("Linux tells"), CpuSet::new());
    one.set(sched_getcpu());
    sched_setaffinity(None, &one).expect("we run on that core");
    let running = [plain, ours].map(|command| command.stdout_null().start().expect("the command starts"));
    sched_setaffinity(None, &allowed).expect("we ran on these cores");
    // A child's time is counted when it is waited for.
    let [plain, ours] = running.map(|child| {
        let before = children_cpu();
        child.wait().expect("the command succeeds");
        children_cpu() - before
    });
    ours / plain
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

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
