//! Fourier transforms, one axis at a time: rustfft and realfft do each line, and threads share the lines.
//!
//! rustfft picks its own instruction set. A line's result does not depend on which thread takes it.

pub(crate) mod plans;

use std::ops::Range;
use std::slice;
use std::sync::{Arc, OnceLock};

use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};
use twinpath_core::backend::{Fft, FftKind, HostBuffer};
use twinpath_core::{Complex, Component, DType, Result};

use crate::memory::CACHE_LINE;
use crate::{CpuBackend, unsupported};

/// Lines that cross the rows are gathered this many bytes of a row at a time,
const TILE_ROW_BYTES: usize = 2 * CACHE_LINE;

/// or fewer, if they would then be more than this together.
const TILE_BYTES: usize = 1 << 20;

pub(crate) fn run(backend: &CpuBackend, job: &Fft<'_>) -> Result<()> {
    match job.dtype {
        DType::F32 => run_in::<f32>(backend, job),
        DType::F64 => run_in::<f64>(backend, job),
        other => Err(unsupported(job.kind, other)),
    }
}

fn run_in<F: Component + FftNum>(backend: &CpuBackend, job: &Fft<'_>) -> Result<()> {
    let (&len, outer) = job.shape.split_last().expect("a transform has an axis");
    let (source, destination) = (job.source.address(), job.destination.address());
    let (rows, half) = (job.batch * outer.iter().product::<usize>(), len / 2 + 1);
    let key = (job.kind, F::DTYPE, len);
    // Transforms the spectrum at `address` along every axis but the last, which is `columns` long.
    let outer_axes = |address: usize, columns: usize, kind: FftKind| {
        (0..outer.len()).rev().try_for_each(|axis| {
            let shape = [
                job.batch * outer[..axis].iter().product::<usize>(),
                outer[axis],
                outer[axis + 1..].iter().product::<usize>() * columns,
            ];
            // SAFETY: this is the shape of the spectrum, which is filled by now and is this job's to overwrite.
            unsafe { across_rows::<F>(backend, kind, address, shape) }
        })
    };
    match job.kind {
        FftKind::Forward | FftKind::Inverse => {
            let plan = complex_plan::<F>(backend, job.kind, len);
            share(backend, rows, len, plan.get_inplace_scratch_len(), |rows, scratch| {
                for row in rows {
                    // SAFETY: both sides have this row, which no other task touches, and they are the same or apart.
                    let line = unsafe {
                        let line = element::<Complex<F>>(destination, row * len);
                        if source != destination {
                            line.copy_from_nonoverlapping(element(source, row * len), len);
                        }
                        slice::from_raw_parts_mut(line, len)
                    };
                    plan.process_with_scratch(line, scratch);
                }
            })?;
            outer_axes(destination, len, job.kind)
        }
        FftKind::RealToComplex => {
            let plan = backend.fft_plans.get(key, || RealFftPlanner::<F>::new().plan_fft_forward(len));
            share(backend, rows, len, half + plan.get_scratch_len(), |rows, scratch| {
                // realfft overwrites its input, so it gets a copy.
                let (copy, scratch) = scratch.split_at_mut(half);
                for row in rows {
                    // SAFETY: `half` complex elements hold `len` parts. Both sides have this row, which no other
                    // task touches.
                    let (input, output) = unsafe {
                        let input = slice::from_raw_parts_mut(copy.as_mut_ptr().cast::<F>(), len);
                        input.copy_from_slice(slice::from_raw_parts(element(source, row * len), len));
                        (input, zeroed(destination, row * half, half))
                    };
                    plan.process_with_scratch(input, output, scratch).expect("the lengths are the plan's");
                }
            })?;
            outer_axes(destination, half, FftKind::Forward)
        }
        FftKind::ComplexToReal => {
            outer_axes(source, half, FftKind::Inverse)?;
            let plan = backend.fft_plans.get(key, || RealFftPlanner::<F>::new().plan_fft_inverse(len));
            share(backend, rows, len, plan.get_scratch_len(), |rows, scratch| {
                for row in rows {
                    // SAFETY: both sides have this row, which no other task touches, and the source may be overwritten.
                    let (input, output) = unsafe {
                        let input = slice::from_raw_parts_mut(element::<Complex<F>>(source, row * half), half);
                        (input, zeroed(destination, row * len, len))
                    };
                    input[0].im = F::zero();
                    if len % 2 == 0 {
                        input[half - 1].im = F::zero();
                    }
                    plan.process_with_scratch(input, output, scratch).expect("the lengths and the ends are right");
                }
            })
        }
    }
}

