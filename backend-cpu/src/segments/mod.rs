//! Reducing each segment of an array.
//!
//! Sums of equal segments are a matrix times ones. The other reductions go leaf by leaf under a [`Rule`].

mod ragged;
mod sums;
mod winners;

use twinpath_core::backend::{Buffer, HostBuffer, ReduceSegments, SegmentOp};
use twinpath_core::{DType, Result};

use crate::matvec::Matrix;
use crate::{CpuBackend, unsupported};

pub(crate) fn run(backend: &CpuBackend, job: &ReduceSegments<'_>) -> Result<()> {
    use SegmentOp::{ArgMax, ArgMin, Max, Mean, Min, Sum};
    // Widening keeps the order of values, so four types serve all.
    match (job.op, job.dtype.sum_type()) {
        (Sum | Mean, DType::F32) => sums::run::<f32>(backend, job),
        (Sum | Mean, DType::F64) => sums::run::<f64>(backend, job),
        (Sum, DType::I64 | DType::U64) => sums::run::<u64>(backend, job),
        (Min | Max | ArgMin | ArgMax, DType::F32) => winners::run::<f32>(backend, job),
        (Min | Max | ArgMin | ArgMax, DType::F64) => winners::run::<f64>(backend, job),
        (Min | Max | ArgMin | ArgMax, DType::I64) => winners::run::<i64>(backend, job),
        (Min | Max | ArgMin | ArgMax, DType::U64) => winners::run::<u64>(backend, job),
        (op, dtype) => Err(unsupported(op, dtype)),
    }
}

/// What a reduction does with a segment's leaves. The first two are inlined into vectorised loops.
trait Rule: Sync {
    type Value;
    type Total: Copy + Sync;

    /// Reduces values whose first has the index `start`. There may be none.
    fn leaf(&self, values: &[Self::Value], start: usize) -> Self::Total;

    /// Reduces a leaf of earlier totals. There may be none.
    fn merge(&self, totals: &[Self::Total]) -> Self::Total;

    /// Writes the result of the segment that has the values from `start` to `end`.
    ///
    /// # Safety
    ///
    /// `segment` is one of the job's, no other thread stores it, and `total` is its own.
    unsafe fn store(&self, segment: usize, total: Self::Total, start: usize, end: usize);
}

/// The values as a matrix whose rows are `pitch` apart.
fn matrix(job: &ReduceSegments<'_>, pitch: isize) -> Matrix {
    let (address, strides) = (job.values.address(), [pitch, job.stride]);
    Matrix { address, dtype: job.values_dtype, strides, wanted: job.dtype.sum_type() }
}

/// Room for `len` totals, entered in the ledger.
fn room_for<Total>(backend: &CpuBackend, len: usize) -> Result<Buffer> {
    const { assert!(align_of::<Total>() <= align_of::<u64>()) };
    let bytes = len.saturating_mul(size_of::<Total>());
    let reservation = backend.ledger.reserve(bytes)?;
    Ok(HostBuffer::uninit(DType::U64, bytes.div_ceil(size_of::<u64>()))?.into_buffer(Some(reservation)))
}
