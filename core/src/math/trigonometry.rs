//! The circular functions and their inverses.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{HALF_PI, TWO_OVER_PI, asin_tail, atan_tail, cos_tail, sin_tail, tan_tail};
use super::lane::{Lane, Pair, Word, two_to};

/// Defines a function from what it makes of an [`Angle`] and of the operand, whose sign the angle lacks.
macro_rules! circular {
    ($name:ident: |$angle:ident, $x:pat_param| $value:expr) => {
        #[inline(always)]
        pub(crate) fn $name<L: Lane>(x: L) -> L {
            #[inline(always)]
            fn of<L: Lane>($angle: Angle<L>, $x: L) -> L {
                $value
            }
            let size = x.abs();
            let is_huge = size.above(L::either(two_to(17), two_to(40))) & size.below(f64::INFINITY);
            of(Angle::new(size), x).unless(
                is_huge,
                [x],
                #[inline(always)]
                |[x]| L::narrow(of(Angle::of_huge(x.abs().widen()), x.widen())),
            )
        }
    };
}

circular!(sin: |angle, x| times_sign(angle.sin(), x));
circular!(cos: |angle, _| Angle { quadrant: angle.quadrant + 1.into(), ..angle }.sin());
circular!(tan: |angle, x| times_sign(angle.tan(), x));

#[inline(always)]
pub(crate) fn asin<L: Lane>(x: L) -> L {
    let (is_outer, sine) = arcsine_parts(x.abs());
    // Half of the result, whose first sum may be in the binade above it, and so must not round.
    let [high, low, _] = HALF_PI.parts::<L>();
    let head = Pair::sum(high * 0.5, -sine.high);
    let half = head.high + (low.mul_add(0.5, head.low) - sine.low);
    L::select(is_outer, half + half, sine.rounded()).copysign(x)
}

#[inline(always)]
pub(crate) fn acos<L: Lane>(x: L) -> L {
    let (is_outer, sine) = arcsine_parts(x.abs());
    let sign = L::from(1.0).copysign(x);
    from_axis(L::select(is_outer, L::from(1.0) - sign, 1.0), L::select(is_outer, sign + sign, -sign), sine)
}

#[inline(always)]
pub(crate) fn atan<L: Lane>(x: L) -> L {
    let size = x.abs();
    let is_steep = is_steep(size, L::from(1.0));
    let angle = arctangent(L::select(is_steep, size.at_least(L::from(1.0)).recip(), size));
    from_axis(L::select(is_steep, 1.0, 0.0), L::select(is_steep, -1.0, 1.0), angle).copysign(x)
}

#[inline(always)]
pub(crate) fn atan2<L: Lane>(y: L, x: L) -> L {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = is_steep(rise, run);
    let slope = L::select(is_steep, run, rise) / L::select(is_steep, rise, run);
    // Two zeros, or two infinities, have no quotient.
    let slope = L::select(rise.equals(run), L::select(run.equals(0.0), 0.0, 1.0), slope);
    let sign = L::from(1.0).copysign(x);
    let quarters = L::select(is_steep, 1.0, L::from(1.0) - sign);
    from_axis(quarters, L::select(is_steep, -sign, sign), arctangent(slope)).copysign(y)
}

/// A slope of 1 goes to the side on which its angle rounds to the nearest float to π/4.
#[inline(always)]
fn is_steep<L: Lane>(rise: L, run: L) -> L::Mask {
    if L::IS_DOUBLE { rise.above(run) } else { !rise.below(run) & rise.above(0.0) }
}

#[inline(always)]
fn times_sign<L: Lane>(value: L, sign: L) -> L {
    L::from_bits(value.to_bits() ^ (sign.to_bits() & L::from(-0.0).to_bits()))
}

/// `quarters` times π/2, plus `factor` times the angle. Both are 0 or powers of two in size.
#[inline(always)]
fn from_axis<L: Lane>(quarters: L, factor: L, angle: Pair<L>) -> L {
    let [high, low, _] = HALF_PI.parts::<L>();
    factor.mul_add(angle.high, quarters * high) + factor.mul_add(angle.low, quarters * low)
}

