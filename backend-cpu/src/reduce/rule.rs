//! What a fold does with its terms. Everything here is inlined into vectorised loops.

use std::marker::PhantomData;
use std::ops::Range;

use twinpath_core::Complex;
use twinpath_core::backend::order::{self, LEAF};

use super::lanes::fold_leaf;

/// A fold, a leaf at a time.
pub(crate) trait Rule: Copy + Send + Sync {
    /// Any bits are a valid one.
    type Value: Copy + Default + Send + Sync;
    type Total: Copy + Send + Sync;
    /// It is laid out as the type that the finish reads.
    type Result: Copy;

    /// The total of values whose first has the index `start`. There may be none.
    fn leaf(self, values: &[Self::Value], start: usize) -> Self::Total;

    /// The same for only the first `len` values. It may be quicker to read some of the others too.
    #[inline(always)]
    fn leaf_among(self, values: &[Self::Value], len: usize, start: usize) -> Self::Total {
        self.leaf(&values[..len], start)
    }

    /// The total of a leaf of earlier totals. There may be none.
    fn merge(self, totals: &[Self::Total]) -> Self::Total;

    fn result(self, total: Self::Total) -> Self::Result;

    /// The total of any number of earlier ones.
    fn merge_all(self, totals: &[Self::Total]) -> Self::Total {
        match totals {
            [only] => *only,
            _ if totals.len() <= LEAF => self.merge(totals),
            _ => self.merge_all(&totals.chunks(LEAF).map(|leaf| self.merge(leaf)).collect::<Vec<_>>()),
        }
    }
}

/// A fold that can also take many rows side by side, a term at a time.
pub(crate) trait LaneRule: Rule {
    /// The two parts of a lane. Each is kept in an array of its own, which spares the loops all shuffles.
    type Main: Copy + Default;
    type Extra: Copy + Default;
    /// Whether the terms must meet in the fixed order.
    const ROUNDS: bool;
    /// Which of the arguments of [`lane`](Self::lane) matter.
    const NEEDS_INDEX: bool = false;
    const NEEDS_FIRST: bool = false;

    /// Whether it is worth compiling a loop for each length of a short row.
    const IS_COMMON: bool = true;
    /// The terms that [`of_window`](Self::of_window) gets even for a row of five.
    const LEAST_WINDOW: usize = 8;

    fn empty_lane(self) -> Lane<Self>;

    /// A lane with just the term that has this index in its leaf. `first` is the leaf's first term.
    fn lane(self, value: Self::Value, index: u32, first: Self::Value) -> Lane<Self>;

    fn combine(self, a: Lane<Self>, b: Lane<Self>) -> Lane<Self>;

    /// The total of a leaf whose lanes have been folded.
    fn close(self, lane: Lane<Self>, terms: Range<usize>, first: Self::Value) -> Self::Total;

    /// The total of the first `len` terms, which are more than half of them unless the least window is raised.
    #[inline(always)]
    fn of_window<const N: usize>(self, window: &[Self::Value; N], len: usize) -> Self::Total {
        let none = self.empty_lane();
        let (mut mains, mut extras, half) = ([none.0; N], [none.1; N], N.next_power_of_two() / 2);
        for low in 0..half {
            let (high, lane) = (low + half, |at: usize| self.lane(window[at.min(N - 1)], at as u32, window[0]));
            let other = lane(high);
            (mains[low], extras[low]) = self.combine(lane(low), if (high as i32) < len as i32 { other } else { none });
        }
        // Spelled out, so that each loop has a constant length.
        macro_rules! halve {
            ($($apart:literal)+) => {$(
                for low in 0..if $apart < half { $apart } else { 0 } {
                    let high = (low + $apart).min(N - 1);
                    (mains[low], extras[low]) = self.combine((mains[low], extras[low]), (mains[high], extras[high]));
                }
            )+};
        }
        halve!(32 16 8 4 2 1);
        self.close((mains[0], extras[0]), 0..len, window[0])
    }
}

pub(crate) type Lane<R> = (<R as LaneRule>::Main, <R as LaneRule>::Extra);

/// A type that sums and products are kept in. Signed integers wrap to the same bits as unsigned ones.
pub(crate) trait Arithmetic: Copy + Default + Send + Sync {
    const ONE: Self;
    const ROUNDS: bool = true;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! arithmetic {
    ($($type:ty: $one:expr, $plus:expr, $times:expr $(, $rounds:expr)?;)+) => {$(
        impl Arithmetic for $type {
            const ONE: Self = $one;
            $(const ROUNDS: bool = $rounds;)?
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )+};
}

arithmetic! {
    f32: 1.0, std::ops::Add::add, std::ops::Mul::mul;
    f64: 1.0, std::ops::Add::add, std::ops::Mul::mul;
    u64: 1, u64::wrapping_add, u64::wrapping_mul, false;
    Complex<f32>: Complex::new(1.0, 0.0), std::ops::Add::add, std::ops::Mul::mul;
    Complex<f64>: Complex::new(1.0, 0.0), std::ops::Add::add, order::times;
}

/// The sum, or the product.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accumulate<T, const MULTIPLIES: bool>(PhantomData<T>);

pub(crate) type Sum<T> = Accumulate<T, false>;
pub(crate) type Product<T> = Accumulate<T, true>;

impl<T: Arithmetic, const MULTIPLIES: bool> Accumulate<T, MULTIPLIES> {
    #[inline(always)]
    fn identity() -> T {
        if MULTIPLIES { T::ONE } else { T::default() }
    }

    #[inline(always)]
    fn apply(a: T, b: T) -> T {
        if MULTIPLIES { a.times(b) } else { a.plus(b) }
    }
}

impl<T: Arithmetic, const MULTIPLIES: bool> Rule for Accumulate<T, MULTIPLIES> {
    type Value = T;
    type Total = T;
    type Result = T;

    #[inline(always)]
    fn leaf(self, values: &[T], start: usize) -> T {
        self.leaf_among(values, values.len(), start)
    }

    #[inline(always)]
    fn leaf_among(self, values: &[T], len: usize, _: usize) -> T {
        fold_leaf(values, len, Self::identity(), Self::apply)
    }

    fn merge(self, totals: &[T]) -> T {
        self.leaf(totals, 0)
    }

    #[inline(always)]
    fn result(self, total: T) -> T {
        total
    }
}

impl<T: Arithmetic, const MULTIPLIES: bool> LaneRule for Accumulate<T, MULTIPLIES> {
    type Main = T;
    type Extra = ();
    const ROUNDS: bool = T::ROUNDS;
    const IS_COMMON: bool = !MULTIPLIES && size_of::<T>() == align_of::<T>();

    #[inline(always)]
    fn empty_lane(self) -> (T, ()) {
        (Self::identity(), ())
    }

    #[inline(always)]
    fn lane(self, value: T, _: u32, _: T) -> (T, ()) {
        (value, ())
    }

    #[inline(always)]
    fn combine(self, (a, ()): (T, ()), (b, ()): (T, ())) -> (T, ()) {
        (Self::apply(a, b), ())
    }

    /// Starting each lane from +0 matters only if all terms are -0, so adding it once does the same.
    #[inline(always)]
    fn close(self, (lane, ()): (T, ()), _: Range<usize>, _: T) -> T {
        Self::apply(Self::identity(), lane)
    }
}
