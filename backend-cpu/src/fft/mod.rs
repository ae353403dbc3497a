//! Fourier transforms. Each lane of a vector holds a line, so a line's arithmetic is the same whatever lies beside it.

mod lanes;
mod stage;

use std::ops::Range;
use std::slice;

use twinpath_core::backend::{Fft, Form, Lines, StridedPlace};
use twinpath_core::math::fourier::times;
use twinpath_core::{Complex, cast};

use self::lanes::{Stored, Tiles};
use self::stage::Stage;
use crate::CpuBackend;
use crate::memory::Scratch;
use crate::simd::Simd;
use crate::vector::{Vector, with_vector};
use crate::workers::pieces;

/// Lines that lie across memory are taken several tiles at a time, which must stay in L2.
const GROUP_BYTES: usize = 256 << 10;
const MOST_TILES: usize = 8;

pub(crate) fn run(backend: &CpuBackend, job: &Fft<'_>) {
    // SAFETY: the vector is one that the backend's level has, of the job's precision.
    with_vector!(backend.simd, job.dtype, V => unsafe { in_groups::<V>(backend, job) });
}

/// # Safety
///
/// The processor has `V`, which holds the job's numbers.
unsafe fn in_groups<V: Vector>(backend: &CpuBackend, job: &Fft<'_>) {
    let ([lines, len], stages) = (job.extent(), Stage::all(job.radices));
    // A pitch that is a power of two would put the tiles' elements in the same sets of the cache.
    let (pitch, all_tiles) = (len | 1, lines.div_ceil(V::LANES));
    let tile_bytes = pitch * size_of::<Complex<V>>();
    let lies_across = [job.source, job.destination].iter().any(|side| side.array.of_matrix()[1].abs() > 1);
    let tiles = if lies_across { (GROUP_BYTES / tile_bytes).clamp(1, MOST_TILES).min(all_tiles) } else { 1 };
    let group = tiles * V::LANES;
    backend.workers.split(lines.div_ceil(group), tiles * tile_bytes * (2 + stages.len()), &|groups| {
        let mut scratch = Scratch::default();
        let first = scratch.room((2 * tiles + 1) * tile_bytes).cast::<Complex<V>>();
        let worker = Worker { simd: backend.simd, job, stages: &stages, len, pitch, first, tiles };
        // SAFETY: the scratch has this room. Zeros are numbers, so lanes that hold no line do no harm. The groups are apart.
        unsafe {
            first.write_bytes(0, (2 * tiles + 1) * pitch);
            pieces(groups.start * group..lines.min(groups.end * group), group)
                .for_each(|lines| worker.transform(lines));
        }
    });
}

struct Worker<'a, V: Vector> {
    simd: Simd,
    job: &'a Fft<'a>,
    stages: &'a [Stage<V::Part>],
    len: usize,
    pitch: usize,
    /// A spare tile, the group's `tiles`, and as many for its factors.
    first: *mut Complex<V>,
    tiles: usize,
}

