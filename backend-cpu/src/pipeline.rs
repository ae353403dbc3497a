//! Chunks of rows, a thread for each, so that a chunk stays in one core's cache from step to step.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use twinpath_core::backend::Pipeline;
use twinpath_core::{Phase, Result};

use crate::CpuBackend;
use crate::workers::Workers;

/// A thread takes neighbouring chunks, or several would fault in the same huge page of a result.
const RUNS_PER_THREAD: usize = 8;

pub(crate) fn run(backend: &CpuBackend, job: &Pipeline<'_>) -> Result<()> {
    if job.blocks.len() == 1 {
        // SAFETY: each chunk has the block in its turn.
        return (0..job.chunks).try_for_each(|chunk| unsafe { job.compute(backend, chunk, 0) });
    }
    // Its stopwatch is off, or the time would be counted once for each thread.
    let alone = CpuBackend {
        workers: Workers::Caller,
        simd: backend.simd,
        ledger: backend.ledger.clone(),
        ..CpuBackend::new()
    };
    let threads = job.blocks.len().min(backend.workers.threads());
    let (run, taken, failure) = (job.chunks.div_ceil(threads * RUNS_PER_THREAD), AtomicUsize::new(0), OnceLock::new());
    let chunks = |_| {
        let starts = std::iter::repeat_with(|| taken.fetch_add(run, Relaxed)).take_while(|&start| start < job.chunks);
        starts.flat_map(|start| start..job.chunks.min(start + run)).take_while(|_| failure.get().is_none())
    };
    let work = |block: usize, chunk: usize| {
        // SAFETY: each chunk is taken once, and only this task uses this block.
        if let Err(error) = unsafe { job.compute(&alone, chunk, block) } {
            failure.get_or_init(|| error);
        }
    };
    let in_parallel = || backend.workers.in_steps((0..threads).map(chunks).collect(), &work);
    backend.stopwatch.time(Phase::Compute, in_parallel);
    failure.into_inner().map_or(Ok(()), Err)
}
