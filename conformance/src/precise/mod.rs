//! Numbers of about 104 bits, with no limit on their size. They share nothing with the code that they check.

mod series;
mod turns;

use std::ops::{Add, Div, Mul, Neg, Sub};

/// (`high` + `low`) times 2 to the `power`, where `high` is 0 or from 1 to 2 in size. It is always finite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Precise {
    high: f64,
    low: f64,
    power: i32,
}

fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power.clamp(-1023, 1024)) as u64) << 52)
}

/// A rounded sum, and what the rounding lost.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let share = sum - a;
    (sum, (a - (sum - share)) + (b - share))
}

impl Precise {
    fn new(large: f64, small: f64, power: i32) -> Self {
        let (high, low) = two_sum(large, small);
        if high == 0.0 {
            return Self { high, low, power: i32::MIN / 4 };
        }
        let shift = (high.to_bits() >> 52 & 0x7FF) as i32 - 1023;
        Self { high: high * two_to(-shift), low: low * two_to(-shift), power: power + shift }
    }

    /// The nearest f64, unless that is subnormal, where it may be the next.
    pub(crate) fn rounded(self) -> f64 {
        self.high * two_to(self.power / 2) * two_to(self.power - self.power / 2)
    }

    /// The n of 2ⁿ ≤ |self| < 2ⁿ⁺¹.
    pub(crate) fn binade(self) -> i32 {
        self.power - i32::from(self.high.abs() == 1.0 && self.high * self.low < 0.0)
    }

    pub(crate) fn times_two_to(self, power: i32) -> Self {
        Self::new(self.high, self.low, self.power + power)
    }

    pub(crate) fn is_negative(self) -> bool {
        self.high < 0.0
    }

    pub(crate) fn abs(self) -> Self {
        if self.is_negative() { -self } else { self }
    }

    pub(crate) fn times_sign_of(self, sign: f64) -> Self {
        if sign.is_sign_negative() { -self } else { self }
    }

    pub(crate) fn sqrt(self) -> Self {
        if self.high == 0.0 {
            return self;
        }
        let root = Self::new((self.high * two_to(self.power & 1)).sqrt(), 0.0, self.power >> 1);
        (root + self / root).times_two_to(-1)
    }
}

impl From<f64> for Precise {
    fn from(value: f64) -> Self {
        assert!(value.is_finite(), "{value} has no precise value");
        let power = if value.abs() < 1.0 { -100 } else { 100 };
        Self::new(value * two_to(-power), 0.0, power)
    }
}

impl Neg for Precise {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl<R: Into<Self>> Add<R> for Precise {
    type Output = Self;

    fn add(self, right: R) -> Self {
        let right = right.into();
        let (large, small) = if self.power >= right.power { (self, right) } else { (right, self) };
        let scale = if large.power - small.power > 500 { 0.0 } else { two_to(small.power - large.power) };
        let ((high, lost), (low, least)) =
            (two_sum(large.high, small.high * scale), two_sum(large.low, small.low * scale));
        let (high, low) = two_sum(high, lost + low);
        Self::new(high, low + least, large.power)
    }
}

impl<R: Into<Self>> Sub<R> for Precise {
    type Output = Self;

    fn sub(self, right: R) -> Self {
        self + -right.into()
    }
}

impl<R: Into<Self>> Mul<R> for Precise {
    type Output = Self;

    fn mul(self, right: R) -> Self {
        let right = right.into();
        let high = self.high * right.high;
        let low = self.high.mul_add(right.high, -high) + (self.high * right.low + self.low * right.high);
        Self::new(high, low, self.power + right.power)
    }
}

impl<R: Into<Self>> Div<R> for Precise {
    type Output = Self;

    fn div(self, right: R) -> Self {
        let right = right.into();
        let high = self.high / right.high;
        let rest = high.mul_add(-right.high, self.high) + (self.low - high * right.low);
        Self::new(high, rest / right.high, self.power - right.power)
    }
}