impl<V: Vector> Worker<'_, V> {
    fn stored<'a>(&'a self, side: &'a Lines<'a>) -> Stored<'a> {
        let parts = if side.form == Form::Real { 1 } else { 2 };
        Stored { array: &side.array, batch: self.job.batch, len: side.stored_len(), parts }
    }

    fn tiles_from(&self, tile: usize) -> Tiles<V> {
        Tiles { first: self.first.wrapping_add(tile * self.pitch), pitch: self.pitch }
    }

    /// # Safety
    ///
    /// As for [`in_groups`]. The lines are no more than a group, and nothing else touches them in the destination.
    unsafe fn transform(&self, lines: Range<usize>) {
        let (job, simd, count) = (self.job, self.simd, lines.len().div_ceil(V::LANES));
        // The last stage works in place. An odd number of others moves each tile into the place of the one before it.
        let (read, written) = (1, self.stages.len() % 2);
        let tile = |number| self.tiles_from(number).first;
        // SAFETY: the caller's promise. Every tile is initialised and as long as a line, and only one slice lives at a time.
        unsafe {
            self.stored(&job.source).copy::<V, false>(simd, lines.clone(), self.tiles_from(read));
            for number in 0..count {
                let line = slice::from_raw_parts_mut(tile(read + number), self.len);
                V::run(
                    simd,
                    #[inline(always)]
                    || complete(job, line),
                );
            }
            self.multiply(job.before, job.source.len, &lines, read);
            for number in 0..count {
                let spare = if written == read { 0 } else { written + number };
                let mut sides = [tile(read + number), tile(spare)];
                for (index, stage) in self.stages.iter().enumerate() {
                    let to = sides[usize::from(index + 1 < self.stages.len())];
                    stage.run(simd, job.twiddles.address() as _, sides[0], to);
                    sides.reverse();
                }
            }
            self.multiply(job.after, job.destination.stored_len(), &lines, written);
            for number in 0..count {
                let line = slice::from_raw_parts_mut(tile(written + number), job.destination.stored_len());
                V::run(
                    simd,
                    #[inline(always)]
                    || finish(job, line),
                );
            }
            self.stored(&job.destination).copy::<V, true>(simd, lines, self.tiles_from(written));
        }
    }

    /// # Safety
    ///
    /// As for [`transform`](Self::transform). The factors have `len` elements, and the lines start at `first_tile`.
    unsafe fn multiply(&self, factors: &[StridedPlace<'_>], len: usize, lines: &Range<usize>, first_tile: usize) {
        let (values, tiles) = (self.tiles_from(first_tile), self.tiles_from(1 + self.tiles));
        for array in factors {
            // SAFETY: the caller's promise, and the factors have tiles of their own.
            unsafe {
                Stored { array, batch: self.job.batch, len, parts: 2 }.copy::<V, false>(
                    self.simd,
                    lines.clone(),
                    tiles,
                );
                for start in (0..lines.len().div_ceil(V::LANES)).map(|tile| tile * self.pitch) {
                    let values = slice::from_raw_parts_mut(values.first.add(start), len);
                    let factors = slice::from_raw_parts(tiles.first.add(start), len);
                    V::run(
                        self.simd,
                        #[inline(always)]
                        || {
                            for (value, factor) in values.iter_mut().zip(factors) {
                                *value = times(*value, *factor);
                            }
                        },
                    );
                }
            }
        }
    }
}

/// Makes whole lines of what the source stores.
///
/// # Safety
///
/// The processor has `V`.
#[inline(always)]
unsafe fn complete<V: Vector>(job: &Fft<'_>, line: &mut [Complex<V>]) {
    // SAFETY: the caller's promise.
    let (zero, len) = (unsafe { V::splat(Default::default()) }, job.source.len);
    let (line, padding) = line.split_at_mut(len);
    padding.fill(Complex::new(zero, zero));
    match job.source.form {
        Form::Complex => {}
        Form::Real => line.iter_mut().for_each(|element| element.im = zero),
        Form::Half => {
            make_ends_real(line, len, zero);
            for k in 1..len.div_ceil(2) {
                line[len - k] = Complex::new(line[k].re, -line[k].im);
            }
        }
    }
    if job.is_inverse {
        for element in line {
            element.im = -element.im;
        }
    }
}

/// # Safety
///
/// The processor has `V`.
#[inline(always)]
unsafe fn finish<V: Vector>(job: &Fft<'_>, line: &mut [Complex<V>]) {
    // SAFETY: the caller's promise.
    let (zero, scale) = unsafe { (V::splat(Default::default()), V::splat(cast(job.scale))) };
    let imaginary_scale = if job.is_inverse { -scale } else { scale };
    for element in &mut *line {
        *element = Complex::new(element.re.fma(scale, zero), element.im.fma(imaginary_scale, zero));
    }
    if job.destination.form == Form::Half {
        make_ends_real(line, job.destination.len, zero);
    }
}

#[inline(always)]
fn make_ends_real<V: Copy>(half: &mut [Complex<V>], len: usize, zero: V) {
    half[0].im = zero;
    half[if len.is_multiple_of(2) { len / 2 } else { 0 }].im = zero;
}
