//! A stable sort by the digits of ranks, from the lowest. Each thread counts the digits of its part of a row, and then
//! moves that part.

use std::slice;
use std::sync::Mutex;

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{Buffer, MemoryLedger, Sort};
use twinpath_core::{Integer, Result};

use super::row::{ELEMENT_COST, Row, rank};
use crate::memory::room_for;
use crate::simd::{Simd, vectorized};
use crate::workers::{Workers, pieces};

/// Wider digits take fewer passes, but more counters, and write to more places at once.
const NARROW_BITS: u32 = 8;
const WIDE_BITS: u32 = 11;
const SHORTEST_WIDE: usize = 1 << 13;

/// An element on its way, with its index in the row or with `()`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Item<B, I>(B, I);

trait Index: Copy + Send + Sync {
    fn new(index: usize) -> Self;
    fn get(self) -> i64;
}

impl Index for () {
    fn new(_: usize) {}
    fn get(self) -> i64 {
        0
    }
}

macro_rules! indices {
    ($($I:ty),+) => {$(
        impl Index for $I {
            fn new(index: usize) -> Self {
                index as Self
            }
            fn get(self) -> i64 {
                self as i64
            }
        }
    )+};
}

indices!(u32, u64);

/// Evaluates an expression with `$I` naming the index that a job's items carry.
macro_rules! with_index {
    ($job:expr, $I:ident => $body:expr) => {
        match ($job.indices, u32::try_from($job.len)) {
            (None, _) => with_index!($I = (), $body),
            (_, Ok(_)) => with_index!($I = u32, $body),
            (_, Err(_)) => with_index!($I = u64, $body),
        }
    };
    ($I:ident = $type:ty, $body:expr) => {{
        type $I = $type;
        $body
    }};
}

/// Room for a row's items, which the passes fill in turn.
pub(super) struct Scratch(Vec<Buffer>);

impl Scratch {
    pub(super) fn new<B>(ledger: &MemoryLedger, job: &Sort<'_>) -> Result<Self> {
        let wanted = if takes_turns_with_result(job) { 1 } else { 2 };
        let room = |_| with_index!(job, I => room_for::<Item<B, I>>(ledger, job.len));
        (0..wanted.min(digits::<B>(job.len).len() - 1)).map(room).collect::<Result<_>>().map(Self)
    }
}

/// Whether the row's values have room for its items.
fn takes_turns_with_result(job: &Sort<'_>) -> bool {
    job.indices.is_none() && job.kept == job.len
}

/// The shift of each pass.
fn digits<B>(len: usize) -> std::iter::StepBy<std::ops::Range<u32>> {
    (0..8 * size_of::<B>() as u32).step_by(digit_bits::<B>(len) as usize)
}

fn digit_bits<B>(len: usize) -> u32 {
    if size_of::<B>() >= 4 && len >= SHORTEST_WIDE { WIDE_BITS } else { NARROW_BITS }
}

/// # Safety
///
/// The scratch is for the row's job. Nothing else touches it, or the row's results.
pub(super) unsafe fn sort<B: Integer>(workers: &Workers, simd: Simd, row: &Row<'_, B>, scratch: &Scratch) {
    // SAFETY: the caller's promise.
    with_index!(row.job, I => unsafe { in_passes::<B, I>(workers, simd, row, scratch) })
}

