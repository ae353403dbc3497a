//! Squared deviations, and all the statistics. The core's [`Moments`] defines them, step by step.

use std::marker::PhantomData;
use std::ops::{Add, Range};

use twinpath_core::backend::order::{LANES, Moments};
use twinpath_core::{Component, cast};

use super::lanes::halve;
use super::rule::{LaneRule, Rule};
use crate::memory::prefetch;

/// The sum of the squared deviations from the mean.
#[derive(Clone, Copy, Default)]
pub(crate) struct Squares<T>(PhantomData<T>);

/// The part of the moments that later levels need for the squares.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    count: f64,
    centre: f64,
    squares: f64,
}

impl<T: Component + Into<f64>> Rule for Squares<T> {
    type Value = T;
    type Total = Spread;
    type Result = f64;

    #[inline(always)]
    fn leaf(self, values: &[T], _: usize) -> Spread {
        let first = values.first().copied().unwrap_or_default();
        self.close(sums::<T, 2>(values, |value| self.lane(value, 0, first).into()).into(), 0..values.len(), first)
    }

    fn merge(self, parts: &[Spread]) -> Spread {
        let whole =
            |&Spread { count, centre, squares }| Moments { count, min: 0.0, max: 0.0, sum: 0.0, centre, squares };
        let Moments { count, centre, squares, .. } = Moments::merge(&parts.iter().map(whole).collect::<Vec<_>>());
        Spread { count, centre, squares }
    }

    #[inline(always)]
    fn result(self, total: Spread) -> f64 {
        total.squares
    }
}

impl<T: Component + Into<f64>> LaneRule for Squares<T> {
    type Main = f64;
    type Extra = f64;
    const ROUNDS: bool = true;
    const NEEDS_FIRST: bool = true;

    #[inline(always)]
    fn empty_lane(self) -> (f64, f64) {
        (0.0, 0.0)
    }

    #[inline(always)]
    fn lane(self, value: T, _: u32, first: T) -> (f64, f64) {
        let deviation = Into::<f64>::into(value) - Into::<f64>::into(first);
        (deviation, deviation * deviation)
    }

    #[inline(always)]
    fn combine(self, a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
        (a.0 + b.0, a.1 + b.1)
    }

    #[inline(always)]
    fn close(self, (linear, quadratic): (f64, f64), terms: Range<usize>, first: T) -> Spread {
        let count = terms.len() as f64;
        let (centre, squares) = Moments::unshift(count, first.into(), linear, quadratic);
        Spread { count, centre, squares }
    }
}

/// All the moments, with NaNs left out.
#[derive(Clone, Copy, Default)]
pub(super) struct Statistics<T>(PhantomData<T>);

impl<T: Component + Into<f64>> Rule for Statistics<T> {
    type Value = T;
    type Total = Moments;
    type Result = Moments;

    #[inline(always)]
    fn leaf(self, values: &[T], _: usize) -> Moments {
        let Some(first) = values.iter().map(|&value| value.into()).find(|value: &f64| !value.is_nan()) else {
            return Moments::of(&[]);
        };
        // Where there is a NaN, one of the bounds is one.
        let (mut count, [mut min, mut max]) = (values.len(), bounds(values));
        let terms = |value: f64| [value, value - first, (value - first) * (value - first)];
        let [sum, linear, quadratic] = if min.is_nan() || max.is_nan() {
            let is_number = |value: &T| !Into::<f64>::into(*value).is_nan();
            let stand_in = values.iter().copied().find(is_number).unwrap_or_default();
            let numbers: Vec<T> = values.iter().map(|value| if is_number(value) { *value } else { stand_in }).collect();
            (count, [min, max]) = (values.iter().filter(|value| is_number(value)).count(), bounds(&numbers));
            sums(values, |value| if is_number(&value) { terms(value.into()) } else { [0.0; 3] })
        } else {
            sums(values, |value| terms(value.into()))
        };
        let (centre, squares) = Moments::unshift(count as f64, first, linear, quadratic);
        Moments { count: count as f64, min, max, sum, centre, squares }
    }

    fn merge(self, parts: &[Moments]) -> Moments {
        Moments::merge(parts)
    }

    fn result(self, total: Moments) -> Moments {
        total
    }
}

/// The first and the last of some floats in their total order.
#[inline(always)]
fn bounds<T: Component>(values: &[T]) -> [f64; 2] {
    // Floats sort as these integers do, which unlike them may be compared in any order.
    macro_rules! by_keys {
        ($Float:ty, $Key:ty) => {{
            let key = |bits: $Key| bits ^ (bits >> (<$Key>::BITS - 1) & <$Key>::MAX);
            let (mut least, mut greatest) = (<$Key>::MAX, <$Key>::MIN);
            for &value in values {
                let key = key(cast::<T, $Float>(value).to_bits().cast_signed());
                (least, greatest) = (least.min(key), greatest.max(key));
            }
            [least, greatest].map(|bound| cast(<$Float>::from_bits(key(bound).cast_unsigned())))
        }};
    }
    if size_of::<T>() == size_of::<f32>() { by_keys!(f32, i32) } else { by_keys!(f64, i64) }
}

/// The sum of each of the `N` terms that a value gives.
#[inline(always)]
fn sums<T: Copy, const N: usize>(leaf: &[T], terms: impl Fn(T) -> [f64; N]) -> [f64; N] {
    /// The lanes whose totals fit in registers together.
    const STRIP: usize = 16;
    let (rounds, rest) = leaf.as_chunks::<LANES>();
    let mut lanes = [[0.0; LANES]; N];
    let mut next_leaf = leaf.as_ptr_range().end.addr();
    for first in (0..LANES).step_by(STRIP) {
        let mut totals = [[0.0; STRIP]; N];
        for round in rounds {
            prefetch(next_leaf, size_of::<[T; STRIP]>());
            next_leaf += size_of::<[T; STRIP]>();
            for (lane, &value) in round[first..first + STRIP].iter().enumerate() {
                totals.iter_mut().zip(terms(value)).for_each(|(totals, term)| totals[lane] += term);
            }
        }
        lanes.iter_mut().zip(&totals).for_each(|(lanes, totals)| lanes[first..first + STRIP].copy_from_slice(totals));
    }
    for (lane, &value) in rest.iter().enumerate() {
        lanes.iter_mut().zip(terms(value)).for_each(|(lanes, term)| lanes[lane] += term);
    }
    let mut sums = [0.0; N];
    for (sum, lanes) in sums.iter_mut().zip(&mut lanes) {
        *sum = halve(lanes, f64::add);
    }
    sums
}
