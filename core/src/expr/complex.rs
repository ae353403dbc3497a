//! The functions of complex numbers, and their arithmetic with real numbers.

use std::ops::{Add, Div, Mul, Sub};

use ndarray::{DimMax, Dimension, Ix0};
use num_complex::Complex;

use super::functions::on_both;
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

    /// The square root whose real part is not negative.
    fn sqrt[](self) -> Expr<'a, Complex<F>, D> {
        self.unary(UnaryOp::Sqrt)
    }

    /// e to the power of each element.
    fn exp[](self) -> Expr<'a, Complex<F>, D> {
        self.unary(UnaryOp::Exp)
    }

    /// A whole power, by multiplications.
    fn powi[](self, exponent: i32) -> Expr<'a, Complex<F>, D> {
        self.then(|graph| graph.powi(exponent.into()))
    }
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
