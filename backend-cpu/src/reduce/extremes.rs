//! The least or the greatest term, and where it is. Terms are compared as ranks: integers of which the least wins.

use std::hint::select_unpredictable;
use std::ops::{BitAnd, BitXor, Not, Range};

use twinpath_core::DType;
use twinpath_core::backend::Fold;

use super::lanes::halve;
use super::rule::{LaneRule, Rule};
use crate::memory::{AHEAD, prefetch};

/// The bits of a term.
pub(crate) trait Word:
    Copy + Default + Ord + Send + Sync + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    const SIGN: Self;
    const INFINITY: Self;
    /// The top bit in every place.
    fn spread_sign(self) -> Self;
}

macro_rules! words {
    ($($Word:ty: $Signed:ty, $Float:ty;)+) => {$(
        impl Word for $Word {
            const SIGN: Self = <$Signed>::MIN as Self;
            const INFINITY: Self = <$Float>::INFINITY.to_bits();
            #[inline(always)]
            fn spread_sign(self) -> Self {
                (self as $Signed >> (Self::BITS - 1)) as Self
            }
        }
    )+};
}

words! {
    u32: i32, f32;
    u64: i64, f64;
}

/// The least or the greatest value, of any type of one size.
#[derive(Clone, Copy)]
pub(crate) struct Extreme<W> {
    /// What is flipped in a value with the top bit set, and in every value.
    if_negative: W,
    always: W,
    /// Magnitudes above this are NaNs, which always win.
    greatest_magnitude: W,
}

impl<W: Word> Extreme<W> {
    #[inline(always)]
    pub(crate) fn new(fold: Fold, dtype: DType) -> Self {
        let (none, is_float) = (W::default(), dtype.is_float());
        let rising = if is_float || dtype.is_signed_integer() { W::SIGN } else { none };
        Self {
            if_negative: if is_float { !W::SIGN } else { none },
            always: if matches!(fold, Fold::Max | Fold::ArgMax) { !rising } else { rising },
            greatest_magnitude: if is_float { W::INFINITY } else { !none },
        }
    }

    #[inline(always)]
    fn rank(self, value: W) -> W {
        let rank = value ^ (value.spread_sign() & self.if_negative) ^ self.always;
        if value & !W::SIGN > self.greatest_magnitude { W::default() } else { rank }
    }
}

impl<W: Word> Rule for Extreme<W> {
    type Value = W;
    type Total = W;
    type Result = W;

    #[inline(always)]
    fn leaf(self, values: &[W], _: usize) -> W {
        const RUN: usize = 32;
        let Some(last) = values.last_chunk::<RUN>() else {
            return values.iter().fold(!W::default(), |best, &value| best.min(self.rank(value)));
        };
        // Taking a value twice does no harm, so the last run overlaps the others.
        let mut best = [W::default(); RUN];
        (0..RUN).for_each(|lane| best[lane] = self.rank(last[lane]));
        for run in values.as_chunks::<RUN>().0 {
            prefetch(run.as_ptr().addr() + 2 * AHEAD, size_of_val(run));
            for lane in 0..RUN {
                best[lane] = best[lane].min(self.rank(run[lane]));
            }
        }
        halve(&mut best, W::min)
    }

    fn merge(self, ranks: &[W]) -> W {
        ranks.iter().copied().min().unwrap_or(!W::default())
    }

    #[inline(always)]
    fn result(self, rank: W) -> W {
        let flipped = rank ^ self.always;
        flipped ^ (flipped.spread_sign() & self.if_negative)
    }
}

impl<W: Word> LaneRule for Extreme<W> {
    type Main = W;
    type Extra = ();
    const ROUNDS: bool = false;

    #[inline(always)]
    fn empty_lane(self) -> (W, ()) {
        (!W::default(), ())
    }

    #[inline(always)]
    fn lane(self, value: W, _: u32, _: W) -> (W, ()) {
        (self.rank(value), ())
    }

    #[inline(always)]
    fn combine(self, (a, ()): (W, ()), (b, ()): (W, ())) -> (W, ()) {
        (a.min(b), ())
    }

    #[inline(always)]
    fn close(self, (rank, ()): (W, ()), _: Range<usize>, _: W) -> W {
        rank
    }
}

/// The first index of an extreme.
#[derive(Clone, Copy)]
pub(crate) struct Winner<W>(pub(crate) Extreme<W>);

impl<W: Word> Rule for Winner<W> {
    type Value = W;
    /// The rank and the index, with no gap between them, which would keep short rows from vectorising.
    type Total = (u64, usize);
    type Result = i64;

    /// Two passes over a leaf in the cache vectorise, where one that carries an index does not.
    #[inline(always)]
    fn leaf(self, values: &[W], start: usize) -> (u64, usize) {
        const RUN: usize = 32;
        let (best, mut skipped) = (self.0.leaf(values, start), 0);
        for run in values.as_chunks::<RUN>().0 {
            let mut holds_it = false;
            for &value in run {
                holds_it |= self.0.rank(value) == best;
            }
            if holds_it {
                break;
            }
            skipped += RUN;
        }
        let mut place = RUN as u32;
        for (&value, index) in values[skipped..].iter().take(RUN).zip(0..) {
            place = place.min(if self.0.rank(value) == best { index } else { RUN as u32 });
        }
        (best.into(), start + skipped + place as usize)
    }

    fn merge(self, winners: &[(u64, usize)]) -> (u64, usize) {
        winners.iter().copied().min().unwrap_or((u64::MAX, usize::MAX))
    }

    #[inline(always)]
    fn result(self, (_, index): (u64, usize)) -> i64 {
        index as i64
    }
}

impl<W: Word> LaneRule for Winner<W> {
    type Main = W;
    type Extra = i32;
    const ROUNDS: bool = false;
    const NEEDS_INDEX: bool = true;
    /// The compiler unrolls a shorter loop, and then takes its terms one by one.
    const LEAST_WINDOW: usize = 32;

    #[inline(always)]
    fn empty_lane(self) -> (W, i32) {
        (!W::default(), i32::MAX)
    }

    #[inline(always)]
    fn lane(self, value: W, index: u32, _: W) -> (W, i32) {
        (self.0.rank(value), index as i32)
    }

    #[inline(always)]
    fn combine(self, a: (W, i32), b: (W, i32)) -> (W, i32) {
        let rank = a.0.min(b.0);
        let place = |(own, index): (W, i32)| if own == rank { index } else { i32::MAX };
        (rank, place(a).min(place(b)))
    }

    #[inline(always)]
    fn close(self, (rank, index): (W, i32), terms: Range<usize>, _: W) -> (u64, usize) {
        (rank.into(), terms.start + index as usize)
    }

    /// In two passes, as a leaf is.
    #[inline(always)]
    fn of_window<const N: usize>(self, window: &[W; N], len: usize) -> (u64, usize) {
        let (mut best, mut place) = (!W::default(), u32::MAX);
        for (&value, at) in window.iter().zip(0..N as u32) {
            best = best.min(select_unpredictable(at < len as u32, self.0.rank(value), !W::default()));
        }
        for (&value, at) in window.iter().zip(0..N as u32) {
            place = place.min(select_unpredictable(self.0.rank(value) == best, at, u32::MAX));
        }
        (best.into(), place as usize)
    }
}
