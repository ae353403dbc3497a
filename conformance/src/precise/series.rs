//! The elementary functions, by their textbook series.

use std::sync::LazyLock;

use super::Precise;
use super::turns::quarter_turns;

static LN_2: LazyLock<Precise> = LazyLock::new(|| odd_powers(Precise::from(1.0) / 3.0, 1.0) * 2.0);
static PI: LazyLock<Precise> = LazyLock::new(|| Precise::from(1.0).atan() * 4.0);

/// Sums terms until they no longer count. `next` gives term k from the one before, for k from 1.
fn sum(first: Precise, next: impl Fn(Precise, f64) -> Precise) -> Precise {
    let (mut total, mut term, mut k) = (first, first, 0.0);
    while term.high != 0.0 && term.power > total.power - 108 {
        k += 1.0;
        term = next(term, k);
        total = total + term;
    }
    total
}

/// atanh x for a `sign` of 1, and atan x for -1.
fn odd_powers(x: Precise, sign: f64) -> Precise {
    let square = x * x * sign;
    sum(x, |term, k| term * square * (2.0 * k - 1.0) / (2.0 * k + 1.0))
}

impl Precise {
    pub(crate) fn pi() -> Self {
        *PI
    }

    /// An argument past 100,000 in size counts as that.
    pub(crate) fn exp(self) -> Self {
        let x = if self.rounded().abs() > 1e5 { Self::from(1e5_f64.copysign(self.high)) } else { self };
        let twos = (x / *LN_2).rounded().round();
        ((x - *LN_2 * twos).exp_m1() + 1.0).times_two_to(twos as i32)
    }

    pub(crate) fn exp_m1(self) -> Self {
        if self.power < -1 { sum(self, |term, k| term * self / (k + 1.0)) } else { self.exp() - 1.0 }
    }

    pub(crate) fn ln(self) -> Self {
        let twos = self.power + i32::from(self.high > 1.4);
        (self.times_two_to(-twos) - 1.0).ln_1p() + *LN_2 * f64::from(twos)
    }

    pub(crate) fn ln_1p(self) -> Self {
        if self.power < -1 { odd_powers(self / (self + 2.0), 1.0) * 2.0 } else { (self + 1.0).ln() }
    }

    pub(crate) fn sinh(self) -> Self {
        (self.exp_m1() - (-self).exp_m1()) * 0.5
    }

    pub(crate) fn cosh(self) -> Self {
        (self.exp() + (-self).exp()) * 0.5
    }

    pub(crate) fn asinh(self) -> Self {
        (self.abs() + self * self / ((self * self + 1.0).sqrt() + 1.0)).ln_1p().times_sign_of(self.high)
    }

    pub(crate) fn atan(self) -> Self {
        if self.power < -3 {
            return odd_powers(self, -1.0);
        }
        (self / ((self * self + 1.0).sqrt() + 1.0)).atan() * 2.0
    }

    /// The angle of the point whose y is `self`. A y of 0 counts as positive.
    pub(crate) fn atan2(self, x: Self) -> Self {
        let acute = if x.high == 0.0 { Self::pi() * 0.5 } else { (self / x).abs().atan() };
        let angle = if x.is_negative() { Self::pi() - acute } else { acute };
        if self.is_negative() { -angle } else { angle }
    }

    pub(crate) fn sin_cos(x: f64) -> (Self, Self) {
        let (turns, rest) = quarter_turns(x.abs());
        let square = -rest * rest;
        let sin = sum(rest, |term, k| term * square / (2.0 * k * (2.0 * k + 1.0)));
        let cos = sum(1.0.into(), |term, k| term * square / (2.0 * k * (2.0 * k - 1.0)));
        let (sin, cos) = [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][turns];
        (sin.times_sign_of(x), cos)
    }

    pub(crate) fn erf(self) -> Self {
        if self.power >= 2 {
            return (-self.abs().erfc() + 1.0).times_sign_of(self.high);
        }
        sum(self, |term, k| term * self * self / (k + 0.5)) * self.gaussian() * 2.0
    }

    pub(crate) fn erfc(self) -> Self {
        if self.power < 2 || self.is_negative() {
            return -self.erf() + 1.0;
        }
        // Laplace's continued fraction.
        self.gaussian() / (1..60).rev().fold(self, |rest, k| self + Self::from(f64::from(k) / 2.0) / rest)
    }

    fn gaussian(self) -> Self {
        (-self * self).exp() / PI.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identities_hold_far_past_an_f64() {
        let close = |a: Precise, b: Precise| assert!((a - b).binade() < b.binade() - 75, "{a:?} is not {b:?}");
        for value in [1e-300, 0.3, 0.9, 3.99, 700.0] {
            let (x, (sin, cos)) = (Precise::from(value), Precise::sin_cos(value));
            close(x.exp_m1().ln_1p(), x);
            close(x.sinh().asinh(), x);
            close(sin * sin + cos * cos, 1.0.into());
            close(sin.atan2(cos), x - Precise::pi() * 2.0 * (value / std::f64::consts::TAU).round());
        }
        // The series and the continued fraction meet at 4.
        close((Precise::from(4.0) - 1e-28).erfc(), Precise::from(4.0).erfc());
        assert_eq!(Precise::sin_cos(1e22).0.rounded(), -0.852_200_849_767_188_8);
    }
}
