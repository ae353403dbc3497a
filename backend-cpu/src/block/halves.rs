//! The [`Loop`](super::each::Loop)s between f32 and f16: F16C where there is that, else arithmetic without branches.

use super::each::apply;
use crate::simd::Simd;

/// The difference between the two exponent biases, in the place of an f32's exponent.
const REBIAS: u32 = (127 - 15) << 23;

/// The mantissa bits that f32 has and f16 lacks.
const DROPPED: u32 = 13;

/// # Safety
///
/// That of a [`Loop`](super::each::Loop) from f32 to f16.
pub(super) unsafe fn narrow(simd: Simd, len: usize, out: *mut u8, operands: &[*const u8; 3]) {
    // SAFETY: the caller's promise covers both parts of the block.
    unsafe {
        let done = f16c::narrow(simd, len, out.cast(), operands[0].cast());
        let rest = [operands[0].add(4 * done); 3];
        if done < len {
            apply(simd, len - done, out.add(2 * done), &rest, |value, (), ()| narrow_one(value));
        }
    }
}

/// # Safety
///
/// That of a [`Loop`](super::each::Loop) from f16 to f32.
pub(super) unsafe fn widen(simd: Simd, len: usize, out: *mut u8, operands: &[*const u8; 3]) {
    // SAFETY: the caller's promise covers both parts of the block.
    unsafe {
        let done = f16c::widen(simd, len, out.cast(), operands[0].cast());
        let rest = [operands[0].add(2 * done); 3];
        if done < len {
            apply(simd, len - done, out.add(4 * done), &rest, |half, (), ()| widen_one(half));
        }
    }
}

#[inline(always)]
fn narrow_one(value: f32) -> u16 {
    let magnitude = value.abs();
    let bits = magnitude.to_bits();
    // From 0.5 to 1, an f32's last place is 2^-24, as a subnormal half's is. So the addition does the rounding.
    let subnormal = (magnitude + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    let to_even = (1 << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1);
    let normal = (bits.wrapping_sub(REBIAS).wrapping_add(to_even) >> DROPPED).min(0x7C00);
    let number = if magnitude < 1.0 / 16384.0 { subnormal } else { normal };
    let half = if value.is_nan() { 0x7E00 | bits >> DROPPED & 0x3FF } else { number };
    (half | value.to_bits() >> 16 & 0x8000) as u16
}

#[inline(always)]
fn widen_one(half: u16) -> f32 {
    let magnitude = u32::from(half & 0x7FFF);
    let subnormal = (magnitude as i32 as f32 / 16_777_216.0).to_bits();
    let normal = (magnitude << DROPPED) + if magnitude >= 0x7C00 { 2 * REBIAS } else { REBIAS };
    let quiet = if magnitude > 0x7C00 { 1 << 22 } else { 0 };
    f32::from_bits(u32::from(half & 0x8000) << 16 | quiet | if magnitude < 0x400 { subnormal } else { normal })
}

/// Each function converts the whole groups of 8, if the level has F16C, and says how many elements that was.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::{__m128i, __m256};
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    use crate::SimdLevel;
    use crate::simd::Simd;

    /// # Safety
    ///
    /// Both blocks hold `len` elements.
    pub(super) unsafe fn narrow(simd: Simd, len: usize, out: *mut __m128i, values: *const __m256) -> usize {
        /// # Safety
        ///
        /// The processor has AVX2 and F16C, and both blocks hold this many groups.
        #[target_feature(enable = "avx2,f16c")]
        unsafe fn convert(groups: usize, out: *mut __m128i, values: *const __m256) {
            for group in 0..groups {
                // SAFETY: both blocks hold this many groups.
                unsafe {
                    let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(values.add(group).read_unaligned());
                    out.add(group).write_unaligned(halves);
                }
            }
        }
        if simd.level() == SimdLevel::Portable {
            return 0;
        }
        // SAFETY: every other level has F16C.
        unsafe { convert(len / 8, out, values) };
        len / 8 * 8
    }

    /// # Safety
    ///
    /// Both blocks hold `len` elements.
    pub(super) unsafe fn widen(simd: Simd, len: usize, out: *mut __m256, halves: *const __m128i) -> usize {
        /// # Safety
        ///
        /// The processor has AVX2 and F16C, and both blocks hold this many groups.
        #[target_feature(enable = "avx2,f16c")]
        unsafe fn convert(groups: usize, out: *mut __m256, halves: *const __m128i) {
            for group in 0..groups {
                // SAFETY: both blocks hold this many groups.
                unsafe { out.add(group).write_unaligned(_mm256_cvtph_ps(halves.add(group).read_unaligned())) };
            }
        }
        if simd.level() == SimdLevel::Portable {
            return 0;
        }
        // SAFETY: every other level has F16C.
        unsafe { convert(len / 8, out, halves) };
        len / 8 * 8
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod f16c {
    /// # Safety
    ///
    /// There is no condition. It has the signature of the one for x86-64.
    pub(super) unsafe fn narrow(_: super::Simd, _: usize, _: *mut u8, _: *const u8) -> usize {
        0
    }
    pub(super) use narrow as widen;
}
