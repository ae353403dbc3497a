//! What each function that rounds should give, and how far a result is from that.

use std::f64::consts::LN_2;

use twinpath_core::DType;
use twinpath_core::backend::{BinaryOp, Function, UnaryOp};

use crate::precise::Precise;

pub(super) struct Reference {
    pub(super) function: Function,
    /// The most error, in units in the last place.
    pub(super) bound: f64,
    /// The C library's answer. It serves for f32, and for the special cases.
    rough: fn(f64, f64) -> f64,
    /// For operands that are finite, not 0, and inside the domain.
    fine: fn(Precise, Precise) -> Precise,
}

macro_rules! references {
    ($($Kind:ident($op:expr), $bound:literal, $rough:expr, $fine:expr;)+) => {
        &[$(Reference { function: Function::$Kind($op), bound: $bound, rough: $rough, fine: $fine }),+]
    };
}

pub(super) const REFERENCES: &[Reference] = {
    use BinaryOp::{Atan2, Hypot, LogAddExp, Pow};
    use UnaryOp::*;
    references! {
        Unary(Exp), 2.0, |x, _| x.exp(), |x, _| x.exp();
        Unary(Expm1), 2.0, |x, _| x.exp_m1(), |x, _| x.exp_m1();
        Unary(Sigmoid), 4.0, |x, _| 1.0 / (1.0 + (-x).exp()), |x, _| Precise::from(1.0) / ((-x).exp() + 1.0);
        Unary(Log), 2.0, |x, _| x.ln(), |x, _| x.ln();
        Unary(Log1p), 2.0, |x, _| x.ln_1p(), |x, _| x.ln_1p();
        Unary(Log2), 2.0, |x, _| x.log2(), |x, _| x.ln() / Precise::from(2.0).ln();
        Unary(Log10), 2.0, |x, _| x.log10(), |x, _| x.ln() / Precise::from(10.0).ln();
        Unary(Sin), 2.0, |x, _| x.sin(), |x, _| Precise::sin_cos(x.rounded()).0;
        Unary(Cos), 2.0, |x, _| x.cos(), |x, _| Precise::sin_cos(x.rounded()).1;
        Unary(Tan), 2.0, |x, _| x.tan(), |x, _| { let (sin, cos) = Precise::sin_cos(x.rounded()); sin / cos };
        Unary(Asin), 2.0, |x, _| x.asin(), |x, _| x.atan2((-x * x + 1.0).sqrt());
        Unary(Acos), 2.0, |x, _| x.acos(), |x, _| (-x * x + 1.0).sqrt().atan2(x);
        Unary(Atan), 2.0, |x, _| x.atan(), |x, _| x.atan();
        Unary(Sinh), 2.0, |x, _| x.sinh(), |x, _| x.sinh();
        Unary(Cosh), 2.0, |x, _| x.cosh(), |x, _| x.cosh();
        Unary(Tanh), 2.0, |x, _| x.tanh(), |x, _| x.sinh() / x.cosh();
        Unary(Asinh), 2.0, |x, _| libm::asinh(x), |x, _| x.asinh();
        Unary(Acosh), 2.0, |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, |x, _| (x * x - 1.0).sqrt().asinh();
        Unary(Atanh), 2.0, |x, _| libm::atanh(x), |x, _| (x.ln_1p() - (-x).ln_1p()) * 0.5;
        Unary(Erf), 2.0, |x, _| libm::erf(x), |x, _| x.erf();
        Unary(Erfc), 4.0, |x, _| libm::erfc(x), |x, _| x.erfc();
        Binary(Pow), 4.0, rough_pow, fine_pow;
        Binary(Atan2), 2.0, f64::atan2, Precise::atan2;
        Binary(Hypot), 2.0, |x, y| quiet(x).hypot(quiet(y)), |x, y| (x * x + y * y).sqrt();
        Binary(LogAddExp), 2.0, rough_ln_add_exp, fine_ln_add_exp;
    }
};

/// C leaves open whether a signalling NaN gives way, as a quiet one does in pow(1, NaN) and hypot(inf, NaN).
fn quiet(x: f64) -> f64 {
    if x.is_nan() { f64::NAN } else { x }
}

