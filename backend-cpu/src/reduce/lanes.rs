//! Folding one leaf of the [`order`](twinpath_core::backend::order), in a form that vectorises.

use twinpath_core::backend::order::LANES;

use crate::memory::{AHEAD, prefetch};

/// Folds a leaf. The lanes fit in registers.
#[inline(always)]
pub(super) fn fold_leaf<T: Copy>(leaf: &[T], identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    // A few terms reach only the first lanes, and the others need no folding.
    #[inline(always)]
    fn short<T: Copy, const N: usize>(leaf: &[T], identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
        let lane = |lane: usize| leaf.get(lane).map_or(identity, |&term| combine(identity, term));
        halve(&mut std::array::from_fn::<T, N, _>(lane), combine)
    }
    match leaf.len() {
        ..=8 => return short::<T, 8>(leaf, identity, combine),
        9..=32 => return short::<T, 32>(leaf, identity, combine),
        _ => {}
    }
    let (rounds, rest) = leaf.as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for round in rounds {
        prefetch(round.as_ptr().addr() + 2 * AHEAD, size_of_val(round));
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], round[lane]);
        }
    }
    prefetch(rest.as_ptr().addr() + 2 * AHEAD, size_of_val(rest));
    for (lane, &term) in lanes.iter_mut().zip(rest) {
        *lane = combine(*lane, term);
    }
    halve(&mut lanes, combine)
}

/// Folds a power of two of lanes by halves.
#[inline(always)]
pub(super) fn halve<T: Copy, const N: usize>(lanes: &mut [T; N], combine: impl Fn(T, T) -> T) -> T {
    // Spelled out, so that each loop has a constant length.
    macro_rules! halve {
        ($($half:literal)+) => {$(
            for lane in 0..N.saturating_sub($half).min($half) {
                lanes[lane] = combine(lanes[lane], lanes[lane + $half]);
            }
        )+};
    }
    const { assert!(N <= LANES && LANES == 128) };
    halve!(64 32 16 8 4 2 1);
    lanes[0]
}
