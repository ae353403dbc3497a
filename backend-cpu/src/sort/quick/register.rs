//! SIMD registers of signed keys. The moves of keys are those of 32-bit words, so one register serves both sizes.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use crate::simd::{with_avx2, with_avx512};
use crate::vector::lanes;

/// `LANES` keys. As with a `Vector`, a value proves that the processor has its instructions.
pub(super) trait Register: Copy {
    /// i32 or i64.
    type Key: Copy + Ord + Default;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Key>();
    /// The words in a key.
    const WORDS: usize = size_of::<Self::Key>() / 4;

    /// # Safety
    ///
    /// The processor has the instructions.
    unsafe fn run<R>(work: impl FnOnce() -> R) -> R;

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn splat(key: Self::Key) -> Self;

    /// Replaces the first lanes by keys, as many as fit.
    fn load_first(self, keys: &[Self::Key]) -> Self;

    /// Writes the first lanes, as many as fit.
    fn store_first(self, keys: &mut [Self::Key]);

    /// The lesser and the greater key of each lane.
    fn ordered(self, other: Self) -> [Self; 2];

    /// Each lane from the one that `from` names, where those of `other` follow its own.
    fn pick(self, other: Self, from: impl Fn(usize) -> usize) -> Self;

    /// Writes the keys below the pivot from `start` on, and the others up to `end`. Returns the number of the former.
    ///
    /// # Safety
    ///
    /// `LANES` keys can be written at each, and those two ranges are the same or apart.
    unsafe fn part(self, pivot: Self, start: *mut Self::Key, end: *mut Self::Key) -> usize;
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx2<K>(__m256i, PhantomData<K>);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx512<K>(__m512i, PhantomData<K>);

/// For each set of 8 words, a permutation that puts them first.
static PARTINGS: [[u8; 8]; 256] = {
    let (mut table, mut entry) = ([[0; 8]; 256], 0);
    while entry < 256 * 8 {
        let (set, word) = (entry / 8_usize, entry % 8);
        let earlier = (set % (1 << word)).count_ones() as usize;
        let place = if set >> word & 1 == 1 { earlier } else { set.count_ones() as usize + word - earlier };
        table[set][place] = word as u8;
        entry += 1;
    }
    table
};

/// The words that [`Register::pick`] takes.
#[inline(always)]
fn words<R: Register, const N: usize>(from: impl Fn(usize) -> usize) -> [u32; N] {
    lanes(|word| (from(word / R::WORDS) * R::WORDS + word % R::WORDS) as u32)
}

impl<K: Copy> Avx2<K> {
    /// All bits of the keys that are greater than the other's.
    #[inline(always)]
    fn greater(self, Self(b, _): Self) -> __m256i {
        // SAFETY: a value proves the instructions.
        unsafe { if size_of::<K>() == 4 { _mm256_cmpgt_epi32(self.0, b) } else { _mm256_cmpgt_epi64(self.0, b) } }
    }

    /// All bits of as many lanes as there are keys.
    #[inline(always)]
    fn covered_by(self, keys: &[K]) -> __m256i {
        let words = (size_of_val(keys) / 4) as i32;
        // SAFETY: a value proves the instructions.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)) }
    }
}

impl<K: Copy + Ord + Default> Register for Avx2<K> {
    type Key = K;

    #[inline(always)]
    unsafe fn run<R>(work: impl FnOnce() -> R) -> R {
        // SAFETY: the caller's promise.
        unsafe { with_avx2(work) }
    }

    #[inline(always)]
    unsafe fn splat(key: K) -> Self {
        // SAFETY: the array has at least a register's bytes.
        unsafe { std::mem::transmute_copy(&[key; 8]) }
    }

    #[inline(always)]
    fn load_first(self, keys: &[K]) -> Self {
        let mask = self.covered_by(keys);
        // SAFETY: a value proves the instructions, and only the keys are read.
        Self(unsafe { _mm256_blendv_epi8(self.0, _mm256_maskload_epi32(keys.as_ptr().cast(), mask), mask) }, self.1)
    }

    #[inline(always)]
    fn store_first(self, keys: &mut [K]) {
        let mask = self.covered_by(keys);
        // SAFETY: a value proves the instructions, and only the keys are written.
        unsafe { _mm256_maskstore_epi32(keys.as_mut_ptr().cast(), mask, self.0) }
    }