fn rough_pow(x: f64, y: f64) -> f64 {
    quiet(x).powf(quiet(y))
}

fn fine_pow(x: Precise, y: Precise) -> Precise {
    let size = (x.abs().ln() * y).exp();
    if x.is_negative() && y.rounded() % 2.0 != 0.0 { -size } else { size }
}

fn rough_ln_add_exp(x: f64, y: f64) -> f64 {
    if x == y { x + LN_2 } else { x.max(y) + (-(x - y).abs()).exp().ln_1p() }
}

fn fine_ln_add_exp(x: Precise, y: Precise) -> Precise {
    (if (x - y).is_negative() { y } else { x }) + (-(x - y).abs()).exp().ln_1p()
}

impl Reference {
    /// The error of a result in units in the last place, and the nearest f64 to the right one. The error is never
    /// NaN, and is infinite for a wrong sign, a wrong NaN, or a wrong answer where the right one is infinite.
    pub(super) fn error(&self, dtype: DType, [x, y]: [f64; 2], actual: f64) -> (f64, f64) {
        let rough = (self.rough)(x, y);
        // Where the terms of logaddexp cancel, the last place is that of the greater operand.
        let floor = if self.function == Function::Binary(BinaryOp::LogAddExp) { x.max(y).abs() } else { 0.0 };
        if actual.is_nan() || rough.is_nan() {
            return (if actual.is_nan() == rough.is_nan() { 0.0 } else { f64::INFINITY }, rough);
        }
        if rough.is_infinite() {
            return (if actual == rough { 0.0 } else { f64::INFINITY }, rough);
        }
        if floor == 0.0 && actual.is_sign_negative() != rough.is_sign_negative() {
            return (f64::INFINITY, rough);
        }
        if dtype == DType::F32 {
            // Infinity counts as the float after the greatest.
            let beyond = f64::from_bits((1023 + 128) << 52);
            let size = rough.abs().max(floor).clamp(f32::MIN_POSITIVE.into(), f32::MAX.into());
            let place = f64::from_bits(size.to_bits() >> 52 << 52) * f64::from(f32::EPSILON);
            return ((actual.clamp(-beyond, beyond) - rough.clamp(-beyond, beyond)).abs() / place, rough);
        }
        let is_ordinary = [x, y].iter().all(|operand| operand.is_finite() && *operand != 0.0);
        let exact = if is_ordinary { (self.fine)(x.into(), y.into()) } else { rough.into() };
        let actual = match actual.is_finite() {
            true => Precise::from(actual),
            false => Precise::from(actual.signum()).times_two_to(1024),
        };
        let binade = exact.binade().max(Precise::from(floor.max(f64::MIN_POSITIVE)).binade());
        ((actual - exact).abs().times_two_to(52 - binade).rounded(), exact.rounded())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(dtype: DType, x: f64, actual: f64) -> f64 {
        let hypot = REFERENCES.iter().find(|known| known.function == Function::Binary(BinaryOp::Hypot)).unwrap();
        hypot.error(dtype, [x, 5e-324], actual).0
    }

    #[test]
    fn errors_count_in_the_last_place() {
        assert_eq!(error(DType::F32, 1.0, 1.0_f32.next_up().into()), 1.0);
        assert_eq!(error(DType::F32, f32::from_bits(3).into(), 0.0), 3.0);
        assert_eq!(error(DType::F32, f32::MAX.into(), f64::INFINITY), 1.0);
        assert_eq!(error(DType::F32, 1e300, f64::INFINITY), 0.0);
        assert_eq!(error(DType::F64, 2.0, 2.0_f64.next_up()), 1.0);
        assert_eq!(error(DType::F64, 2.0, 2.0_f64.next_down()), 0.5);
    }

    #[test]
    fn special_values_must_be_exact() {
        for (x, actual) in [(1.0, f64::NAN), (f64::NAN, 1.0), (0.0, -0.0), (f64::INFINITY, f32::MAX.into())] {
            assert_eq!(error(DType::F32, x, actual), f64::INFINITY);
        }
    }
}
