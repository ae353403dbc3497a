//! The variance, and all statistics in one pass.

use std::mem::offset_of;

use ndarray::{Dimension, Ix0};

use crate::access::Access;
use crate::backend::order::Moments;
use crate::backend::{BinaryOp, CompareOp, ReduceOp};
use crate::graph::Graph;
use crate::{Array, ArrayBase, DType, Device, Expr, IntoExpr, Ordered, Result, Vector};

/// The statistics of an array, computed in f64. NaNs are counted and left out.
///
/// Where no element is left, the sum is 0 and the other figures are NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The number of elements that are not NaN.
    pub count: u64,
    /// The number of NaNs.
    pub nan: u64,
    /// The least element.
    pub min: f64,
    /// The greatest element.
    pub max: f64,
    /// The sum.
    pub sum: f64,
    /// The mean.
    pub mean: f64,
    /// The mean of the squared deviations from the mean.
    pub variance: f64,
}

impl Stats {
    /// The square root of the variance.
    pub fn std(&self) -> f64 {
        self.variance.sqrt()
    }
}

/// The index of a field in the array that a reduction to moments gives.
macro_rules! field {
    ($name:ident) => {
        offset_of!(Moments, $name) / size_of::<f64>()
    };
}

impl Graph<'_> {
    fn moments(self, device: &Device) -> Result<Vector<f64>> {
        // f32 holds these exactly, and is quicker to compare.
        let fits_f32 = self.dtype() == DType::F32 || self.dtype().size() <= 2;
        self.cast(if fits_f32 { DType::F32 } else { DType::F64 })?.reduce(device, ReduceOp::Moments)
    }

    fn variance<T, D>(self, device: &Device) -> Result<Array<T, D>> {
        let (len, dtype) = (Graph::scalar(self.count_for("variance")? as f64), self.dtype().mean_type());
        let moments = self.moments(device)?;
        let variance = Graph::view(moments.index_axis(0, field!(squares))?).binary(BinaryOp::Div, len.clone())?;
        let has_no_nan = Graph::view(moments.index_axis(0, field!(count))?).compare(CompareOp::Equal, len)?;
        has_no_nan.select(variance, Graph::scalar(f64::NAN))?.cast(dtype)?.eval()
    }

    fn stats(self, device: &Device) -> Result<Stats> {
        self.check_ordered("stats")?;
        let len = self.shape().iter().product::<usize>() as u64;
        let nothing =
            Stats { count: 0, nan: len, min: f64::NAN, max: f64::NAN, sum: 0.0, mean: f64::NAN, variance: f64::NAN };
        if len == 0 {
            // Nothing runs, but arrays of two devices are still a mistake.
            return self.lower(device, None, |_, _| Ok(())).map(|()| nothing);
        }
        let moments = self.moments(device)?.into_vec()?;
        let (count, sum) = (moments[field!(count)], moments[field!(sum)]);
        if count == 0.0 {
            return Ok(nothing);
        }
        Ok(Stats {
            count: count as u64,
            nan: len - count as u64,
            min: moments[field!(min)],
            max: moments[field!(max)],
            sum,
            mean: sum / count,
            variance: moments[field!(squares)] / count,
        })
    }
}

impl<T: Ordered, D: Dimension> Expr<'_, T, D> {
    /// The variance, dividing by n, computed in f64. NaN if an element is; an error for no elements.
    pub fn variance(self) -> Result<Array<T::Mean, Ix0>> {
        self.reduce_with(Graph::variance)
    }
}

impl<T, D: Dimension> Expr<'_, T, D> {
    /// Computes all the statistics in one pass, and waits for them.
    pub fn stats(self) -> Result<Stats> {
        self.reduce_with(Graph::stats)
    }
}

impl<S: Access, T: Ordered, D: Dimension> ArrayBase<S, T, D> {
    /// See [`Expr::variance`].
    pub fn variance(&self) -> Result<Array<T::Mean, Ix0>> {
        self.into_expr().variance()
    }
}

impl<S: Access, T, D: Dimension> ArrayBase<S, T, D> {
    /// See [`Expr::stats`].
    pub fn stats(&self) -> Result<Stats> {
        self.into_expr().stats()
    }
}
