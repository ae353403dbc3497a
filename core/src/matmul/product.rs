//! A product as the backend gets it: broadcast, with its batch merged, and cut into leaves.

use crate::backend::order::LEAF;
use crate::backend::{Accumulation, BinaryOp, MatMul, StridedPlace};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::Fold;
use crate::layout::{Layout, Shape, ShapeText, Strides, broadcast_shapes};
use crate::plan::{Merged, Operands};
use crate::{AnyArray, AnyView, ArrayViewMut, DType, Scalar, Untyped};

/// A product whose leaves' totals would take more is done in parts.
const MOST_SCRATCH_BYTES: usize = 256 << 20;

type Destination<'a> = ArrayViewMut<'a, Untyped>;

/// Two factors of one type that fit each other. A vector has become a row on the left, or a column on the right.
#[derive(Clone)]
pub(super) struct Product<'a> {
    factors: [AnyView<'a>; 2],
    are_vectors: [bool; 2],
    /// The batch, the rows and the columns.
    shape: Shape,
    is_ordered: bool,
}

impl<'a> Product<'a> {
    pub(super) fn new(left: AnyView<'a>, right: AnyView<'a>, wants_fastest: bool) -> Result<Self> {
        let shapes = [&left, &right].map(|factor| Shape::from_slice(factor.shape()));
        let [first, second] = shapes.each_ref().map(|shape| ShapeText(shape));
        if shapes.iter().any(|shape| shape.is_empty()) {
            bail!(Shape, "matmul: each factor needs an axis, but the shapes are {first} and {second}; scale with `*`");
        }
        let (mut factors, are_vectors) = ([left, right], shapes.each_ref().map(|shape| shape.len() == 1));
        (0..2).filter(|&side| are_vectors[side]).for_each(|side| insert_axis(&mut factors[side].layout, side));
        let [(left_batch, [rows, inner]), (right_batch, [others, columns])] = factors.each_ref().map(matrices);
        if inner != others {
            bail!(Shape, "matmul: the inner sizes of {first} and {second} must be equal, but are {inner} and {others}");
        }
        let Some(mut shape) = broadcast_shapes(left_batch, right_batch) else {
            bail!(
                Shape,
                "matmul: the batches of {first} and {second} do not broadcast; before the last two axes, lengths must be \
                 equal or 1"
            );
        };
        shape.extend([rows, columns]);
        let device = factors[0].device();
        device.check_same(factors[1].device(), "matmul")?;
        let is_ordered = !device.backend().reorders_products(factors[0].dtype(), wants_fastest);
        Ok(Self { factors, are_vectors, shape, is_ordered })
    }

    pub(super) fn eval(&self) -> Result<AnyArray> {
        let mut result = self.factors[0].device().uninit(self.dtype(), &self.result_shape())?;
        self.store(result.view_mut(), None).map(|()| result)
    }

    /// Overwrites the destination, or adds `scale` times the product to it.
    pub(super) fn store(&self, mut destination: Destination<'_>, scale: Option<Scalar>) -> Result<()> {
        self.factors[0].device().check_same(destination.device(), "matmul")?;
        if destination.shape() != &self.result_shape()[..] {
            let (product, own) = (self.result_shape(), ShapeText(destination.shape()));
            bail!(Shape, "matmul: the product is {}, but the destination is {own}", ShapeText(&product));
        }
        let zero = Scalar::U8(0).cast_to(self.dtype());
        if destination.is_empty() || self.inner() == 0 || scale == Some(zero) {
            return if scale.is_some() { Ok(()) } else { destination.store(Graph::scalar(zero), None) };
        }
        let first_axis = self.shape.len() - 2;
        (0..2)
            .filter(|&side| self.are_vectors[side])
            .for_each(|side| insert_axis(&mut destination.layout, first_axis + side));
        self.in_parts(destination, scale)
    }

    fn dtype(&self) -> DType {
        self.factors[0].dtype().sum_type()
    }

    fn inner(&self) -> usize {
        matrices(&self.factors[0]).1[1]
    }

    fn leaves(&self) -> usize {
        if self.is_ordered { self.inner().div_ceil(LEAF) } else { 1 }
    }

    fn result_shape(&self) -> Shape {
        let is_kept = |axis: usize| (axis + 2).checked_sub(self.shape.len()).is_none_or(|side| !self.are_vectors[side]);
        (0..self.shape.len()).filter(|&axis| is_kept(axis)).map(|axis| self.shape[axis]).collect()
    }

