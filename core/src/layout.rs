//! Shapes and strides: which elements of an allocation a view shows.
//!
//! Every method derives a layout that stays inside the one it starts from, so a view is in bounds by construction.

use std::fmt;

use ndarray::SliceInfoElem;
use smallvec::{SmallVec, smallvec};

use crate::DType;
use crate::error::{Result, bail};
use crate::limits::MAX_RANK;

pub(crate) type Shape = SmallVec<[usize; 4]>;
pub(crate) type Strides = SmallVec<[isize; 4]>;

/// Strides and the offset count elements.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) strides: Strides,
    pub(crate) offset: isize,
}

// The derived one goes element by element, which shows in the time of every small operation.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: Shape::from_slice(&self.shape), strides: Strides::from_slice(&self.strides), offset: self.offset }
    }
}

/// Shows a shape as `3×4`, or `[5]` and `[]` for one axis and none.
pub(crate) struct ShapeText<'a>(pub(crate) &'a [usize]);

impl fmt::Display for ShapeText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [first, rest @ ..] if !rest.is_empty() => {
                write!(f, "{first}")?;
                rest.iter().try_for_each(|len| write!(f, "×{len}"))
            }
            short => write!(f, "{short:?}"),
        }
    }
}

/// The number of elements, once it is sure that the rank and the size in bytes are within bounds.
pub(crate) fn checked_len(shape: &[usize], dtype: DType) -> Result<usize> {
    check_rank(shape.len())?;
    // Empty axes count as 1, so that the strides of an empty array cannot overflow either.
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &len| bytes.checked_mul(len.max(1)));
    if bytes.is_none_or(|bytes| isize::try_from(bytes).is_err()) {
        bail!(TooLarge, "the size of an array of {dtype} with shape {} overflows", ShapeText(shape));
    }
    Ok(shape.iter().product())
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        bail!(TooLarge, "an array may have at most {MAX_RANK} axes, not {rank}");
    }
    Ok(())
}

/// The shape that two shapes broadcast to, by NumPy's rule.
pub(crate) fn broadcast_shapes(left: &[usize], right: &[usize]) -> Option<Shape> {
    let (long, short) = if left.len() >= right.len() { (left, right) } else { (right, left) };
    let mut shape = Shape::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return None;
        }
    }
    Some(shape)
}

pub(crate) fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(&from, &to)| from == to || from == 1)
}

impl Layout {
    /// C order, for a shape that has passed [`checked_len`].
    pub(crate) fn contiguous(shape: &[usize]) -> Self {
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut step = 1;
        for (stride, &len) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step *= len.max(1) as isize;
        }
        Self { shape: Shape::from_slice(shape), strides, offset: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let mut step = 1;
        self.shape.contains(&0)
            || self.shape.iter().zip(&self.strides).rev().all(|(&len, &stride)| {
                let follows = len == 1 || stride == step;
                step *= len as isize;
                follows
            })
    }

