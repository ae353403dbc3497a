//! Copies that join, repeat or rotate tensors.

use super::node::Tensor;
use super::promotion::result_type;
use super::views::broadcast_shapes;
use crate::error::{Result, bail};
use crate::graph::{Graph, Reduction};
use crate::layout::ShapeText;
use crate::{Axes, Axis, DType, Side};

impl Tensor {
    /// The parts one after another along an axis, in the type where theirs meet.
    pub fn concat(parts: &[Self], axis: isize) -> Result<Self> {
        let Some(first) = parts.first() else { bail!(Empty, "concat: there are no parts") };
        let axis = Axis::from(axis).of("concat", first.shape())?;
        let dtype = result_type(parts.iter().map(|part| (part.dtype(), false)));
        let joined = Self::now_on(&parts.iter().collect::<Vec<_>>(), |parts, device| {
            Graph::concat(axis, parts.into_iter().map(|part| part.cast(dtype)).collect::<Result<_>>()?, device)
        });
        joined.map(Self::from)
    }

    /// The parts, which have one shape, along a new axis.
    pub fn stack(parts: &[Self], axis: isize) -> Result<Self> {
        if let Some(other) = parts.iter().find(|part| part.shape() != parts[0].shape()) {
            let (first, other) = (ShapeText(parts[0].shape()), ShapeText(other.shape()));
            bail!(Shape, "stack: the parts must have one shape, not {first} and {other}");
        }
        Self::concat(&parts.iter().map(|part| part.expand_dims(&[axis])).collect::<Result<Vec<_>>>()?, axis)
    }

    /// Moves the elements along each axis by its shift. Those that leave at one end come in at the other.
    pub fn roll(&self, shifts: &[isize], axes: &[isize]) -> Result<Self> {
        let count = broadcast_shapes([&[shifts.len()][..], &[axes.len()]]).map_err(|error| error.context("roll"))?[0];
        shifts.iter().cycle().zip(axes.iter().cycle()).take(count).try_fold(
            self.astype(self.dtype())?,
            |values, step| {
                let axis = Axis::from(*step.1).of("roll", self.shape())?;
                let len = self.shape()[axis];
                let cut = len - step.0.checked_rem_euclid(len as isize).unwrap_or(0) as usize;
                Self::concat(&[values.narrowed(axis, cut..len), values.narrowed(axis, 0..cut)], axis as isize)
            },
        )
    }

    /// The whole, so many times along each of the last axes.
    pub fn tile(&self, times: &[usize]) -> Result<Self> {
        let added = (0..times.len().saturating_sub(self.ndim()) as isize).collect::<Vec<_>>();
        let tiled = self.expand_dims(&added)?.astype(self.dtype())?;
        let steps = (0..tiled.ndim()).rev().zip(times.iter().rev());
        steps.into_iter().try_fold(tiled, |tiled, (axis, &times)| tiled.repeated(axis, axis, times))
    }

    /// Each slice along an axis, so many times in a row.
    pub fn repeat(&self, times: usize, axis: isize) -> Result<Self> {
        let axis = Axis::from(axis).of("repeat", self.shape())?;
        self.repeated(axis, axis + 1, times)
    }

    /// The same with a count for each slice. It waits for the device.
    pub fn repeat_each(&self, counts: &Self, axis: isize) -> Result<Self> {
        let len = self.shape()[Axis::from(axis).of("repeat", self.shape())?];
        if !counts.dtype().is_integer() {
            bail!(Type, "repeat: the counts must be integers, not {}", counts.dtype());
        }
        let counts = counts.cast(DType::I64)?.broadcast_to(&[len]).map_err(|error| error.context("repeat"))?;
        let whole = |reduction| Ok(counts.reduce(reduction, &Axes::from(..))?.item()?.cast::<i64>());
        let [least, greatest] = if len == 0 { [0; 2] } else { [whole(Reduction::Min)?, whole(Reduction::Max)?] };
        if least < 0 || greatest.checked_mul(len as i64).is_none() {
            bail!(InvalidArgument, "repeat: the counts, from {least} to {greatest}, must be neither negative nor huge");
        }
        let places = Self::offsets(self.device(), &[whole(Reduction::Sum)? as usize])?;
        self.take(&counts.cumulative(true, 0, None, false)?.searchsorted(places, Side::Right)?, axis)
    }

    /// Repeats along a new axis at `place`, and merges that with its neighbour `axis`.
    fn repeated(&self, axis: usize, place: usize, times: usize) -> Result<Self> {
        let (mut wide, mut merged) = (self.shape().to_vec(), self.shape().to_vec());
        wide.insert(place, times);
        let copy = self.expand_dims(&[place as isize])?.broadcast_to(&wide)?.astype(self.dtype())?;
        merged[axis] *= times;
        copy.shaped(&merged)
    }
}
