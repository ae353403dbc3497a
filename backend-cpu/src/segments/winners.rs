//! The least or greatest element of each segment. One search finds where it is, which gives its value too.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{Buffer, ReduceSegments, SegmentOp, Segmentation};
use twinpath_core::{Element, Result, with_ordered};

use super::{Rule, matrix, ragged, room_for};
use crate::matvec::Reader;
use crate::simd::vectorized;
use crate::workers::pieces;
use crate::{CpuBackend, unsupported};

/// The segments that are searched side by side when they lie across memory.
const PANEL_HEIGHT: usize = 2048;

/// Values as unsigned integers, of which the least wins. A NaN always does.
pub(super) trait Ranked: Element {
    type Rank: Copy + Ord + Into<u64>;
    const LAST: Self::Rank;
    fn rank(self, greatest_wins: bool) -> Self::Rank;
}

macro_rules! ranked {
    ($($type:ty: $Rank:ty, |$value:ident| $rising:expr, $is_nan:expr;)+) => {$(
        impl Ranked for $type {
            type Rank = $Rank;
            const LAST: $Rank = !0;
            #[inline(always)]
            fn rank(self, greatest_wins: bool) -> $Rank {
                let $value = self;
                if $is_nan { 0 } else { $rising ^ <$Rank>::from(greatest_wins).wrapping_neg() }
            }
        }
    )+};
}

ranked! {
    f32: u32, |value| value.to_bits() ^ ((value.to_bits() as i32 >> 31) as u32 | 1 << 31), value.is_nan();
    f64: u64, |value| value.to_bits() ^ ((value.to_bits() as i64 >> 63) as u64 | 1 << 63), value.is_nan();
    i64: u64, |value| value as u64 ^ 1 << 63, false;
    u64: u64, |value| value, false;
}

/// Ordered so that the lesser of two is the one to keep.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Winner {
    rank: u64,
    index: usize,
}

const NOBODY: Winner = Winner { rank: u64::MAX, index: usize::MAX };

struct Search<'a, T> {
    job: &'a ReduceSegments<'a>,
    pitch: isize,
    greatest_wins: bool,
    value: PhantomData<T>,
}

pub(super) fn run<T: Ranked>(backend: &CpuBackend, job: &ReduceSegments<'_>) -> Result<()> {
    let greatest_wins = matches!(job.op, SegmentOp::Max | SegmentOp::ArgMax);
    let search = |pitch| Search::<T> { job, pitch, greatest_wins, value: PhantomData };
    match job.segmentation {
        Segmentation::Equal { len, pitch } => search(pitch).equal(backend, len),
        Segmentation::Ragged { offsets, levels } => ragged::run(backend, job, offsets, levels, &search(0)),
        _ => Err(unsupported(format_args!("such segments"), job.dtype)),
    }
}

