//! Gathering by indices.

use std::ops::Range;
use std::slice;

use twinpath_core::Result;
use twinpath_core::backend::Gather;

use crate::memory::CACHE_LINE;
use crate::{CpuBackend, unsupported};

pub(crate) fn run(backend: &CpuBackend, job: &Gather<'_>) -> Result<()> {
    let copy = match job.dtype.size() {
        1 => copy::<1>,
        2 => copy::<2>,
        4 => copy::<4>,
        8 => copy::<8>,
        16 => copy::<16>,
        _ => return Err(unsupported(format_args!("gather"), job.dtype)),
    };
    let cost = (CACHE_LINE / job.shape[2]).max(2 * job.dtype.size());
    // SAFETY: the ranges are disjoint parts of the result, and the size is the elements'.
    backend.workers.split(job.shape.iter().product(), cost, &|positions| unsafe { copy(job, positions) });
    Ok(())
}

/// Writes some positions of the result. Elements have `SIZE` bytes.
///
/// # Safety
///
/// The positions lie within the result, nothing else touches them meanwhile, and `SIZE` is that of the job's type.
unsafe fn copy<const SIZE: usize>(job: &Gather<'_>, positions: Range<usize>) {
    let ([_, count, len], [outer_stride, index_stride, stride]) = (job.shape, job.strides);
    let (source, destination) =
        (job.source.address() as *const [u8; SIZE], job.destination.address() as *mut [u8; SIZE]);
    let (mut position, slice) = (positions.start, positions.start / len);
    let (mut outer, mut at, mut inner) = (slice / count, slice % count, position % len);
    // SAFETY: the descriptor names this many indices, each of them in range, and the caller names the positions.
    unsafe {
        let indices = slice::from_raw_parts(job.indices.address() as *const u64, count);
        while position < positions.end {
            let offset = outer as isize * outer_stride + indices[at] as isize * index_stride + inner as isize * stride;
            let (from, to, run) =
                (source.offset(offset), destination.add(position), (len - inner).min(positions.end - position));
            match run {
                1 => to.write(from.read()),
                _ if stride == 1 => from.copy_to_nonoverlapping(to, run),
                _ => (0..run).for_each(|step| to.add(step).write(from.offset(step as isize * stride).read())),
            }
            (position, inner) = (position + run, 0);
            (outer, at) = if at + 1 == count { (outer + 1, 0) } else { (outer, at + 1) };
        }
    }
}
