//! The sums within one leaf of the [`order`](twinpath_core::backend::order), in a form that vectorises.

use twinpath_core::backend::order::LANES;
use twinpath_core::{Complex, Component, Element};

/// A type that sums are kept in. Signed integers wrap to the same bits as unsigned ones, so u64 stands for both.
pub(crate) trait Total: Element {
    const ZERO: Self;
    const ONE: Self;
    const ALL_BITS: Self;
    fn and(self, mask: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! total {
    ($($type:ty),+: |$a:ident, $b:ident| $plus:expr, $times:expr, $and:expr, $all_bits:expr) => {$(
        impl Total for $type {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const ALL_BITS: Self = $all_bits;
            #[inline(always)]
            fn and(self, $b: Self) -> Self {
                let $a = self;
                $and
            }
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

total!(f32, f64: |a, b| a + b, a * b, Self::from_bits(a.to_bits() & b.to_bits()), Self::from_bits(!0));
total!(u64: |a, b| a.wrapping_add(b), a.wrapping_mul(b), a & b, !0);

impl<T: Total + Component> Total for Complex<T> {
    const ZERO: Self = Self::new(T::ZERO, T::ZERO);
    const ONE: Self = Self::new(T::ONE, T::ZERO);
    const ALL_BITS: Self = Self::new(T::ALL_BITS, T::ALL_BITS);
    #[inline(always)]
    fn and(self, mask: Self) -> Self {
        Self::new(self.re.and(mask.re), self.im.and(mask.im))
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
}

/// For each of some leaves, the sum of `term(leaf[i], shared[i])`. They are read side by side, and are as long as
/// `shared`.
#[inline(always)]
pub(crate) fn sums<A: Copy, T: Total, const N: usize>(
    leaves: [&[A]; N],
    shared: &[A],
    term: impl Fn(A, A) -> T,
) -> [T; N] {
    let (rounds, rest) = shared.as_chunks::<LANES>();
    let mut lanes = [[T::ZERO; LANES]; N];
    for (round, shared) in rounds.iter().enumerate() {
        for (lanes, leaf) in lanes.iter_mut().zip(&leaves) {
            let own = &leaf[round * LANES..][..LANES];
            add_terms(lanes, own, shared, &term);
        }
    }
    let mut sums = [T::ZERO; N];
    for ((sum, lanes), leaf) in sums.iter_mut().zip(&mut lanes).zip(&leaves) {
        let own = &leaf[rounds.len() * LANES..];
        add_terms(lanes, own, rest, &term);
        *sum = fold(lanes);
    }
    sums
}

#[inline(always)]
fn add_terms<A: Copy, T: Total>(lanes: &mut [T], a: &[A], b: &[A], term: &impl Fn(A, A) -> T) {
    for lane in 0..lanes.len().min(a.len()).min(b.len()) {
        lanes[lane] = lanes[lane].plus(term(a[lane], b[lane]));
    }
}

/// The sum of `term(leaf[i])`. With one leaf, the lanes fit in registers.
#[inline(always)]
pub(crate) fn sum<A: Copy, T: Total>(leaf: &[A], term: impl Fn(A) -> T) -> T {
    let (rounds, rest) = leaf.as_chunks::<LANES>();
    let mut lanes = [T::ZERO; LANES];
    for round in rounds {
        for lane in 0..LANES {
            lanes[lane] = lanes[lane].plus(term(round[lane]));
        }
    }
    for (lane, &value) in lanes.iter_mut().zip(rest) {
        *lane = lane.plus(term(value));
    }
    fold(&mut lanes)
}

/// Folds up to [`LANES`] lanes by halves. Those that are missing count as empty.
#[inline(always)]
pub(crate) fn fold<T: Total, const N: usize>(lanes: &mut [T; N]) -> T {
    fold_from(lanes, N)
}

/// Folds the first `count` lanes, where `count` is a constant.
#[inline(always)]
pub(crate) fn fold_from<T: Total, const N: usize>(lanes: &mut [T; N], count: usize) -> T {
    // Spelled out, so that each loop has a constant length.
    macro_rules! halve {
        ($($half:literal)+) => {$(
            for lane in 0..count.saturating_sub($half).min($half) {
                lanes[lane] = lanes[lane].plus(lanes[lane + $half]);
            }
        )+};
    }
    const { assert!(N <= LANES && LANES == 128) };
    halve!(64 32 16 8 4 2 1);
    lanes[0]
}
