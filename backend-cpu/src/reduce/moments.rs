//! The statistics of a leaf.

use twinpath_core::backend::order::{LANES, Moments};

use super::extremes::{Keyed, bounds};
use crate::lanes;
use crate::memory::prefetch;
use crate::simd::{Simd, vectorized};

/// What [`Moments::of`] gives for one leaf.
pub(super) fn moments<T: Keyed + Into<f64>>(simd: Simd, leaf: &[T]) -> Moments {
    let Some(&first) = leaf.iter().find(|value| !value.is_nan()) else {
        return Moments::of(&[]);
    };
    let shift: f64 = first.into();
    let (mut count, (mut min, mut max)) = (leaf.len(), bounds(simd, leaf));
    let [sum, linear, quadratic] = if min.is_nan() || max.is_nan() {
        vectorized!(simd, shifted_sums(leaf, shift, T::is_nan))
    } else {
        vectorized!(simd, shifted_sums(leaf, shift, |_| false))
    };
    if min.is_nan() || max.is_nan() {
        (count, min, max) = vectorized!(simd, {
            let (mut count, mut least, mut greatest) = (0_u32, first.key(), first.key());
            for &value in leaf {
                let key = if value.is_nan() { first } else { value }.key();
                (count, least, greatest) = (count + u32::from(!value.is_nan()), least.min(key), greatest.max(key));
            }
            (count as usize, T::from_key(least), T::from_key(greatest))
        });
    }
    let (centre, squares) = Moments::unshift(count as f64, shift, linear, quadratic);
    Moments { count: count as f64, min: min.into(), max: max.into(), sum, centre, squares }
}

/// The sums of the values, of their deviations from `shift`, and of the squares of those.
#[inline(always)]
fn shifted_sums<T: Copy + Into<f64>>(leaf: &[T], shift: f64, is_left_out: impl Fn(T) -> bool) -> [f64; 3] {
    /// The lanes whose three totals fit in registers together.
    const STRIP: usize = 16;
    let terms = |value: T| {
        let (value, deviation) = if is_left_out(value) { (0.0, 0.0) } else { (value.into(), value.into() - shift) };
        [value, deviation, deviation * deviation]
    };
    let (rounds, rest) = leaf.as_chunks::<LANES>();
    let mut lanes = [[0.0; LANES]; 3];
    let mut next_leaf = leaf.as_ptr_range().end.addr();
    for first in (0..LANES).step_by(STRIP) {
        let mut totals = [[0.0; STRIP]; 3];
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
    let [sum, linear, quadratic] = &mut lanes;
    [lanes::fold(sum), lanes::fold(linear), lanes::fold(quadratic)]
}
