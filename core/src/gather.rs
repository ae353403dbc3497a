//! Copies that pick or move elements: gathers, the transpose and resizing.

use std::fmt;

use ndarray::{Dimension, IntoDimension, Ix1, Ix2, IxDyn};

use crate::access::Access;
use crate::backend::Gather;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{
    AnyArray, AnyView, Array, ArrayBase, AsView, Device, Element, Expr, Integer, IntoExpr, Matrix, Scalar, Untyped,
    Vector, cast,
};

/// Indices on a device, for [`gather`](ArrayBase::gather) and [`scatter_add`](ArrayBase::scatter_add). They may repeat and come in any order.
///
/// They are checked once, when they are built, and cannot change. Each use then checks only the greatest.
pub struct Indices {
    indices: Vector<u64>,
    /// The greatest index and its first position, unless there are none.
    greatest: Option<(u64, usize)>,
}

impl Device {
    /// Copies indices here.
    pub fn indices(&self, indices: &[usize]) -> Result<Indices> {
        let indices: Vec<u64> = indices.iter().map(|&index| index as u64).collect();
        let greatest = indices.iter().copied().zip(0..indices.len()).rev().max_by_key(|&(index, _)| index);
        Ok(Indices { indices: self.adopt(indices)?, greatest })
    }
}

impl Indices {
    /// The indices that an array holds, such as the result of `argmax`. They are checked on its device, and this
    /// waits for that.
    pub fn from_array<T: Integer>(array: impl AsView<T, Ix1>) -> Result<Self> {
        let array = &array.as_view();
        let mut greatest = None;
        if !array.is_empty() {
            if T::DTYPE.is_signed_integer() && array.min()?.item()? < T::default() {
                let at = array.argmin()?.item()? as usize;
                bail!(OutOfRange, "indices: {} at position {at} is negative", array.get(at)?);
            }
            let at = array.argmax()?.item()? as usize;
            greatest = Some((cast(array.get(at)?), at));
        }
        Ok(Self { indices: array.cast().eval()?, greatest })
    }

    /// For indices that are known to be in range, and are used only along an axis of `len`.
    pub(crate) fn below(indices: Vector<u64>, len: usize) -> Self {
        let greatest = len.checked_sub(1).map(|last| (last as u64, 0));
        Self { indices, greatest }
    }

    /// The indices, if an axis of a shape has them all.
    pub(crate) fn within(&self, operation: &str, axis: usize, shape: &[usize]) -> Result<&Vector<u64>> {
        if let Some((index, at)) = self.greatest.filter(|&(index, _)| index >= shape[axis] as u64) {
            let shape = ShapeText(shape);
            bail!(
                OutOfRange,
                "{operation}: index {index} at position {at} is out of range for axis {axis} of shape {shape}"
            );
        }
        Ok(&self.indices)
    }

    /// The number of indices.
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        self.indices.device()
    }
}

impl fmt::Debug for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Indices({} on {})", self.len(), self.device())
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// The elements at computed indices, as an expression: `table.at([&codes])`, `image.at([y, x])`.
    ///
    /// There is an index for each axis, and they broadcast together. Where one is negative or past the end the value
    /// is 0, so nothing is checked beforehand and nothing waits. To repeat the edge instead, [`clip`](Self::clip) it.
    #[doc(alias = "lookup", alias = "take")]
    pub fn at<'a, I: Integer, E: IntoExpr<'a, I>>(
        &'a self,
        indices: impl IntoIterator<Item = E>,
    ) -> Expr<'a, T, E::Dim> {
        let indices: Result<_> = indices.into_iter().map(|index| index.into_expr().into_graph()).collect();
        Expr::new(indices.and_then(|indices| Graph::load(self.view().into_any(), indices)))
    }

    /// A new array of the slices at some indices of an axis: `data.gather(0, &batch)` picks rows.
    #[doc(alias = "take", alias = "index_select")]
    pub fn gather(&self, axis: usize, indices: &Indices) -> Result<Array<T, D>> {
        let picks = indices.within("gather", crate::Axis::from(axis).of("gather", self.shape())?, self.shape())?;
        self.device().check_same(indices.device(), "gather")?;
        let mut shape = Shape::from_slice(self.shape());
        shape[axis] = indices.len();
        if shape.contains(&0) {
            return self.device().uninit(self.dtype(), &shape);
        }
        let Some((outer, inner)) = self.layout.merged(0..axis).zip(self.layout.merged(axis + 1..self.ndim())) else {
            return self.to_array()?.gather(axis, indices);
        };
        let result = self.device().uninit(self.dtype(), &shape)?;
        self.device().backend().gather(&Gather {
            shape: [outer.0, indices.len(), inner.0],
            dtype: self.dtype(),
            source: self.place(),
            strides: [outer.1, self.strides()[axis], inner.1],
            indices: picks.place(),
            destination: result.place(),
        })?;
        Ok(result)
    }
}

impl<S: Access, T> ArrayBase<S, T, Ix1> {
    /// A new vector of `count` elements: that at `start`, and every `stride`th after it.
    pub fn gather_strided(&self, start: usize, stride: usize, count: usize) -> Result<Vector<T>> {
        if stride == 0 {
            bail!(InvalidArgument, "gather_strided: the stride is 0; to repeat an element, use `broadcast`");
        }
        if count == 0 {
            return self.device().uninit(self.dtype(), &[0]);
        }
        let (last, len) = (start as u128 + stride as u128 * (count as u128 - 1), self.len());
        if last >= len as u128 {
            bail!(
                OutOfRange,
                "gather_strided: start {start}, stride {stride} and count {count} reach index {last}, \
                 but the vector has {len} elements"
            );
        }
        self.slice(ndarray::s![start..=last as usize; stride.min(len)])?.to_array()
    }
}

impl<S: Access, T> ArrayBase<S, T, Ix2> {
    /// The transpose as a new matrix in C order. [`t`](Self::t) is a view of it, and copies nothing.
    pub fn transpose(&self) -> Result<Matrix<T>> {
        self.t().to_array()
    }
}

impl<S: Access, T: Element, D: Dimension> ArrayBase<S, T, D> {
    /// A copy with each axis cut to a new length or extended with zeros. Elements keep their indices.
    #[doc(alias = "pad")]
    pub fn resize(&self, shape: impl IntoDimension<Dim = D>) -> Result<Array<T, D>> {
        self.view().into_any().resized(shape.into_dimension().slice()).map(Array::retyped)
    }
}

impl AnyView<'_> {
    pub(crate) fn resized(&self, shape: &[usize]) -> Result<AnyArray> {
        if shape.len() != self.ndim() {
            let (from, to) = (ShapeText(self.shape()), ShapeText(shape));
            bail!(Shape, "resize: shape {from} has {} axes, but {to} has {}", self.ndim(), shape.len());
        }
        let mut result: AnyArray = self.device().uninit(self.dtype(), shape)?;
        // Each axis in turn gives up its new part, so that every element is written once.
        let (mut from, mut to) = (self.layout.clone(), result.layout.clone());
        for (axis, &len) in shape.iter().enumerate() {
            let kept = len.min(from.shape[axis]);
            let mut added = to.clone();
            added.shape[axis] = len - kept;
            added.offset += kept as isize * to.strides[axis];
            result.view_mut_as::<IxDyn>(added).store(Graph::scalar(Scalar::U8(0).cast_to(self.dtype())), None)?;
            (from.shape[axis], to.shape[axis]) = (kept, kept);
        }
        result.view_mut_as::<IxDyn>(to).store(Graph::view(self.view_as::<Untyped, IxDyn>(from)), None)?;
        Ok(result)
    }
}
