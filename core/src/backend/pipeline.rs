//! Work on host data that passes through a device in chunks.

use std::mem::MaybeUninit;

use super::Place;
use crate::Result;

/// The descriptor of [`ComputeBackend::run_pipeline`](super::ComputeBackend::run_pipeline).
///
/// Each chunk takes a block that no other chunk is using, and goes through these steps once, in this order:
/// [`fill`](Self::fill), an upload to the block's input, [`compute`](Self::compute), a download of the block's
/// output, and [`drain`](Self::drain). Chunks may go in any order, on any threads, and at the same time.
///
/// For a backend that [shares host memory](super::ComputeBackend::shares_host_memory) there are no bytes to copy, and
/// `compute` is the only step.
#[non_exhaustive]
pub struct Pipeline<'a> {
    /// The number of chunks.
    pub chunks: usize,
    /// At least one, and no more than there are chunks. Work that was queued earlier may still use their memory.
    pub blocks: &'a [Block<'a>],
    /// The bytes of each upload. It may be 0.
    pub input_bytes: usize,
    /// The bytes of each download.
    pub output_bytes: usize,
    pub(crate) steps: &'a dyn Steps,
}

/// The device memory that a chunk passes through.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Block<'a> {
    /// Where the upload goes.
    pub input: Place<'a>,
    /// Where the download comes from.
    pub output: Place<'a>,
}

/// The methods of a [`Pipeline`], with their conditions.
pub trait Steps: Sync {
    /// See [`Pipeline::fill`].
    fn fill(&self, chunk: usize, input: &mut [MaybeUninit<u8>]);

    /// # Safety
    ///
    /// As for [`Pipeline::compute`].
    unsafe fn compute(&self, queue: Queue<'_>, chunk: usize, block: Block<'_>) -> Result<()>;

    /// # Safety
    ///
    /// As for [`Pipeline::drain`].
    unsafe fn drain(&self, chunk: usize, output: &[MaybeUninit<u8>]);
}

/// Where a chunk's operations go.
#[derive(Clone, Copy)]
pub struct Queue<'a>(pub(crate) &'a dyn Operations);

/// What a chunk asks of a backend. A default method cannot make a `dyn ComputeBackend` of its own `self`.
pub(crate) trait Operations {
    fn map(&self, job: &super::Map<'_>) -> Result<()>;

    fn reduce(&self, job: &super::Reduce<'_>) -> Result<()>;
}

impl Pipeline<'_> {
    /// Writes what a chunk uploads into [`input_bytes`](Self::input_bytes) of host memory. Padding is left as it is.
    pub fn fill(&self, chunk: usize, input: &mut [MaybeUninit<u8>]) {
        self.steps.fill(chunk, input);
    }

    /// Takes a chunk's results out of host memory.
    ///
    /// # Safety
    ///
    /// It is this chunk's turn for this step, and `output` is what it downloaded.
    pub unsafe fn drain(&self, chunk: usize, output: &[MaybeUninit<u8>]) {
        // SAFETY: the caller's promise.
        unsafe { self.steps.drain(chunk, output) }
    }
}
