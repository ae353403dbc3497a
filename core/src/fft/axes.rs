//! The axes of a transform: checking them, and taking them in turn.

use std::cmp::Reverse;

use super::lines;
use super::options::Norm;
use super::pass::{Direction, Side};
use crate::backend::Form;
use crate::error::{Result, bail};
use crate::layout::{Shape, ShapeText};
use crate::{AnyArray, AnyView};

pub(super) struct Axes {
    /// The shape of the signal.
    shape: Shape,
    /// The axis that a real signal's spectrum has half of.
    halved: Option<usize>,
    /// The other transformed axes, the last first.
    whole: Shape,
}

pub(super) fn check_axes(operation: &str, shape: &[usize], axes: &[usize]) -> Result<()> {
    for (index, axis) in axes.iter().enumerate() {
        if *axis >= shape.len() {
            bail!(OutOfRange, "{operation}: an array of shape {} has no axis {axis}", ShapeText(shape));
        }
        if axes[..index].contains(axis) {
            bail!(InvalidArgument, "{operation}: axis {axis} is named twice");
        }
    }
    Ok(())
}

impl Axes {
    pub(super) fn new(operation: &str, shape: &[usize], axes: &[usize], is_real: bool) -> Result<Self> {
        check_axes(operation, shape, axes)?;
        if axes.is_empty() {
            bail!(Shape, "{operation}: a transform needs at least one axis; the shape is {}", ShapeText(shape));
        }
        if let Some(axis) = axes.iter().find(|&&axis| shape[axis] == 0) {
            bail!(Empty, "{operation}: axis {axis} of shape {} has no elements", ShapeText(shape));
        }
        let mut whole = Shape::from_slice(axes);
        let halved = if is_real { whole.pop() } else { None };
        whole.sort_unstable_by_key(|&axis| Reverse(axis));
        Ok(Self { shape: Shape::from_slice(shape), halved, whole })
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(super) fn transformed(&self) -> impl Iterator<Item = usize> {
        self.whole.iter().rev().copied().chain(self.halved)
    }

    pub(super) fn is_halved(&self, axis: usize) -> bool {
        self.halved == Some(axis)
    }

    pub(super) fn spectrum_shape(&self) -> Shape {
        self.shape.iter().enumerate().map(|(axis, &len)| if self.is_halved(axis) { len / 2 + 1 } else { len }).collect()
    }

    pub(super) fn forward(&self, signal: &AnyView<'_>, norm: Norm) -> Result<AnyArray> {
        let spectrum = signal.device().uninit(signal.dtype().complex_type(), &self.spectrum_shape())?;
        self.in_turn(self.halved.iter().chain(&self.whole), [signal, &spectrum.view()], norm, false)?;
        Ok(spectrum)
    }

    pub(super) fn inverse(&self, spectrum: &AnyView<'_>, norm: Norm) -> Result<AnyArray> {
        if self.whole.is_empty() {
            return self.real_signal(spectrum, norm);
        }
        let work: AnyArray = spectrum.device().uninit(spectrum.dtype(), spectrum.shape())?;
        self.in_turn(&self.whole, [spectrum, &work.view()], norm, true)?;
        if self.halved.is_some() { self.real_signal(&work.view(), norm) } else { Ok(work) }
    }

    /// The same with no copy of the spectrum.
    pub(super) fn inverse_of_own(&self, spectrum: AnyArray) -> Result<AnyArray> {
        self.in_turn(&self.whole, [&spectrum.view(); 2], Norm::Backward, true)?;
        if self.halved.is_some() { self.real_signal(&spectrum.view(), Norm::Backward) } else { Ok(spectrum) }
    }

    /// The last step of an inverse, once the whole axes are done.
    fn real_signal(&self, half: &AnyView<'_>, norm: Norm) -> Result<AnyArray> {
        let signal: AnyArray = half.device().uninit(half.dtype().part_type(), &self.shape)?;
        self.in_turn(&self.halved, [half, &signal.view()], norm, true).map(|()| signal)
    }

    /// The first axis goes from one array to the other, and the rest stay in that.
    fn in_turn<'a>(
        &self,
        axes: impl IntoIterator<Item = &'a usize>,
        [source, destination]: [&AnyView<'_>; 2],
        norm: Norm,
        is_inverse: bool,
    ) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        axes.into_iter().enumerate().try_for_each(|(turn, &axis)| {
            let len = self.shape[axis];
            let direction = Direction { is_inverse, scale: norm.scale(len, is_inverse) };
            let (from, to) =
                (self.side(if turn == 0 { source } else { destination }, axis), self.side(destination, axis));
            lines::transform(&from, &to, direction).map_err(|error| error.context(format_args!("fft of length {len}")))
        })
    }

    fn side<'a>(&self, view: &AnyView<'a>, axis: usize) -> Side<'a> {
        let mut view = view.clone();
        view.layout.shape[axis..].rotate_left(1);
        view.layout.strides[axis..].rotate_left(1);
        match self.is_halved(axis) && view.dtype().is_complex() {
            true => Side { view, len: self.shape[axis], form: Form::Half },
            false => Side::of(view),
        }
    }
}
