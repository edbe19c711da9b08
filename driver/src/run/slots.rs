//! Permission to run more than one job at a time.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::{env, thread};

use jobserver::FromEnvErrorKind;
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::process::Borrowed;

enum Lender {
    Nobody,
    /// The user gave a number.
    User,
    Jobserver(jobserver::Client),
    /// The cores that no other atomicc of this user has claimed.
    IdleCores(Vec<usize>),
}

pub struct Slots {
    lender: Lender,
    most: usize,
    /// The first slot is ours in any case. Its claim only keeps others from counting that core as idle.
    own_core: Option<UnixDatagram>,
    extra: Vec<Borrowed>,
}

impl Slots {
    /// `requested` is the number of `-parallel-jobs=`.
    pub fn new(requested: Option<usize>) -> Slots {
        // SAFETY: the descriptors are checked to be pipes, and this process has none of its own open now.
        let found = unsafe { jobserver::Client::from_env_ext(true) }.client;
        let is_serial_make =
            env::var("MAKEFLAGS").is_ok_and(|flags| flags.split(' ').any(|flag| flag == "-j1"));
        let lender = match found.map_err(|error| error.kind()) {
            Ok(client) => Lender::Jobserver(client),
            Err(_) if requested.is_some() => Lender::User,
            Err(FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) if !is_serial_make => {
                Lender::IdleCores(usable_cores())
            }
            // Make counts the jobs, but keeps its jobserver from this recipe.
            Err(_) => Lender::Nobody,
        };
        let mut slots =
            Slots { lender, most: requested.unwrap_or(usize::MAX), own_core: None, extra: Vec::new() };
        slots.own_core = slots.claim_core();
        slots
    }

    pub fn count(&self) -> usize {
        1 + self.extra.len()
    }

    /// Whether the operating system may share these slots among a few more jobs.
    pub fn may_be_shared(&self) -> bool {
        matches!(self.lender, Lender::IdleCores(_)) && self.count() > 1
    }

    /// Never waits.
    pub fn try_grow(&mut self) -> bool {
        let before = self.count();
        if before < self.most {
            let slot = match &self.lender {
                Lender::Nobody => None,
                Lender::User => Borrowed::take(|| Some(())),
                Lender::Jobserver(client) => Borrowed::take(|| client.try_acquire().ok().flatten()),
                Lender::IdleCores(_) => {
                    self.own_core = self.own_core.take().or_else(|| self.claim_core());
                    Borrowed::take(|| self.own_core.as_ref().and_then(|_| self.claim_core()))
                }
            };
            self.extra.extend(slot);
        }
        self.count() > before
    }

    pub fn shrink_to(&mut self, count: usize) {
        self.extra.truncate(count.saturating_sub(1));
    }

    /// A claim is a name in the abstract socket namespace: it needs no file, and ends with its process.
    fn claim_core(&self) -> Option<UnixDatagram> {
        let Lender::IdleCores(cores) = &self.lender else { return None };
        let user = rustix::process::getuid().as_raw();
        cores.iter().find_map(|core| {
            UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("atomicc/{user}/{core}")).ok()?)
                .ok()
        })
    }
}

fn usable_cores() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    let quota = thread::available_parallelism().map_or(1, usize::from);
    (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).take(quota).collect()
}
