//! The logarithms, and the functions that are made of one.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::coefficients::{LN_2, LOG2_E, LOG10_E, TWO_THIRDS, log_ratio, log_tail, short_log_tail};
use super::exponential::{Reduced, in_range, underflow};
use super::lane::{Constant, Lane, Pair};

const INFINITY: f64 = f64::INFINITY;

#[inline(always)]
pub(crate) fn log<L: Lane>(x: L) -> L {
    let Factored { n, f } = Factored::of_any(x);
    let [ln_2, ln_2_low, _] = LN_2.parts::<L>();
    let tail = short_log_tail(f) * f;
    // An f32 holds ln 2 so closely that the rest does not count.
    let small = if L::IS_DOUBLE { f + tail.mul_add(f, n * ln_2_low) } else { tail.mul_add(f, f) };
    with_limits(x, n.mul_add(ln_2, small))
}

#[inline(always)]
pub(crate) fn log2<L: Lane>(x: L) -> L {
    log_times(x, LOG2_E)
}

#[inline(always)]
pub(crate) fn log10<L: Lane>(x: L) -> L {
    log_times(x, LOG10_E)
}

#[inline(always)]
pub(crate) fn log1p<L: Lane>(x: L) -> L {
    let sum = x + 1.0;
    let lost = x - (sum - 1.0);
    // Nothing is lost from a huge sum.
    let correction = lost * sum.at_most(L::from(8.0 * L::WHOLE)).moderate_recip();
    with_limits(sum, Factored::of_normal(sum).log(correction).rounded().copysign(x))
}

#[inline(always)]
pub(crate) fn logaddexp<L: Lane>(a: L, b: L) -> L {
    let (greater, lesser) = (L::select(a.above(b), a, b), L::select(a.above(b), b, a));
    let gap = lesser - greater;
    let share = gap - lesser;
    let lost = (lesser - (gap - share)) - (greater + share);
    let is_near = gap.above(underflow::<L>());
    let reduced = Reduced::of_pair(Pair { high: gap.at_least(underflow()), low: L::select(is_near, lost, 0.0) });
    let fraction = reduced.fine_fraction();
    let fraction = Pair::sum(fraction.high, fraction.low);
    let (small, small_low) = (reduced.scaled(fraction.high), reduced.scaled(fraction.low));

    let is_halved = small.above(SQRT_2 - 1.0);
    let f = L::select(is_halved, small.mul_add(0.5, -0.5), small);
    let small_low = small_low + L::select(is_halved, small - f.mul_add(2.0, 1.0), 0.0);
    let log = Factored { n: L::select(is_halved, 1.0, 0.0), f }.log(small_low * rough_inverse_1p(small));
    let log = Pair::sum(log.high, log.low);
    // The gap is NaN between equal infinities too.
    L::select(gap.equals(gap), (greater + log.high) + log.low, a + b)
}

#[inline(always)]
pub(crate) fn asinh<L: Lane>(x: L) -> L {
    let size = x.abs();
    let square = size.mul_add(size, 1.0);
    let root = square.moderate_sqrt();
    let residue = root.mul_add(-root, square) + size.mul_add(size, L::from(1.0) - square);
    let log = log_with_root(size, root, residue, Pair::sum(root, size));
    L::select(size.above(L::TINY) & size.below(INFINITY), log, size).copysign(x)
}

#[inline(always)]
pub(crate) fn acosh<L: Lane>(x: L) -> L {
    let (square, root) = (Pair::product(x, x), x.mul_add(x, -1.0).moderate_sqrt());
    let residue = root.mul_add(-root, square.high - 1.0) + square.low;
    let log = log_with_root(x, root, residue, Pair::sum(x, root));
    L::select(x.below(1.0), f64::NAN, L::select(x.below(INFINITY), log, x))
}

#[inline(always)]
pub(crate) fn atanh<L: Lane>(x: L) -> L {
    let size = x.abs();
    let (more, less) = (Pair::sum(L::from(1.0), size), Pair::sum(L::from(1.0), -size));
    let ratio = more.high.moderate_div(less.high);
    let residue = ratio.mul_add(-less.high, more.high) + ratio.mul_add(-less.low, more.low);
    let inside = Factored::of_normal(ratio).log(residue * rough_inverse_1p(size)).rounded() * 0.5;
    let outside = L::select(size.equals(1.0), INFINITY, f64::NAN);
    L::select(size.below(L::TINY), size, L::select(size.below(1.0), inside, outside)).copysign(x)
}

#[inline(always)]
pub(crate) fn pow<L: Lane>(x: L, y: L) -> L {
    let size = x.abs();
    let log = Factored::of_any(size).fine_log();
    let high = L::select(size.equals(0.0), -INFINITY, L::select(size.below(INFINITY), log.high, size));
    let product = Pair::product(y, high);
    let bounded = in_range(product.high);
    let low = L::select(bounded.equals(product.high), y.mul_add(log.low, product.low), 0.0);
    let reduced = Reduced::of_pair(Pair { high: bounded, low });
    let power = L::select(size.equals(1.0) | y.equals(0.0), 1.0, reduced.scaled(reduced.fine_fraction().rounded()));

    let half = y * 0.5;
    let is_whole = y.trunc().equals(y);
    let signed = L::select(is_whole & !half.trunc().equals(half), power.copysign(x), power);
    L::select(x.below(0.0) & x.above(-INFINITY) & !is_whole, f64::NAN, signed)
}

