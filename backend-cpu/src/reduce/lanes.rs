//! Folding one leaf of the [`order`](twinpath_core::backend::order), in a form that vectorises.

use std::hint::select_unpredictable;

use twinpath_core::backend::order::LANES;

use crate::memory::{AHEAD, prefetch};

/// Folds a leaf, which is the first `len` of the terms. The lanes fit in registers.
#[inline(always)]
pub(super) fn fold_leaf<T: Copy>(terms: &[T], len: usize, identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    // A few terms reach only the first lanes. Masking those that follow them takes no branch on their number.
    #[inline(always)]
    fn short<T: Copy, const N: usize>(terms: &[T], len: usize, identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
        let mut lanes = [identity; N];
        prefetch(terms.as_ptr().addr() + 2 * AHEAD, size_of_val(&lanes));
        if let Some(window) = terms.first_chunk::<N>() {
            for lane in 0..N {
                lanes[lane] =
                    combine(identity, select_unpredictable((lane as i32) < len as i32, window[lane], identity));
            }
        } else {
            for (lane, &term) in lanes.iter_mut().zip(&terms[..len]) {
                *lane = combine(identity, term);
            }
        }
        halve(&mut lanes, combine)
    }
    match len {
        ..=8 => return short::<T, 8>(terms, len, identity, combine),
        9..=64 => return short::<T, 64>(terms, len, identity, combine),
        _ => {}
    }
    let (rounds, rest) = terms[..len].as_chunks::<LANES>();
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
