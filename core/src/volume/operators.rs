//! Lets `&volume` stand wherever `&array` can.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use half::{bf16, f16};
use ndarray::{DimMax, Dimension, Ix3};
use num_complex::Complex;

use super::Volume;
use crate::{Array, Bits, Expr, Integer, IntoExpr, Number};

impl<'a, T> IntoExpr<'a, T> for &'a Volume<T> {
    type Dim = Ix3;

    fn into_expr(self) -> Expr<'a, T, Ix3> {
        self.view().into_expr()
    }
}

macro_rules! unary {
    ($Trait:ident $method:ident $Family:ident) => {
        impl<'a, T: $Family> $Trait for &'a Volume<T> {
            type Output = Expr<'a, T, Ix3>;

            fn $method(self) -> Self::Output {
                self.into_expr().$method()
            }
        }
    };
}

macro_rules! binary {
    ($Family:ident $elements:tt: $($Trait:ident $method:ident),+) => {$(
        impl<'a, T: $Family, R: IntoExpr<'a, T>> $Trait<R> for &'a Volume<T>
        where
            Ix3: DimMax<R::Dim>,
        {
            type Output = Expr<'a, T, <Ix3 as DimMax<R::Dim>>::Output>;

            fn $method(self, right: R) -> Self::Output {
                self.into_expr().$method(right)
            }
        }

        impl<'a, T: $Family, D: Dimension + DimMax<Ix3>> $Trait<&'a Volume<T>> for Array<T, D> {
            type Output = Expr<'a, T, <D as DimMax<Ix3>>::Output>;

            fn $method(self, right: &'a Volume<T>) -> Self::Output {
                self.into_expr().$method(right)
            }
        }

        binary!(@number_first $elements $Trait $method);
    )+};
    (@number_first [$($T:ty),+] $Trait:ident $method:ident) => {$(
        impl<'a> $Trait<&'a Volume<$T>> for $T {
            type Output = Expr<'a, $T, Ix3>;

            fn $method(self, right: &'a Volume<$T>) -> Self::Output {
                self.into_expr().$method(right)
            }
        }
    )+};
}

macro_rules! complex_with_real {
    ($F:ty: $($Trait:ident $method:ident),+) => {$(
        impl<'a> $Trait<$F> for &'a Volume<Complex<$F>> {
            type Output = Expr<'a, Complex<$F>, Ix3>;

            fn $method(self, right: $F) -> Self::Output {
                self.view().$method(right)
            }
        }

        impl<'a> $Trait<&'a Volume<Complex<$F>>> for $F {
            type Output = Expr<'a, Complex<$F>, Ix3>;

            fn $method(self, right: &'a Volume<Complex<$F>>) -> Self::Output {
                self.$method(right.view())
            }
        }
    )+};
}

complex_with_real!(f32: Add add, Sub sub, Mul mul, Div div);
complex_with_real!(f64: Add add, Sub sub, Mul mul, Div div);
unary!(Neg neg Number);
unary!(Not not Bits);
binary!(Number [u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>]: Add add, Sub sub, Mul mul, Div div);
binary!(Bits [bool, u8, u16, u32, u64, i8, i16, i32, i64]: BitAnd bitand, BitOr bitor, BitXor bitxor);
binary!(Integer [u8, u16, u32, u64, i8, i16, i32, i64]: Shl shl, Shr shr);
