//! Parting keys about a pivot in place, a register at a time.

use std::mem::MaybeUninit;
use std::slice;

use super::register::Register;
use crate::memory::prefetch;

/// The registers that are read from one end before the room at the two is compared again.
const BATCH: usize = 8;

/// How many batches ahead each end is prefetched.
const AHEAD: usize = 4;

/// Moves the keys below the pivot to the front, and returns their number. There are two batches or more.
///
/// A batch is taken out at each end, and put back last. Reading where there is less room then leaves enough at both.
#[inline(always)]
pub(super) fn partition<R: Register>(keys: &mut [R::Key], pivot: R) -> usize {
    let (batch, all) = (BATCH * R::LANES, keys.as_mut_ptr_range());
    assert!(keys.len() >= 2 * batch);
    // SAFETY: each key is read once. The room is that of the keys that are taken and not yet put, which is a register or
    // more at each end, and once all are taken whole registers in one piece.
    unsafe {
        let mut ends = Ends { pivot, room: [all.start, all.end], unread: [all.start.add(batch), all.end.sub(batch)] };
        let first = [all.start, ends.unread[1]].map(|from| from.cast::<[R; BATCH]>().read_unaligned());
        while ends.left() >= batch {
            ends.pass::<BATCH>();
        }
        while ends.left() >= R::LANES {
            ends.pass::<1>();
        }
        ends.pass_rest();
        for &keys in first.as_flattened() {
            ends.put(keys);
        }
        ends.room[0].offset_from_unsigned(all.start)
    }
}

/// In rising order of address: low keys, room, unread keys, room, high keys.
struct Ends<R: Register> {
    pivot: R,
    room: [*mut R::Key; 2],
    unread: [*mut R::Key; 2],
}

impl<R: Register> Ends<R> {
    #[inline(always)]
    fn left(&self) -> usize {
        (self.unread[1].addr() - self.unread[0].addr()) / size_of::<R::Key>()
    }

    /// # Safety
    ///
    /// Each end has room for a register.
    #[inline(always)]
    unsafe fn put(&mut self, keys: R) {
        let [start, end] = self.room;
        // SAFETY: the caller's promise.
        unsafe {
            let below = keys.part(self.pivot, start, end);
            self.room = [start.add(below), end.add(below).sub(R::LANES)];
        }
    }

    /// # Safety
    ///
    /// So many registers are unread, and the room is twice that or more.
    #[inline(always)]
    unsafe fn pass<const N: usize>(&mut self) {
        let ([start, end], [next, last], len) = (self.room, self.unread, N * R::LANES);
        // SAFETY: the caller's promise. The end that is read gains the room that it needs, and the other has it.
        unsafe {
            let (from, ahead, unread) = if next.offset_from(start) <= end.offset_from(last) {
                (next, next.wrapping_add(AHEAD * len), [next.add(len), last])
            } else {
                (last.sub(len), last.wrapping_sub((AHEAD + 1) * len), [next, last.sub(len)])
            };
            self.unread = unread;
            prefetch(ahead.addr(), N * size_of::<R>());
            for keys in from.cast::<[R; N]>().read_unaligned() {
                self.put(keys);
            }
        }
    }

    /// # Safety
    ///
    /// Less than a register is unread, and the room is two or more.
    #[inline(always)]
    unsafe fn pass_rest(&mut self) {
        let ([start, end], len, mut spare) = (self.room, self.left(), MaybeUninit::<R>::uninit());
        let spare = spare.as_mut_ptr().cast::<R::Key>();
        // SAFETY: the caller's promise. The pivots that fill the register come last among the high keys, and stay behind.
        unsafe {
            let keys = self.pivot.load_first(slice::from_raw_parts(self.unread[0], len));
            let below = keys.part(self.pivot, start, spare.add(R::LANES));
            self.room = [start.add(below), end.sub(len - below)];
            let high = self.pivot.load_first(slice::from_raw_parts(spare.add(below), len - below));
            high.store_first(slice::from_raw_parts_mut(self.room[1], len - below));
        }
    }
}
