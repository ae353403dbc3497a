//! Reductions of each segment of an array: along an axis, in equal chunks, or between offsets.

mod offsets;

use std::marker::PhantomData;

use ndarray::{Dimension, Ix0, Ix1};

pub use self::offsets::Offsets;
use crate::access::Access;
use crate::backend::Place;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{Shape, ShapeText};
use crate::{AnyView, Array, ArrayBase, DType, Ordered, Scalar};

/// The descriptor of [`ComputeBackend::reduce_segments`](crate::backend::ComputeBackend::reduce_segments).
#[non_exhaustive]
pub struct ReduceSegments<'a> {
    /// How to combine a segment's values.
    pub op: SegmentOp,
    /// The element with index 0.
    pub values: Place<'a>,
    /// The elements' type, which has an order.
    pub values_dtype: DType,
    /// The elements from one value of a segment to the next. It may be 0 or negative.
    pub stride: isize,
    /// The type that the values are cast to: f32, f64, i64 or u64 for a sum, a float for a mean, and never a half.
    pub dtype: DType,
    /// The number of segments.
    pub count: usize,
    /// Where they lie. At least one is not empty.
    pub segmentation: Segmentation<'a>,
    /// The result for an empty segment. Every result has its type.
    pub empty: Scalar,
    /// The results, which are contiguous.
    pub destination: Place<'a>,
}

/// A way to combine the values of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SegmentOp {
    /// As [`ReduceOp::Sum`](crate::backend::ReduceOp::Sum).
    Sum,
    /// The sum divided by the length, in f64.
    Mean,
    /// As [`ReduceOp::Min`](crate::backend::ReduceOp::Min), cast back to the elements' type.
    Min,
    /// As [`ReduceOp::Max`](crate::backend::ReduceOp::Max), cast back to the elements' type.
    Max,
    /// The first index in the segment of what `Min` gives, as an i64. Any NaN equals any NaN, and -0 is not 0.
    ArgMin,
    /// The same for `Max`.
    ArgMax,
}

/// Where segments lie.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Segmentation<'a> {
    /// They are the rows of a matrix.
    Equal {
        /// The values in each.
        len: usize,
        /// The elements from the start of one to that of the next. It may be 0 or negative.
        pitch: isize,
    },
    /// Each ends where the next starts.
    Ragged {
        /// The index at which each starts, and that at which the last ends, as contiguous u64.
        offsets: Place<'a>,
        /// The segments, cut into the leaves of the [`order`](crate::backend::order). The first level's terms
        /// are the values, each later one's are the results of the one before, and the last has a leaf for each
        /// segment.
        levels: &'a [Level<'a>],
    },
}

/// One level of the leaves of ragged segments. A leaf may be empty.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Level<'a> {
    /// The index of the term at which each leaf starts, and that at which the last ends, as contiguous u64.
    pub cuts: Place<'a>,
    /// The number of leaves.
    pub leaves: usize,
    /// The number of terms in all leaves together.
    pub terms: usize,
    /// The least power of two that three leaves in four have no more terms than.
    pub usual_len: usize,
    /// The indices of the leaves with more than [`LONG`](Self::LONG) terms, as contiguous u64.
    pub long_leaves: Place<'a>,
    /// The number of those.
    pub long_count: usize,
}

impl Level<'_> {
    /// Leaves with more terms are listed, so that a backend can schedule them apart from the many short ones.
    pub const LONG: usize = 1024;
}

/// An array divided into segments by [`along`](ArrayBase::along), [`chunks`](ArrayBase::chunks) or
/// [`segments`](ArrayBase::segments). Each reduction gives an array of `D` axes, with a result for each segment.
///
/// A result has the bits that the same reduction of that segment alone has, whatever the layout.
#[must_use = "segments compute nothing until they are reduced"]
pub struct Segments<'a, T, D> {
    /// Without offsets, each segment runs along the last axis.
    values: AnyView<'a>,
    offsets: Option<&'a Offsets>,
    types: PhantomData<fn() -> (T, D)>,
}

impl<S: Access, T: Ordered, D: Dimension> ArrayBase<S, T, D> {
    /// The segments that run along an axis: `matrix.along(1)?.sum()` is the sum of each row.
    #[doc(alias = "sum_axis", alias = "mean_axis")]
    pub fn along(&self, axis: usize) -> Result<Segments<'_, T, D::Smaller>> {
        if axis >= self.ndim() {
            bail!(OutOfRange, "along: an array of shape {} has no axis {axis}", ShapeText(self.shape()));
        }
        let axes: Shape = (0..self.ndim()).filter(|&other| other != axis).chain([axis]).collect();
        Ok(Segments::new(self.view().into_any().permute(&axes)?, None))
    }

    /// The first index, counted in C order, of the value that [`min`](Self::min) gives. An error for no elements.
    pub fn argmin(&self) -> Result<Array<i64, Ix0>> {
        self.first_index("argmin", SegmentOp::ArgMin)
    }

    /// The first index, counted in C order, of the value that [`max`](Self::max) gives. An error for no elements.
    pub fn argmax(&self) -> Result<Array<i64, Ix0>> {
        self.first_index("argmax", SegmentOp::ArgMax)
    }

    fn first_index(&self, operation: &str, op: SegmentOp) -> Result<Array<i64, Ix0>> {
        Graph::view(self.view()).count_for(operation)?;
        match self.layout.merged(0..self.ndim()) {
            Some(axis) => reduce(op, &self.view().view_as(self.layout.with_axes(&[axis])), None),
            None => self.to_array()?.first_index(operation, op),
        }
    }
}

