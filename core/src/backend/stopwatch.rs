//! Collecting timings, at the cost of one atomic load while off.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::fork::PerProcess;
use super::threads::lock;
use crate::{Phase, Timings};

/// Adds up the time of each phase while it is on.
#[derive(Debug, Default)]
pub struct Stopwatch {
    on: AtomicBool,
    lap: PerProcess<Mutex<Lap>>,
}

#[derive(Debug, Default)]
struct Lap {
    start: Option<Instant>,
    timings: Timings,
}

impl Stopwatch {
    /// Whether timings are wanted.
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    /// Counts time that was measured some other way, such as by device events.
    pub fn add(&self, phase: Phase, time: Duration) {
        if self.is_on() {
            self.lap().timings.add(phase, time);
        }
    }

    /// Runs `work`, and counts the time that the host spends in it.
    pub fn time<R>(&self, phase: Phase, work: impl FnOnce() -> R) -> R {
        let start = self.is_on().then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.add(phase, start.elapsed());
        }
        result
    }

    /// Starts afresh, on or off, and gives what was counted before.
    pub(crate) fn restart(&self, on: bool) -> Timings {
        let mut lap = self.lap();
        self.on.store(on, Relaxed);
        let fresh = Lap { start: on.then(Instant::now), timings: Timings::default() };
        let Lap { start, mut timings } = std::mem::replace(&mut *lap, fresh);
        timings.set_total(start.map(|start| start.elapsed()).unwrap_or_default());
        timings
    }

    fn lap(&self) -> MutexGuard<'_, Lap> {
        lock(self.lap.get())
    }
}
