//! All statistics in one pass.

use ndarray::Dimension;

use crate::access::Access;
use crate::backend::order::Moments;
use crate::expr::on_both;
use crate::graph::{Graph, moment_type};
use crate::ir::Fold;
use crate::{ArrayBase, DType, Expr, IntoExpr, Result, Vector, plan};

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

on_both! {[T] T;
    /// Computes all the statistics in one pass, and waits for them.
    fn stats[](self) -> Result<Stats> {
        stats(self.into_graph()?)
    }
}

fn stats(values: Graph<'_>) -> Result<Stats> {
    values.check_ordered("stats")?;
    let (device, len) = (values.device()?.clone(), values.shape().iter().product::<usize>() as u64);
    let nothing =
        Stats { count: 0, nan: len, min: f64::NAN, max: f64::NAN, sum: 0.0, mean: f64::NAN, variance: f64::NAN };
    if len == 0 {
        return plan::check_devices(&device, &values).map(|()| nothing);
    }
    let dtype = moment_type(values.dtype());
    let moments: Vector<f64> = device.uninit(DType::F64, &[size_of::<Moments>() / size_of::<f64>()])?;
    plan::store_moments(&device, &values.cast(dtype)?.fold(Fold::Moments, |_| true, false)?, moments.place())?;
    let [count, min, max, sum, _, squares] = moments.into_vec()?[..] else { unreachable!("moments have six fields") };
    if count == 0.0 {
        return Ok(nothing);
    }
    Ok(Stats {
        count: count as u64,
        nan: len - count as u64,
        min,
        max,
        sum,
        mean: sum / count,
        variance: squares / count,
    })
}
