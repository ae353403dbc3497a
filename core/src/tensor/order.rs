//! Sorting, searching and counting.

use super::node::Tensor;
use super::operand::{Operand, device_of};
use super::promotion::result_type;
use crate::error::{Result, bail};
use crate::graph::{Graph, Reduction};
use crate::ir::{BinaryOp, CompareOp};
use crate::layout::ShapeText;
use crate::sort::Runs;
use crate::{Axes, DType, Order, Side};

/// Up to this many candidates, comparing with each is quicker than a search.
const MOST_COMPARED: usize = 8;

impl Tensor {
    /// A copy that is sorted along an axis, stably.
    pub fn sort(&self, axis: isize, order: Order) -> Result<Self> {
        Self::now([self], |[values], device| values.sort(axis.into(), order, device))
    }

    /// The indices that would [`sort`](Self::sort) it.
    pub fn argsort(&self, axis: isize, order: Order) -> Result<Self> {
        Self::now([self], |[values], device| values.argsort(axis.into(), order, device))
    }

    /// The first `k` of a [`sort`](Self::sort) and of its [`argsort`](Self::argsort).
    pub fn top_k(&self, k: usize, axis: isize, order: Order) -> Result<[Self; 2]> {
        Self::now_on(&[self], |mut values, device| {
            Ok(values.remove(0).top_k(axis.into(), k, order, device)?.map(Self::from))
        })
    }

    /// Some quantiles over some axes, along a new first axis.
    pub fn quantiles(&self, qs: &[f64], axes: &Axes) -> Result<Self> {
        let quantiles = Self::now([self], |[values], device| values.quantiles("quantile", axes, qs, device))?;
        if self.dtype().is_float() { quantiles.cast(self.dtype()) } else { Ok(quantiles) }
    }

    /// For each value, the index at which it would go into this sorted vector.
    pub fn searchsorted(&self, values: impl Into<Operand>, side: Side) -> Result<Self> {
        if self.ndim() != 1 {
            bail!(Shape, "searchsorted: the sorted array needs one axis, not the shape {}", ShapeText(self.shape()));
        }
        let values = values.into();
        let dtype = result_type([(self.dtype(), false), values.typing()]);
        Self::now([&self.cast(dtype)?, &values.placed(self.device(), dtype)?], |[sorted, values], device| {
            sorted.check_ordered("searchsorted")?;
            let (sorted, shape) = (sorted.stored(device)?, values.shape().to_vec());
            Graph::searchsorted(sorted.view(), values.cast(dtype)?, side)?
                .cast(DType::I64)?
                .stretched(&shape)
                .eval_on(device)
        })
    }

    /// For each of the values, whether it is among the candidates.
    pub fn isin(values: Operand, candidates: Operand) -> Result<Self> {
        let both = [values, candidates];
        let (device, dtype) = (device_of("isin", &both)?, result_type(both.iter().map(Operand::typing)));
        let (values, candidates) = (both[0].placed(device, dtype)?, both[1].placed(device, dtype)?.flattened()?);
        if dtype.is_complex() || candidates.len() <= MOST_COMPARED {
            return values
                .expand_dims(&[-1])?
                .compare(CompareOp::Equal, candidates)?
                .reduce(Reduction::Any, &(-1).into());
        }
        let sorted = candidates.sort(0, Order::Rising)?;
        let places = sorted.searchsorted(&values, Side::Left)?.binary(BinaryOp::Min, sorted.len() as i64 - 1)?;
        sorted.take(&places, 0)?.compare(CompareOp::Equal, values)
    }

    /// The distinct values, rising, of which each NaN is one. It waits for the device.
    pub fn unique(&self) -> Result<Self> {
        Self::now([self], |[values], device| Runs::of(values, false, false, device)?.values())
    }

    /// Those, and how often each occurs.
    pub fn unique_counts(&self) -> Result<[Self; 2]> {
        Self::now_on(&[self], |mut values, device| {
            let runs = Runs::of(values.remove(0), false, false, device)?;
            Ok([runs.values()?.into(), runs.counts()?.into()])
        })
    }

    /// Those, where each occurs first, the index among them of each element, and how often each occurs.
    pub fn unique_all(&self) -> Result<[Self; 4]> {
        Self::now_on(&[self], |mut values, device| {
            let runs = Runs::of(values.remove(0), false, true, device)?;
            Ok([
                runs.values()?.into(),
                runs.firsts()?.into(),
                runs.inverse(self.shape())?.into(),
                runs.counts()?.into(),
            ])
        })
    }

    /// How often each number from 0 occurs, or the sum of its weights.
    pub fn bincount(&self, weights: Option<&Self>, min_len: usize) -> Result<Self> {
        if !self.dtype().is_integer() && self.dtype() != DType::Bool {
            bail!(Type, "bincount takes integers, not {}", self.dtype());
        }
        match weights {
            Some(weights) => {
                Self::now([self, &weights.cast(weights.dtype().mean_type())?], |[numbers, weights], device| {
                    weights.check_ordered("bincount")?;
                    numbers.bincount(Some(weights), min_len, device)
                })
            }
            None => Self::now([self], |[numbers], device| numbers.bincount(None, min_len, device)),
        }
    }

    /// The counts and the edges of equal bins, over a range or else over all values.
    pub fn histogram(&self, bins: usize, range: Option<[f64; 2]>) -> Result<[Self; 2]> {
        Self::now_on(&[self], |mut values, device| {
            let histogram = values.remove(0).histogram(bins, range, device)?;
            Ok([histogram.counts.into(), Self::from(device.adopt(histogram.edges)?).cast(self.dtype().mean_type())?])
        })
    }

    /// The counts between edges.
    pub fn histogram_between(&self, edges: &[f64]) -> Result<Self> {
        Self::now([self], |[values], device| Ok(values.histogram_between(edges, device)?.counts.into_any()))
    }
}
