//! Moving lines between arrays and the lanes of tiles.

use std::ops::Range;

use twinpath_core::Complex;
use twinpath_core::backend::StridedPlace;

use super::stage::splat;
use crate::memory::prefetch;
use crate::simd::Simd;
use crate::strided::copy_grid;
use crate::vector::Vector;

/// The processor does not foresee steps across an array, so the rows that are so far ahead are asked for.
const ROWS_AHEAD: isize = 8;

/// The first `len` elements of each of an array's lines.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub(super) array: &'a StridedPlace<'a>,
    pub(super) batch: &'a [usize],
    pub(super) len: usize,
    /// 1 for real numbers, and 2 for complex ones.
    pub(super) parts: usize,
}

/// Tiles of `V::LANES` lines each, `pitch` elements apart.
#[derive(Clone, Copy)]
pub(super) struct Tiles<V> {
    pub(super) first: *mut Complex<V>,
    pub(super) pitch: usize,
}

impl Stored<'_> {
    /// The elements from one line to the next, and along a line.
    pub(super) fn strides(&self) -> [isize; 2] {
        self.array.of_matrix()
    }

    /// Copies the lines into the tiles, or back if `WRITES`. Real numbers leave a tile's imaginary parts alone.
    ///
    /// # Safety
    ///
    /// The processor has `V`, which holds the array's parts. The array has the lines, and the tiles a lane for each.
    /// What is copied has been written, and nothing else touches the place where it goes.
    pub(super) unsafe fn copy<V: Vector, const WRITES: bool>(&self, simd: Simd, lines: Range<usize>, tiles: Tiles<V>) {
        let ([across, along], parts) = (self.strides().map(|stride| stride * self.parts as isize), self.parts);
        let (run, size, mut line) = (self.batch[self.batch.len() - 1], size_of::<V::Part>(), lines.start);
        while line < lines.end {
            let (done, left) = (line - lines.start, (lines.end - line).min(run - line % run));
            let (lane, tile) = (done % V::LANES, tiles.first.wrapping_add(done / V::LANES * tiles.pitch));
            let first = (self.array.place.address() as *mut V::Part)
                .wrapping_offset(self.array.offset(self.batch, line) * parts as isize);
            if lane == 0 && left >= V::LANES && (across == parts as isize || across == 0 && parts == 2) {
                let (count, tiles) = (left / V::LANES, Tiles { first: tile, ..tiles });
                // SAFETY: the caller's promise.
                unsafe {
                    V::run(
                        simd,
                        #[inline(always)]
                        move || self.copy_vectors::<V, WRITES>(first, tiles, count),
                    );
                }
                line += count * V::LANES;
                continue;
            }
            // The parts of a contiguous line follow each other just as a tile's vectors do.
            let (count, is_contiguous) = (left.min(V::LANES - lane), along == 2 && parts == 2);
            let (grids, len, step, pitch) =
                if is_contiguous { (1, 2 * self.len, 1, 1) } else { (parts, self.len, along, 2) };
            for part in 0..grids {
                let lanes = tile.cast::<V::Part>().wrapping_add(part * V::LANES + lane).cast::<u8>();
                let sides =
                    [(lanes, [1, (pitch * V::LANES) as isize]), (first.wrapping_add(part).cast(), [across, step])];
                let (to, from) = (sides[usize::from(WRITES)], sides[usize::from(!WRITES)]);
                // SAFETY: the caller's promise.
                unsafe { copy_grid(simd, size, [count, len], to, (from.0, from.1)) };
            }
            line += count;
        }
    }

    /// For whole tiles of lines that are neighbours in memory, or all the same.
    ///
    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    #[inline(always)]
    unsafe fn copy_vectors<V: Vector, const WRITES: bool>(self, first: *mut V::Part, tiles: Tiles<V>, count: usize) {
        let ([across, along], parts) = (self.strides(), self.parts);
        let along = along * parts as isize;
        for index in 0..self.len {
            let row = first.wrapping_offset(index as isize * along);
            prefetch(
                row.wrapping_offset(ROWS_AHEAD * along).addr(),
                across as usize * count * parts * size_of::<V>() + 1,
            );
            for tile in 0..count {
                let numbers = row.wrapping_add(across as usize * tile * parts * V::LANES);
                // SAFETY: the caller's promise.
                unsafe {
                    let element = tiles.first.add(tile * tiles.pitch + index);
                    match (WRITES, parts) {
                        (true, 1) => (*element).re.store(numbers),
                        (true, _) => {
                            let [low, high] = (*element).re.zip((*element).im);
                            low.store(numbers);
                            high.store(numbers.add(V::LANES));
                        }
                        (false, 1) => (*element).re = V::load(numbers),
                        (false, _) if across == 0 => *element = splat(numbers.cast::<[V::Part; 2]>().read()),
                        (false, _) => {
                            let [re, im] = V::load(numbers).unzip(V::load(numbers.add(V::LANES)));
                            *element = Complex::new(re, im);
                        }
                    }
                }
            }
        }
    }
}
