//! The sums within one leaf of the [`order`](twinpath_core::backend::order), in a form that vectorises.

use twinpath_core::Element;
use twinpath_core::backend::order::LANES;

/// A type that sums are kept in. Signed integers wrap to the same bits as unsigned ones, so u64 stands for both.
pub(crate) trait Total: Element {
    const ZERO: Self;
    const ONE: Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! total {
    ($($type:ty),+: |$a:ident, $b:ident| $plus:expr, $times:expr) => {$(
        impl Total for $type {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $plus
            }
            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $times
            }
        }
    )+};
}

total!(f32, f64: |a, b| a + b, a * b);
total!(u64: |a, b| a.wrapping_add(b), a.wrapping_mul(b));

/// The sum of `term(a[i], b[i])` over a leaf.
#[inline(always)]
pub(crate) fn sum_pairs<A: Copy, T: Total>(a: &[A], b: &[A], term: impl Fn(A, A) -> T) -> T {
    let ((a_rounds, a_rest), (b_rounds, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [T::ZERO; LANES];
    for (a, b) in a_rounds.iter().zip(b_rounds) {
        for lane in 0..LANES {
            lanes[lane] = lanes[lane].plus(term(a[lane], b[lane]));
        }
    }
    for ((lane, &a), &b) in lanes.iter_mut().zip(a_rest).zip(b_rest) {
        *lane = lane.plus(term(a, b));
    }
    fold(&mut lanes)
}

/// The sum of `term(values[i])` over a leaf.
#[inline(always)]
pub(crate) fn sum<A: Copy, T: Total>(values: &[A], term: impl Fn(A) -> T) -> T {
    sum_pairs(
        values,
        values,
        #[inline(always)]
        |value, _| term(value),
    )
}

/// Folds up to [`LANES`] lanes by halves. Those that are missing count as empty.
#[inline(always)]
pub(crate) fn fold<T: Total, const N: usize>(lanes: &mut [T; N]) -> T {
    fold_to::<T, N, 1>(lanes);
    lanes[0]
}

/// Folds until the first `LEFT` lanes are left.
#[inline(always)]
pub(crate) fn fold_to<T: Total, const N: usize, const LEFT: usize>(lanes: &mut [T; N]) {
    macro_rules! halve {
        ($($half:literal)+) => {$(
            if $half >= LEFT {
                for lane in 0..N.saturating_sub($half).min($half) {
                    lanes[lane] = lanes[lane].plus(lanes[lane + $half]);
                }
            }
        )+};
    }
    const { assert!(N <= LANES && LANES == 128) };
    halve!(64 32 16 8 4 2 1);
}
