//! Separable convolution, in one pass over memory.
//!
//! A task takes a band of rows through a stretch of planes. It filters each plane's band along y and x into a ring
//! that stays in the cache, and sums the ring along z. All three are the same loop: a weighted sum of rows.

use std::ops::{Mul, Range};
use std::sync::OnceLock;

use twinpath_core::backend::{Convolve, HostBuffer, VoxelBox};
use twinpath_core::{DType, Element, Result, cast};

use crate::memory::{CACHE_LINE, prefetch};
use crate::simd::{Simd, SimdLevel, vectorized};
use crate::workers::pieces;
use crate::{CpuBackend, unsupported};

/// What a ring may take of a core's second-level cache.
const RING_BYTES: usize = 288 << 10;

/// A narrower band reads mostly its halo.
const LEAST_BAND: usize = 8;

trait Sample: Element + Mul<Output = Self> {
    fn fused(self, factor: Self, addend: Self) -> Self;
}

impl Sample for f32 {
    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

impl Sample for f64 {
    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

pub(crate) fn run(backend: &CpuBackend, job: &Convolve<'_>) -> Result<()> {
    match job.dtype {
        DType::F32 => run_in::<f32>(backend, job),
        DType::F64 => run_in::<f64>(backend, job),
        dtype => Err(unsupported(format_args!("convolution"), dtype)),
    }
}

fn run_in<T: Sample>(backend: &CpuBackend, job: &Convolve<'_>) -> Result<()> {
    let taps = job.taps.map(|taps| taps.iter().map(|&tap| cast(tap)).collect::<Vec<T>>());
    let [depth, height, width] = job.destination.shape;
    let slots = (taps[0].len() | 1).min(job.source.shape[0]);
    // Eight taps take about as long as moving the element.
    let row_cost = width * size_of::<T>() * (2 + taps.iter().map(Vec::len).sum::<usize>() / 8);
    let tasks = backend.workers.tasks((depth * height).saturating_mul(row_cost));
    let tasks = if tasks > 1 { tasks.min(2 * backend.workers.threads()) } else { 1 };
    let share = height.div_ceil(tasks).max(LEAST_BAND).min(height);
    let band = (RING_BYTES / (slots * width * size_of::<T>())).clamp(1, share);
    let bands = height.div_ceil(band);
    // Each stretch filters its halo again, so planes are cut only if there are too few bands.
    let stretch = depth.div_ceil(tasks.div_ceil(bands));
    let failure = OnceLock::new();
    backend.workers.split(bands * depth.div_ceil(stretch), (band * stretch).saturating_mul(row_cost), &|tiles| {
        let mut filter = match BandFilter::new(backend.simd, job, &taps, slots, band) {
            Ok(filter) => filter,
            Err(error) => return drop(failure.set(error)),
        };
        for tile in tiles {
            let (z, y) = (tile / bands * stretch, tile % bands * band);
            // SAFETY: the tiles lie in the destination, and no two overlap.
            unsafe { filter.run(z..depth.min(z + stretch), y..height.min(y + band)) };
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

struct BandFilter<'a, T> {
    simd: Simd,
    job: &'a Convolve<'a>,
    taps: &'a [Vec<T>; 3],
    /// The line, then the ring.
    memory: Vec<T>,
    /// The elements from the line to its first voxel: room for the mirrored ones.
    margin: usize,
    slots: usize,
    slot_len: usize,
    row_len: usize,
    terms: Vec<*const T>,
}

impl<'a, T: Sample> BandFilter<'a, T> {
    const LINE: usize = CACHE_LINE / size_of::<T>();

    fn new(simd: Simd, job: &'a Convolve<'a>, taps: &'a [Vec<T>; 3], slots: usize, band: usize) -> Result<Self> {
        let margin = (taps[2].len() / 2).next_multiple_of(Self::LINE);
        let row_len = job.source.shape[2].next_multiple_of(Self::LINE);
        // An odd number of cache lines, so that the slots do not compete for the same sets.
        let slot_len = ((band * row_len / Self::LINE) | 1) * Self::LINE;
        let memory = HostBuffer::zeroed_vec(Self::LINE + 2 * margin + row_len + slots * slot_len)?;
        Ok(Self { simd, job, taps, memory, margin, slots, slot_len, row_len, terms: Vec::new() })
    }

    /// # Safety
    ///
    /// The planes and the rows lie in the destination, the rows fit a band, and no other thread has them.
    unsafe fn run(&mut self, planes: Range<usize>, rows: Range<usize>) {
        let (job, simd, taps) = (self.job, self.simd, self.taps);
        let ([depth, _, source_width], width) = (job.source.shape, job.destination.shape[2]);
        let aligned = self.memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE));
        let line = aligned.wrapping_add(self.margin);
        let ring = line.wrapping_add(self.row_len + self.margin);
        let (slots, slot_len, row_len) = (self.slots, self.slot_len, self.row_len);
        let slot = |plane: usize| ring.wrapping_add(plane % slots * slot_len);
        // The source's indices that a range of results reads, before they are mirrored.
        let span = |axis: usize, results: Range<usize>| {
            let first = (job.start[axis] + results.start) as isize - (taps[axis].len() as isize - 1) / 2;
            first..first + (results.len() + taps[axis].len() - 1) as isize
        };
        let mirrored = |axis: usize, index: isize| Convolve::mirror(index, job.source.shape[axis]);
        let source_rows: Vec<_> =
            span(1, rows.clone()).map(|y| mirrored(1, y) as isize * job.source.strides[1]).collect();
        let columns = span(2, 0..width);
        let edges: Vec<_> =
            (columns.start..0).chain(source_width as isize..columns.end).map(|x| (x, mirrored(2, x))).collect();
        let along_x: Vec<_> = columns.take(taps[2].len()).map(|x| line.wrapping_offset(x).cast_const()).collect();

        let reach = taps[0].len() / 2;
        let mut next = (job.start[0] + planes.start).saturating_sub(reach);
        for z in planes {
            while next < depth.min(job.start[0] + z + reach + 1) {
                let plane = row_of::<T>(&job.source, next, 0);
                self.terms.clear();
                self.terms.extend(source_rows.iter().map(|&offset| plane.wrapping_offset(offset).cast_const()));
                for (index, along_y) in self.terms.windows(taps[1].len()).enumerate() {
                    // A band starts with many rows at once, which the processor cannot foresee.
                    for &row in self.terms.iter().skip(index).step_by(rows.len()) {
                        prefetch(row.wrapping_offset(job.source.strides[0]).addr(), source_width * size_of::<T>());
                    }
                    // SAFETY: these are whole rows of the source, and the line has room for one with its margins.
                    unsafe {
                        weighted_sum(simd, line, source_width, along_y, 0, &taps[1]);
                        edges.iter().for_each(|&(outside, inside)| *line.offset(outside) = *line.add(inside));
                        weighted_sum(simd, slot(next).add(index * row_len), width, &along_x, 0, &taps[2]);
                    }
                }
                next += 1;
            }
            self.terms.clear();
            self.terms.extend(span(0, z..z + 1).map(|plane| slot(mirrored(0, plane)).cast_const()));
            for (index, y) in rows.clone().enumerate() {
                // SAFETY: a mirrored plane is within `reach` of this one, so the ring holds it. The row is ours.
                unsafe {
                    weighted_sum(simd, row_of(&job.destination, z, y), width, &self.terms, index * row_len, &taps[0]);
                }
            }
        }
    }
}

fn row_of<T>(voxels: &VoxelBox<'_>, z: usize, y: usize) -> *mut T {
    (voxels.place.address() as *mut T).wrapping_offset(z as isize * voxels.strides[0] + y as isize * voxels.strides[1])
}

/// Sets `out[i]` to the sum over `k` of `taps[k] * rows[k][offset + i]`.
///
/// # Safety
///
/// There is a row for each tap, and at least one. `len` elements can be read from each after `offset`, and as many
/// written to `out`, which overlaps none of them.
unsafe fn weighted_sum<T: Sample>(simd: Simd, out: *mut T, len: usize, rows: &[*const T], offset: usize, taps: &[T]) {
    // Eight registers of sums hide the latency of a fused multiply-add.
    let widest = if simd.level() == SimdLevel::Avx512 { 512 } else { 256 } / size_of::<T>();
    // SAFETY: the caller's promise, and a block is no longer than the row.
    unsafe {
        match len.min(widest) {
            128.. => vectorized!(simd, in_blocks::<T, 128>(out, len, rows, offset, taps)),
            64.. => vectorized!(simd, in_blocks::<T, 64>(out, len, rows, offset, taps)),
            32.. => vectorized!(simd, in_blocks::<T, 32>(out, len, rows, offset, taps)),
            8.. => vectorized!(simd, in_blocks::<T, 8>(out, len, rows, offset, taps)),
            _ => vectorized!(simd, in_blocks::<T, 1>(out, len, rows, offset, taps)),
        }
    }
}

/// The last block overlaps the one before it, which costs less than a remainder loop.
///
/// # Safety
///
/// As for [`weighted_sum`], and `len` is at least `N`.
#[inline(always)]
unsafe fn in_blocks<T: Sample, const N: usize>(out: *mut T, len: usize, rows: &[*const T], offset: usize, taps: &[T]) {
    for block in pieces(0..len, N) {
        let start = block.end - N;
        // SAFETY: the caller's promise.
        let values = |row: *const T| unsafe { &*row.add(offset + start).cast::<[T; N]>() };
        let mut sums = *values(rows[0]);
        for sum in &mut sums {
            *sum = taps[0] * *sum;
        }
        for (&row, &tap) in rows[1..].iter().zip(&taps[1..]) {
            let values = values(row);
            for lane in 0..N {
                sums[lane] = tap.fused(values[lane], sums[lane]);
            }
        }
        // SAFETY: likewise.
        unsafe { out.add(start).cast::<[T; N]>().write(sums) };
    }
}
