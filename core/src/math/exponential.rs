//! The exponential, and the functions that are made of one.

use super::coefficients::{self, LN_2, LOG2_E, cosh_tail, exp_tail, sinh_tail, tanh_tail};
use super::lane::{Lane, Pair};

#[inline(always)]
pub(crate) fn exp<L: Lane>(x: L) -> L {
    exp_in_range(in_range(x))
}

#[inline(always)]
pub(crate) fn expm1<L: Lane>(x: L) -> L {
    let reduced = Reduced::new(x.at_most(L::either(89.0, 710.0)).at_least(L::from(-40.0)));
    // Half of the result, because 2ⁿ may overflow where the result does not.
    let scale = reduced.scale(-1);
    let half = scale.mul_add(reduced.tail(), scale.mul_add(reduced.rest.high, scale - 0.5));
    L::select(x.abs().below(L::TINY * L::TINY), x, half + half)
}

#[inline(always)]
pub(crate) fn sigmoid<L: Lane>(x: L) -> L {
    // In 1 / (1 + e⁻ˣ) the exponential would overflow where the result is subnormal.
    let small = exp_in_range((-x.abs()).at_least(underflow()));
    L::select(x.below(0.0), small, 1.0) / (small + 1.0)
}

#[inline(always)]
pub(crate) fn sinh<L: Lane>(x: L) -> L {
    let size = x.abs();
    let (sinh, cosh, rest) = hyperbolic_parts(size);
    L::select(size.below(L::TINY), size, add_angle(sinh, cosh.high, rest)).copysign(x)
}

#[inline(always)]
pub(crate) fn cosh<L: Lane>(x: L) -> L {
    let (sinh, cosh, rest) = hyperbolic_parts(x.abs());
    add_angle(cosh, sinh.high, rest)
}

#[inline(always)]
pub(crate) fn tanh<L: Lane>(x: L) -> L {
    // The tanh of the limit rounds to 1.
    let size = x.abs().at_most(L::either(10.0, 20.0));
    let square = size * size;
    let near_zero = (tanh_tail(square) * square).mul_add(size, size);
    // 1 - 2 / (e²ˣ + 1), which would cancel near zero.
    let reduced = Reduced::new(size + size);
    let elsewhere = reduced.fraction().mul_add(reduced.scale(0), 1.0).moderate_recip().mul_add(-2.0, 1.0);
    L::select(size.below(0.5625), near_zero, elsewhere).copysign(x)
}

/// The exponential of this rounds to 0.
#[inline(always)]
pub(super) fn underflow<L: Lane>() -> L {
    L::either(-104.0, -746.0)
}

/// Brings x within the bounds at which its exponential is already 0 or infinite.
#[inline(always)]
pub(super) fn in_range<L: Lane>(x: L) -> L {
    x.at_most(L::either(89.0, 710.0)).at_least(underflow())
}

#[inline(always)]
fn exp_in_range<L: Lane>(x: L) -> L {
    let reduced = Reduced::new(x);
    reduced.scaled(reduced.fraction())
}

/// An argument as n ln 2 + r, with n whole and r at most half of ln 2 in size.
#[derive(Clone, Copy)]
pub(super) struct Reduced<L> {
    /// n + `rounder()`.
    shifted: L,
    /// r, whose high part is exact.
    rest: Pair<L>,
    /// r, rounded.
    near: L,
}

/// Adding this rounds to a whole number n, and leaves n plus two biases in the low bits.
#[inline(always)]
fn rounder<L: Lane>() -> L {
    L::from(1.5 * L::WHOLE + 2.0 * L::BIAS as f64)
}

impl<L: Lane> Reduced<L> {
    #[inline(always)]
    pub(super) fn new(x: L) -> Self {
        let [ln_2, ln_2_low, _] = LN_2.parts::<L>();
        let shifted = x.mul_add(LOG2_E.parts::<L>()[0], rounder::<L>());
        let n = shifted - rounder::<L>();
        let high = n.mul_add(-ln_2, x);
        Self { shifted, rest: Pair { high, low: n * -ln_2_low }, near: n.mul_add(-ln_2_low, high) }
    }

    #[inline(always)]
    pub(super) fn of_pair(x: Pair<L>) -> Self {
        let Self { shifted, rest, .. } = Self::new(x.high);
        let rest = Pair { high: rest.high, low: rest.low + x.low };
        Self { shifted, rest, near: rest.rounded() }
    }

    /// eʳ, to 1 ulp.
    #[inline(always)]
    pub(super) fn fraction(self) -> L {
        coefficients::exp(self.near)
    }

    /// eʳ, to a fifth of an ulp.
    #[inline(always)]
    pub(super) fn fine_fraction(self) -> Pair<L> {
        let Pair { high, low } = Pair::sum(L::from(1.0), self.rest.high);
        Pair { high, low: low + self.tail() }
    }

    /// eʳ less 1 and the high part of r.
    #[inline(always)]
    fn tail(self) -> L {
        (self.near * self.near).mul_add(exp_tail(self.near), self.rest.low)
    }

    /// 2 to the power n + `offset`, which must be a normal number.
    #[inline(always)]
    pub(super) fn scale(self, offset: i64) -> L {
        L::power_of_two(self.shifted.to_bits() + (offset.cast_unsigned().wrapping_sub(L::BIAS)).into())
    }

    /// Multiplies by 2ⁿ. That may be out of range, but its two halves are not, and only the second product rounds.
    #[inline(always)]
    pub(super) fn scaled(self, value: L) -> L {
        let half = self.shifted.to_bits() >> 1.into();
        value * L::power_of_two(half) * L::power_of_two(self.shifted.to_bits() - half)
    }
}

/// For x = n ln 2 + r: a quarter of the sinh and of the cosh of n ln 2, which cannot overflow, and r.
#[inline(always)]
fn hyperbolic_parts<L: Lane>(size: L) -> (Pair<L>, Pair<L>, Reduced<L>) {
    let reduced = Reduced::new(size.at_most(L::either(90.0, 711.0)));
    // 2⁻ⁿ stops counting long before it underflows.
    let capped = reduced.shifted.at_most(rounder::<L>() + 64.0).to_bits();
    let (up, down) = (reduced.scale(-3), L::power_of_two(L::Bits::from(const { 3 * L::BIAS - 3 }) - capped));
    (Pair::sum(up, -down), Pair::sum(up, down), reduced)
}

/// 4 (own cosh r + other sinh r).
#[inline(always)]
fn add_angle<L: Lane>(own: Pair<L>, other: L, Reduced { rest, near, .. }: Reduced<L>) -> L {
    let square = near * near;
    let odd = (square * near).mul_add(sinh_tail(square), rest.low);
    let small = own.high.mul_add(square * cosh_tail(square), other.mul_add(odd, own.low));
    (own.high + other.mul_add(rest.high, small)) * 4.0
}
