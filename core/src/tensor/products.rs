//! Products that sum over axes.

use super::node::Tensor;
use super::promotion::promoted;
use super::views::resolved;
use crate::error::{Result, bail};
use crate::graph::Reduction;
use crate::ir::{BinaryOp, Composite};
use crate::layout::{Shape, ShapeText};
use crate::{Axis, DType};

impl Tensor {
    /// NumPy's `@`, in the type where the factors meet. Halves add in f32.
    pub fn matmul(&self, right: &Self) -> Result<Self> {
        let dtype = promoted(self.dtype(), right.dtype());
        let factor = |factor: &Self| factor.cast(if dtype == DType::Bool { DType::U8 } else { dtype });
        let product = Self::with_views(&[&factor(self)?, &factor(right)?], |factors| factors[0].matmul(&factors[1]))?;
        Self::from(product).cast(dtype)
    }

    /// `self @= right`.
    pub fn update_by_matmul(&self, right: &Self) -> Result<()> {
        let product = self.matmul(right)?;
        self.check_takes("matmul", product.dtype())?;
        if product.shape() != self.shape() {
            let (product, own) = (ShapeText(product.shape()), ShapeText(self.shape()));
            bail!(Shape, "matmul: a product of shape {product} cannot be stored in place in shape {own}");
        }
        self.assign(product)
    }

    /// Sums the products over some axes of each side.
    pub fn tensordot(&self, right: &Self, axes: [&[isize]; 2]) -> Result<Self> {
        let summed = [resolved("tensordot", axes[0], self.shape())?, resolved("tensordot", axes[1], right.shape())?];
        let lens = |side: &Self, axes: &[usize]| axes.iter().map(|&axis| side.shape()[axis]).collect::<Shape>();
        if lens(self, &summed[0]) != lens(right, &summed[1]) {
            let ([own, others], left, right) = (axes, ShapeText(self.shape()), ShapeText(right.shape()));
            bail!(Shape, "tensordot: the axes {own:?} of shape {left} do not match {others:?} of shape {right}");
        }
        let mut shape = Shape::new();
        let mut rows = |side: &Self, summed: &Shape| {
            let kept: Shape = (0..side.ndim()).filter(|axis| !summed.contains(axis)).collect();
            shape.extend(lens(side, &kept));
            side.permuted(&[&kept[..], summed].concat())?
                .shaped(&[&kept, summed].map(|axes| lens(side, axes).iter().product()))
        };
        rows(self, &summed[0])?.matmul(&rows(right, &summed[1])?.transposed())?.shaped(&shape)
    }

    /// The dot products along an axis, with this side conjugated. The other axes broadcast.
    pub fn vecdot(&self, right: &Self, axis: isize) -> Result<Self> {
        let len = |side: &Self| Ok::<_, crate::Error>(side.shape()[Axis::from(axis).of("vecdot", side.shape())?]);
        if len(self)? != len(right)? {
            let (left, right) = (ShapeText(self.shape()), ShapeText(right.shape()));
            bail!(Shape, "vecdot: shapes {left} and {right} differ along axis {axis}");
        }
        let dtype = promoted(self.dtype(), right.dtype());
        let [left, right] = [self, right].map(|side| side.move_axes(&[axis], &[-1])?.cast(dtype.arithmetic_type()));
        let left = if dtype.is_complex() { left?.composite(Composite::Conj) } else { left }?;
        left.binary(BinaryOp::Mul, right?)?.reduce(Reduction::Sum, &(-1).into())?.cast(dtype)
    }
}
