//! Reductions over axes, which are expressions themselves.

use std::marker::PhantomData;

use ndarray::{Dimension, IxDyn};

use crate::access::Access;
use crate::expr::on_both;
use crate::graph::{Axes, Reduction};
use crate::{ArrayBase, Element, Expr, Float, IntoExpr, Ordered};

/// Values that are about to be reduced [`over`](Expr::over) some axes. Each method gives an expression of `Out` axes.
///
/// Each result has the bits that the same reduction of its values alone has, whatever the layout, and whether it is
/// evaluated by itself or within a larger expression.
#[must_use = "this computes nothing until it is reduced and evaluated"]
pub struct Over<'a, T, D, Out = IxDyn> {
    pub(crate) values: Expr<'a, T, D>,
    pub(crate) axes: Axes,
    result: PhantomData<fn() -> Out>,
}

on_both! {[T] T;
    /// Names the axes of a reduction: `x.over(1).sum()`, `x.over([0, 2]).max()`, `x.over(..).mean()`.
    #[doc(alias = "sum_axis", alias = "mean_axis", alias = "reduce")]
    fn over[](self, axes: impl Into<Axes>) -> Over<'a, T, D> {
        Over { values: self, axes: axes.into(), result: PhantomData }
    }
}

on_both! {[T: Float] T;
    /// `exp(x)` over its sum along some axes. The greatest value is subtracted first, so nothing overflows.
    fn softmax[](self, axes: impl Into<Axes>) -> Expr<'a, T, D> {
        self.then(|graph| graph.softmax(&axes.into()))
    }

    /// The logarithm of [`softmax`](Self::softmax), which stays finite where that rounds to 0.
    fn log_softmax[](self, axes: impl Into<Axes>) -> Expr<'a, T, D> {
        self.then(|graph| graph.log_softmax(&axes.into()))
    }

    /// `(x - mean) / sqrt(variance + epsilon)` along some axes. Multiply by weights and add biases in the same pass.
    fn layer_norm[](self, axes: impl Into<Axes>, epsilon: f64) -> Expr<'a, T, D> {
        self.then(|graph| graph.layer_norm(&axes.into(), epsilon))
    }
}

impl<'a, T, D> Over<'a, T, D> {
    /// Leaves the axes in the result with a length of 1, so that it broadcasts against the values.
    #[doc(alias = "keepdims")]
    pub fn keep(self) -> Over<'a, T, D, D> {
        Over { values: self.values, axes: self.axes.kept(true), result: PhantomData }
    }
}

impl<'a, T, D, Out> Over<'a, T, D, Out> {
    pub(super) fn reduce<U>(self, reduction: Reduction) -> Expr<'a, U, Out> {
        self.values.then(|graph| graph.reduce(reduction, &self.axes))
    }
}

impl<'a, T: Element, D, Out> Over<'a, T, D, Out> {
    /// The sum, or 0 for no values. Halves add up in f32, integers in 64 bits, and a mask counts its trues.
    pub fn sum(self) -> Expr<'a, T::Sum, Out> {
        self.reduce(Reduction::Sum)
    }

    /// The product, or 1 for no values. Floats are multiplied in f64, and integers in 64 bits.
    #[doc(alias = "prod")]
    pub fn product(self) -> Expr<'a, T::Sum, Out> {
        self.reduce(Reduction::Product)
    }

    /// The mean. Integers are added up in f64. An error for no values.
    pub fn mean(self) -> Expr<'a, T::Mean, Out> {
        self.reduce(Reduction::Mean)
    }

    /// Whether some value is not zero or false.
    pub fn any(self) -> Expr<'a, bool, Out> {
        self.reduce(Reduction::Any)
    }

    /// Whether no value is zero or false.
    pub fn all(self) -> Expr<'a, bool, Out> {
        self.reduce(Reduction::All)
    }
}

impl<'a, T: Ordered, D, Out> Over<'a, T, D, Out> {
    /// The least value, or NaN if there is one. An error for no values.
    pub fn min(self) -> Expr<'a, T, Out> {
        self.reduce(Reduction::Min)
    }

    /// The greatest value, or NaN if there is one. An error for no values.
    pub fn max(self) -> Expr<'a, T, Out> {
        self.reduce(Reduction::Max)
    }

    /// The first index of the value that [`min`](Self::min) gives, counted in the C order of the reduced axes.
    pub fn argmin(self) -> Expr<'a, i64, Out> {
        self.reduce(Reduction::ArgMin)
    }

    /// The first index of the value that [`max`](Self::max) gives, counted in the C order of the reduced axes.
    pub fn argmax(self) -> Expr<'a, i64, Out> {
        self.reduce(Reduction::ArgMax)
    }

    /// The variance of n values, computed in f64 and divided by n - `ddof`. NaN if that is not above 0, or if a value
    /// is NaN. An error for no values.
    #[doc(alias = "var")]
    pub fn variance(self, ddof: usize) -> Expr<'a, T::Mean, Out> {
        self.reduce(Reduction::Variance { ddof: ddof as f64 })
    }

    /// The square root of the [`variance`](Self::variance).
    pub fn std(self, ddof: usize) -> Expr<'a, T::Mean, Out> {
        self.reduce(Reduction::Std { ddof: ddof as f64 })
    }
}

impl<'a, T: Float, D, Out> Over<'a, T, D, Out> {
    /// `ln(sum(exp(x)))`, computed so that nothing overflows. -∞ for no values.
    pub fn logsumexp(self) -> Expr<'a, T, Out> {
        self.values.then(|graph| graph.logsumexp(&self.axes))
    }
}
