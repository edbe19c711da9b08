//! Runs jobs side by side, and concludes them in clang's order.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;
use std::{mem, panic, thread};

use anyhow::Result;

use super::ahead::{Delivery, StandIn};
use super::slots::Slots;
use super::{Finished, Runner, Start};
use crate::process;

/// How often a job that lacks a slot asks again.
const PATIENCE: Duration = Duration::from_millis(15);

enum State<'scope> {
    Waiting,
    Running(ScopedJoinHandle<'scope, Result<Finished>>, Start),
    Finished(Result<Finished>),
    Concluded { has_succeeded: bool },
}

/// Reports the end of a step's thread, however it ends.
struct Farewell(usize, Sender<usize>);

impl Drop for Farewell {
    fn drop(&mut self) {
        _ = self.1.send(self.0);
    }
}

struct Schedule<'scope, 'a> {
    runner: &'a Runner<'a>,
    scope: &'scope Scope<'scope, 'a>,
    slots: Slots,
    states: Vec<State<'scope>>,
    ended: (Sender<usize>, Receiver<usize>),
    /// The first step that is not concluded.
    turn: usize,
    exit_code: u8,
}

/// Returns the exit status.
pub fn run(runner: &Runner, slots: Slots) -> Result<u8> {
    thread::scope(|scope| {
        let states = runner.steps.iter().map(|_| State::Waiting).collect();
        let mut schedule =
            Schedule { runner, scope, slots, states, ended: mpsc::channel(), turn: 0, exit_code: 0 };
        loop {
            schedule.conclude()?;
            if schedule.turn == schedule.states.len() {
                return Ok(schedule.exit_code);
            }
            let lacks_slots = schedule.start_ready_steps();
            schedule.wait(if lacks_slots { PATIENCE } else { Duration::MAX });
        }
    })
}

impl Schedule<'_, '_> {
    /// Concludes as many steps as can be, from the one whose turn it is.
    fn conclude(&mut self) -> Result<()> {
        while self.turn < self.states.len() {
            let index = self.turn;
            let step = &self.runner.steps[index];
            let has_failed =
                |&need: &usize| matches!(self.states[need], State::Concluded { has_succeeded: false });
            let is_skipped = step.needs.iter().any(has_failed) || (self.exit_code != 0 && step.is_offloading);
            let has_succeeded = match mem::replace(&mut self.states[index], State::Waiting) {
                state if is_skipped => {
                    abandon(state);
                    false
                }
                State::Finished(finished) => match self.runner.conclude(index, finished?)? {
                    Some(code) => {
                        self.exit_code = if self.exit_code == 0 { code } else { self.exit_code };
                        code == 0
                    }
                    None => return Ok(()),
                },
                state => {
                    self.states[index] = state;
                    return Ok(());
                }
            };
            self.states[index] = State::Concluded { has_succeeded };
            self.turn += 1;
        }
        Ok(())
    }

    fn has_output(&self, index: usize) -> bool {
        match &self.states[index] {
            State::Concluded { has_succeeded } => *has_succeeded,
            State::Finished(Ok(finished)) => {
                finished.outcome.output.status.success()
                    && !finished.delivery.as_ref().is_some_and(Delivery::holds_output)
            }
            _ => false,
        }
    }

    /// `None` if the step cannot start now.
    fn start_of(&self, index: usize) -> Option<Start> {
        let step = &self.runner.steps[index];
        if !matches!(self.states[index], State::Waiting) {
            return None;
        }
        let missing: Vec<_> = step.needs.iter().copied().filter(|&need| !self.has_output(need)).collect();
        match missing[..] {
            _ if index == self.turn => Some(Start::InTurn),
            _ if !step.may_run_ahead => None,
            [] => Some(Start::Ahead(None)),
            [need] if step.embeds == Some(need) => {
                StandIn::for_job(step.cc1.as_ref()?).map(Some).map(Start::Ahead)
            }
            _ => None,
        }
    }

    /// True if a step that could start has no slot.
    fn start_ready_steps(&mut self) -> bool {
        let pending = self.turn..self.states.len();
        pending.clone().filter(|&index| self.has_output(index)).for_each(|index| self.runner.announce(index));
        let running: Vec<_> = (self.states[pending.clone()].iter())
            .filter_map(|state| if let State::Running(_, start) = state { Some(*start) } else { None })
            .collect();
        // A step that waits on a pipe must never keep the step that feeds it from starting.
        let mut is_stuck = running.iter().all(|&start| start == Start::Ahead(Some(StandIn::Pipe)));
        let mut busy = running.len();
        let ready: Vec<_> = pending.filter_map(|index| Some((index, self.start_of(index)?))).collect();
        let wanted = busy + ready.len();
        for (index, start) in ready {
            let has_slot = busy < self.slots.count() || self.slots.try_grow();
            // Three like jobs on two cores end soonest if all three share them from the start.
            let is_last_round = self.slots.may_be_shared() && wanted < 2 * self.slots.count();
            if !(has_slot || is_last_round || is_stuck) {
                return true;
            }
            let (runner, farewell) = (self.runner, Farewell(index, self.ended.0.clone()));
            let thread = self.scope.spawn(move || {
                let _farewell = farewell;
                runner.execute(index, start)
            });
            self.states[index] = State::Running(thread, start);
            (busy, is_stuck) = (busy + 1, false);
        }
        self.slots.shrink_to(busy);
        false
    }

    fn wait(&mut self, patience: Duration) {
        let Ok(index) = self.ended.1.recv_timeout(patience) else { return };
        self.states[index] = match mem::replace(&mut self.states[index], State::Waiting) {
            State::Running(thread, _) => {
                State::Finished(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            }
            abandoned => abandoned,
        };
    }
}

fn abandon(state: State) {
    if let State::Running(thread, _) = state {
        process::cancel(thread.thread().id());
        _ = thread.join();
    }
}

impl Drop for Schedule<'_, '_> {
    fn drop(&mut self) {
        self.states.drain(..).for_each(abandon);
    }
}