    #[inline(always)]
    fn ordered(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.0, other.0);
        // SAFETY: a value proves the instructions.
        let [low, high] = unsafe {
            if Self::WORDS == 1 {
                [_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)]
            } else {
                let change = _mm256_and_si256(_mm256_xor_si256(a, b), self.greater(other));
                [_mm256_xor_si256(a, change), _mm256_xor_si256(b, change)]
            }
        };
        [Self(low, self.1), Self(high, self.1)]
    }

    #[inline(always)]
    fn pick(self, other: Self, from: impl Fn(usize) -> usize) -> Self {
        // SAFETY: a value proves the instructions, and any bits are a register.
        unsafe {
            let from = transmute::<[u32; 8], __m256i>(words::<Self, 8>(from));
            let (own, others) = (_mm256_permutevar8x32_epi32(self.0, from), _mm256_permutevar8x32_epi32(other.0, from));
            Self(_mm256_blendv_epi8(own, others, _mm256_cmpgt_epi32(from, _mm256_set1_epi32(7))), self.1)
        }
    }

    #[inline(always)]
    unsafe fn part(self, pivot: Self, start: *mut K, end: *mut K) -> usize {
        // SAFETY: a value proves the instructions, and the caller promises the room.
        unsafe {
            let below = _mm256_movemask_ps(_mm256_castsi256_ps(pivot.greater(self))) as u8;
            let from = _mm256_cvtepu8_epi32(_mm_loadl_epi64(PARTINGS[usize::from(below)].as_ptr().cast()));
            let parted = _mm256_permutevar8x32_epi32(self.0, from);
            _mm256_storeu_si256(start.cast(), parted);
            _mm256_storeu_si256(end.sub(Self::LANES).cast(), parted);
            below.count_ones() as usize / Self::WORDS
        }
    }
}

/// A bit for each of the first words of 16, up to `count`.
#[inline(always)]
fn first_words(count: usize) -> u16 {
    ((1_u32 << count.min(16)) - 1) as u16
}

impl<K: Copy + Ord + Default> Register for Avx512<K> {
    type Key = K;

    #[inline(always)]
    unsafe fn run<R>(work: impl FnOnce() -> R) -> R {
        // SAFETY: the caller's promise.
        unsafe { with_avx512(work) }
    }

    #[inline(always)]
    unsafe fn splat(key: K) -> Self {
        // SAFETY: the array has at least a register's bytes.
        unsafe { std::mem::transmute_copy(&[key; 16]) }
    }

    #[inline(always)]
    fn load_first(self, keys: &[K]) -> Self {
        let mask = first_words(keys.len() * Self::WORDS);
        // SAFETY: a value proves the instructions, and only the keys are read.
        Self(unsafe { _mm512_mask_loadu_epi32(self.0, mask, keys.as_ptr().cast()) }, self.1)
    }

    #[inline(always)]
    fn store_first(self, keys: &mut [K]) {
        // SAFETY: a value proves the instructions, and only the keys are written.
        unsafe { _mm512_mask_storeu_epi32(keys.as_mut_ptr().cast(), first_words(keys.len() * Self::WORDS), self.0) }
    }

    #[inline(always)]
    fn ordered(self, Self(b, _): Self) -> [Self; 2] {
        let a = self.0;
        // SAFETY: a value proves the instructions.
        let [low, high] = unsafe {
            match Self::WORDS {
                1 => [_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)],
                _ => [_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)],
            }
        };
        [Self(low, self.1), Self(high, self.1)]
    }

    #[inline(always)]
    fn pick(self, other: Self, from: impl Fn(usize) -> usize) -> Self {
        // SAFETY: a value proves the instructions, and any bits are a register.
        unsafe {
            let from = transmute::<[u32; 16], __m512i>(words::<Self, 16>(from));
            Self(_mm512_permutex2var_epi32(self.0, from, other.0), self.1)
        }
    }

    #[inline(always)]
    unsafe fn part(self, Self(pivot, _): Self, start: *mut K, end: *mut K) -> usize {
        let keys = self.0;
        // SAFETY: a value proves the instructions, and the caller promises the room.
        unsafe {
            if Self::WORDS == 2 {
                let below = _mm512_cmplt_epi64_mask(keys, pivot);
                let from = _mm512_cvtepu8_epi64(_mm_loadl_epi64(PARTINGS[usize::from(below)].as_ptr().cast()));
                let parted = _mm512_permutexvar_epi64(from, keys);
                _mm512_storeu_si512(start.cast(), parted);
                _mm512_storeu_si512(end.sub(Self::LANES).cast(), parted);
                return below.count_ones() as usize;
            }
            // Compressed in a register, since some processors take a hundred cycles to do that into memory.
            let below = _mm512_cmplt_epi32_mask(keys, pivot);
            let others = (!below).count_ones() as usize;
            _mm512_storeu_si512(start.cast(), _mm512_mask_compress_epi32(keys, below, keys));
            let high = _mm512_mask_compress_epi32(keys, !below, keys);
            _mm512_mask_storeu_epi32(end.sub(others).cast(), first_words(others), high);
            Self::LANES - others
        }
    }
}
