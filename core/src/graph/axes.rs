//! The axes that a reduction runs over.

use std::ops::RangeFull;

use smallvec::SmallVec;

use crate::error::{Result, bail};
use crate::layout::ShapeText;

/// Some axes of an array: `1`, `[0, 2]`, or `..` for all. A negative one counts from the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    /// `None` for all.
    listed: Option<SmallVec<[i128; 2]>>,
    pub(crate) are_kept: bool,
}

impl Axes {
    /// Has a reduction leave these axes with a length of 1, in place of dropping them.
    #[doc(hidden)]
    #[must_use]
    pub fn kept(self, are_kept: bool) -> Self {
        Self { are_kept, ..self }
    }

    /// A bit for each of these among the axes of `shape`.
    pub(crate) fn mask(&self, operation: &str, shape: &[usize]) -> Result<u64> {
        let Some(listed) = &self.listed else { return Ok((1 << shape.len()) - 1) };
        let mut mask = 0;
        for &axis in listed {
            let axis = Axis(axis).of(operation, shape)?;
            if mask >> axis & 1 == 1 {
                bail!(InvalidArgument, "{operation}: the axes {listed:?} name axis {axis} twice");
            }
            mask |= 1 << axis;
        }
        Ok(mask)
    }
}

/// One axis of an array. A negative one counts from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis(i128);

impl Axis {
    pub(crate) fn of(self, operation: &str, shape: &[usize]) -> Result<usize> {
        let (Self(axis), rank) = (self, shape.len() as i128);
        if !(-rank..rank).contains(&axis) {
            bail!(OutOfRange, "{operation}: an array of shape {} has no axis {axis}", ShapeText(shape));
        }
        Ok(axis.rem_euclid(rank) as usize)
    }
}

impl From<RangeFull> for Axes {
    fn from(_: RangeFull) -> Self {
        Self { listed: None, are_kept: false }
    }
}

macro_rules! axes_from {
    ($($Integer:ty),+) => {$(
        impl From<&[$Integer]> for Axes {
            fn from(axes: &[$Integer]) -> Self {
                Self { listed: Some(axes.iter().map(|&axis| axis as i128).collect()), are_kept: false }
            }
        }

        impl<const N: usize> From<[$Integer; N]> for Axes {
            fn from(axes: [$Integer; N]) -> Self {
                axes[..].into()
            }
        }

        impl From<$Integer> for Axis {
            fn from(axis: $Integer) -> Self {
                Self(axis as i128)
            }
        }

        impl From<$Integer> for Axes {
            fn from(axis: $Integer) -> Self {
                [axis].into()
            }
        }
    )+};
}

axes_from!(i32, i64, isize, usize);
