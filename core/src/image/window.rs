//! The elements around each position of an array, as views.

use ndarray::IxDyn;

use super::border::Border;
use crate::error::{Result, bail};
use crate::layout::{Layout, Shape, ShapeText};
use crate::limits::MAX_WINDOW;
use crate::{AnyArray, AnyView, Untyped};

/// An array with the border that a window needs.
pub(super) struct Windows {
    padded: AnyArray,
    /// That of the array.
    pub(super) shape: Shape,
    /// The window's length along each of the array's axes.
    pub(super) size: Shape,
}

/// Which side of its element an even window reaches farther to.
#[derive(Clone, Copy)]
pub(super) enum Lean {
    Back,
    Ahead,
}

/// A window's lengths for every axis, from those for the last few.
pub(super) fn checked_size(name: &str, shape: &[usize], size: &[usize]) -> Result<Shape> {
    if size.len() > shape.len() || size.contains(&0) {
        let (size, shape) = (ShapeText(size), ShapeText(shape));
        bail!(Shape, "{name}: a window of shape {size} is empty, or has more axes than an array of shape {shape}");
    }
    if size.iter().fold(1_usize, |count, &len| count.saturating_mul(len)) > MAX_WINDOW {
        bail!(TooLarge, "{name}: a window may have {MAX_WINDOW} elements, and one of {} has more", ShapeText(size));
    }
    Ok(std::iter::repeat_n(1, shape.len() - size.len()).chain(size.iter().copied()).collect())
}

impl Windows {
    /// The array is not empty, and the size is [checked](checked_size).
    pub(super) fn new(source: &AnyView<'_>, size: Shape, lean: Lean, border: Border) -> Result<Self> {
        let widths = size.iter().map(|len| match lean {
            Lean::Back => [len / 2, (len - 1) / 2],
            Lean::Ahead => [(len - 1) / 2, len / 2],
        });
        let padded = source.padded(&Vec::from_iter(widths), border)?;
        Ok(Self { padded, shape: Shape::from_slice(source.shape()), size })
    }

    /// The elements of a window.
    pub(super) fn len(&self) -> usize {
        self.size.iter().product()
    }

    /// One element of every window, counted in C order.
    pub(super) fn member(&self, mut index: usize) -> AnyView<'_> {
        let mut layout = self.padded.layout.clone();
        for (axis, &len) in self.size.iter().enumerate().rev() {
            layout.narrow(axis, index % len..index % len + self.shape[axis]);
            index /= len;
        }
        self.view(layout)
    }

    /// Whole windows, in axes after the array's.
    pub(super) fn whole(&self) -> Layout {
        let mut layout = self.member(0).layout;
        for (axis, &len) in self.size.iter().enumerate().filter(|(_, len)| **len > 1) {
            layout.push_axis(len, self.padded.strides()[axis]);
        }
        layout
    }

    pub(super) fn view(&self, layout: Layout) -> AnyView<'_> {
        self.padded.view_as::<Untyped, IxDyn>(layout)
    }
}
