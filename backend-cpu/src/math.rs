//! exp, log, tanh and sigmoid of f32.
//!
//! `kernels/cuda/math.cuh` does the same operations in the same order, which gives the same bits: change both or
//! neither. Every `if` picks between values that are already computed, so loops over these functions vectorise.
//! The polynomials are minimax fits of the relative error, refitted as each coefficient was rounded to f32.
//!
//! Worst errors over all 2³² inputs, in ulp: exp 0.90, log 1.17, tanh 1.51, sigmoid 2.41.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// ln 2 less `LN_2`.
const LN_2_REST: f32 = -1.904_654_2e-9;
/// 1.5·2²³ + 254. Adding it rounds to a whole number n, and leaves n plus two exponent biases in the low nine bits.
const ROUNDER: f32 = 12_583_166.0;
/// The exponential of this rounds to 0.
const EXP_UNDERFLOW: f32 = -104.0;
/// The exponential of this rounds to infinity.
const EXP_OVERFLOW: f32 = 89.0;

/// eʳ for |r| ≤ ln 2 / 2.
const EXP_POLYNOMIAL: [f32; 7] = [0.001_382_105_6, 0.008_368_675, 0.041_668_262, 0.166_665_21, 0.499_999_94, 1.0, 1.0];
/// (ln(1 + f) - f) / f² for √½ ≤ 1 + f < √2.
const LOG_POLYNOMIAL: [f32; 8] = [
    0.087_387_525,
    -0.143_076_66,
    0.149_163_41,
    -0.165_703_18,
    0.199_622_41,
    -0.250_017_76,
    0.333_339_45,
    -0.499_999_9,
];
/// (tanh a - a) / a³ in powers of a², for a < `TANH_POLYNOMIAL_END`.
const TANH_POLYNOMIAL: [f32; 4] = [0.016_230_067, -0.052_563_61, 0.133_190_56, -0.333_328_75];
const TANH_POLYNOMIAL_END: f32 = 0.5625;
/// The tanh of this rounds to 1.
const TANH_SATURATION: f32 = 10.0;

#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    exp_bounded(at_least(at_most(x, EXP_OVERFLOW), EXP_UNDERFLOW))
}

#[inline(always)]
pub(crate) fn log(x: f32) -> f32 {
    // x = 2ⁿ(1 + f). Subnormals are first scaled by 2²³.
    let scaled = x * 8_388_608.0;
    let bits = if x < f32::MIN_POSITIVE { scaled.to_bits().wrapping_sub(23 << 23) } else { x.to_bits() };
    let offset = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits());
    let n = (offset.cast_signed() >> 23) as f32;
    let f = f32::from_bits((offset & 0x007f_ffff) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let y = n.mul_add(LN_2, (horner(LOG_POLYNOMIAL, f) * f).mul_add(f, f));

    let y = if x < f32::INFINITY { y } else { x };
    let not_positive = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    if x > 0.0 { y } else { not_positive }
}

#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    let a = at_most(x.abs(), TANH_SATURATION);
    let square = a * a;
    let near_zero = (horner(TANH_POLYNOMIAL, square) * square).mul_add(a, a);
    // 1 - 2 / (e²ᵃ + 1), which would cancel near zero.
    let (fraction, exponent) = exp_parts(a + a);
    let elsewhere = 1.0 - 2.0 / fraction.mul_add(power_of_two(exponent.wrapping_sub(127)), 1.0);
    (if a < TANH_POLYNOMIAL_END { near_zero } else { elsewhere }).copysign(x)
}

#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    // In 1 / (1 + e⁻ˣ) the exponential would overflow where the result is subnormal.
    let e = exp_bounded(at_least(-x.abs(), EXP_UNDERFLOW));
    (if x < 0.0 { e } else { 1.0 }) / (1.0 + e)
}

/// eˣ for x from `EXP_UNDERFLOW` to `EXP_OVERFLOW`, or NaN.
#[inline(always)]
fn exp_bounded(x: f32) -> f32 {
    // 2ⁿ may not be an f32, but its two halves are. Only the second product rounds.
    let (fraction, exponent) = exp_parts(x);
    let half = exponent >> 1;
    fraction * power_of_two(half) * power_of_two(exponent - half)
}

