//! Sums and means.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::slice;

use twinpath_core::backend::{ReduceSegments, SegmentOp, Segmentation};
use twinpath_core::{Result, cast};

use super::{Rule, matrix, ragged};
use crate::lanes::{self, Total};
use crate::{CpuBackend, matvec, unsupported};

pub(super) fn run<T: Total>(backend: &CpuBackend, job: &ReduceSegments<'_>) -> Result<()> {
    let (destination, is_mean) = (job.destination.address(), job.op == SegmentOp::Mean);
    match job.segmentation {
        Segmentation::Equal { len, pitch } => {
            // SAFETY: the destination has an element for each segment, and nothing else refers to it.
            let results = unsafe { slice::from_raw_parts_mut(destination as *mut MaybeUninit<T>, job.count) };
            matvec::sum_rows(backend, results, matrix(job, pitch), len)?;
            if is_mean {
                backend.workers.split_mut(results, 4 * size_of::<T>(), |_, sums| {
                    // SAFETY: every sum has been written.
                    sums.iter_mut().for_each(|sum| _ = sum.write(mean(unsafe { sum.assume_init() }, len)));
                });
            }
            Ok(())
        }
        Segmentation::Ragged { offsets, levels } => {
            ragged::run(backend, job, offsets, levels, &Sums::<T> { destination, is_mean, total: PhantomData })
        }
        _ => Err(unsupported(format_args!("such segments"), job.dtype)),
    }
}

fn mean<T: Total>(sum: T, len: usize) -> T {
    cast(cast::<T, f64>(sum) / len as f64)
}

struct Sums<T> {
    destination: usize,
    is_mean: bool,
    total: PhantomData<T>,
}

impl<T: Total> Rule for Sums<T> {
    type Value = T;
    type Total = T;

    #[inline(always)]
    fn leaf(&self, values: &[T], _: usize) -> T {
        match values.len() {
            ..=8 => short_sum::<T, 8>(values),
            9..=32 => short_sum::<T, 32>(values),
            _ => lanes::sum(values, |value| value),
        }
    }

    fn merge(&self, totals: &[T]) -> T {
        self.leaf(totals, 0)
    }

    #[inline(always)]
    unsafe fn store(&self, segment: usize, sum: T, start: usize, end: usize) {
        let result = if self.is_mean { mean(sum, end - start) } else { sum };
        // SAFETY: the caller's promise.
        unsafe { (self.destination as *mut T).add(segment).write(result) };
    }
}

/// A few values reach only the first lanes, and the others need no folding.
#[inline(always)]
fn short_sum<T: Total, const N: usize>(values: &[T]) -> T {
    lanes::fold(&mut std::array::from_fn::<T, N, _>(|lane| {
        values.get(lane).map_or(T::ZERO, |&value| T::ZERO.plus(value))
    }))
}
