//! Rows of at most a term for each lane, in loops whose lengths the compiler knows.

use super::rule::LaneRule;
use super::totals::{extend, extend_with_leaves};
use crate::memory::{AHEAD, prefetch};
use crate::simd::Simd;

/// Does what [`extend_with_leaves`] does, and for short rows much more quickly.
pub(crate) fn extend_with_rows<R: LaneRule>(
    means: (R, Simd),
    totals: &mut Vec<R::Total>,
    values: &[R::Value],
    len: usize,
    start: usize,
) {
    if !R::IS_COMMON || start > 0 {
        return extend_with_leaves(means, totals, values, len, start);
    }
    let fold = match len {
        2 => exact::<R, 2>,
        3 => exact::<R, 3>,
        4 => exact::<R, 4>,
        5..=8 if const { R::LEAST_WINDOW <= 8 } => masked::<R, 8>,
        5..=16 if const { R::LEAST_WINDOW <= 16 } => masked::<R, 16>,
        5..=32 => masked::<R, 32>,
        33..=64 => masked::<R, 64>,
        65..=128 => masked::<R, 128>,
        _ => return extend_with_leaves(means, totals, values, len, start),
    };
    fold(means, totals, values, len);
}

/// The compiler takes several of these rows at once.
fn exact<R: LaneRule, const N: usize>(
    (rule, simd): (R, Simd),
    totals: &mut Vec<R::Total>,
    values: &[R::Value],
    _: usize,
) {
    let (rows, _) = values.as_chunks::<N>();
    extend(
        simd,
        totals,
        rows.len(),
        #[inline(always)]
        move |row| rule.of_window(&rows[row], N),
    );
}

/// Each row is read as a window of `N`, whose excess is left out.
fn masked<R: LaneRule, const N: usize>(
    (rule, simd): (R, Simd),
    totals: &mut Vec<R::Total>,
    values: &[R::Value],
    len: usize,
) {
    extend(
        simd,
        totals,
        values.len() / len,
        #[inline(always)]
        move |row| {
            let rest = &values[row * len..];
            let mut padded;
            prefetch(rest.as_ptr().addr() + 2 * AHEAD, size_of::<[R::Value; N]>());
            let window = match rest.first_chunk::<N>() {
                Some(window) => window,
                None => {
                    padded = [R::Value::default(); N];
                    padded[..len].copy_from_slice(&rest[..len]);
                    &padded
                }
            };
            rule.of_window(window, len)
        },
    );
}
