//! Products, quotients, roots and signs of complex numbers. Each overflows only if its result does, but the product.

use super::program::Value;

/// The real and the imaginary part.
pub(super) type Z<'a> = [Value<'a>; 2];

pub(super) fn multiply<'a>([a, b]: Z<'a>, [c, d]: Z<'a>) -> Z<'a> {
    [a * c - b * d, a * d + b * c]
}

/// By Smith's method, which divides through by the larger part of the divisor.
pub(super) fn divide<'a>([a, b]: Z<'a>, [c, d]: Z<'a>) -> Z<'a> {
    let (size_c, size_d) = (c.abs(), d.abs());
    let scale = scale(a.abs().max(b.abs()).max(size_c.max(size_d)));
    let [a, b, c, d] = [a, b, c, d].map(|part| part * scale);
    let swaps = size_c.below(size_d);
    let ([x, y], [large, small]) = (swaps.pick_both([b, a], [a, b]), swaps.pick_both([d, c], [c, d]));
    let ratio = (small / large).unless(large.equals(0.0), 0.0);
    let (divisor, x_ratio) = (large + small * ratio, x * ratio);
    [(x + y * ratio) / divisor, (y - x_ratio).unless(swaps, x_ratio - y) / divisor]
}

/// The root whose real part is not negative. The sign of a zero `b` picks the side of the cut.
pub(super) fn sqrt([a, b]: Z<'_>) -> Z<'_> {
    let ([scaled_a, scaled_b], scale) = scaled([a, b]);
    // The larger part, in which nothing cancels.
    let large = ((scaled_a.abs() + scaled_a.hypot(scaled_b)) * 0.5).sqrt() / scale.sqrt();
    let is_infinite = b.is_infinite();
    let large = large.unless(is_infinite, f64::INFINITY);
    let small = (b / (large + large)).unless(large.equals(0.0) | is_infinite, b);
    a.below(0.0).pick_both([small.abs(), large.with_sign_of(b)], [large, small])
}

pub(super) fn sign(z: Z<'_>) -> Z<'_> {
    let ([a, b], _) = scaled(z);
    let size = a.hypot(b);
    let is_zero = size.equals(0.0);
    [a, b].map(|part| (part / size).unless(is_zero, 0.0))
}

/// A multiple whose magnitude is a normal number, and the factor, which is a power of 4.
pub(super) fn scaled([a, b]: Z<'_>) -> (Z<'_>, Value<'_>) {
    let scale = scale(a.abs().max(b.abs()));
    ([a * scale, b * scale], scale)
}

/// An exact factor: one that makes room for sums beside a huge `size`, one that lifts a tiny size out of the subnormals, else 1.
fn scale(size: Value<'_>) -> Value<'_> {
    let two_to =
        |single: u64, double: u64| f64::from_bits((1023 + size.either(single as f64, double as f64) as u64) << 52);
    let (bound, grow) = (two_to(50, 450), two_to(90, 700));
    size.constant(1.0).unless(size.below(1.0 / bound), grow).unless(size.above(bound), 0.25)
}