/// # Safety
///
/// As for [`sort`], and `I` is the job's index.
unsafe fn in_passes<B: Integer, I: Index>(workers: &Workers, simd: Simd, row: &Row<'_, B>, scratch: &Scratch) {
    let Row { job, source, .. } = *row;
    let [values, indices] = row.result_addresses();
    let (kept, shifts, mut earlier) = (job.kept, digits::<B>(job.len), None::<usize>);
    let passes = shifts.len();
    for (done, shift) in shifts.enumerate() {
        let pass = Pass { workers, simd, job, shift, mask: (1 << digit_bits::<B>(job.len)) - 1 };
        let left = passes - 1 - done;
        let turn = |index: usize| scratch.0.get(index).map(Buffer::address);
        let next = (left > 0).then(|| turn((left + 1) % 2).or(values).expect("the scratch or the values have room"));
        // SAFETY: a pass writes each place of the row once, and none of the array that it reads.
        unsafe {
            let move_on = move |place: usize, item| (next.unwrap_unchecked() as *mut Item<B, I>).add(place).write(item);
            let finish = move |place: usize, Item(bits, index): Item<B, I>| {
                if let Some(values) = values.filter(|_| place < kept) {
                    (values as *mut B).add(place).write(bits);
                }
                if let Some(indices) = indices.filter(|_| place < kept && size_of::<I>() > 0) {
                    (indices as *mut i64).add(place).write(index.get());
                }
            };
            let first = move |index: usize| Item(*source.get_unchecked(index), I::new(index));
            match (earlier.map(|address| slice::from_raw_parts(address as *const Item<B, I>, job.len)), next) {
                (None, None) => pass.run(first, finish),
                (None, Some(_)) => pass.run(first, move_on),
                (Some(items), None) => pass.run(move |index| *items.get_unchecked(index), finish),
                (Some(items), Some(_)) => pass.run(move |index| *items.get_unchecked(index), move_on),
            }
        }
        earlier = next;
    }
}

struct Pass<'a> {
    workers: &'a Workers,
    simd: Simd,
    job: &'a Sort<'a>,
    shift: u32,
    mask: usize,
}

impl Pass<'_> {
    /// Calls `read` with indices below the row's length, and `write` once with each such place.
    fn run<B: Integer, I: Index>(
        &self,
        read: impl Fn(usize) -> Item<B, I> + Copy + Sync,
        write: impl Fn(usize, Item<B, I>) + Copy + Sync,
    ) {
        const BATCH: usize = 256;
        let (len, ranking, shift, mask) = (self.job.len, self.job.ranking, self.shift, self.mask);
        let parts = self.workers.tasks(len.saturating_mul(ELEMENT_COST)).min(2 * self.workers.threads());
        let (part_len, counters) =
            (len.div_ceil(parts), Vec::from_iter((0..parts).map(|_| Mutex::new(vec![0_usize; mask + 1]))));
        // The digits are found apart from their use, in a loop that vectorises.
        type Visit<'v> = dyn Fn(&mut [usize], usize, &[u16]) + Sync + 'v;
        let each_part = |visit: &Visit<'_>| {
            self.workers.split(parts, part_len * ELEMENT_COST, &|parts| {
                for part in parts {
                    let (counters, mut digits) = (&mut lock(&counters[part])[..], [0; BATCH]);
                    for batch in pieces(part * part_len..len.min((part + 1) * part_len), BATCH) {
                        let (start, digits) = (batch.start, &mut digits[..batch.len()]);
                        let found = &mut *digits;
                        vectorized!(
                            self.simd,
                            for (index, digit) in found.iter_mut().enumerate() {
                                *digit = (rank(&ranking, read(start + index).0) >> shift) as u16 & mask as u16;
                            }
                        );
                        visit(counters, start, digits);
                    }
                }
            });
        };
        each_part(&|counters, _, digits| digits.iter().for_each(|&digit| counters[usize::from(digit)] += 1));
        let (mut held, mut place) = (Vec::from_iter(counters.iter().map(lock)), 0);
        for digit in 0..=mask {
            held.iter_mut().for_each(|counters| place += std::mem::replace(&mut counters[digit], place));
        }
        drop(held);
        each_part(&|places, start, digits| {
            let (read, write) = (read, write);
            for (index, &digit) in digits.iter().enumerate() {
                let place = &mut places[usize::from(digit)];
                *place += 1;
                write(*place - 1, read(start + index));
            }
        });
    }
}
