//! Sorting 64 bytes at a time into word characters and others, as far as they are ASCII.

use twinpath_core::backend::{Characters, CountKeywords};

use crate::simd::Simd;

/// The bytes that one mask describes.
pub(super) const SPAN: usize = 64;

/// A bit for each byte, the first lowest.
pub(super) struct Masks {
    /// With those that stand alone.
    pub(super) in_words: u64,
    pub(super) alone: u64,
    pub(super) beyond_ascii: u64,
}

/// A set of ASCII characters: bit `byte / 16` of element `byte % 16`.
type Members = [u8; 16];

pub(super) struct Classifier {
    in_words: Members,
    alone: Option<Members>,
    /// What turns a capital into its folded form.
    case_bit: u8,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    simd: Simd,
}

impl Classifier {
    pub(super) fn new(job: &CountKeywords<'_>, simd: Simd) -> Self {
        let members = |is_member: fn(u32) -> bool| {
            let mut members = [0; 16];
            for byte in 0..128_u8 {
                members[usize::from(byte % 16)] |=
                    u8::from(is_member(job.table.characters().class(byte.into()))) << (byte / 16);
            }
            members
        };
        let alone = Some(members(|class| class == Characters::ALONE)).filter(|alone| *alone != [0; 16]);
        let case_bit = if job.table.folds_case { 0x20 } else { 0 };
        Self { in_words: members(|class| class >= Characters::ALONE), alone, case_bit, simd }
    }

    /// Also copies the bytes to `folded`, with ASCII letters folded.
    #[inline(always)]
    pub(super) fn classify(&self, bytes: &[u8; SPAN], folded: &mut [u8; SPAN]) -> Masks {
        for (folded, byte) in folded.iter_mut().zip(bytes) {
            *folded = byte | if byte.is_ascii_uppercase() { self.case_bit } else { 0 };
        }
        let [in_words, beyond_ascii] = self.masks(&self.in_words, bytes);
        let alone = match &self.alone {
            Some(members) => self.masks(members, bytes)[0],
            None => 0,
        };
        Masks { in_words, alone, beyond_ascii }
    }

    /// The members, and the bytes beyond ASCII.
    #[inline(always)]
    fn masks(&self, members: &Members, bytes: &[u8; SPAN]) -> [u64; 2] {
        #[cfg(target_arch = "x86_64")]
        if self.simd.level() != crate::SimdLevel::Portable {
            // SAFETY: every other level includes AVX2, and a `Simd` holds only one that was detected.
            return unsafe { masks_avx2(members, bytes) };
        }
        let flags = bytes.map(|byte| (u32::from(members[usize::from(byte % 16)]) >> (byte / 16)) as u8);
        [gather_bit(&flags, 0), gather_bit(bytes, 7)]
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn masks_avx2(members: &Members, bytes: &[u8; SPAN]) -> [u64; 2] {
    use std::arch::x86_64::*;
    // SAFETY: the array has the 16 bytes that are loaded.
    let members = _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(members.as_ptr().cast()) });
    let powers_of_two = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
    let mut masks = [0; 2];
    for half in [0, 32] {
        // SAFETY: 32 bytes follow `half`.
        let bytes = unsafe { _mm256_loadu_si256(bytes[half..].as_ptr().cast()) };
        let high_nibbles = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(15));
        let bit = _mm256_shuffle_epi8(powers_of_two, high_nibbles);
        // The shuffle gives 0 for a byte beyond ASCII.
        let is_member = _mm256_cmpeq_epi8(_mm256_and_si256(_mm256_shuffle_epi8(members, bytes), bit), bit);
        masks[0] |= u64::from(_mm256_movemask_epi8(is_member) as u32) << half;
        masks[1] |= u64::from(_mm256_movemask_epi8(bytes) as u32) << half;
    }
    masks
}

/// Collects one bit of each byte. The multiplication moves eight of them into the top byte.
#[inline(always)]
fn gather_bit(bytes: &[u8; SPAN], bit: u32) -> u64 {
    bytes.as_chunks().0.iter().rev().fold(0, |mask, &eight| {
        let bits = u64::from_le_bytes(eight) >> bit & 0x0101_0101_0101_0101;
        mask << 8 | bits.wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}
