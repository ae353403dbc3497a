//! Between bitmaps, lowest bit first, and a byte for each bool.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Bits in host memory.
#[derive(Clone, Copy)]
pub struct Bitmap<'a> {
    /// The bytes that hold them.
    pub bytes: &'a [u8],
    /// The index of the first row's bit.
    pub offset: usize,
}

/// The eight bools of each byte.
const SPREAD: [[MaybeUninit<u8>; 8]; 256] = {
    let (mut table, mut index) = ([[MaybeUninit::new(0); 8]; 256], 0);
    while index < 256 * 8 {
        table[index / 8][index % 8] = MaybeUninit::new((index / 8) as u8 >> (index % 8) & 1);
        index += 1;
    }
    table
};

impl Bitmap<'_> {
    /// Writes the bools from `row` on.
    pub(super) fn unpack(self, row: usize, bools: &mut [MaybeUninit<u8>]) {
        let start = self.offset + row;
        let (head, rest) = bools.split_at_mut((start.next_multiple_of(8) - start).min(bools.len()));
        if !head.is_empty() {
            head.copy_from_slice(&SPREAD[usize::from(self.bytes[start / 8])][start % 8..][..head.len()]);
        }
        let (bytes, (whole, tail)) = (&self.bytes[start.div_ceil(8)..], rest.as_chunks_mut::<8>());
        let count = whole.len();
        whole.iter_mut().zip(&bytes[..count]).for_each(|(bools, &byte)| *bools = SPREAD[usize::from(byte)]);
        if !tail.is_empty() {
            tail.copy_from_slice(&SPREAD[usize::from(bytes[count])][..tail.len()]);
        }
    }
}

/// Sets the bits from `row` on, in a bitmap that starts as zeros. Other threads may be setting those of other rows.
pub(super) fn pack(bitmap: &[AtomicU8], row: usize, bools: &[u8]) {
    let byte_of = |bools: &[u8]| bools.iter().rev().fold(0, |byte, &bit| byte << 1 | bit & 1);
    let (head, rest) = bools.split_at((row.next_multiple_of(8) - row).min(bools.len()));
    if !head.is_empty() {
        bitmap[row / 8].fetch_or(byte_of(head) << (row % 8), Relaxed);
    }
    let (bytes, (whole, tail)) = (&bitmap[row.div_ceil(8)..], rest.as_chunks::<8>());
    for (byte, &bools) in bytes[..whole.len()].iter().zip(whole) {
        // The product has the lowest bit of each byte in its top byte.
        byte.store((u64::from_le_bytes(bools).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8, Relaxed);
    }
    if !tail.is_empty() {
        bytes[whole.len()].fetch_or(byte_of(tail), Relaxed);
    }
}
