//! Reductions of a whole array or expression to one value.

use ndarray::{Dimension, Ix0};

use crate::access::Access;
use crate::backend::order::Moments;
use crate::backend::{BinaryOp, Evaluation, Place};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::ShapeText;
use crate::{Array, ArrayBase, DType, Device, Element, Expr, IntoExpr, Number, Ordered, Scalar};

/// The descriptor of [`ComputeBackend::reduce`](crate::backend::ComputeBackend::reduce).
#[non_exhaustive]
pub struct Reduce<'a> {
    /// How to combine the values.
    pub op: ReduceOp,
    /// The values, as one row in C order. No input is a destination.
    pub evaluation: Evaluation<'a>,
    /// Where the result goes.
    pub destination: Place<'a>,
}

/// A way to combine values. The result has the values' type unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReduceOp {
    /// The sum: of f32, f64 or each part of complex values in the [`order`](crate::backend::order), or of i64 or u64, wrapping.
    Sum,
    /// The least by [`BinaryOp::Min`], of any ordered type but the halves.
    Min,
    /// The greatest by [`BinaryOp::Max`], of any ordered type but the halves.
    Max,
    /// What [`Moments::of`] gives for f32 or f64 values.
    Moments,
}

#[doc(hidden)]
impl Graph<'_> {
    /// The graph's type must already suit `op`.
    pub(crate) fn reduce<T, D>(&self, device: &Device, op: ReduceOp) -> Result<Array<T, D>> {
        let result = match op {
            ReduceOp::Moments => device.uninit(DType::F64, &[size_of::<Moments>() / size_of::<f64>()])?,
            _ => device.uninit(self.dtype(), &[])?,
        };
        let run = |evaluation: Evaluation<'_>| {
            device.backend().reduce(&Reduce { op, evaluation, destination: result.place() })
        };
        if matches!(op, ReduceOp::Min | ReduceOp::Max) || self.dtype().is_integer() {
            self.lower_as_stored(device, run)?;
        } else {
            self.lower(device, None, |evaluation, _| run(evaluation))?;
        }
        match op {
            _ if !self.shape().contains(&0) => Ok(result),
            ReduceOp::Sum => Graph::scalar(Scalar::U8(0).cast_to(self.dtype())).eval_on(device),
            _ => unreachable!("callers check that there are values"),
        }
    }

    /// The number of values, which must not be 0.
    pub(crate) fn count_for(&self, operation: &str) -> Result<usize> {
        match self.shape().iter().product() {
            0 => bail!(Empty, "{operation}: an array of shape {} has no elements", ShapeText(self.shape())),
            count => Ok(count),
        }
    }

    pub fn sum<T, D>(self, device: &Device) -> Result<Array<T, D>> {
        let dtype = self.dtype().sum_type();
        self.cast(dtype)?.reduce(device, ReduceOp::Sum)
    }

    /// `op` is `Min` or `Max`.
    pub fn extreme<T, D>(self, device: &Device, op: ReduceOp) -> Result<Array<T, D>> {
        let name = if op == ReduceOp::Min { "min" } else { "max" };
        self.check_ordered(name)?;
        self.count_for(name)?;
        let dtype = self.dtype();
        let wide = self.cast(dtype.arithmetic_type())?.reduce(device, op)?;
        if wide.dtype() == dtype { Ok(wide) } else { Graph::owned(wide).cast(dtype)?.eval() }
    }

    pub fn mean<T, D>(self, device: &Device) -> Result<Array<T, D>> {
        let (count, dtype) = (self.count_for("mean")?, self.dtype().mean_type());
        Graph::owned(self.cast(dtype)?.sum::<T, D>(device)?).shared_among(count as u64)?.eval()
    }

    /// The mean of `count` values, of which this is the sum.
    pub fn shared_among(self, count: u64) -> Result<Self> {
        // In f64, where a count past 2^24 is still exact.
        let dtype = self.dtype();
        let wide = if dtype.is_complex() { DType::CF64 } else { DType::F64 };
        self.cast(wide)?.binary(BinaryOp::Div, Graph::scalar(count as f64).cast(wide)?)?.cast(dtype)
    }
}

impl<'a, T, D> Expr<'a, T, D> {
    pub(crate) fn reduce_with<R>(self, reduce: impl FnOnce(Graph<'a>, &Device) -> Result<R>) -> Result<R> {
        let graph = self.into_graph()?;
        let device = graph.device()?.clone();
        reduce(graph, &device)
    }
}

/// Each reduction queues one pass and gives an array with no axes. [`item`](ArrayBase::item) waits for its value.
impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// The sum, or 0 for no elements. Halves add up in f32, integers in 64 bits, and a mask counts its trues.
    pub fn sum(self) -> Result<Array<T::Sum, Ix0>> {
        self.reduce_with(Graph::sum)
    }

    /// The mean. Integers are added up in f64. An error for no elements.
    pub fn mean(self) -> Result<Array<T::Mean, Ix0>> {
        self.reduce_with(Graph::mean)
    }

    /// The least element, or NaN if there is one. An error for no elements.
    pub fn min(self) -> Result<Array<T, Ix0>>
    where
        T: Ordered,
    {
        self.reduce_with(|graph, device| graph.extreme(device, ReduceOp::Min))
    }

    /// The greatest element, or NaN if there is one. An error for no elements.
    pub fn max(self) -> Result<Array<T, Ix0>>
    where
        T: Ordered,
    {
        self.reduce_with(|graph, device| graph.extreme(device, ReduceOp::Max))
    }

    /// The sum of the products with `other`, which has the same shape. Products are in the sum's type, and neither
    /// side is conjugated.
    pub fn dot(self, other: impl IntoExpr<'a, T>) -> Result<Array<T::Sum, Ix0>>
    where
        T: Number,
    {
        let (left, right) = (self.into_graph()?, other.into_expr().into_graph()?);
        if left.shape() != right.shape() {
            bail!(
                Shape,
                "dot: the shapes are {} and {}, and must be equal",
                ShapeText(left.shape()),
                ShapeText(right.shape())
            );
        }
        let products = left.cast(T::Sum::DTYPE)?.binary(BinaryOp::Mul, right.cast(T::Sum::DTYPE)?);
        Expr::<T::Sum, D>::new(products).reduce_with(Graph::sum)
    }
}

impl<S: Access, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// See [`Expr::sum`].
    pub fn sum(&self) -> Result<Array<T::Sum, Ix0>> {
        self.into_expr().sum()
    }

    /// See [`Expr::mean`].
    pub fn mean(&self) -> Result<Array<T::Mean, Ix0>> {
        self.into_expr().mean()
    }

    /// See [`Expr::min`].
    pub fn min(&self) -> Result<Array<T, Ix0>>
    where
        T: Ordered,
    {
        self.into_expr().min()
    }

    /// See [`Expr::max`].
    pub fn max(&self) -> Result<Array<T, Ix0>>
    where
        T: Ordered,
    {
        self.into_expr().max()
    }

    /// See [`Expr::dot`].
    pub fn dot<'a>(&'a self, other: impl IntoExpr<'a, T>) -> Result<Array<T::Sum, Ix0>>
    where
        T: Number,
    {
        self.into_expr().dot(other)
    }
}
