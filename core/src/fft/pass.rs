//! One call of the backend: short transforms along the last axis of some views.

use smallvec::SmallVec;

use super::lengths::radices;
use super::tables::Tables;
use crate::backend::{Fft, Form, Lines, StridedPlace};
use crate::plan::{Merged, Operands};
use crate::{AnyView, Result};

/// The source or the destination of a transform. Nobody else can see a destination yet.
#[derive(Clone)]
pub(super) struct Side<'a> {
    pub(super) view: AnyView<'a>,
    /// The complex numbers that a line stands for.
    pub(super) len: usize,
    pub(super) form: Form,
}

impl<'a> Side<'a> {
    /// Lines that are stored whole.
    pub(super) fn of(view: AnyView<'a>) -> Self {
        let form = if view.dtype().is_complex() { Form::Complex } else { Form::Real };
        Self { len: view.shape()[view.ndim() - 1], form, view }
    }
}

/// Which way a transform goes, and what its results are multiplied by.
#[derive(Clone, Copy)]
pub(super) struct Direction {
    pub(super) is_inverse: bool,
    pub(super) scale: f64,
}

impl Direction {
    pub(super) fn unscaled(self) -> Self {
        Self { scale: 1.0, ..self }
    }

    pub(super) fn reversed(self) -> Self {
        Self { is_inverse: !self.is_inverse, ..self }
    }
}

/// The factors, which broadcast to the lines, are those of an [`Fft`].
pub(super) fn pass(
    [source, destination]: [&Side<'_>; 2],
    [before, after]: [&[AnyView<'_>]; 2],
    Direction { is_inverse, scale }: Direction,
) -> Result<()> {
    let (device, dtype) = (source.view.device(), source.view.dtype().part_type());
    let radices = radices(source.len.max(destination.len));
    let twiddles = Tables { device, dtype: dtype.complex_type() }.twiddles(&radices)?;

    let views: SmallVec<[_; 4]> = [&source.view, &destination.view].into_iter().chain(before).chain(after).collect();
    let (shape, along) = (source.view.shape(), source.view.ndim() - 1);
    let stride = |operand: usize, axis: usize| views[operand].layout.broadcast_stride(shape.len(), axis);
    let (operands, mut merged) = (Operands { shape, count: views.len(), stride }, Merged::default());
    let mut axes = operands.long_axes(0..along);
    // Lines that lie across memory must follow each other as they lie.
    let lies_across = axes.iter().any(|&axis| stride(1, axis).unsigned_abs() < stride(1, along).unsigned_abs());
    operands.sort(&mut axes, lies_across.into());
    operands.merge(&mut merged, &axes);
    operands.merge(&mut merged, &[along]);

    let (strides, rank) = (operands.strides(&merged), merged.shape.len());
    let arrays: SmallVec<[_; 4]> = views
        .iter()
        .zip(strides.chunks_exact(rank))
        .map(|(view, strides)| StridedPlace { place: view.place(), strides })
        .collect();
    let lines = |side: &Side<'_>, array| Lines { array, len: side.len, form: side.form };
    let (before, after) = arrays[2..].split_at(before.len());
    device.backend().fft(&Fft {
        dtype,
        radices: &radices,
        twiddles: twiddles.place(),
        batch: &merged.shape[..rank - 1],
        source: lines(source, arrays[0]),
        destination: lines(destination, arrays[1]),
        before,
        after,
        is_inverse,
        scale,
    })
}
