//! The exponential of a complex number and its kin, with the special cases of the Array API standard.
//!
//! The inverse sine and cosine and the tanh use Kahan's formulas, in which nothing cancels.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::algebraic::{Z, multiply, scaled, sqrt};
use super::program::Value;

pub(super) fn exp([a, b]: Z<'_>) -> Z<'_> {
    let (a, is_halved) = halved_if_large(a, a);
    let (length, is_lost) = (a.exp(), a.is_infinite() & !b.is_finite());
    let again = a.constant(1.0).unless(is_halved, length);
    let im = (length * b.sin() * again).unless(is_lost & a.below(0.0), 0.0);
    [length * b.cos().unless(is_lost, 1.0) * again, im.unless(b.equals(0.0), b)]
}

pub(super) fn expm1([a, b]: Z<'_>) -> Z<'_> {
    let ([re, im], half_sine) = (exp([a, b]), (b * 0.5).sin());
    // Adding 0 turns -0 into 0.
    let near_zero = a.expm1() * b.cos() - half_sine * half_sine * 2.0 + 0.0;
    [(re - 1.0).unless(a.abs().below(1.0), near_zero), im]
}

pub(super) fn log([a, b]: Z<'_>) -> Z<'_> {
    let (size_a, size_b) = (a.abs(), b.abs());
    let (large, small) = (size_a.max(size_b), size_a.min(size_b));
    // Near the unit circle |z|² - 1 cancels, so the squares' errors are kept.
    let (first, second) = (large * large, small * small);
    let excess = (first - 1.0 + second) + (large.mul_add(large, -first) + small.mul_add(small, -second));
    [log_size([a, b]).unless(first.above(0.49) & first.below(2.0), excess.log1p() * 0.5), b.atan2(a)]
}

pub(super) fn log1p([a, b]: Z<'_>) -> Z<'_> {
    let [re, im] = log([a + 1.0, b]);
    let near_zero = b.mul_add(b, a.mul_add(a, a + a)).log1p() * 0.5;
    [re.unless(a.abs().max(b.abs()).below(0.5), near_zero), im]
}

pub(super) fn pow<'a>(z: Z<'a>, w: Z<'a>) -> Z<'a> {
    let ([re, im], is_one) = (exp(multiply(w, log(z))), w[0].equals(0.0) & w[1].equals(0.0));
    [re.unless(is_one, 1.0), im.unless(is_one, 0.0)]
}

pub(super) fn sinh([a, b]: Z<'_>) -> Z<'_> {
    let [sinh, cosh, again] = hyperbolic_factors(a);
    let cosine = b.cos().unless((a.equals(0.0) | a.is_infinite()) & !b.is_finite(), 1.0);
    [sinh * cosine * again, (cosh * b.sin() * again).unless(b.equals(0.0), b)]
}

pub(super) fn cosh([a, b]: Z<'_>) -> Z<'_> {
    let ([sinh, cosh, again], is_lost) = (hyperbolic_factors(a), !b.is_finite());
    let im = (sinh * b.sin() * again).unless(b.equals(0.0), b * a.constant(1.0).with_sign_of(a));
    [cosh * b.cos().unless(a.is_infinite() & is_lost, 1.0) * again, im.unless(a.equals(0.0) & is_lost, 0.0)]
}

pub(super) fn tanh([a, b]: Z<'_>) -> Z<'_> {
    let (tangent, sinh, size) = (b.tan(), a.sinh(), a.abs());
    let secant_squared = tangent * tangent + 1.0;
    let divisor = secant_squared * sinh * sinh + 1.0;
    let near = [secant_squared * a.cosh() * sinh / divisor, tangent / divisor];

    let (is_infinite, sign) = (a.is_infinite(), a.constant(1.0).with_sign_of(a));
    let far_im =
        (tangent * 4.0 / secant_squared * (size * -2.0).exp()).unless(is_infinite, a.constant(0.0).with_sign_of(b));
    let is_far = size.above(a.either(10.0, 20.0)) & (is_infinite | b.is_finite());
    let [re, im] = is_far.pick_both([sign, far_im], near);
    [re.unless(a.equals(0.0), a), im.unless(b.equals(0.0), b)]
}

pub(super) fn asin([a, b]: Z<'_>) -> Z<'_> {
    let ([p, q], [r, s]) = (sqrt([-a + 1.0, -b]), sqrt([a + 1.0, b]));
    let (is_far, far) = far_log([a, b]);
    let re = a.atan2((p * r - q * s).unless(is_far, b.abs())).unless(a.equals(0.0), a);
    [re, (p * s - q * r).asinh().unless(is_far, far).with_sign_of(b)]
}

pub(super) fn acos([a, b]: Z<'_>) -> Z<'_> {
    let ([p, q], [r, s]) = (sqrt([-a + 1.0, -b]), sqrt([a + 1.0, b]));
    let (is_far, far) = far_log([a, b]);
    let re = (p.atan2(r) * 2.0).unless(is_far, b.abs().atan2(a)).unless(a.equals(0.0), FRAC_PI_2);
    [re, -(p * s - q * r).asinh().unless(is_far, far).with_sign_of(b)]
}

pub(super) fn acosh(z: Z<'_>) -> Z<'_> {
    let [re, im] = acos(z);
    [im.abs(), re.with_sign_of(z[1])]
}

pub(super) fn atanh([a, b]: Z<'_>) -> Z<'_> {
    let (x, y) = (a.abs(), b.abs());
    let gap = -x + 1.0;
    let near = [(x * 4.0 / (gap * gap + y * y)).log1p() * 0.25, (b + b).atan2((-y).mul_add(y, gap * (x + 1.0))) * 0.5];
    // Beside the pole the square of y would underflow.
    let re = near[0].unless(x.equals(1.0) & y.below(1e-9), (y.log() - LN_2) * -0.5);

    let half_size = (x * 0.5).hypot(y * 0.5);
    let far_re = (x * 0.25 / half_size / half_size).unless(half_size.is_infinite(), 0.0);
    let far_im = a.constant(FRAC_PI_2).with_sign_of(b).unless(b.is_nan(), b);
    let [re, im] = half_size.above(a.either(1e9, 1e18)).pick_both([far_re, far_im], [re, near[1]]);
    [re.with_sign_of(a).unless(a.equals(0.0), a), im]
}

/// ln |z|, with an error that is small beside 1.
fn log_size(z: Z<'_>) -> Value<'_> {
    let ([a, b], scale) = scaled(z);
    a.hypot(b).log() - scale.log()
}

/// Whether z is so large that 1 is lost beside its square, and ln |2z|.
fn far_log([a, b]: Z<'_>) -> (Value<'_>, Value<'_>) {
    let quarter = (a * 0.25).hypot(b * 0.25);
    (quarter.above(a.either(1e4, 1e9)), quarter.log() + 3.0 * LN_2)
}

/// Halves an argument whose exponential may overflow where its product with a sine does not.
fn halved_if_large<'a>(a: Value<'a>, size: Value<'a>) -> (Value<'a>, Value<'a>) {
    let is_large = size.above(a.either(88.0, 709.0));
    (a.unless(is_large, a * 0.5), is_large)
}

/// The sinh and the cosh, each divided by the third value.
fn hyperbolic_factors(a: Value<'_>) -> [Value<'_>; 3] {
    let (a, is_halved) = halved_if_large(a, a.abs());
    let cosh = a.cosh();
    [a.sinh(), cosh, a.constant(1.0).unless(is_halved, cosh + cosh)]
}
