//! Holding results against what they should be.

use std::fmt::Display;

use twinpath_core::{Device, Result, Scalar};

use crate::check::{Context, Fault, Outcome, Pair};
use crate::values::bits_of;

const ROLES: Pair<&str> = ["the device", "the reference"];

/// An element, or a [`Scalar`].
pub(crate) trait Value: Copy + Into<Scalar> {}

impl<T: Copy + Into<Scalar>> Value for T {}

impl Context {
    /// Runs `work` on the device's and the reference's `inputs`. Both must give the bits of `expected`.
    pub(crate) fn expect_from<I, T: Value>(
        &self,
        what: impl Display,
        inputs: &Pair<I>,
        expected: &[T],
        work: impl Fn(&I) -> Result<Vec<T>>,
    ) -> Outcome {
        for (role, input) in ROLES.into_iter().zip(inputs) {
            let actual = work(input).map_err(|error| failed(&what, role, &error))?;
            same_bits(&what, role, &actual, expected)?;
        }
        self.count_pass();
        Ok(())
    }

    /// The same for work that starts from the device alone.
    pub(crate) fn expect<T: Value>(
        &self,
        what: impl Display,
        expected: &[T],
        work: impl Fn(&Device) -> Result<Vec<T>>,
    ) -> Outcome {
        self.expect_from(what, &self.devices, expected, work)
    }

    /// Holds the device against the reference where no plain loop gives the bits, and gives the result.
    pub(crate) fn agree<T: Value>(
        &self,
        what: impl Display,
        work: impl Fn(&Device) -> Result<Vec<T>>,
    ) -> Outcome<Vec<T>> {
        let run = |side: usize| work(&self.devices[side]).map_err(|error| failed(&what, ROLES[side], &error));
        let actual = run(0)?;
        same_bits(&what, "the device, against the reference,", &actual, &run(1)?)?;
        self.count_pass();
        Ok(actual)
    }

    /// Holds a result of the device alone against its bits, where running the reference too would cost too much.
    pub(crate) fn same<T: Value>(&self, what: impl Display, actual: &[T], expected: &[T]) -> Outcome {
        same_bits(&what, ROLES[0], actual, expected)?;
        self.count_pass();
        Ok(())
    }

    /// A NaN is never close.
    pub(crate) fn close(&self, what: impl Display, actual: f64, exact: f64, tolerance: f64) -> Outcome {
        if (actual - exact).abs() <= tolerance {
            self.count_pass();
            return Ok(());
        }
        Err(Fault(format!("{what}: {actual:e} is not within {tolerance:e} of {exact:e}")))
    }
}

fn failed(what: &dyn Display, role: &str, error: &twinpath_core::Error) -> Fault {
    Fault(format!("{what}: {role} failed: {error:?}"))
}

fn same_bits<T: Value>(what: &dyn Display, role: &str, actual: &[T], expected: &[T]) -> Outcome {
    if actual.len() != expected.len() {
        return Err(Fault(format!("{what}: {role} gave {} elements, not {}", actual.len(), expected.len())));
    }
    let mut wrong = (0..actual.len()).filter(|&index| !is_same(actual[index].into(), expected[index].into()));
    let Some(index) = wrong.next() else { return Ok(()) };
    let (own, right, count) = (show(actual[index].into()), show(expected[index].into()), 1 + wrong.count());
    Err(Fault(format!("{what}: at index {index} {role} gave {own}, not {right}; {count} of {} differ", actual.len())))
}

#[inline(always)]
fn is_same(left: Scalar, right: Scalar) -> bool {
    match (left, right) {
        (Scalar::CF32(a), Scalar::CF32(b)) => {
            is_same_real(a.re.into(), b.re.into()) && is_same_real(a.im.into(), b.im.into())
        }
        (Scalar::CF64(a), Scalar::CF64(b)) => {
            is_same_real(a.re.into(), b.re.into()) && is_same_real(a.im.into(), b.im.into())
        }
        _ => is_same_real(left, right),
    }
}

#[inline(always)]
fn is_same_real(left: Scalar, right: Scalar) -> bool {
    #[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
    let both_nan = || left != left && right != right;
    std::mem::discriminant(&left) == std::mem::discriminant(&right) && (bits_of(left) == bits_of(right) || both_nan())
}

/// The value, its type and its bits.
pub(crate) fn show(value: Scalar) -> String {
    if value.dtype().is_complex() {
        return format!("{value} ({})", value.dtype());
    }
    format!("{value} ({} {:#0width$x})", value.dtype(), bits_of(value), width = 2 + 2 * value.dtype().size())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(actual: &[f32], expected: &[f32]) -> Result<(), String> {
        same_bits(&"x", "it", actual, expected).map_err(|fault| fault.0)
    }

    #[test]
    fn a_nan_equals_any_nan_and_nothing_else() {
        assert!(compare(&[f32::NAN], &[f32::from_bits(0xFF80_0001)]).is_ok());
        assert!(compare(&[f32::NAN], &[1.0]).is_err());
        assert!(compare(&[f32::INFINITY], &[f32::NAN]).is_err());
    }

    #[test]
    fn the_sign_of_zero_counts() {
        let message = "x: at index 1 it gave -0.0 (f32 0x80000000), not 0.0 (f32 0x00000000); 1 of 2 differ";
        assert_eq!(compare(&[1.0, -0.0], &[1.0, 0.0]).unwrap_err(), message);
    }

    #[test]
    fn lengths_and_types_count() {
        assert!(compare(&[], &[1.0]).is_err());
        assert!(!is_same(Scalar::U8(1), Scalar::I8(1)));
    }
}
