//! The functions of floats that need no polynomial.

use super::lane::{Lane, two_to};

macro_rules! plain {
    ($($name:ident($($operand:ident),+) $value:expr;)+) => {$(
        #[inline(always)]
        pub(crate) fn $name<L: Lane>($($operand: L),+) -> L {
            $value
        }
    )+};
}

plain! {
    neg(a) -a;
    abs(a) a.abs();
    sqrt(a) a.sqrt();
    floor(a) a.floor();
    ceil(a) a.ceil();
    trunc(a) a.trunc();
    round(a) a.round_ties_even();
    sign(a) L::select(a.abs().above(0.0), L::from(1.0).copysign(a), a.abs());
    add(a, b) a + b;
    sub(a, b) a - b;
    mul(a, b) a * b;
    div(a, b) a / b;
    min(a, b) a.minimum(b);
    max(a, b) a.maximum(b);
    copysign(a, b) a.copysign(b);
}

#[inline(always)]
pub(crate) fn hypot<L: Lane>(a: L, b: L) -> L {
    let (a, b) = (a.abs(), b.abs());
    let (large, small) = (L::select(a.above(b), a, b), L::select(a.above(b), b, a));
    // An exact factor keeps the squares normal.
    let (up, down) = (L::either(two_to(90), two_to(700)), L::either(two_to(-90), two_to(-700)));
    let is_huge = large.above(L::either(two_to(50), two_to(450)));
    let is_tiny = large.below(L::either(two_to(-50), two_to(-450)));
    let scale = L::select(is_huge, down, L::select(is_tiny, up, 1.0));
    let back = L::from_bits(L::from(1.0).to_bits() + L::from(1.0).to_bits() - scale.to_bits());
    let (large, small) = (large * scale, small * scale);
    let length = large.mul_add(large, small * small).sqrt() * back;
    L::select(a.equals(f64::INFINITY) | b.equals(f64::INFINITY), f64::INFINITY, length)
}

#[inline(always)]
pub(crate) fn next_after<L: Lane>(from: L, to: L) -> L {
    let (bits, one) = (from.to_bits(), L::Bits::from(1));
    let grows = from.above(0.0) & to.above(from) | from.below(0.0) & to.below(from);
    let next = L::select(grows, L::from_bits(bits + one), L::from_bits(bits - one));
    let next = L::select(from.equals(0.0), L::from_bits(one).copysign(to), next);
    L::select(from.below(to) | from.above(to), next, L::select(from.equals(to), to, f64::NAN))
}

/// The floor of the exact quotient, so 1 // 0.1 is 9. Where not all whole numbers exist, it is the rounded quotient.
#[inline(always)]
pub(crate) fn floor_div<L: Lane>(a: L, b: L) -> L {
    let quotient = (a / b).floor();
    let rest = quotient.mul_add(-b, a);
    let was_rounded_up = (rest * L::from(1.0).copysign(b)).below(0.0);
    L::select(was_rounded_up & !quotient.abs().above(2.0 * L::WHOLE), quotient - 1.0, quotient)
}

#[inline(always)]
pub(crate) fn rem<L: Lane>(a: L, b: L) -> L {
    let is_far = a.abs().above(b.abs() * L::WHOLE) & a.abs().below(f64::INFINITY) & !b.equals(0.0);
    near_rem(a, b).unless(is_far, [a, b], |[a, b]| {
        // Long division, by b times falling powers of `WHOLE`. Every step is exact.
        let [divisor] = L::repeat([b.abs()], |[divisor]| {
            let divisor = divisor * L::WHOLE;
            ([divisor], a.abs().above(divisor * L::WHOLE))
        });
        let [rest, _] = L::repeat([a.abs(), divisor], |[rest, divisor]| {
            let next = divisor * (1.0 / L::WHOLE);
            ([near_rem(rest, divisor), next], next.above(b.abs()))
        });
        near_rem(rest.copysign(a), b)
    })
}

/// The remainder, if the quotient is at most `WHOLE` in size.
#[inline(always)]
fn near_rem<L: Lane>(a: L, b: L) -> L {
    let beside_infinity = L::select((a * b).below(0.0), b, a);
    let rest = floor_div(a, b).mul_add(-b, a);
    L::select(b.abs().equals(f64::INFINITY) & a.abs().below(f64::INFINITY), beside_infinity, rest).copysign(b)
}
