//! Reductions and running totals with NumPy's types, and the functions of rows.

use super::node::Tensor;
use super::operand::Number;
use crate::error::Result;
use crate::graph::{Graph, Reduction};
use crate::ir::{BinaryOp, CompareOp};
use crate::{Axes, Axis, DType};

/// Unlike in typed arrays, bools count in i64, and a half's result is a half.
fn result_type(reduction: Reduction, values: DType) -> DType {
    match (reduction.result_type(values), values) {
        (DType::U64, DType::Bool) => DType::I64,
        (DType::F32, DType::F16 | DType::BF16) => values,
        (dtype, _) => dtype,
    }
}

impl Tensor {
    /// Reduces over some axes. The mean and the variance of no values are NaN.
    pub fn reduce(&self, reduction: Reduction, axes: &Axes) -> Result<Self> {
        let (axes, dtype) = (axes.clone(), result_type(reduction, self.dtype()));
        if self.is_empty() && matches!(reduction, Reduction::Mean | Reduction::Variance { .. } | Reduction::Std { .. })
        {
            return self.reduce(Reduction::Sum, &axes)?.cast(dtype)?.binary(BinaryOp::Mul, f64::NAN);
        }
        Self::defer([self], move |[values]| values.reduce(reduction, &axes)?.cast(dtype))
    }

    /// The same of the values as another type, which the result has too.
    pub fn reduce_as(&self, reduction: Reduction, axes: &Axes, dtype: Option<DType>) -> Result<Self> {
        dtype.map_or_else(
            || self.reduce(reduction, axes),
            |dtype| self.cast(dtype)?.reduce(reduction, axes)?.cast(dtype),
        )
    }

    /// The number of values that are not zero.
    pub fn count_nonzero(&self, axes: &Axes) -> Result<Self> {
        self.cast(DType::Bool)?.reduce(Reduction::Sum, axes)
    }

    /// The running sums, or else products, along an axis. With `has_initial` they start with that of no values.
    pub fn cumulative(&self, is_sum: bool, axis: isize, dtype: Option<DType>, has_initial: bool) -> Result<Self> {
        let reduction = if is_sum { Reduction::Sum } else { Reduction::Product };
        let values = self.cast(dtype.unwrap_or(self.dtype()))?;
        let totals = Self::now([&values], |[values], device| values.scan(reduction, axis.into(), device))?;
        let totals = totals.cast(dtype.unwrap_or(result_type(reduction, self.dtype())))?;
        if !has_initial {
            return Ok(totals);
        }
        let mut shape = self.shape().to_vec();
        shape[Axis::from(axis).of("cumulative", self.shape())?] = 1;
        Self::concat(&[Self::full(self.device(), &shape, Number::Bool(!is_sum), totals.dtype())?, totals], axis)
    }

    /// The differences of neighbours along an axis, taken `times` times.
    pub fn diff(&self, axis: isize, times: usize) -> Result<Self> {
        let axis = Axis::from(axis).of("diff", self.shape())?;
        (0..times.min(self.shape()[axis])).try_fold(self.astype(self.dtype())?, |values, _| {
            let len = values.shape()[axis];
            let (later, earlier) = (values.narrowed(axis, 1..len), values.narrowed(axis, 0..len - 1));
            match self.dtype() {
                DType::Bool => later.compare(CompareOp::NotEqual, earlier),
                _ => later.binary(BinaryOp::Sub, earlier),
            }
        })
    }

    /// `exp(x)` over its sum along some axes.
    pub fn softmax(&self, axes: &Axes) -> Result<Self> {
        self.of_rows(axes, Graph::softmax)
    }

    /// The logarithm of [`softmax`](Self::softmax).
    pub fn log_softmax(&self, axes: &Axes) -> Result<Self> {
        self.of_rows(axes, Graph::log_softmax)
    }

    /// `ln(sum(exp(x)))` over some axes.
    pub fn logsumexp(&self, axes: &Axes) -> Result<Self> {
        self.of_rows(axes, Graph::logsumexp)
    }

    /// `(x - mean) / sqrt(variance + epsilon)` along some axes.
    pub fn layer_norm(&self, axes: &Axes, epsilon: f64) -> Result<Self> {
        self.of_rows(axes, move |values, axes| values.layer_norm(axes, epsilon))
    }

    fn of_rows(
        &self,
        axes: &Axes,
        function: impl Fn(Graph<'static>, &Axes) -> Result<Graph<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (axes, dtype) = (axes.clone(), result_type(Reduction::Mean, self.dtype()));
        Self::defer([self], move |[values]| function(values.cast(dtype)?, &axes)?.cast(dtype))
    }
}
