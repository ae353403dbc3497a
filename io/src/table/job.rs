//! What all passes over a table share: the threads, the stopwatch and the caller's ear.

use std::cell::RefCell;
use std::iter;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::Path;
use std::thread::{self, Scope};

use twinpath_core::{Device, Error, ErrorKind, Phase, Result};

use super::library::contained;
use super::pipeline;
use crate::error::{reading, writing};

/// What [`TableReader::transform_with_progress`](crate::TableReader::transform_with_progress) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableEvent<'a> {
    /// A pass starts that checks a CSV file and finds its types, or that gathers the dictionaries for an Arrow file.
    Checking,
    /// A pass starts that computes reductions.
    Reducing,
    /// The last pass starts, which writes the output.
    Writing,
    /// The pass has got through this many more of the file's [`stored_bytes`](crate::TableReader::stored_bytes).
    Advanced(u64),
    /// Something was left out or changed, such as a title above the header. This says what, and how to settle it.
    Warning(&'a str),
}

pub(super) type Listener<'a> = &'a mut dyn FnMut(TableEvent<'_>) -> ControlFlow<()>;

/// Some rows, and their share of the file.
pub(super) struct Piece<T> {
    pub(super) content: T,
    pub(super) bytes: u64,
}

impl<T> Piece<T> {
    pub(super) fn map<U>(self, map: impl FnOnce(T) -> U) -> Piece<U> {
        Piece { content: map(self.content), bytes: self.bytes }
    }
}

/// The rows of a batch, for a table of so many `rows` and `columns` that takes `bytes` in memory.
pub(super) fn rows_in_batch(rows: usize, columns: usize, bytes: u64) -> usize {
    const MOST_ROWS: u128 = 1 << 16;
    // Each column of a batch has a cost of its own, so a wide table needs larger ones.
    let batch_bytes = columns.saturating_mul(4 << 10).clamp(4 << 20, 32 << 20);
    (rows as u128 * batch_bytes as u128 / u128::from(bytes.max(1))).clamp(1, MOST_ROWS) as usize
}

/// Times the work on one file, contains the panics of arrow-rs, and names the file in errors.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    device: &'a Device,
    path: &'a Path,
    is_output: bool,
}

impl Side<'_> {
    pub(super) fn run<R>(self, phase: Phase, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.device.timed(phase, || contained(work)).map_err(|error| self.blame(error))
    }

    pub(super) fn blame(self, error: Error) -> Error {
        if self.is_output { writing(self.path)(error) } else { reading(self.path)(error) }
    }
}

pub(super) struct Job<'a> {
    pub(super) device: &'a Device,
    pub(super) threads: usize,
    input: &'a Path,
    listener: RefCell<Listener<'a>>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        device: &'a Device,
        threads: Option<NonZero<usize>>,
        input: &'a Path,
        listener: Listener<'a>,
    ) -> Self {
        // Each holds a few pieces, and more would wait for the one that reads or writes.
        const MOST_THREADS: usize = 16;
        let threads = threads.map(NonZero::get).or(device.info().threads);
        let threads = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get));
        Self { device, threads: threads.min(MOST_THREADS), input, listener: RefCell::new(listener) }
    }

    pub(super) fn reading(&self) -> Side<'a> {
        Side { device: self.device, path: self.input, is_output: false }
    }

    pub(super) fn writing<'p>(&'p self, path: &'p Path) -> Side<'p> {
        Side { device: self.device, path, is_output: true }
    }

    pub(super) fn read<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.reading().run(Phase::Read, work)
    }

    pub(super) fn warn(&self, warning: &str) -> Result<()> {
        self.tell(TableEvent::Warning(&format!("{}: {warning}", self.input.display())))
    }

    fn tell(&self, event: TableEvent<'_>) -> Result<()> {
        match self.listener.borrow_mut()(event) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::new(ErrorKind::Interrupted, "the work on the table was interrupted")),
        }
    }

    /// Does `work` on each piece, several at a time, and gives the results in order.
    pub(super) fn pass<'s, T, U: Send + 's>(
        &'s self,
        scope: &'s Scope<'s, '_>,
        start: TableEvent<'_>,
        mut pieces: impl Iterator<Item = Result<Piece<T>>> + Send + 's,
        work: impl Fn(T) -> Result<U> + Send + Sync + 's,
    ) -> Result<Box<dyn Iterator<Item = Result<U>> + 's>> {
        self.tell(start)?;
        let reading = self.reading();
        let pieces = iter::from_fn(move || reading.run(Phase::Read, || pieces.next().transpose()).transpose());
        let work = move |piece: Piece<T>| Ok((work(piece.content)?, piece.bytes));
        Ok(Box::new(pipeline::ordered(scope, self.threads, pieces, work)?.map(|result| {
            let (done, bytes) = result?;
            self.tell(TableEvent::Advanced(bytes)).map(|()| done)
        })))
    }
}