    /// The stride along `axis` once this is broadcast to `rank` axes.
    #[inline]
    pub(crate) fn broadcast_stride(&self, rank: usize, axis: usize) -> isize {
        match (axis + self.shape.len()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    pub(crate) fn broadcast(&self, shape: &[usize], dtype: DType) -> Result<Self> {
        checked_len(shape, dtype)?;
        if !broadcasts_to(&self.shape, shape) {
            bail!(Shape, "broadcast: shape {} does not stretch to {}", ShapeText(&self.shape), ShapeText(shape));
        }
        let strides = (0..shape.len()).map(|axis| self.broadcast_stride(shape.len(), axis)).collect();
        Ok(Self { shape: Shape::from_slice(shape), strides, offset: self.offset })
    }

    pub(crate) fn transposed(&self) -> Self {
        let mut layout = self.clone();
        layout.shape.reverse();
        layout.strides.reverse();
        layout
    }

    pub(crate) fn permuted(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            bail!(InvalidArgument, "permute: {axes:?} must name each of the array's {rank} axes once, from 0");
        }
        Ok(Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    pub(crate) fn reshaped(&self, shape: &[usize], dtype: DType) -> Result<Self> {
        let (from, to) = (ShapeText(&self.shape), ShapeText(shape));
        let len = checked_len(shape, dtype)?;
        if len != self.len() {
            bail!(Shape, "reshape: shape {from} has {} elements, but {to} has {len}", self.len());
        }
        if !self.is_contiguous() {
            bail!(Shape, "reshape: this view of shape {from} is not contiguous; copy it first with `to_array`");
        }
        Ok(Self { offset: self.offset, ..Self::contiguous(shape) })
    }

    pub(crate) fn indexed(&self, axis: usize, index: usize) -> Result<Self> {
        let shape = ShapeText(&self.shape);
        match self.shape.get(axis) {
            None => bail!(OutOfRange, "an array of shape {shape} has no axis {axis}"),
            Some(&len) if index >= len => {
                bail!(OutOfRange, "index {index} is out of range for axis {axis} of shape {shape}")
            }
            Some(_) => {}
        }
        let mut layout = self.clone();
        layout.shape.remove(axis);
        layout.offset += layout.strides.remove(axis) * index as isize;
        Ok(layout)
    }

    /// Follows ndarray: a negative bound counts from the end, and a negative step walks the range from its end.
    pub(crate) fn sliced(&self, parts: &[SliceInfoElem]) -> Result<Self> {
        let shape = ShapeText(&self.shape);
        let named = parts.iter().filter(|part| !part.is_new_axis()).count();
        if named != self.shape.len() {
            bail!(Shape, "slice: shape {shape} has {} axes, but the slice names {named}", self.shape.len());
        }
        let mut layout = Self { shape: Shape::new(), strides: Strides::new(), offset: self.offset };
        let mut axis = 0;
        for part in parts {
            if part.is_new_axis() {
                layout.push_axis(1, 0);
                continue;
            }
            let (len, stride) = (self.shape[axis] as isize, self.strides[axis]);
            let resolve = |bound: isize| if bound < 0 { bound + len } else { bound };
            match *part {
                SliceInfoElem::Index(index) if (0..len).contains(&resolve(index)) => {
                    layout.offset += resolve(index) * stride;
                }
                SliceInfoElem::Slice { step: 0, .. } => bail!(InvalidArgument, "slice: the step on axis {axis} is 0"),
                SliceInfoElem::Slice { start, end, step }
                    if (0..=len).contains(&resolve(start)) && (0..=len).contains(&end.map_or(len, resolve)) =>
                {
                    let (start, end) = (resolve(start), end.map_or(len, resolve));
                    let count = ((end - start).max(0) as usize).div_ceil(step.unsigned_abs());
                    if count > 0 {
                        layout.offset += stride * if step > 0 { start } else { end - 1 };
                    }
                    // A huge step leaves one element, and must not overflow the stride.
                    layout.push_axis(count, if count > 1 { stride * step } else { stride });
                }
                _ => bail!(OutOfRange, "slice: {part} is out of range for axis {axis} of shape {shape}"),
            }
            axis += 1;
        }
        check_rank(layout.shape.len())?;
        Ok(layout)
    }

    /// The length and the stride of one axis that walks some neighbouring axes in C order, if there is one.
    pub(crate) fn merged(&self, axes: std::ops::Range<usize>) -> Option<(usize, isize)> {
        axes.rev().filter(|&axis| self.shape[axis] != 1).try_fold((1, 0), |(len, stride), axis| match len {
            1 => Some((self.shape[axis], self.strides[axis])),
            _ => (self.strides[axis] == stride * len as isize).then_some((len * self.shape[axis], stride)),
        })
    }

    /// Other lengths and strides from the same first element. The caller sees to it that they show the same elements.
    pub(crate) fn with_axes(&self, axes: &[(usize, isize)]) -> Self {
        let (shape, strides) = axes.iter().copied().unzip();
        Self { shape, strides, offset: self.offset }
    }

    /// Keeps a range of one axis, which lies within it.
    pub(crate) fn narrow(&mut self, axis: usize, range: std::ops::Range<usize>) {
        self.offset += range.start as isize * self.strides[axis];
        self.shape[axis] = range.len();
    }

    pub(crate) fn push_axis(&mut self, len: usize, stride: isize) {
        self.shape.push(len);
        self.strides.push(stride);
    }
}
