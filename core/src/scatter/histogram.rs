//! Counting by whole number, and by range of values.

use ndarray::Dimension;

use crate::access::Access;
use crate::backend::{BinaryOp, CompareOp};
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::{Axes, Graph, Reduction};
use crate::layout::{ShapeText, broadcasts_to};
use crate::{AnyArray, Array, ArrayBase, DType, Device, Expr, Float, Integer, IntoExpr, Ordered, Scalar, Side, Vector};

/// The counts of values between edges.
#[derive(Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// Bin `i` has the values from `edges[i]` to below `edges[i + 1]`. The last has that edge too.
    pub counts: Vector<i64>,
    /// One more than the bins.
    pub edges: Vec<f64>,
}

on_both! {[T: Integer] T;
    /// How often each number from 0 occurs, up to the greatest or to `min_len` numbers. It waits for the device.
    fn bincount[](self, min_len: usize) -> Result<Vector<i64>> {
        self.on_its_device(|numbers, device| numbers.bincount(None, min_len, device)).map(Array::retyped)
    }

    /// As [`bincount`](Self::bincount), but adds up a weight for each element, as [`scatter_add`](ArrayBase::scatter_add) does.
    fn bincount_weighted[W: Float](self, weights: impl IntoExpr<'a, W>, min_len: usize) -> Result<Vector<W::Sum>> {
        let weights = weights.into_expr().into_graph()?;
        self.on_its_device(|numbers, device| numbers.bincount(Some(weights), min_len, device)).map(Array::retyped)
    }
}

fn bins_for(numbers: &Graph<'_>, min_len: usize, device: &Device) -> Result<usize> {
    if numbers.shape().contains(&0) {
        return Ok(min_len);
    }
    // A negative number becomes a huge one.
    let greatest: AnyArray =
        numbers.clone().cast(DType::U64)?.reduce(Reduction::Max, &Axes::from(..))?.eval_on(device)?;
    if let Ok(greatest) = i64::try_from(greatest.item()?.cast::<u64>()) {
        return Ok(min_len.max(greatest as usize + 1));
    }
    let (number, at) = numbers.first_outside(1 << 63, device)?.expect("one is that large");
    bail!(OutOfRange, "bincount: {number} at position {at} names no bin")
}

on_both! {[T: Ordered] T;
    /// NumPy's histogram in equal bins over `[low, high]`, or else from the least value to the greatest, which it waits
    /// for. NaNs and values outside count nowhere. The edges are rounded to f32 for f32 and halves.
    fn histogram[](self, bins: usize, range: Option<[f64; 2]>) -> Result<Histogram> {
        self.on_its_device(|values, device| values.histogram(bins, range, device))
    }

    /// A [`histogram`](Self::histogram) between edges that never fall.
    fn histogram_between[](self, edges: &[f64]) -> Result<Histogram> {
        self.on_its_device(|values, device| values.histogram_between(edges, device))
    }
}

