//! The inner loop of a product: a tile of sums that stays in registers.

use twinpath_core::math::fourier::unrolled;

use crate::memory::{Ahead, prefetch};
use crate::simd::Simd;
use crate::vector::Vector;

pub(super) const ROWS: usize = 6;

/// The vectors in a row of the widest tile. The other registers hold a row of the right factor, and a left element.
pub(super) const fn widest<V: Vector>() -> usize {
    V::REGISTERS / 8
}

/// Up to [`ROWS`] rows of the left factor, times some packed panels of the right one. Pitches count numbers.
pub(super) struct Band<T> {
    pub(super) rows: usize,
    pub(super) terms: usize,
    pub(super) left: (*const T, isize),
    /// Each panel holds a row of a tile for each term.
    pub(super) right: *const T,
    pub(super) panels: usize,
    /// It has room for whole tiles.
    pub(super) sums: (*mut T, isize),
    /// Whether the sums start from their old values, and not from zero.
    pub(super) continues: bool,
    /// The rows that the next band reads.
    pub(super) ahead: [Ahead; ROWS],
}

/// Multiplies with tiles of `vectors`, a power of two up to the [`widest`].
///
/// # Safety
///
/// The processor has `V`, the band's memory is valid, and nothing else touches its sums.
pub(super) unsafe fn multiply<V: Vector>(simd: Simd, vectors: usize, band: &mut Band<V::Part>) {
    macro_rules! tiles_of {
        ($vectors:literal) => {
            V::run(
                simd,
                #[inline(always)]
                || tiles::<V, $vectors>(band),
            )
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match vectors {
            1 => tiles_of!(1),
            4 if const { widest::<V>() == 4 } => tiles_of!(4),
            _ => tiles_of!(2),
        }
    }
}

/// # Safety
///
/// As for [`multiply`].
#[inline(always)]
unsafe fn tiles<V: Vector, const VECTORS: usize>(band: &mut Band<V::Part>) {
    const UNROLLED: usize = 4;
    let Band { rows, terms, left: (left, left_pitch), sums: (corner, pitch), mut right, .. } = *band;
    let (width, share) = (VECTORS * V::LANES, (terms * size_of::<V::Part>()).div_ceil(band.panels));
    // SAFETY: the caller's promise. A row that the band lacks reads its last one again.
    unsafe {
        let (zero, mut lefts) = (V::splat(Default::default()), [left; ROWS]);
        unrolled!(i in ROWS => lefts[i] = left.offset(i.min(rows - 1) as isize * left_pitch));
        for panel in 0..band.panels {
            let place = |i: usize, j: usize| corner.wrapping_offset(i as isize * pitch).wrapping_add(j * V::LANES);
            let (first, mut sums) = (panel * VECTORS, [[zero; VECTORS]; ROWS]);
            if band.continues {
                unrolled!(i in ROWS => unrolled!(j in VECTORS => sums[i][j] = V::load(place(i, first + j))));
            }
            let (next_row, next) = if panel + 1 == band.panels { (ROWS, 0) } else { (0, first + VECTORS) };
            unrolled!(i in ROWS => {
                prefetch(place(next_row + i, next).addr(), VECTORS * size_of::<V>() + 1);
                band.ahead[i].fetch(share);
            });
            for group in 0..terms / UNROLLED {
                unrolled!(k in UNROLLED => add_term(&mut sums, &lefts, right, group * UNROLLED + k));
            }
            for term in terms / UNROLLED * UNROLLED..terms {
                add_term(&mut sums, &lefts, right, term);
            }
            // Only the sign of a zero can tell that +0 is added before the last term too, and the last one hides that.
            unrolled!(i in ROWS => unrolled!(j in VECTORS => (sums[i][j] + zero).store(place(i, first + j))));
            right = right.add(terms * width);
        }
    }
}

/// # Safety
///
/// Each factor has the term.
#[inline(always)]
unsafe fn add_term<V: Vector, const VECTORS: usize>(
    sums: &mut [[V; VECTORS]; ROWS],
    lefts: &[*const V::Part; ROWS],
    panel: *const V::Part,
    term: usize,
) {
    // SAFETY: the caller's promise, and the sums prove `V`.
    unsafe {
        let row = panel.cast::<[V; VECTORS]>().add(term).read_unaligned();
        unrolled!(i in ROWS => {
            let left = V::splat(lefts[i].add(term).read());
            unrolled!(j in VECTORS => sums[i][j] = left.fma(row[j], sums[i][j]));
        });
    }
}
