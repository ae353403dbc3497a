//! The functions of complex numbers, and their arithmetic with real numbers.

use std::ops::{Add, Div, Mul, Sub};

use ndarray::{DimMax, Dimension, Ix0};
use num_complex::Complex;

use super::functions::{on_both, unary};
use super::operators::for_each_operand;
use super::{Expr, IntoExpr, Joined};
use crate::access::Access;
use crate::backend::{BinaryOp, UnaryOp};
use crate::graph::Graph;
use crate::{Array, ArrayBase, ArrayView, Component};

on_both! {[F: Component] F;
    /// Each element as a complex number.
    ///
    /// Within an expression it stays a real operand: `&z * x.to_complex()` takes two multiplications.
    fn to_complex[](self) -> Expr<'a, Complex<F>, D> {
        self.cast()
    }

    /// Complex numbers with these real parts and those imaginary parts.
    #[doc(alias = "complex")]
    fn with_imag[R: IntoExpr<'a, F>](self, imag: R) -> Expr<'a, Complex<F>, Joined<D, R::Dim>> where [D: DimMax<R::Dim>] {
        self.then(|graph| graph.compose(imag.into_expr().into_graph()?))
    }
}

on_both! {[F: Component] Complex<F>;
    /// The real part.
    fn real[](self) -> Expr<'a, F, D> {
        self.then(Graph::real_part)
    }

    /// The imaginary part.
    fn imag[](self) -> Expr<'a, F, D> {
        self.then(Graph::imag_part)
    }

    /// The conjugate.
    fn conj[](self) -> Expr<'a, Complex<F>, D> {
        self.then(Graph::conjugate)
    }

    /// The magnitude. It overflows only if the result does.
    fn abs[](self) -> Expr<'a, F, D> {
        self.then(|graph| graph.unary(UnaryOp::Abs))
    }

    /// 1 over each element.
    fn recip[](self) -> Expr<'a, Complex<F>, D> {
        self.powi(-1)
    }

    /// Each element to a complex power: `exp(exponent * ln(self))`.
    fn powc[R: IntoExpr<'a, Complex<F>>](self, exponent: R) -> Expr<'a, Complex<F>, Joined<D, R::Dim>>
    where [D: DimMax<R::Dim>] {
        self.binary(BinaryOp::Pow, exponent)
    }

    /// A whole power, by multiplications.
    fn powi[](self, exponent: i32) -> Expr<'a, Complex<F>, D> {
        self.then(|graph| graph.powi(exponent.into()))
    }
}

unary! {[F: Component] Complex<F>:
    /// The square root whose real part is not negative.
    sqrt Sqrt
    /// Each element over its magnitude, or 0.
    sign Sign
    /// Rounds each part to the nearest whole number, and from halfway to the even one.
    round Round
    /// e to the power of each element.
    exp Exp
    /// `exp(z) - 1`, accurate near 0.
    exp_m1 Expm1
    /// The natural logarithm, whose imaginary part is from -π to π.
    ln Log
    /// `ln(1 + z)`, accurate near 0.
    ln_1p Log1p
    /// The logarithm to base 2.
    log2 Log2
    /// The logarithm to base 10.
    log10 Log10
    /// The sine.
    sin Sin
    /// The cosine.
    cos Cos
    /// The tangent.
    tan Tan
    /// The inverse sine, whose real part is from -π/2 to π/2.
    asin Asin
    /// The inverse cosine, whose real part is from 0 to π.
    acos Acos
    /// The inverse tangent, whose real part is from -π/2 to π/2.
    atan Atan
    /// The hyperbolic sine.
    sinh Sinh
    /// The hyperbolic cosine.
    cosh Cosh
    /// The hyperbolic tangent.
    tanh Tanh
    /// The inverse hyperbolic sine, whose imaginary part is from -π/2 to π/2.
    asinh Asinh
    /// The inverse hyperbolic cosine, whose real part is not negative.
    acosh Acosh
    /// The inverse hyperbolic tangent, whose imaginary part is from -π/2 to π/2.
    atanh Atanh
}

fn real_operand<'a, F: Component>(value: F) -> Expr<'a, Complex<F>, Ix0> {
    Expr::new(Graph::scalar(value).cast(F::COMPLEX))
}

macro_rules! with_real {
    ([$($generics:tt)*] $complex:ty, $Trait:ident, $method:ident, $F:ty, $life:lifetime) => {
        #[allow(clippy::extra_unused_lifetimes, reason = "an owned array has no use for it")]
        impl<'a, D: Dimension, $($generics)*> $Trait<$F> for $complex {
            type Output = Expr<$life, Complex<$F>, D>;

            fn $method(self, right: $F) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Trait, real_operand(right))
            }
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "an owned array has no use for it")]
        impl<'a, D: Dimension, $($generics)*> $Trait<$complex> for $F {
            type Output = Expr<$life, Complex<$F>, D>;

            fn $method(self, right: $complex) -> Self::Output {
                real_operand(self).binary(BinaryOp::$Trait, right)
            }
        }
    };
    ($F:ty: $($Trait:ident $method:ident),+) => {$(
        for_each_operand!(with_real!($Trait, $method, $F, 'a) over Complex<$F>);
        with_real!([] Array<Complex<$F>, D>, $Trait, $method, $F, 'static);
    )+};
}

with_real!(f32: Add add, Sub sub, Mul mul, Div div);
with_real!(f64: Add add, Sub sub, Mul mul, Div div);