    fn in_parts(&self, mut destination: Destination<'_>, scale: Option<Scalar>) -> Result<()> {
        let (rank, dtype, leaves) = (self.shape.len(), self.dtype(), self.leaves());
        let runs_forward = self.is_ordered || destination.strides()[rank - 2..].iter().all(|&stride| stride >= 0);
        let lies_along =
            |axis: usize| runs_forward && (destination.shape()[axis] == 1 || destination.strides()[axis] == 1);
        if leaves == 1 && (scale.is_none() || dtype.is_float()) {
            let accumulation = scale.map_or(Accumulation::Replace, |scale| Accumulation::Add(scale.cast()));
            if lies_along(rank - 1) {
                return self.run(&destination, 0, accumulation);
            }
            // A·B by columns is Bᵀ·Aᵀ by rows, but a complex term's order depends on which factor is which.
            if lies_along(rank - 2) && !dtype.is_complex() {
                let mut turned = self.clone();
                turned.factors.reverse();
                turned.shape.swap(rank - 2, rank - 1);
                turned.factors.iter_mut().map(|factor| &mut factor.layout).for_each(swap_last_axes);
                swap_last_axes(&mut destination.layout);
                return turned.run(&destination, 0, accumulation);
            }
        }
        let is_large = (destination.len() * dtype.size()).saturating_mul(leaves) > MOST_SCRATCH_BYTES;
        if let Some(axis) =
            (0..rank).max_by_key(|&axis| self.shape[axis]).filter(|&axis| is_large && self.shape[axis] > 1)
        {
            let (len, whole) = (self.shape[axis], destination.layout.clone());
            return [0..len / 2, len / 2..len].into_iter().try_for_each(|range| {
                let (mut part, mut layout) = (self.clone(), whole.clone());
                part.shape[axis] = range.len();
                // The rows are the left factor's alone, and the columns the right one's.
                let factors = part.factors.iter_mut().zip([rank - 1, rank - 2]).filter(|&(_, inner)| inner != axis);
                for layout in factors.map(|(factor, _)| &mut factor.layout).chain([&mut layout]) {
                    if let Some(own) =
                        (axis + layout.shape.len()).checked_sub(rank).filter(|&own| layout.shape[own] > 1)
                    {
                        layout.narrow(own, range.clone());
                    }
                }
                part.in_parts(destination.view_mut_as(layout), scale)
            });
        }
        let shape: Shape = [leaves].into_iter().chain(self.shape.iter().copied()).collect();
        let mut totals: AnyArray =
            destination.device().uninit(dtype, &shape).map_err(|error| error.context("matmul"))?;
        let leaf_stride = totals.strides()[0];
        self.run(&totals.index_axis_mut(0, 0)?, leaf_stride, Accumulation::Replace)?;
        let product = Graph::view(totals.view()).fold(Fold::Sum, |axis| axis == 0, false)?;
        let Some(scale) = scale else { return destination.store(product, None) };
        destination.change(|old| old.binary(BinaryOp::Add, Graph::scalar(scale).binary(BinaryOp::Mul, product)?))
    }

    /// The destination's rows are contiguous, and each leaf's totals lie `leaf_stride` after the last one's.
    fn run(&self, destination: &Destination<'_>, leaf_stride: isize, accumulation: Accumulation) -> Result<()> {
        let copy_if_unfit = |factor: &AnyView<'_>| {
            let is_fit = || {
                StridedPlace { place: factor.place(), strides: factor.strides() }.as_blas(matrices(factor).1).is_some()
            };
            (!self.is_ordered && !is_fit()).then(|| factor.to_array()).transpose()
        };
        let copies = [copy_if_unfit(&self.factors[0])?, copy_if_unfit(&self.factors[1])?];
        let [left, right] =
            [0, 1].map(|side| copies[side].as_ref().map_or_else(|| self.factors[side].view(), AnyArray::view));
        let (rank, layouts) = (self.shape.len(), [&left.layout, &right.layout, &destination.layout]);
        let (rows_axis, own) = (rank - 2, |operand: usize, axis| layouts[operand].broadcast_stride(rank, axis));

        // Matrices that meet the same right factor and follow each other are one tall matrix.
        let stride =
            |operand: usize, axis: usize| if (operand, axis) == (1, rows_axis) { 0 } else { own(operand, axis) };
        let (operands, mut merged) = (Operands { shape: &self.shape, count: 3, stride }, Merged::default());
        let mut axes = operands.long_axes(0..rows_axis);
        let is_tall =
            self.is_ordered && self.shape[rows_axis] == 1 && axes.last().is_some_and(|&axis| own(1, axis) == 0);
        axes.extend((!is_tall).then_some(rows_axis));
        // BLAS takes only matrices whose lines do not overlap.
        let joins = self.is_ordered || (own(0, rank - 1) == 1 && own(0, rows_axis) >= self.inner() as isize);
        let (batch, rows) = axes.split_at(if joins { 0 } else { axes.len() - 1 });
        [batch, rows]
            .into_iter()
            .filter(|group| !group.is_empty())
            .for_each(|group| operands.merge(&mut merged, group));

        let (merged_strides, last) = (operands.strides(&merged), merged.shape.len() - 1);
        let strides: [Strides; 3] = std::array::from_fn(|operand| {
            let (along_rows, batch) =
                merged_strides[operand * (last + 1)..][..=last].split_last().expect("there are rows");
            let matrix = match operand {
                0 => [LEAF as isize * own(0, rank - 1), *along_rows, own(0, rank - 1)],
                1 => [LEAF as isize * own(1, rows_axis), own(1, rows_axis), own(1, rank - 1)],
                _ => [leaf_stride, *along_rows, 1],
            };
            batch.iter().copied().chain(matrix).collect()
        });
        let rows = std::mem::replace(&mut merged.shape[last], self.leaves());
        left.device().backend().matmul(&MatMul {
            batch: &merged.shape,
            rows,
            inner: self.inner(),
            columns: self.shape[rank - 1],
            dtype: left.dtype(),
            left: StridedPlace { place: left.place(), strides: &strides[0] },
            right: StridedPlace { place: right.place(), strides: &strides[1] },
            destination: StridedPlace { place: destination.place(), strides: &strides[2] },
            accumulation,
            is_ordered: self.is_ordered,
        })
    }
}

/// The shape of the batch, and that of each matrix.
fn matrices<'v>(factor: &'v AnyView<'_>) -> (&'v [usize], [usize; 2]) {
    factor.shape().split_last_chunk().map(|(batch, &matrix)| (batch, matrix)).expect("a factor has two axes")
}

fn insert_axis(layout: &mut Layout, axis: usize) {
    layout.shape.insert(axis, 1);
    layout.strides.insert(axis, 0);
}

fn swap_last_axes(layout: &mut Layout) {
    let last = layout.shape.len() - 1;
    layout.shape.swap(last - 1, last);
    layout.strides.swap(last - 1, last);
}