impl<S: Access, T: Ordered> ArrayBase<S, T, Ix1> {
    /// Segments of `width` neighbours each, which must divide the length.
    pub fn chunks(&self, width: usize) -> Result<Segments<'_, T, Ix1>> {
        let (len, stride) = (self.len(), self.strides()[0]);
        if width == 0 {
            bail!(InvalidArgument, "chunks: the width is 0, and must be at least 1");
        }
        if !len.is_multiple_of(width) {
            bail!(Shape, "chunks: a width of {width} does not divide {len} elements; use `segments` with offsets");
        }
        let layout = self.layout.with_axes(&[(len / width, stride * width.min(len) as isize), (width, stride)]);
        Ok(Segments::new(self.view().view_as(layout), None))
    }

    /// Ragged segments. Elements before the first offset or from the last on are in none.
    pub fn segments<'a>(&'a self, offsets: &'a Offsets) -> Result<Segments<'a, T, Ix1>> {
        self.device().check_same(offsets.device(), "segments")?;
        if offsets.last() > self.len() {
            let (last, len) = (offsets.last(), self.len());
            bail!(OutOfRange, "segments: the last offset is {last}, past the end of a vector of {len} elements");
        }
        Ok(Segments::new(self.view().into_any(), Some(offsets)))
    }
}

impl<'a, T: Ordered, D> Segments<'a, T, D> {
    fn new(values: AnyView<'a>, offsets: Option<&'a Offsets>) -> Self {
        Self { values, offsets, types: PhantomData }
    }

    /// Each segment's sum, or 0 for an empty one.
    pub fn sum(&self) -> Result<Array<T::Sum, D>> {
        reduce(SegmentOp::Sum, &self.values, self.offsets)
    }

    /// Each segment's mean, or NaN for an empty one.
    pub fn mean(&self) -> Result<Array<T::Mean, D>> {
        reduce(SegmentOp::Mean, &self.values, self.offsets)
    }

    /// Each segment's least element, or NaN if it has one. An empty one gives ∞, or the type's greatest value.
    pub fn min(&self) -> Result<Array<T, D>> {
        reduce(SegmentOp::Min, &self.values, self.offsets)
    }

    /// Each segment's greatest element, or NaN if it has one. An empty one gives -∞, or the type's least value.
    pub fn max(&self) -> Result<Array<T, D>> {
        reduce(SegmentOp::Max, &self.values, self.offsets)
    }

    /// The first index within each segment of the value that [`min`](Self::min) gives, or -1 for an empty one.
    pub fn argmin(&self) -> Result<Array<i64, D>> {
        reduce(SegmentOp::ArgMin, &self.values, self.offsets)
    }

    /// The first index within each segment of the value that [`max`](Self::max) gives, or -1 for an empty one.
    pub fn argmax(&self) -> Result<Array<i64, D>> {
        reduce(SegmentOp::ArgMax, &self.values, self.offsets)
    }
}

impl SegmentOp {
    /// The type of the arithmetic on `stored` elements, and the result for none.
    #[doc(hidden)]
    pub fn typed_for(self, stored: DType) -> (DType, Scalar) {
        let (dtype, empty, result) = match self {
            Self::Sum => (stored.sum_type(), 0.0, stored.sum_type()),
            Self::Mean => (stored.mean_type(), f64::NAN, stored.mean_type()),
            Self::Max if stored == DType::Bool => (stored, 0.0, stored),
            // A cast to an integer saturates.
            Self::Min => (stored.arithmetic_type(), f64::INFINITY, stored),
            Self::Max => (stored.arithmetic_type(), f64::NEG_INFINITY, stored),
            Self::ArgMin | Self::ArgMax => (stored.arithmetic_type(), -1.0, DType::I64),
        };
        (dtype, Scalar::F64(empty).cast_to(result))
    }
}

fn reduce<T, D>(op: SegmentOp, values: &AnyView<'_>, offsets: Option<&Offsets>) -> Result<Array<T, D>> {
    let (device, last, (dtype, empty)) = (values.device(), values.ndim() - 1, op.typed_for(values.dtype()));
    let shape = offsets
        .map_or(Shape::from_slice(&values.shape()[..last]), |offsets| Shape::from_elem(offsets.segment_count(), 1));
    if offsets.map_or(values.len(), Offsets::span) == 0 {
        let mut results = device.uninit::<T, ndarray::IxDyn>(empty.dtype(), &shape)?;
        results.assign(crate::Expr::<T>::new(Ok(Graph::scalar(empty))))?;
        return Ok(results.retyped());
    }
    let levels = offsets.map(Offsets::levels).unwrap_or_default();
    let segmentation = match (offsets, values.layout.merged(0..last)) {
        (Some(offsets), _) => Segmentation::Ragged { offsets: offsets.place(), levels: &levels },
        (None, Some((_, pitch))) => Segmentation::Equal { len: values.shape()[last], pitch },
        (None, None) => return reduce(op, &values.to_array()?.view(), None),
    };
    let results = device.uninit(empty.dtype(), &shape)?;
    device.backend().reduce_segments(&ReduceSegments {
        op,
        values: values.place(),
        values_dtype: values.dtype(),
        stride: values.strides()[last],
        dtype,
        count: results.len(),
        segmentation,
        empty,
        destination: results.place(),
    })?;
    Ok(results)
}
