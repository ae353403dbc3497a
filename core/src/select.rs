//! The elements or slices under a mask, and their indices.

use ndarray::{Dimension, Ix1};

use crate::access::Access;
use crate::backend::order::LEAF;
use crate::backend::{BinaryOp, Select};
use crate::error::{Result, bail};
use crate::expr::on_both;
use crate::graph::Graph;
use crate::layout::{ShapeText, broadcasts_to};
use crate::plan::in_order;
use crate::{AnyArray, Array, ArrayBase, Axis, DType, Device, Element, Expr, Indices, IntoExpr, Matrix, Vector, s};

on_both! {[T: Element] T;
    /// The elements where the mask is true, in C order: NumPy's `a[mask]`. The mask broadcasts to this shape.
    ///
    /// It waits for the device, since the result's length depends on the data.
    #[doc(alias = "masked_select", alias = "extract")]
    fn masked[](self, mask: impl IntoExpr<'a, bool>) -> Result<Vector<T>> {
        let mask = mask.into_expr().into_graph()?;
        let device = self.clone().into_graph()?.device().or(mask.device()).cloned()?;
        self.into_graph()?.masked(mask, &device).map(Array::retyped)
    }

    /// The indices of the elements that are not zero or false, in C order: a row for each axis. It waits for the device.
    #[doc(alias = "argwhere", alias = "where")]
    fn nonzero[](self) -> Result<Matrix<i64>> {
        self.on_its_device(Graph::nonzero)
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// The slices along an axis where a vector is true: `table.compress(0, is_wanted)` picks rows. It waits for the device.
    pub fn compress<'a>(&self, axis: impl Into<Axis>, mask: impl IntoExpr<'a, bool, Dim = Ix1>) -> Result<Array<T, D>> {
        let (axis, mask) = (axis.into().of("compress", self.shape())?, mask.into_expr().into_graph()?);
        let (len, shape) = (self.shape()[axis], ShapeText(self.shape()));
        if mask.shape() != [len] {
            bail!(
                Shape,
                "compress: axis {axis} of shape {shape} needs a mask of {len} elements, not {}",
                mask.shape()[0]
            );
        }
        let found = Graph::offsets(&[len]).cast(DType::U64)?.masked(mask, self.device())?;
        self.gather(axis, &Indices::below(found.retyped(), len))
    }
}

impl Graph<'_> {
    pub(crate) fn nonzero(self, device: &Device) -> Result<Matrix<i64>> {
        let (shape, offsets) = (self.shape().to_vec(), Graph::offsets(self.shape()));
        let found = offsets.masked(self.cast(DType::Bool)?, device)?;
        if shape.len() == 1 {
            let count = found.len();
            return found.into_shape((1, count)).map(Array::retyped);
        }
        let mut indices: Matrix<i64> = device.uninit(DType::I64, &[shape.len(), found.len()])?;
        for (axis, &len) in shape.iter().enumerate() {
            let step: usize = shape[axis + 1..].iter().product();
            let index = Graph::view(found.view()).by(BinaryOp::Div, step as i64)?.by(BinaryOp::Rem, len as i64)?;
            indices.row_mut(axis)?.store(index, None)?;
        }
        Ok(indices)
    }

    pub(crate) fn masked(self, mask: Self, device: &Device) -> Result<AnyArray> {
        let shape = self.shape();
        if !broadcasts_to(mask.shape(), shape) {
            bail!(Shape, "masked: a mask of shape {} does not fit shape {}", ShapeText(mask.shape()), ShapeText(shape));
        }
        let mask = mask.stretched(shape);
        let stored = mask.packed(device)?;
        let (mask, len) = (stored.view().into_typed::<bool>()?, shape.iter().product::<usize>());
        let (flat, whole) = (mask.reshape(len)?, len / LEAF);
        let mut counts = device.zeros::<u64, _>(len.div_ceil(LEAF) + 1)?;
        counts
            .slice_mut(s![1..=whole])?
            .assign(flat.slice(s![..whole * LEAF])?.reshape((whole, LEAF))?.over(1).sum())?;
        counts.slice_mut(s![whole + 1..])?.assign(flat.slice(s![whole * LEAF..])?.over(0).sum())?;
        let starts = counts.cumsum(0)?;
        let result: AnyArray = device.uninit(self.dtype(), &[starts.get(starts.len() - 1)? as usize])?;
        in_order(
            device,
            [&self.clone().cast(self.dtype())?],
            if result.is_empty() { &[0] } else { shape },
            None,
            |[values], _| {
                device.backend().select(&Select {
                    values,
                    mask: mask.place(),
                    starts: starts.place(),
                    destination: result.place(),
                })
            },
        )?;
        Ok(result)
    }
}
