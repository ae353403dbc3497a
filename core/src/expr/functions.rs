//! The elementwise functions. Arrays have each of them too, so `a.sqrt()` starts an expression.

use ndarray::{DimMax, Dimension};

use super::{Expr, IntoExpr, Joined};
use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use crate::graph::Graph;
use crate::{ArrayBase, Component, Element, Float, Integer, Number, Ordered, Real};

impl<'a, T, D> Expr<'a, T, D> {
    pub(super) fn unary(self, op: UnaryOp) -> Self {
        self.then(|graph| graph.unary(op))
    }

    pub(super) fn binary<E>(self, op: BinaryOp, right: impl IntoExpr<'a, T>) -> Expr<'a, T, E> {
        self.then(|graph| graph.binary(op, right.into_expr().into_graph()?))
    }

    fn compare<E>(self, op: CompareOp, right: impl IntoExpr<'a, T>) -> Expr<'a, bool, E> {
        self.then(|graph| graph.compare(op, right.into_expr().into_graph()?))
    }
}

/// Defines each method on [`Expr`], and on arrays as the start of an expression.
macro_rules! on_both {
    ([$($generics:tt)*] $T:ty; $(
        $(#[$doc:meta])*
        fn $name:ident[$($own:tt)*]($this:ident $(, $argument:ident: $Argument:ty)*) -> $Output:ty
        $(where [$($bounds:tt)+])? $body:block
    )+) => {
        impl<'a, D: Dimension, $($generics)*> Expr<'a, $T, D> {$(
            $(#[$doc])*
            pub fn $name<$($own)*>($this $(, $argument: $Argument)*) -> $Output $(where $($bounds)+)? $body
        )+}

        impl<S: Access, D: Dimension, $($generics)*> ArrayBase<S, $T, D> {$(
            $(#[$doc])*
            #[allow(clippy::needless_lifetimes, reason = "most of these methods name it")]
            pub fn $name<'a, $($own)*>(&'a self $(, $argument: $Argument)*) -> $Output $(where $($bounds)+)? {
                self.into_expr().$name($($argument),*)
            }
        )+}
    };
}
pub(crate) use on_both;

macro_rules! unary {
    ($generics:tt $T:ty: $($(#[$doc:meta])* $name:ident $Op:ident)+) => {
        on_both! {$generics $T; $(
            $(#[$doc])*
            fn $name[](self) -> Expr<'a, $T, D> { self.unary(UnaryOp::$Op) }
        )+}
    };
}
pub(super) use unary;

macro_rules! composite {
    ($generics:tt $T:ty => $Output:ty: $($(#[$doc:meta])* $name:ident $Op:ident)+) => {
        on_both! {$generics $T; $(
            $(#[$doc])*
            fn $name[](self) -> Expr<'a, $Output, D> {
                self.then(|graph| Graph::apply(Function::Composite(Composite::$Op), [graph]))
            }
        )+}
    };
}

macro_rules! binary {
    ($Family:ident, $build:ident, $Ops:ident -> $Output:ty: $($(#[$doc:meta])* $name:ident $Op:ident)+) => {
        on_both! {[T: $Family] T; $(
            $(#[$doc])*
            fn $name[R: IntoExpr<'a, T>](self, other: R) -> Expr<'a, $Output, Joined<D, R::Dim>> where [D: DimMax<R::Dim>] {
                self.$build($Ops::$Op, other)
            }
        )+}
    };
}

unary! {[T: Real] T:
    /// The magnitude. For the least signed integer it wraps to itself.
    abs Abs
    /// -1, 0 or 1, and NaN for NaN.
    #[doc(alias = "signum")]
    sign Sign
}

unary! {[T: Float] T:
    /// The square root.
    sqrt Sqrt
    /// e to the power of each element.
    exp Exp
    /// `exp(x) - 1`, accurate near 0.
    #[doc(alias = "expm1")]
    exp_m1 Expm1
    /// The natural logarithm.
    #[doc(alias = "log")]
    ln Log
    /// `ln(1 + x)`, accurate near 0.
    #[doc(alias = "log1p")]
    ln_1p Log1p
    /// The logarithm to base 2.
    log2 Log2
    /// The logarithm to base 10.
    log10 Log10
    /// The sine, of radians.
    sin Sin
    /// The cosine, of radians.
    cos Cos
    /// The tangent, of radians.
    tan Tan
    /// The inverse sine, from -π/2 to π/2.
    asin Asin
    /// The inverse cosine, from 0 to π.
    acos Acos
    /// The inverse tangent, from -π/2 to π/2.
    atan Atan
    /// The hyperbolic sine.
    sinh Sinh
    /// The hyperbolic cosine.
    cosh Cosh
    /// The hyperbolic tangent.
    tanh Tanh
    /// The inverse hyperbolic sine.
    asinh Asinh
    /// The inverse hyperbolic cosine.
    acosh Acosh
    /// The inverse hyperbolic tangent.
    atanh Atanh
    /// The error function.
    erf Erf
    /// `1 - erf(x)`, accurate for large x.
    erfc Erfc
    /// The logistic function, 1 / (1 + exp(-x)).
    sigmoid Sigmoid
    /// Rounds down.
    floor Floor
    /// Rounds up.
    ceil Ceil
    /// Rounds towards 0.
    trunc Trunc
    /// Rounds to the nearest whole number. From halfway it goes to the even one, as NumPy does and `f32::round` does not.
    #[doc(alias = "round_ties_even")]
    round Round
}

composite! {[T: Number] T => T:
    /// Each element times itself.
    square Square
}

composite! {[T: Float] T => T:
    /// 1 over each element.
    #[doc(alias = "reciprocal")]
    recip Reciprocal
}

composite! {[T: Number] T => bool:
    /// Whether each element, or a part of it, is NaN.
    is_nan IsNan
    /// Whether each element, or a part of it, is infinite.
    #[doc(alias = "isinf")]
    is_infinite IsInf
    /// Whether each element is neither infinite nor NaN.
    is_finite IsFinite
}

composite! {[T: Float] T => bool:
    /// Whether the sign bit is set, as it is in -0.
    #[doc(alias = "signbit")]
    is_sign_negative SignBit
}

binary! {Float, binary, BinaryOp -> T:
    /// Each element to a power. [`powi`](Self::powi) is faster for a small whole one.
    powf Pow
    /// The angle of the point whose y is `self` and whose x is `other`, from -π to π.
    atan2 Atan2
    /// The root of the sum of the squares. It overflows only if the result does.
    hypot Hypot
    /// `ln(exp(self) + exp(other))`. It overflows only if the result does.
    #[doc(alias = "logaddexp")]
    ln_add_exp LogAddExp
    /// The size of each element with the sign of `other`.
    copysign CopySign
}

binary! {Component, binary, BinaryOp -> T:
    /// The neighbour of each element in the direction of `other`.
    #[doc(alias = "nextafter")]
    next_after NextAfter
}

binary! {Integer, binary, BinaryOp -> T:
    /// Each element to a power, wrapping. A negative power drops the fraction.
    pow Pow
}

binary! {Real, binary, BinaryOp -> T:
    /// The quotient, rounded down, as Python's `//`. The operator `%` gives what is left, with the sign of `other`.
    #[doc(alias = "floor_divide")]
    div_floor FloorDiv
}

binary! {Ordered, binary, BinaryOp -> T:
    /// The lesser at each position: NaN if either is, and -0 before 0.
    minimum Min
    /// The greater at each position: NaN if either is, and 0 before -0.
    maximum Max
}

binary! {Element, compare, CompareOp -> bool:
    /// `==` at each position.
    equal Equal
    /// `!=` at each position.
    not_equal NotEqual
}

binary! {Ordered, compare, CompareOp -> bool:
    /// `<` at each position.
    less Less
    /// `<=` at each position.
    less_equal LessEqual
    /// `>` at each position.
    greater Greater
    /// `>=` at each position.
    greater_equal GreaterEqual
}

/// The number of axes that three operands broadcast to.
type Joined3<D, E, F> = Joined<Joined<D, E>, F>;

on_both! {[T: Ordered] T;
    /// The maximum with `low`, then the minimum with `high`.
    #[doc(alias = "clamp")]
    fn clip[A: IntoExpr<'a, T>, B: IntoExpr<'a, T>](self, low: A, high: B) -> Expr<'a, T, Joined3<D, A::Dim, B::Dim>>
    where [D: DimMax<A::Dim>, Joined<D, A::Dim>: DimMax<B::Dim>] {
        self.maximum(low).minimum(high)
    }
}

on_both! {[T: Float] T;
    /// A whole power, by multiplications.
    fn powi[](self, exponent: i32) -> Expr<'a, T, D> {
        self.then(|graph| graph.powi(exponent.into()))
    }

    /// `self * factor + addend`, rounded once. Nothing else is ever fused.
    #[doc(alias = "fma")]
    fn mul_add[A: IntoExpr<'a, T>, B: IntoExpr<'a, T>](self, factor: A, addend: B) -> Expr<'a, T, Joined3<D, A::Dim, B::Dim>>
    where [D: DimMax<A::Dim>, Joined<D, A::Dim>: DimMax<B::Dim>] {
        self.then(|graph| graph.mul_add(factor.into_expr().into_graph()?, addend.into_expr().into_graph()?))
    }
}

on_both! {[] bool;
    /// `if_true` where this mask is true, and `if_false` elsewhere.
    #[doc(alias = "where")]
    fn select[T: Element, A: IntoExpr<'a, T>, B: IntoExpr<'a, T>](self, if_true: A, if_false: B)
        -> Expr<'a, T, Joined3<D, A::Dim, B::Dim>>
    where [D: DimMax<A::Dim>, Joined<D, A::Dim>: DimMax<B::Dim>] {
        self.then(|graph| graph.select(if_true.into_expr().into_graph()?, if_false.into_expr().into_graph()?))
    }
}

on_both! {[T] T;
    /// Converts each element, as [`cast`](crate::cast) does.
    fn cast[U: Element](self) -> Expr<'a, U, D> {
        self.then(|graph| graph.cast(U::DTYPE))
    }
}