/// Transforms along the middle axis of `shape`, in place.
///
/// # Safety
///
/// `address` holds that many complex elements in C order, which nothing else uses meanwhile.
unsafe fn across_rows<F: Component + FftNum>(
    backend: &CpuBackend,
    kind: FftKind,
    address: usize,
    [planes, len, columns]: [usize; 3],
) -> Result<()> {
    let (plan, size) = (complex_plan::<F>(backend, kind, len), size_of::<Complex<F>>());
    // Lines a power of 2 apart would compete for one set of the cache.
    let pitch = len + CACHE_LINE / size;
    let width = (TILE_BYTES / (pitch * size)).clamp(1, TILE_ROW_BYTES / size).min(columns);
    let tiles_across = columns.div_ceil(width);
    share(
        backend,
        planes * tiles_across,
        width * len,
        width * pitch + plan.get_inplace_scratch_len(),
        |tiles, scratch| {
            let (lines, scratch) = scratch.split_at_mut(width * pitch);
            for tile in tiles {
                let (plane, first) = (tile / tiles_across, tile % tiles_across * width);
                let width = width.min(columns - first);
                // SAFETY: the tiles cover the array once, and one row of a tile is borrowed at a time.
                let row = |index: usize| unsafe {
                    slice::from_raw_parts_mut(
                        element::<Complex<F>>(address, (plane * len + index) * columns + first),
                        width,
                    )
                };
                for index in 0..len {
                    row(index).iter().enumerate().for_each(|(line, &value)| lines[line * pitch + index] = value);
                }
                for line in lines.chunks_mut(pitch).take(width) {
                    plan.process_with_scratch(&mut line[..len], scratch);
                }
                for index in 0..len {
                    row(index).iter_mut().enumerate().for_each(|(line, value)| *value = lines[line * pitch + index]);
                }
            }
        },
    )
}

fn complex_plan<F: Component + FftNum>(backend: &CpuBackend, kind: FftKind, len: usize) -> Arc<dyn rustfft::Fft<F>> {
    let direction = if kind == FftKind::Forward { FftDirection::Forward } else { FftDirection::Inverse };
    backend.fft_plans.get((kind, F::DTYPE, len), || FftPlanner::new().plan_fft(len, direction))
}

/// Shares `items` of `item_len` elements among tasks. Each task gets scratch, which counts against the memory limit.
fn share<F: Component>(
    backend: &CpuBackend,
    items: usize,
    item_len: usize,
    scratch_len: usize,
    work: impl Fn(Range<usize>, &mut [Complex<F>]) + Sync,
) -> Result<()> {
    /// An element takes about as long as moving it this many times.
    const PASSES: usize = 4;
    let (failure, size) = (OnceLock::new(), size_of::<Complex<F>>());
    backend.workers.split(items, item_len.saturating_mul(PASSES * size), &|range| {
        let task = || {
            let _reservation = backend.ledger.reserve(scratch_len.saturating_mul(size))?;
            HostBuffer::zeroed_vec(scratch_len).map(|mut scratch| work(range, &mut scratch))
        };
        if let Err(error) = task() {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

fn element<T>(address: usize, index: usize) -> *mut T {
    (address as *mut T).wrapping_add(index)
}

/// # Safety
///
/// These elements can be written, nothing else uses them meanwhile, and zero bytes are a valid `T`.
unsafe fn zeroed<'a, T>(address: usize, start: usize, len: usize) -> &'a mut [T] {
    let first = element::<T>(address, start);
    // SAFETY: the caller's promise.
    unsafe {
        first.write_bytes(0, len);
        slice::from_raw_parts_mut(first, len)
    }
}