#[inline(always)]
fn log_times<L: Lane>(x: L, factor: Constant) -> L {
    // Adding -0 changes nothing, so compilers drop it.
    let (log, [high, low, _]) = (Factored::of_any(x).log(L::from(-0.0)), factor.parts::<L>());
    with_limits(x, log.high.mul_add(high, log.low.mul_add(high, log.high * low)))
}

/// The logarithm of `sum`, which is x + `root`, where the root's square falls short by `residue`.
#[inline(always)]
fn log_with_root<L: Lane>(x: L, root: L, residue: L, sum: Pair<L>) -> L {
    // The least term keeps a root of 0 from giving NaN.
    let inverse = (root + root).mul_add(sum.high, L::TINY * L::TINY * L::TINY).moderate_recip();
    let correction = (root + root).mul_add(sum.low, residue) * inverse;
    // The sum is then 2x, and the square may have overflowed.
    let is_large = x.above(1.0 / L::TINY);
    let Factored { n, f } = Factored::of_normal(L::select(is_large, x, sum.high));
    Factored { n: L::select(is_large, n + 1.0, n), f }.log(L::select(is_large, 0.0, correction)).rounded()
}

/// 1 / (1 + x) for x from 0 to 1, to within 7%.
#[inline(always)]
fn rough_inverse_1p<L: Lane>(x: L) -> L {
    x.mul_add(0.5, -1.0).mul_add(x, 1.0)
}

/// Triples the right bits of a guess at 1 / x.
#[inline(always)]
fn refined_inverse<L: Lane>(x: L, guess: L) -> L {
    let error = guess.mul_add(-x, 1.0);
    guess.mul_add(error.mul_add(error, error), guess)
}

/// `log` where x is positive and finite, else the logarithm of x.
#[inline(always)]
fn with_limits<L: Lane>(x: L, log: L) -> L {
    L::select(x.above(0.0), L::select(x.below(INFINITY), log, x), L::select(x.equals(0.0), -INFINITY, f64::NAN))
}

/// A positive number as 2ⁿ(1 + f), with 1 + f from √½ to √2.
struct Factored<L> {
    n: L,
    f: L,
}

impl<L: Lane> Factored<L> {
    #[inline(always)]
    fn of_any(x: L) -> Self {
        let (is_subnormal, offset) = (x.below(L::MIN_NORMAL), L::WHOLE + L::BIAS as f64);
        let offset = L::select(is_subnormal, offset + L::FRACTION_BITS as f64, offset);
        Self::new(L::select(is_subnormal, x * L::WHOLE, x), offset)
    }

    #[inline(always)]
    fn of_normal(x: L) -> Self {
        Self::new(x, L::from(L::WHOLE + L::BIAS as f64))
    }

    #[inline(always)]
    fn new(x: L, offset: L) -> Self {
        let least = L::from(FRAC_1_SQRT_2).to_bits();
        let bits = x.to_bits() + (L::from(1.0).to_bits() - least);
        let fraction = bits & const { (1_u64 << L::FRACTION_BITS) - 1 }.into();
        Self { n: L::whole_plus(bits >> L::FRACTION_BITS.into()) - offset, f: L::from_bits(fraction + least) - 1.0 }
    }

    /// n ln 2 + `small`, which is at most half of ln 2 in size.
    #[inline(always)]
    fn twos_plus(&self, small: L) -> Pair<L> {
        let [ln_2, ln_2_low, _] = LN_2.parts::<L>();
        let high = self.n.mul_add(ln_2, small);
        Pair { high, low: self.n.mul_add(ln_2_low, self.n.mul_add(ln_2, -high) + small) }
    }

    /// The logarithm plus a small correction, to under 1 ulp.
    #[inline(always)]
    fn log(self, correction: L) -> Pair<L> {
        let Pair { high, low } = self.twos_plus(self.f);
        Pair { high, low: (log_tail(self.f) * self.f).mul_add(self.f, low + correction) }
    }

    /// The logarithm with ten bits to spare, which the exponential of a multiple of it uses up.
    #[inline(always)]
    fn fine_log(self) -> Pair<L> {
        // ln(1 + f) = 2s + s³(2/3 + …), where s = f / (2 + f).
        // The low part of s makes up for a rough inverse: three terms of its series, refined to 20 bits or to all.
        let (f, divisor) = (self.f, self.f + 2.0);
        let inverse = refined_inverse(divisor, f.mul_add(0.125, -0.25).mul_add(f, 0.5));
        let inverse = if L::IS_DOUBLE { refined_inverse(divisor, inverse) } else { inverse };
        let s = f * inverse;
        let s_low = s.mul_add(-f, s.mul_add(-2.0, f)) * inverse;
        let square = Pair::product(s, s);
        let cube = Pair::product(s, square.high);

        let ([thirds, thirds_low, _], series) = (TWO_THIRDS.parts::<L>(), log_ratio(square.high));
        let factor = square.high.mul_add(series, thirds);
        let factor_low = square.high.mul_add(series, thirds - factor) + thirds_low;
        let term = Pair::product(cube.high, factor);
        let term_low = cube.high.mul_add(factor_low, s.mul_add(square.low, cube.low).mul_add(factor, term.low));
        let slope = square.high.mul_add(2.0, 2.0).mul_add(square.high, 2.0);

        let head = self.twos_plus(s + s);
        let sum = Pair::sum(head.high, term.high);
        Pair { high: sum.high, low: (head.low + sum.low) + s_low.mul_add(slope, term_low) }
    }
}
