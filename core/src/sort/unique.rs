//! The distinct values of an array.

use ndarray::Dimension;

use super::Order;
use crate::access::Access;
use crate::expr::on_both;
use crate::graph::Graph;
use crate::{Array, ArrayBase, Expr, IntoExpr, Ordered, Result, Vector, coordinate, s};

/// What [`unique_all`](Expr::unique_all) finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T, D> {
    /// The distinct values, rising.
    pub values: Vector<T>,
    /// How often each occurs.
    pub counts: Vector<i64>,
    /// Where each occurs first, counted in C order.
    pub indices: Vector<i64>,
    /// For each element, the index of its value in `values`.
    pub inverse: Array<i64, D>,
}

on_both! {[T: Ordered] T;
    /// The distinct values, rising. As in NumPy, all NaNs count as one, and so do both zeros. It waits for the device.
    fn unique[](self) -> Result<Vector<T>> {
        let sorted = self.flat()?.sort(0, Order::Rising)?;
        sorted.masked(starts_of_runs(&sorted)?)
    }

    /// The [`unique`](Self::unique) values, and how often each occurs.
    #[doc(alias = "value_counts")]
    fn unique_counts[](self) -> Result<(Vector<T>, Vector<i64>)> {
        let sorted = self.flat()?.sort(0, Order::Rising)?;
        let is_start = starts_of_runs(&sorted)?;
        Ok((sorted.masked(&is_start)?, lengths_of_runs(&is_start)?))
    }

    /// The [`unique`](Self::unique) values, with their counts, their first indices and the inverse.
    #[doc(alias = "unique_inverse", alias = "factorize")]
    fn unique_all[](self) -> Result<Unique<T, D>> {
        let shape = self.shape()?.to_vec();
        let (sorted, order) = self.flat()?.top_k(0, shape.iter().product(), Order::Rising)?;
        let is_start = starts_of_runs(&sorted)?;
        let runs = is_start.cumsum(0)?;
        let number = Graph::view(runs.view()).by(crate::backend::BinaryOp::Sub, 1)?;
        let inverse = Graph::view(order.view()).add_to_bins(number, order.len(), order.device())?;
        let inverse = Graph::owned(inverse.into_shape(shape)?).cast(crate::DType::I64)?.eval()?;
        Ok(Unique { values: sorted.masked(&is_start)?, counts: lengths_of_runs(&is_start)?, indices: order.masked(&is_start)?, inverse })
    }
}

impl<'a, T, D> Expr<'a, T, D> {
    fn flat(self) -> Result<Expr<'a, T, ndarray::Ix1>> {
        self.on_its_device(Graph::flattened).map(|graph| Expr::new(Ok(graph)))
    }
}

fn starts_of_runs<T: Ordered>(sorted: &Vector<T>) -> Result<Vector<bool>> {
    let mut is_start = sorted.device().full(sorted.len(), true)?;
    if sorted.len() > 1 {
        let (earlier, later) = (sorted.slice(s![..-1])?, sorted.slice(s![1..])?);
        is_start.slice_mut(s![1..])?.assign(earlier.not_equal(&later) & earlier.equal(&earlier))?;
    }
    Ok(is_start)
}

fn lengths_of_runs(is_start: &Vector<bool>) -> Result<Vector<i64>> {
    let starts = coordinate(is_start.len(), 0).masked(is_start)?;
    let next = coordinate(starts.len(), 0) + 1;
    (next.clone().less(starts.len() as i64).select(starts.at([next]), is_start.len() as i64) - &starts).eval()
}
