//! Rust's operators on expressions, arrays and numbers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use half::{bf16, f16};
use ndarray::{DimMax, Dimension};
use num_complex::Complex;

use super::{Expr, IntoExpr, Joined};
use crate::access::Access;
use crate::backend::{BinaryOp, UnaryOp};
use crate::{Array, ArrayBase, ArrayView, Bits, Integer, Number, Real};

/// Calls a macro once for each type that can stand on an operator's left, after the generics that it needs.
macro_rules! for_each_operand {
    ($callback:ident!($($arguments:tt)*) over $T:ty) => {
        $callback!([] Expr<'a, $T, D>, $($arguments)*);
        $callback!([] &Expr<'a, $T, D>, $($arguments)*);
        $callback!([] ArrayView<'a, $T, D>, $($arguments)*);
        $callback!([S: Access] &'a ArrayBase<S, $T, D>, $($arguments)*);
    };
}
pub(super) use for_each_operand;

macro_rules! unary {
    ([$($generics:tt)*] $operand:ty, $Op:ident, $method:ident, $Family:ident) => {
        impl<'a, T: $Family, D: Dimension, $($generics)*> $Op for $operand {
            type Output = Expr<'a, T, D>;

            fn $method(self) -> Self::Output {
                self.into_expr().unary(UnaryOp::$Op)
            }
        }
    };
    ($Op:ident, $method:ident, $Family:ident) => {
        for_each_operand!(unary!($Op, $method, $Family) over T);

        impl<T: $Family, D: Dimension> $Op for Array<T, D> {
            type Output = Expr<'static, T, D>;

            fn $method(self) -> Self::Output {
                self.into_expr().unary(UnaryOp::$Op)
            }
        }
    };
}

macro_rules! binary {
    ([$($generics:tt)*] $left:ty, $Trait:ident, $method:ident, $Op:ident, $Family:ident) => {
        impl<'a, T: $Family, D: Dimension + DimMax<R::Dim>, R: IntoExpr<'a, T>, $($generics)*> $Trait<R> for $left {
            type Output = Expr<'a, T, Joined<D, R::Dim>>;

            fn $method(self, right: R) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }
    };
}

/// An owned array on the left has no lifetime to give the result, so each type on its right needs its own impl.
macro_rules! owned_first {
    ([$($generics:tt)*] $right:ty, $Trait:ident, $method:ident, $Op:ident, $Family:ident) => {
        impl<'a, T: $Family, D: Dimension, E: Dimension + DimMax<D>, $($generics)*> $Trait<$right> for Array<T, E> {
            type Output = Expr<'a, T, Joined<E, D>>;

            fn $method(self, right: $right) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }
    };
    ($Trait:ident, $method:ident, $Op:ident, $Family:ident) => {
        for_each_operand!(owned_first!($Trait, $method, $Op, $Family) over T);

        impl<T: $Family, D: Dimension, E: Dimension + DimMax<D>> $Trait<Array<T, D>> for Array<T, E> {
            type Output = Expr<'static, T, Joined<E, D>>;

            fn $method(self, right: Array<T, D>) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }

        impl<T: $Family, D: Dimension> $Trait<T> for Array<T, D> {
            type Output = Expr<'static, T, D>;

            fn $method(self, right: T) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }
    };
}

macro_rules! number_first {
    ([$($generics:tt)*] $right:ty, $Trait:ident, $method:ident, $Op:ident, $T:ty) => {
        impl<'a, D: Dimension, $($generics)*> $Trait<$right> for $T {
            type Output = Expr<'a, $T, D>;

            fn $method(self, right: $right) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }
    };
    ($Trait:ident, $method:ident, $Op:ident, $T:ty) => {
        for_each_operand!(number_first!($Trait, $method, $Op, $T) over $T);

        impl<D: Dimension> $Trait<Array<$T, D>> for $T {
            type Output = Expr<'static, $T, D>;

            fn $method(self, right: Array<$T, D>) -> Self::Output {
                self.into_expr().binary(BinaryOp::$Op, right)
            }
        }
    };
}

macro_rules! operators {
    ($Family:ident $elements:tt: $($Trait:ident $method:ident $Op:ident),+) => {$(
        for_each_operand!(binary!($Trait, $method, $Op, $Family) over T);
        owned_first!($Trait, $method, $Op, $Family);
        operators!(@number_first $elements $Trait $method $Op);
    )+};
    (@number_first [$($T:ty),+] $Trait:ident $method:ident $Op:ident) => {$(
        number_first!($Trait, $method, $Op, $T);
    )+};
}

unary!(Neg, neg, Number);
unary!(Not, not, Bits);
operators!(Number [u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64, Complex<f32>, Complex<f64>]: Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(Real [u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64]: Rem rem Rem);
operators!(Bits [bool, u8, u16, u32, u64, i8, i16, i32, i64]: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(Integer [u8, u16, u32, u64, i8, i16, i32, i64]: Shl shl Shl, Shr shr Shr);
