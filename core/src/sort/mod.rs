//! Sorting, and what is built on order.

mod order;
mod quantile;
mod search;
mod unique;

use ndarray::Dimension;

pub use self::order::Order;
pub use self::search::Side;
pub(crate) use self::unique::Runs;
pub use self::unique::Unique;
use crate::access::Access;
use crate::backend::{BinaryOp, Ranking, Sort};
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView, Array, ArrayBase, Axis, DType, Device, Expr, IntoExpr, Ordered, s};

/// The first few of a long row are among the first few of its chunks of this many.
const CHUNK: usize = 1024;
const MOST_OF_CHUNK: usize = CHUNK / 8;

on_both! {[T: Ordered] T;
    /// A copy that is sorted along an axis.
    fn sort[](self, axis: impl Into<Axis>, order: Order) -> Result<Array<T, D>> {
        self.on_its_device(|graph, device| graph.sort(axis.into(), order, device)).map(Array::retyped)
    }

    /// The indices that would [`sort`](Self::sort) along an axis.
    fn argsort[](self, axis: impl Into<Axis>, order: Order) -> Result<Array<i64, D>> {
        self.on_its_device(|graph, device| graph.argsort(axis.into(), order, device)).map(Array::retyped)
    }

    /// The first `k` of a [`sort`](Self::sort) and of its [`argsort`](Self::argsort). `Falling` gives the greatest.
    #[doc(alias = "topk", alias = "partition")]
    fn top_k[](self, axis: impl Into<Axis>, k: usize, order: Order) -> Result<(Array<T, D>, Array<i64, D>)> {
        let [values, indices] = self.on_its_device(|graph, device| graph.top_k(axis.into(), k, order, device))?;
        Ok((values.retyped(), indices.retyped()))
    }
}

/// Values and indices, where each was asked for.
type Sorted = [Option<AnyArray>; 2];

#[doc(hidden)]
impl Graph<'_> {
    pub fn sort(self, axis: Axis, order: Order, device: &Device) -> Result<AnyArray> {
        let [values, _] = self.sorted("sort", axis, None, order, [true, false], device)?;
        Ok(values.expect("they were asked for"))
    }

    pub fn argsort(self, axis: Axis, order: Order, device: &Device) -> Result<AnyArray> {
        let [_, indices] = self.sorted("argsort", axis, None, order, [false, true], device)?;
        Ok(indices.expect("they were asked for"))
    }

    pub(crate) fn top_k(self, axis: Axis, k: usize, order: Order, device: &Device) -> Result<[AnyArray; 2]> {
        Ok(self
            .sorted("top_k", axis, Some(k), order, [true; 2], device)?
            .map(|part| part.expect("both were asked for")))
    }

    fn sorted(
        self,
        name: &str,
        axis: Axis,
        kept: Option<usize>,
        order: Order,
        wants: [bool; 2],
        device: &Device,
    ) -> Result<Sorted> {
        self.check_ordered(name)?;
        let axis = axis.of(name, self.shape())?;
        let (len, kept) = (self.shape()[axis], kept.unwrap_or(self.shape()[axis]));
        if kept > len {
            bail!(
                OutOfRange,
                "{name}: k is {kept}, but axis {axis} of shape {} has {len} elements",
                ShapeText(self.shape())
            );
        }
        let rows = self.with_last(1 << axis)?;
        let stored = rows.packed(device)?;
        let sort = if (1..=MOST_OF_CHUNK).contains(&kept) && len > 4 * CHUNK { by_chunks } else { sort_rows };
        let [values, indices] = sort(&stored.view(), kept, order, wants).map_err(|error| error.context(name))?;
        drop(stored);
        let back = |part: Option<AnyArray>| part.map(|part| part.with_last_at(axis)).transpose();
        Ok([back(values)?, back(indices)?])
    }
}

/// The rows are contiguous.
fn sort_rows(rows: &AnyView<'_>, kept: usize, order: Order, wants: [bool; 2]) -> Result<Sorted> {
    let (device, mut shape) = (rows.device(), Shape::from_slice(rows.shape()));
    let len = std::mem::replace(shape.last_mut().expect("rows have an axis"), kept);
    let part = |is_wanted: bool, dtype| is_wanted.then(|| device.uninit(dtype, &shape)).transpose();
    let sorted: Sorted = [part(wants[0], rows.dtype())?, part(wants[1], DType::I64)?];
    if !shape.contains(&0) {
        let [values, indices] = sorted.each_ref().map(|part| part.as_ref().map(|part| part.place()));
        let ranking = Ranking::new(rows.dtype(), order == Order::Falling);
        device.backend().sort(&Sort {
            rows: rows.len() / len,
            len,
            kept,
            ranking,
            source: rows.place(),
            values,
            indices,
        })?;
    }
    Ok(sorted)
}

/// Candidates keep the order of their chunks, so the result is still stable.
fn by_chunks(rows: &AnyView<'_>, kept: usize, order: Order, _: [bool; 2]) -> Result<Sorted> {
    let (device, mut shape) = (rows.device(), Shape::from_slice(rows.shape()));
    let len = std::mem::replace(shape.last_mut().expect("rows have an axis"), kept);
    let (matrix, count) = (rows.reshape((rows.len() / len, len))?, rows.len() / len);
    let (chunks, rest) = (len / CHUNK, len % CHUNK);
    let first = |graph: Graph<'_>| graph.top_k(Axis::from(-1), kept, order, device);
    let whole = matrix.layout.with_axes(&[(count, len as isize), (chunks, CHUNK as isize), (CHUNK, 1)]);
    let [best, within] = first(Graph::view(matrix.view_as::<crate::Untyped, ndarray::IxDyn>(whole)))?;
    let best = best.into_shape((count, chunks * kept))?;
    let [values, picks] = first(Graph::owned(crate::concat(1, &[best.view(), matrix.slice(s![.., len - rest..])?])?))?;

    let pick = Graph::owned(picks);
    let (chunk, slot) = (pick.clone().by(BinaryOp::Div, kept as i64)?, pick.clone().by(BinaryOp::Rem, kept as i64)?);
    let in_chunk = Graph::load(within.view(), vec![Graph::coordinate(&[count, 1], 0)?, chunk.clone(), slot])?;
    let of_chunk = chunk.by(BinaryOp::Mul, CHUNK as i64)?.binary(BinaryOp::Add, in_chunk)?;
    let of_rest = pick.clone().by(BinaryOp::Add, (chunks * (CHUNK - kept)) as i64)?;
    let is_of_chunk = pick.is(crate::backend::CompareOp::Less, (chunks * kept) as i64)?;
    let indices: AnyArray = is_of_chunk.select(of_chunk, of_rest)?.eval_on(device)?;
    Ok([Some(values.into_shape(&shape[..])?), Some(indices.into_shape(&shape[..])?)])
}
