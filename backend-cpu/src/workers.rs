//! Sharing work among threads.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use twinpath_core::backend::fork::{self, PerProcess};
use twinpath_core::backend::threads::is_awaited_by_rayon;
use twinpath_core::limits::MAX_THREADS;
use twinpath_core::{Error, ErrorKind, Result};

use crate::interrupt;

/// The least work that repays waking a thread, in bytes of memory traffic or the time that they take.
const TASK_BYTES: usize = 512 << 10;

/// The most work that a thread does in one go, if it may be interrupted.
const STEP_BYTES: usize = 32 << 20;

/// More tasks than threads, so that a thread which is held up delays little.
const TASKS_PER_THREAD: usize = 8;

/// The threads that a backend computes on. Threads do not survive a fork, so a child starts new ones.
#[derive(Debug, Default)]
pub(crate) enum Workers {
    #[default]
    Global,
    Caller,
    Own(usize, LazyPool),
}

/// It holds `None` if the system would not start the threads. The work then stays on the caller's.
type LazyPool = PerProcess<OnceLock<Option<ThreadPool>>>;

/// Stands in for rayon's global pool in a forked child, since that one cannot be restarted.
static GLOBAL_AFTER_FORK: LazyPool = PerProcess::new();

enum Threads<'a> {
    Global,
    Caller,
    Pool(&'a ThreadPool),
}

/// 0 threads are rayon's default number.
fn start_pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("twinpath-{index}")).build()
}

impl Workers {
    pub(crate) fn own(threads: usize) -> Result<Self> {
        match threads {
            1 => Ok(Self::Caller),
            2..=MAX_THREADS => {
                let started = start_pool(threads).map_err(|error| {
                    let message = format!("the system would not start {threads} threads ({error}); ask for fewer");
                    Error::with_source(ErrorKind::Unavailable, message, error)
                })?;
                let pool = LazyPool::new();
                pool.get().get_or_init(|| Some(started));
                Ok(Self::Own(threads, pool))
            }
            _ => {
                let message = format!("the number of threads must be from 1 to {MAX_THREADS}, not {threads}");
                Err(Error::new(ErrorKind::InvalidArgument, message))
            }
        }
    }

    fn in_this_process(&self) -> Threads<'_> {
        let (threads, pool) = match self {
            Self::Caller => return Threads::Caller,
            Self::Global if is_awaited_by_rayon() => return Threads::Caller,
            Self::Global if fork::generation() == 0 => return Threads::Global,
            Self::Global => (0, &GLOBAL_AFTER_FORK),
            Self::Own(threads, pool) => (*threads, pool),
        };
        pool.get().get_or_init(|| start_pool(threads).ok()).as_ref().map_or(Threads::Caller, Threads::Pool)
    }

    pub(crate) fn threads(&self) -> usize {
        match self.in_this_process() {
            Threads::Global => rayon::current_num_threads(),
            Threads::Caller => 1,
            Threads::Pool(pool) => pool.current_num_threads(),
        }
    }

    /// The number of tasks to cut work of this many bytes into. Small work does not even start rayon.
    pub(crate) fn tasks(&self, bytes: usize) -> usize {
        match bytes / TASK_BYTES {
            0 | 1 => 1,
            _ if self.threads() == 1 => 1,
            worthwhile => worthwhile.min(self.threads() * TASKS_PER_THREAD),
        }
    }

    /// Runs work that uses rayon itself on these threads.
    pub(crate) fn install(&self, work: impl FnOnce() + Send) {
        match self.in_this_process() {
            Threads::Pool(pool) => pool.install(work),
            _ => work(),
        }
    }

    /// Calls `work` on ranges that cover `0..items` once, and waits for them. Each item costs `item_bytes`.
    pub(crate) fn split(&self, items: usize, item_bytes: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        let tasks = self.tasks(items.saturating_mul(item_bytes)).min(items);
        let start = |task: usize| task * (items / tasks) + task.min(items % tasks);
        let step = (STEP_BYTES / item_bytes.max(1)).max(1);
        if interrupt::poll() && items > step {
            let steps: Vec<_> = (0..tasks).map(|task| pieces(start(task)..start(task + 1), step)).collect();
            return self.in_steps(steps, &|_, range| work(range));
        }
        if tasks <= 1 {
            return work(0..items);
        }
        self.install(|| (0..tasks).into_par_iter().with_max_len(1).for_each(|task| work(start(task)..start(task + 1))));
    }

    /// Calls `work` with each task's index and each of its steps in turn. Tasks run side by side, and pause between
    /// steps while the caller looks for an [interruption](interrupt).
    pub(crate) fn in_steps<S>(&self, mut tasks: Vec<impl Iterator<Item = S> + Send>, work: &(dyn Fn(usize, S) + Sync)) {
        let mut is_done = false;
        while !is_done {
            let (is_watched, started) = (interrupt::poll(), OnceLock::new());
            let run = |(task, steps): (usize, &mut _)| {
                while !is_watched || started.get_or_init(Instant::now).elapsed() < interrupt::BETWEEN_CHECKS {
                    let Some(step) = Iterator::next(steps) else { return true };
                    work(task, step);
                }
                false
            };
            if tasks.len() > 1 {
                let tasks = tasks.par_iter_mut().enumerate().with_max_len(1);
                self.install(|| is_done = tasks.map(run).reduce(|| true, |a, b| a && b));
            } else {
                is_done = tasks.iter_mut().enumerate().all(run);
            }
        }
    }

    /// The same, with each task given its own part of `items` and the index at which that starts.
    pub(crate) fn split_mut<T: Send>(&self, items: &mut [T], item_bytes: usize, work: impl Fn(usize, &mut [T]) + Sync) {
        let address = items.as_mut_ptr().expose_provenance();
        self.split(items.len(), item_bytes, &|range| {
            // SAFETY: the ranges are disjoint parts of `items`, which is borrowed until all tasks are done.
            work(range.start, unsafe {
                std::slice::from_raw_parts_mut((address as *mut T).add(range.start), range.len())
            });
        });
    }
}

/// Cuts a range into pieces of `len`, of which the last may be shorter.
pub(crate) fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let piece = move |start: usize| (start < range.end).then(|| start..range.end.min(start.saturating_add(len)));
    std::iter::successors(piece(range.start), move |last| piece(last.end))
}