/// Whether the size is over ½, and if so half of its arccosine, else its arcsine.
#[inline(always)]
fn arcsine_parts<L: Lane>(size: L) -> (L::Mask, Pair<L>) {
    let (is_outer, outer_square) = (size.above(0.5), size.mul_add(-0.5, 0.5));
    let (sine, square) =
        (L::select(is_outer, outer_square.sqrt(), size), L::select(is_outer, outer_square, size * size));
    (is_outer, Pair { high: sine, low: sine * square * asin_tail(square) })
}

/// For a slope from 0 to 1.
#[inline(always)]
fn arctangent<L: Lane>(slope: L) -> Pair<L> {
    let square = slope * slope;
    Pair { high: slope, low: slope * square * atan_tail(square) }
}

/// An angle as a whole number of quarter turns, and a rest of at most an eighth of a turn.
struct Angle<L: Lane> {
    /// Only the two lowest bits count.
    quadrant: L::Bits,
    rest: Pair<L>,
}

impl<L: Lane> Angle<L> {
    /// Subtracts a multiple of π/2 in three parts, after Cody and Waite.
    #[inline(always)]
    fn new(size: L) -> Self {
        let ([high, middle, low], rounder) = (HALF_PI.parts::<L>(), 1.5 * L::WHOLE);
        let shifted = size.mul_add(FRAC_2_PI, rounder);
        let n = shifted - rounder;
        let second = Pair::product(n, -middle);
        let rest = Pair::sum(n.mul_add(-high, size), second.high);
        Self {
            quadrant: shifted.to_bits(),
            rest: Pair { high: rest.high, low: rest.low + n.mul_add(-low, second.low) },
        }
    }

    /// For a finite f64 of at least 1. After Payne and Hanek, it multiplies only by those 192 bits of 2/π that give
    /// neither whole turns nor too little to count.
    #[inline(always)]
    fn of_huge(size: L) -> Self {
        let (bits, word) = (size.to_bits(), L::Bits::from);
        let mantissa = bits & word((1 << 52) - 1) | word(1 << 52);
        let start = (bits >> word(52)) - word(1013);
        let (index, shift) = (start >> word(6), start & word(63));
        let [first, second, third] = [0, 1, 2].map(|offset| {
            let [own, next] = [offset, offset + 1].map(|offset| (index + word(offset)).look_up(&TWO_OVER_PI));
            own << shift | next >> word(1) >> (word(63) - shift)
        });
        let (a, b) = (mantissa * second, mantissa.mul_high(third));
        let (bottom, carry) = (a + b, ((a & b) + ((a ^ b) >> word(1))) >> word(63));
        // Quarter turns, with two bits before the point. The added half rounds them to the nearest.
        let top = mantissa * first + mantissa.mul_high(second) + carry + word(1 << 61);

        let pieces = [(top >> word(20), -42), (top << word(22) | bottom >> word(42), -84), (bottom, -126)];
        let [high, middle, low] =
            pieces.map(|(piece, power)| (L::whole_plus(piece & word((1 << 42) - 1)) - L::WHOLE) * two_to(power));
        let (turns, [half_pi, half_pi_low, _]) = (Pair::sum(high - 0.5, middle), HALF_PI.parts::<L>());
        let rest = Pair::product(turns.high, half_pi);
        let low = (turns.low + low).mul_add(half_pi, turns.high.mul_add(half_pi_low, rest.low));
        Self { quadrant: top >> word(62), rest: Pair { high: rest.high, low } }
    }

    #[inline(always)]
    fn sin(self) -> L {
        let Pair { high, low } = self.rest;
        let square = high * high;
        let sine = high + (high * square).mul_add(sin_tail(square), low);
        let cosine = square.mul_add(cos_tail(square), -high * low) + 1.0;
        let sign = L::from_bits(self.quadrant << if L::IS_DOUBLE { 62 } else { 30 }.into());
        times_sign(L::select(self.quadrant.has(1), cosine, sine), sign)
    }

    #[inline(always)]
    fn tan(self) -> L {
        let Pair { high, low } = self.rest;
        let square = high * high;
        let tangent = Pair::sum(high, (high * square).mul_add(tan_tail(square), low.mul_add(square, low)));
        let inverse = -tangent.high.moderate_recip();
        let excess = inverse.mul_add(tangent.low, inverse.mul_add(tangent.high, 1.0));
        L::select(self.quadrant.has(1), inverse.mul_add(excess, inverse), tangent.high)
    }
}