impl<T: Ranked> Search<'_, T> {
    /// Works on panels: some segments by one leaf.
    fn equal(&self, backend: &CpuBackend, len: usize) -> Result<()> {
        let (count, leaves, width) = (self.job.count, len.div_ceil(LEAF), len.min(LEAF));
        let is_across = count > 1 && (1..self.job.stride.unsigned_abs()).contains(&self.pitch.unsigned_abs());
        let height = if is_across { PANEL_HEIGHT } else { LEAF / width }.min(count);
        let partial = (leaves > 1).then(|| room_for::<Winner>(backend, count * leaves)).transpose()?;
        let (address, values) = (partial.as_ref().map(Buffer::address), matrix(self.job, self.pitch));
        backend.workers.split(count.div_ceil(height) * leaves, height * width * size_of::<T>(), &|panels| {
            let mut reader = Reader::new(backend.simd, if is_across { values.transposed() } else { values });
            for panel in panels {
                let (first, leaf) = (panel / leaves * height, panel % leaves);
                let (segments, indices) = (first..count.min(first + height), leaf * LEAF..len.min((leaf + 1) * LEAF));
                // SAFETY: the panel lies within the values, and each leaf of each segment is in one panel only.
                unsafe {
                    let put = |segment: usize, winner: Winner| match address {
                        Some(address) => (address as *mut Winner).add(segment * leaves + leaf).write(winner),
                        None => self.store(segment, winner, 0, len),
                    };
                    if is_across {
                        self.across(&mut reader, segments, indices, put);
                    } else {
                        let lines = reader.lines([first, indices.start], [segments.len(), indices.len()], 1);
                        vectorized!(backend.simd, {
                            for segment in segments {
                                put(segment, self.leaf(lines.get(segment - first), indices.start));
                            }
                        });
                    }
                }
            }
        });
        if let Some(address) = address {
            // SAFETY: the panels wrote a winner for each leaf of each segment.
            unsafe {
                let winners = slice::from_raw_parts(address as *const Winner, count * leaves);
                winners
                    .chunks(leaves)
                    .enumerate()
                    .for_each(|(segment, own)| self.store(segment, self.merge(own), 0, len));
            }
        }
        Ok(())
    }

    /// Searches a panel one index at a time. It must lie within the reader's matrix, which has a line for each index.
    unsafe fn across(
        &self,
        reader: &mut Reader<T>,
        segments: Range<usize>,
        indices: Range<usize>,
        put: impl Fn(usize, Winner),
    ) {
        let (simd, first, greatest_wins) = (reader.simd, indices.start, self.greatest_wins);
        let (mut ranks, mut places) = (vec![T::LAST; segments.len()], vec![0_u32; segments.len()]);
        for batch in pieces(indices, LEAF / segments.len()) {
            // SAFETY: the caller's promise.
            let lines = unsafe { reader.lines([batch.start, segments.start], [batch.len(), segments.len()], 1) };
            let (ranks, places) = (&mut ranks[..], &mut places[..]);
            vectorized!(simd, {
                for line in 0..batch.len() {
                    let here = (batch.start - first + line) as u32;
                    for ((best, place), value) in ranks.iter_mut().zip(&mut *places).zip(lines.get(line)) {
                        let rank = value.rank(greatest_wins);
                        (*best, *place) = (rank.min(*best), if rank < *best { here } else { *place });
                    }
                }
            });
        }
        for (segment, (rank, place)) in segments.zip(ranks.into_iter().zip(places)) {
            put(segment, Winner { rank: rank.into(), index: first + place as usize });
        }
    }
}

impl<T: Ranked> Rule for Search<'_, T> {
    type Value = T;
    type Total = Winner;

    /// Two passes over a leaf in the cache vectorise, where one that carries an index does not.
    #[inline(always)]
    fn leaf(&self, values: &[T], start: usize) -> Winner {
        const RUN: usize = 32;
        let (mut best, greatest_wins) = (T::LAST, self.greatest_wins);
        for value in values {
            best = best.min(value.rank(greatest_wins));
        }
        let mut skipped = 0;
        for run in values.as_chunks::<RUN>().0 {
            let mut holds_it = false;
            for value in run {
                holds_it |= value.rank(greatest_wins) == best;
            }
            if holds_it {
                break;
            }
            skipped += RUN;
        }
        let place = values[skipped..].iter().position(|value| value.rank(greatest_wins) == best);
        place.map_or(NOBODY, |place| Winner { rank: best.into(), index: start + skipped + place })
    }

    fn merge(&self, winners: &[Winner]) -> Winner {
        winners.iter().copied().min().unwrap_or(NOBODY)
    }

    #[inline(always)]
    unsafe fn store(&self, segment: usize, winner: Winner, start: usize, end: usize) {
        let job = self.job;
        // SAFETY: the caller's promise. The destination has the type of `empty`, which for a value is the values'.
        unsafe {
            if start != end && matches!(job.op, SegmentOp::ArgMin | SegmentOp::ArgMax) {
                return (job.destination.address() as *mut i64).add(segment).write((winner.index - start) as i64);
            }
            with_ordered!(job.empty.dtype(), U => {
                let offset = || segment as isize * self.pitch + winner.index as isize * job.stride;
                let value = if start == end { job.empty.cast() } else { *(job.values.address() as *const U).offset(offset()) };
                (job.destination.address() as *mut U).add(segment).write(value);
            });
        }
    }
}