/// Splits eˣ into eʳ·2ⁿ. Returns eʳ, and a word with n + 254 in its low bits.
#[inline(always)]
fn exp_parts(x: f32) -> (f32, u32) {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2_REST, n.mul_add(-LN_2, x));
    (horner(EXP_POLYNOMIAL, r), rounded.to_bits())
}

/// 2ⁿ, from a word with n + 127 in its low nine bits.
#[inline(always)]
fn power_of_two(biased: u32) -> f32 {
    f32::from_bits(biased << 23)
}

/// The highest power's coefficient comes first.
#[inline(always)]
fn horner<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    // A closure might not be inlined, and would then lose the caller's target features.
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// Unlike `f32::min`, keeps a NaN.
#[inline(always)]
fn at_most(x: f32, limit: f32) -> f32 {
    if x > limit { limit } else { x }
}

/// Unlike `f32::max`, keeps a NaN.
#[inline(always)]
fn at_least(x: f32, limit: f32) -> f32 {
    if x < limit { limit } else { x }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds `ours` to `exact` on a spread of all bit patterns, and on every value near an edge.
    fn sweep(ours: fn(f32) -> f32, exact: fn(f64) -> f64, allowed_ulp: f64) {
        let edges = [f32::MIN_POSITIVE, TANH_POLYNOMIAL_END, FRAC_1_SQRT_2, 1.0, 88.722_84, -87.336_55, -103.972_08];
        let near_edges = edges.into_iter().flat_map(|edge| edge.to_bits() - 500..edge.to_bits() + 500);
        for x in (0..=u32::MAX).step_by(4099).chain(near_edges).map(f32::from_bits) {
            let (got, want) = (ours(x), exact(x.into()));
            if want.is_nan() {
                assert!(got.is_nan(), "{x:e} gave {got:e}, not NaN");
            } else if (want as f32).is_infinite() {
                assert_eq!(got, want as f32, "at {x:e}");
            } else {
                let binade = f64::from_bits(want.to_bits() & f64::INFINITY.to_bits());
                let ulp = binade.max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON);
                assert!((f64::from(got) - want).abs() <= allowed_ulp * ulp, "{x:e} gave {got:e}, not {want:e}");
            }
        }
    }

    #[test]
    fn errors_are_within_the_promised_bounds() {
        sweep(exp, f64::exp, 2.0);
        sweep(log, f64::ln, 2.0);
        sweep(tanh, f64::tanh, 2.0);
        sweep(sigmoid, |x| 1.0 / (1.0 + (-x).exp()), 4.0);
    }

    #[test]
    fn tanh_and_sigmoid_stay_in_their_ranges() {
        for x in (-120_000..=120_000).map(|thousandths| thousandths as f32 / 1000.0) {
            assert!((-1.0..=1.0).contains(&tanh(x)) && (0.0..=1.0).contains(&sigmoid(x)), "at {x}");
        }
    }

    #[test]
    fn special_values_are_exact() {
        const INF: f32 = f32::INFINITY;
        let check = |ours: fn(f32) -> f32, cases: &[(f32, f32)]| {
            assert!(ours(f32::NAN).is_nan() && ours(-f32::NAN).is_nan());
            for &(x, want) in cases {
                assert_eq!(ours(x).to_bits(), want.to_bits(), "{x:e} gave {:e}, not {want:e}", ours(x));
            }
        };
        check(exp, &[(0.0, 1.0), (-0.0, 1.0), (INF, INF), (-INF, 0.0), (f32::MAX, INF), (f32::MIN, 0.0)]);
        check(log, &[(1.0, 0.0), (0.0, -INF), (-0.0, -INF), (INF, INF)]);
        check(tanh, &[(0.0, 0.0), (-0.0, -0.0), (INF, 1.0), (-INF, -1.0), (-1e-45, -1e-45)]);
        check(sigmoid, &[(0.0, 0.5), (-0.0, 0.5), (INF, 1.0), (-INF, 0.0)]);
        assert!([-1e-45, -1.0, -INF].into_iter().all(|x| log(x).is_nan()));
    }
}
