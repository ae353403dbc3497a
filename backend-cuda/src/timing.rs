//! Timing queued work by device events.

use std::collections::VecDeque;
use std::sync::Mutex;

use twinpath_core::backend::Stopwatch;
use twinpath_core::backend::threads::lock;
use twinpath_core::{Phase, Result};

use crate::notes::if_noting;
use crate::stream::{Event, Stream};

/// Bounds the events that a long run holds. The oldest has then long finished, so reading it rarely waits.
const MOST_PENDING: usize = 4096;

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) stopwatch: Stopwatch,
    pending: Mutex<VecDeque<Span>>,
}

struct Span {
    phase: Phase,
    start: Event,
    end: Event,
}

impl Timeline {
    /// Runs `queue`, and counts the time that `stream` takes over what it queues. All work is queued through here,
    /// so that it can be held back while a replay is prepared.
    #[inline]
    pub(crate) fn time(&self, stream: &Stream, phase: Phase, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        if if_noting(|notes| notes.has_other_work = true).is_some() {
            return Ok(());
        }
        if !self.stopwatch.is_on() {
            return queue();
        }
        let span = Span { phase, start: Event::timed(stream.context())?, end: Event::timed(stream.context())? };
        span.start.record(stream)?;
        queue()?;
        span.end.record(stream)?;
        lock(&self.pending).push_back(span);
        self.settle_down_to(MOST_PENDING)
    }

    /// Waits for all spans, and adds them to the stopwatch.
    pub(crate) fn settle(&self) -> Result<()> {
        self.settle_down_to(0)
    }

    fn settle_down_to(&self, kept: usize) -> Result<()> {
        let mut pending = lock(&self.pending);
        let due = pending.len().saturating_sub(kept);
        for span in pending.drain(..due) {
            self.stopwatch.add(span.phase, span.end.since(&span.start)?);
        }
        Ok(())
    }
}