impl Graph<'_> {
    pub(crate) fn bincount(self, weights: Option<Self>, min_len: usize, device: &Device) -> Result<AnyArray> {
        if let Some(weights) = weights.as_ref().filter(|weights| !broadcasts_to(weights.shape(), self.shape())) {
            let (weights, numbers) = (ShapeText(weights.shape()), ShapeText(self.shape()));
            bail!(Shape, "bincount: weights of shape {weights} do not fit numbers of shape {numbers}");
        }
        let (bins, numbers) = (bins_for(&self, min_len, device)?, self.cast(DType::I64)?);
        let Some(weights) = weights else {
            return Graph::owned(numbers.count_in_bins(bins, device)?).cast(DType::I64)?.eval();
        };
        let dtype = weights.dtype().sum_type();
        numbers.sums_of_bins(weights, &[bins], device)?.by(BinaryOp::Add, 0.0)?.cast(dtype)?.eval_on(device)
    }

    pub(crate) fn histogram_between(self, edges: &[f64], device: &Device) -> Result<Histogram> {
        if edges.len() < 2 {
            bail!(InvalidArgument, "histogram: a bin takes two edges, but there are {}", edges.len());
        }
        if let Some(at) =
            (1..edges.len()).find(|&at| edges[at - 1].partial_cmp(&edges[at]).is_none_or(|order| order.is_gt()))
        {
            bail!(
                InvalidArgument,
                "histogram: edges must never fall, but {} at position {at} follows {}",
                edges[at],
                edges[at - 1]
            );
        }
        self.clone().cast(self.dtype())?.cast(DType::F64)?.count_between(edges.to_vec(), false, device)
    }

    #[doc(hidden)]
    pub fn histogram(self, bins: usize, range: Option<[f64; 2]>, device: &Device) -> Result<Histogram> {
        self.check_ordered("histogram")?;
        if bins == 0 || i32::try_from(bins).is_err() {
            bail!(InvalidArgument, "histogram: the bins must number from 1 to {}, not {bins}", i32::MAX);
        }
        let dtype = self.dtype().mean_type();
        let values = self.clone().cast(self.dtype())?.cast(dtype)?;
        let [mut low, mut high] = range.map_or_else(|| values.bounds(device), Ok)?;
        if !(low <= high && (high - low).is_finite()) {
            bail!(InvalidArgument, "histogram: the range {low} to {high} must be finite, and must not fall");
        }
        if low == high {
            (low, high) = (low - 0.5, high + 0.5);
        }
        // NumPy works in the precision of its bounds, which is the values' own unless a range is given.
        let rounded = |value: f64, dtype| Scalar::F64(value).cast_to(dtype).cast::<f64>();
        let own = |value: f64| rounded(value, if range.is_some() { DType::F64 } else { dtype });
        let (low, high) = (own(low), own(high));
        let step = own(own(high - low) / bins as f64);
        let mut edges = crate::backend::HostBuffer::zeroed_vec::<f64>(bins + 1)?;
        for (index, edge) in edges.iter_mut().enumerate() {
            *edge = rounded(if index == bins { high } else { own(own(index as f64 * step) + low) }, dtype);
        }
        if !(edges.is_sorted_by(|a, b| a < b) && edges[0].is_finite() && edges[bins].is_finite()) {
            bail!(
                InvalidArgument,
                "histogram: {dtype} cannot cut the range {low} to {high} into {bins} bins; take fewer, or cast to f64"
            );
        }
        let rounding = if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let is_even =
            step > 32.0 * rounding * low.abs().max(high.abs()) && (1e-30..1e30).contains(&step) && high - low < 1e30;
        values.count_between(edges, is_even, device)
    }

    /// The least and the greatest float that is not NaN, or 0 and 1.
    fn bounds(&self, device: &Device) -> Result<[f64; 2]> {
        let is_number = self.clone().compare(CompareOp::Equal, self.clone())?;
        let bound = |reduction: Reduction| -> Result<f64> {
            let numbers = is_number.clone().select(self.clone(), Graph::scalar(reduction.of_nothing(self.dtype())))?;
            let bound: AnyArray = numbers.reduce(reduction, &Axes::from(..))?.eval_on(device)?;
            bound.item().map(Scalar::cast)
        };
        let bounds =
            if self.shape().contains(&0) { [1.0, 0.0] } else { [bound(Reduction::Min)?, bound(Reduction::Max)?] };
        Ok(if bounds[0] > bounds[1] { [0.0, 1.0] } else { bounds })
    }

    /// The values are floats that hold the edges. If those are even, arithmetic finds the nearest to each value.
    fn count_between(self, edges: Vec<f64>, are_even: bool, device: &Device) -> Result<Histogram> {
        use BinaryOp::{Add, And, Min, Mul, Sub};
        let (bins, first, last) = (edges.len() - 1, edges[0], edges[edges.len() - 1]);
        let table = match self.dtype() {
            DType::F64 => device.upload(&edges)?.into_any(),
            _ => device.adopt(edges.iter().map(|&edge| edge as f32).collect::<Vec<_>>())?.into_any(),
        };
        let is_inside = self
            .clone()
            .is(CompareOp::GreaterEqual, first)?
            .binary(And, self.clone().is(CompareOp::LessEqual, last)?)?;
        let bin = if are_even {
            let nearest =
                self.clone().by(Sub, first)?.by(Mul, bins as f64 / (last - first))?.by(Add, 0.5)?.cast(DType::I32)?;
            let is_below = self.compare(CompareOp::Less, Graph::load(table.view(), vec![nearest.clone()])?)?;
            nearest.binary(Sub, is_below.cast(DType::I32)?)?
        } else {
            Graph::searchsorted(table.view(), self, Side::Right)?.by(Sub, 1)?
        };
        let outside = Graph::scalar(Scalar::I8(-1).cast_to(bin.dtype()));
        let counts = is_inside.select(bin.by(Min, bins as u64 - 1)?, outside)?.count_in_bins(bins, device)?;
        Ok(Histogram { counts: Graph::owned(counts).cast(DType::I64)?.eval_on(device)?, edges })
    }
}
