//! Copying a grid whose rows run along memory on one side, and whose columns do on the other.

use crate::simd::Simd;

/// Copies `lines` runs of `len` elements so that each becomes a column, if there is a quick way for their size.
/// Each side is an address, and the elements from one of its runs to the next.
///
/// # Safety
///
/// The elements of `from` can be read, those of `to` can be written, and none is in both.
pub(crate) unsafe fn transpose(
    simd: Simd,
    size: usize,
    [lines, len]: [usize; 2],
    to: (*mut u8, isize),
    from: (*const u8, isize),
) -> bool {
    #[cfg(target_arch = "x86_64")]
    if simd.level() != crate::SimdLevel::Portable && matches!(size, 4 | 8) {
        let copy = if size == 4 { avx2::transpose::<8> } else { avx2::transpose::<4> };
        // SAFETY: the caller's promise, and every wider level has AVX2.
        unsafe { copy([lines, len], to, from) };
        return true;
    }
    let _ = (simd, size, lines, len, to, from);
    false
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    const VECTOR: usize = size_of::<__m256>();

    /// Works in squares of the `N` elements that a vector holds. The last along a side overlaps the one before it.
    ///
    /// # Safety
    ///
    /// As for [`super::transpose`].
    #[target_feature(enable = "avx2")]
    pub(super) unsafe fn transpose<const N: usize>(
        [lines, len]: [usize; 2],
        (to, to_pitch): (*mut u8, isize),
        (from, from_pitch): (*const u8, isize),
    ) {
        let size = VECTOR / N;
        let (height, width) = (lines.min(N), len.min(N));
        let mask = |count: usize| {
            _mm256_cmpgt_epi32(_mm256_set1_epi32((count * size / 4) as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
        };
        let (read_mask, write_mask) = (mask(width), mask(height));
        let (from_pitch, to_pitch) = (from_pitch * size as isize, to_pitch * size as isize);
        for band in 0..lines.div_ceil(N) {
            for column in 0..len.div_ceil(N) {
                let (line, column) = ((band * N).min(lines - height), (column * N).min(len - width));
                let mut square = [_mm256_setzero_ps(); N];
                // SAFETY: the square lies within the grid, and the masks leave out what a short side lacks.
                unsafe {
                    let from = from.offset(line as isize * from_pitch).add(column * size);
                    let to = to.offset(column as isize * to_pitch).add(line * size);
                    for (index, vector) in square.iter_mut().enumerate() {
                        let run = from.offset(index.min(height - 1) as isize * from_pitch).cast();
                        *vector = if width == N { _mm256_loadu_ps(run) } else { _mm256_maskload_ps(run, read_mask) };
                    }
                    for (index, vector) in turned(square).into_iter().enumerate() {
                        let run = to.wrapping_offset(index as isize * to_pitch).cast();
                        match (index < width, height == N) {
                            (true, true) => _mm256_storeu_ps(run, vector),
                            (true, false) => _mm256_maskstore_ps(run, write_mask, vector),
                            (false, _) => {}
                        }
                    }
                }
            }
        }
    }

    /// Trades single words, then pairs of them, then halves, between ever farther vectors.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn turned<const N: usize>(mut square: [__m256; N]) -> [__m256; N] {
        let mut next = square;
        if N == 8 {
            for pair in 0..N / 2 {
                let (a, b) = (square[2 * pair], square[2 * pair + 1]);
                next[2 * pair] = _mm256_blend_ps::<0b1010_1010>(a, _mm256_moveldup_ps(b));
                next[2 * pair + 1] = _mm256_blend_ps::<0b1010_1010>(_mm256_movehdup_ps(a), b);
            }
            square = next;
        }
        for pair in 0..N / 2 {
            let low = pair / (N / 4) * (N / 2) + pair % (N / 4);
            let (a, b) = (square[low], square[low + N / 4]);
            (next[low], next[low + N / 4]) = (_mm256_shuffle_ps::<0x44>(a, b), _mm256_shuffle_ps::<0xee>(a, b));
        }
        for low in 0..N / 2 {
            let (a, b) = (next[low], next[low + N / 2]);
            square[low] = _mm256_permute2f128_ps::<0x20>(a, b);
            square[low + N / 2] = _mm256_permute2f128_ps::<0x31>(a, b);
        }
        square
    }
}
