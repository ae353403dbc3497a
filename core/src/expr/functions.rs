//! The elementwise functions. Arrays have each of them too, so `a.sqrt()` starts an expression.

use ndarray::{DimMax, Dimension};

use super::{Expr, IntoExpr, Joined};
use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp, UnaryOp};
use crate::{ArrayBase, Element, Float, Ordered, Real};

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
            pub fn $name<'a, $($own)*>(&'a self $(, $argument: $Argument)*) -> $Output $(where $($bounds)+)? {
                self.into_expr().$name($($argument),*)
            }
        )+}
    };
}
pub(super) use on_both;

macro_rules! unary {
    ($Family:ident: $($(#[$doc:meta])* $name:ident $Op:ident)+) => {
        on_both! {[T: $Family] T; $(
            $(#[$doc])*
            fn $name[](self) -> Expr<'a, T, D> { self.unary(UnaryOp::$Op) }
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

unary! {Real:
    /// The magnitude. For the least signed integer it wraps to itself.
    abs Abs
}

unary! {Float:
    /// The square root.
    sqrt Sqrt
    /// e to the power of each element.
    exp Exp
    /// The natural logarithm.
    #[doc(alias = "log")]
    ln Log
    /// The sine, of radians.
    sin Sin
    /// The cosine, of radians.
    cos Cos
    /// The hyperbolic tangent.
    tanh Tanh
    /// The logistic function, 1 / (1 + exp(-x)).
    sigmoid Sigmoid
    /// Rounds down.
    floor Floor
    /// Rounds up.
    ceil Ceil
}

binary! {Float, binary, BinaryOp -> T:
    /// Each element to a power. [`powi`](Self::powi) is faster for a whole one, and has the same bits everywhere.
    powf Pow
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

    /// Whether each element is NaN.
    fn is_nan[](self) -> Expr<'a, bool, D> {
        self.clone().compare(CompareOp::NotEqual, self)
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
