//! The values that an integer may have, which show most checks to be needless.

use twinpath_core::DType;

/// Both ends belong to it. Arithmetic on them saturates, far beyond any type's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Range {
    pub(crate) least: i128,
    pub(crate) greatest: i128,
}

impl Range {
    pub(crate) const ALL: Self = Self::new(i128::MIN, i128::MAX);

    pub(crate) const fn new(least: i128, greatest: i128) -> Self {
        Self { least, greatest }
    }

    pub(crate) fn just(value: i128) -> Self {
        Self::new(value, value)
    }

    /// Nothing is known of a float.
    pub(crate) fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::new(0, 1),
            _ if !dtype.is_integer() => Self::ALL,
            _ => {
                let count = 1_i128 << (8 * dtype.size());
                if dtype.is_signed_integer() { Self::new(-count / 2, count / 2 - 1) } else { Self::new(0, count - 1) }
            }
        }
    }

    pub(crate) fn single(self) -> Option<i128> {
        (self.least == self.greatest).then_some(self.least)
    }

    pub(crate) fn holds(self, value: i128) -> bool {
        (self.least..=self.greatest).contains(&value)
    }

    pub(crate) fn fits(self, dtype: DType) -> bool {
        Range::of(dtype).holds(self.least) && Range::of(dtype).holds(self.greatest)
    }

    /// What is left once a check has refused the values that `dtype` does not hold.
    pub(crate) fn within(self, dtype: DType) -> Self {
        let Self { least, greatest } = Self::of(dtype);
        Self::new(self.least.clamp(least, greatest), self.greatest.clamp(least, greatest))
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.greatest.max(other.greatest))
    }

    /// The results of a function that only rises or only falls with each operand, while the other stays.
    pub(crate) fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let ends = |own| Self::just(function(own, other.least)).union(Self::just(function(own, other.greatest)));
        ends(self.least).union(ends(self.greatest))
    }

    pub(crate) fn negated(self) -> Self {
        Self::new(self.greatest.saturating_neg(), self.least.saturating_neg())
    }

    pub(crate) fn magnitudes(self) -> Self {
        let Self { least, greatest } = self.negated();
        Self::new(least.max(self.least).max(0), greatest.max(self.greatest))
    }

    pub(crate) fn power(self, exponent: u64) -> Self {
        let base = if exponent.is_multiple_of(2) { self.magnitudes() } else { self };
        Self::new(saturating_power(base.least, exponent), saturating_power(base.greatest, exponent))
    }
}

/// Rounds down, as Python's `//` does.
pub(crate) fn floor_div(dividend: i128, divisor: i128) -> i128 {
    (dividend * divisor.signum()).div_euclid(divisor.abs())
}

pub(crate) fn saturating_power(base: i128, exponent: u64) -> i128 {
    // Past 128, every base saturates but -1, 0 and 1, for which only the parity matters.
    base.saturating_pow(exponent.min(128 + exponent % 2) as u32)
}
