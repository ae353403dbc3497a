//! Reading and writing by NumPy's indices.

use smallvec::SmallVec;

use super::node::{Tensor, each};
use super::operand::{Number, Operand};
use super::views::broadcast_shapes;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp};
use crate::layout::{Layout, Shape, ShapeText, check_rank, checked_len};
use crate::{AnyArray, Axis, DType};

/// One entry between NumPy's brackets.
#[derive(Clone, Debug)]
pub enum Index {
    /// One place. A negative one counts from the end.
    At(isize),
    /// Python's `start:stop:step`.
    Slice([Option<isize>; 3]),
    /// A new axis of length 1.
    NewAxis,
    /// All of the axes that the other entries leave.
    Ellipsis,
    /// Integers, which are checked, or a mask over as many axes as it has. Both wait for the device.
    Tensor(Tensor),
}

impl Index {
    const ALL: Self = Self::Slice([None; 3]);

    fn axes(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Tensor(mask) if mask.dtype() == DType::Bool => mask.ndim(),
            _ => 1,
        }
    }
}

/// The first place, the number of places and the step of a slice.
fn span([start, stop, step]: [Option<isize>; 3], len: isize) -> Result<(isize, usize, isize)> {
    let step = step.unwrap_or(1).max(-isize::MAX);
    if step == 0 {
        bail!(InvalidArgument, "the step of a slice cannot be 0");
    }
    let (least, greatest) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let bound = |bound: isize| if bound < 0 { bound + len } else { bound }.clamp(least, greatest);
    let [from, to] = if step > 0 { [least, greatest] } else { [greatest, least] };
    let (start, stop) = (start.map_or(from, bound), stop.map_or(to, bound));
    let count = (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
    Ok((if count > 0 { start } else { 0 }, count, if count > 1 { step } else { 1 }))
}

/// What is left of an index once its slices and places have made a view.
struct Picks {
    view: Tensor,
    /// Integers for some axes of the view.
    along: Vec<(usize, Tensor)>,
    /// Where their common shape stands among the other axes.
    place: usize,
}

impl Picks {
    fn new(tensor: &Tensor, index: &[Index]) -> Result<Self> {
        let (own, shape, named) =
            (&tensor.view.layout, ShapeText(tensor.shape()), index.iter().map(Index::axes).sum::<usize>());
        if named > tensor.ndim() || index.iter().filter(|entry| matches!(entry, Index::Ellipsis)).count() > 1 {
            bail!(
                OutOfRange,
                "shape {shape} takes up to {} indices and one ellipsis, but got {named} indices",
                tensor.ndim()
            );
        }
        let mut layout = Layout { offset: own.offset, ..Layout::contiguous(&[]) };
        let (mut along, mut axis, mut runs) = (Vec::new(), 0, SmallVec::<[(usize, usize); 4]>::new());
        for (number, entry) in index.iter().enumerate() {
            if matches!(entry, Index::At(_) | Index::Tensor(_)) {
                runs.push((number, layout.shape.len()));
            }
            let mut kept = axis..axis + entry.axes();
            axis = kept.end;
            match entry {
                &Index::At(place) => {
                    let (at, len) = (kept.start, own.shape[kept.start] as isize);
                    if !(-len..len).contains(&place) {
                        bail!(OutOfRange, "index {place} is out of range for axis {at} of shape {shape}");
                    }
                    layout.offset += place.rem_euclid(len) * own.strides[at];
                    continue;
                }
                &Index::Slice(bounds) => {
                    let (start, count, step) = span(bounds, own.shape[kept.start] as isize)?;
                    layout.offset += start * own.strides[kept.start];
                    layout.push_axis(count, step * own.strides[kept.start]);
                    continue;
                }
                Index::NewAxis => layout.push_axis(1, 0),
                Index::Ellipsis => (kept.end, axis) = (axis + tensor.ndim() - named, axis + tensor.ndim() - named),
                Index::Tensor(mask) if mask.dtype() == DType::Bool => {
                    if mask.shape().iter().zip(&own.shape[kept.clone()]).any(|(&len, &own)| len != own && len != 0) {
                        let mask = ShapeText(mask.shape());
                        bail!(
                            OutOfRange,
                            "a mask of shape {mask} does not fit shape {shape} from axis {} on",
                            kept.start
                        );
                    }
                    let found = if mask.ndim() == 0 { mask.flattened()? } else { mask.clone() }.nonzero()?;
                    for (places, at) in found.into_iter().zip(layout.shape.len()..) {
                        along.push((at, places.to_device(tensor.device())?));
                    }
                    (mask.ndim() == 0).then(|| layout.push_axis(1, 0));
                }
                Index::Tensor(places) => {
                    along.push((layout.shape.len(), tensor.checked_places(places, kept.start)?));
                }
            }
            kept.for_each(|axis| layout.push_axis(own.shape[axis], own.strides[axis]));
        }
        (axis..tensor.ndim()).for_each(|axis| layout.push_axis(own.shape[axis], own.strides[axis]));
        check_rank(layout.shape.len())?;
        // As in NumPy, indices that other entries keep apart put their axes first.
        let are_together = runs.windows(2).all(|pair| pair[1].0 == pair[0].0 + 1);
        let place = runs.first().filter(|_| are_together).map_or(0, |run| run.1);
        Ok(Self { view: tensor.with_layout(layout), along, place })
    }

    /// The shape of what is picked, and for each axis of the view the index along it, laid over that shape.
    fn coordinates(&self) -> Result<(Shape, Vec<Tensor>)> {
        let common = broadcast_shapes(self.along.iter().map(|(_, places)| places.shape()))
            .map_err(|error| crate::Error::new(crate::ErrorKind::OutOfRange, format!("the indices' {error}")))?;
        let picks_along = |axis: usize| self.along.iter().find(|(own, _)| *own == axis).map(|(_, places)| places);
        let others: Shape = (0..self.view.ndim()).filter(|&axis| picks_along(axis).is_none()).collect();
        let mut shape: Shape = others.iter().map(|&axis| self.view.shape()[axis]).collect();
        shape.insert_from_slice(self.place, &common);
        checked_len(&shape, DType::I64)?;
        let coordinate = |axis: usize| {
            let (places, later) = match picks_along(axis) {
                Some(places) => (places.clone(), others.len() - self.place),
                None => {
                    let at = others.iter().position(|&own| own == axis).expect("it is among the others");
                    let later = others.len() - 1 - at + if at < self.place { common.len() } else { 0 };
                    (Tensor::offsets(self.view.device(), &[self.view.shape()[axis]])?, later)
                }
            };
            places.expand_dims(&(-(later as isize)..0).collect::<Vec<_>>())
        };
        Ok((shape, (0..self.view.ndim()).map(coordinate).collect::<Result<_>>()?))
    }
}

impl Tensor {
    /// `self[index]`: a view, or a copy if there is a tensor in the index.
    pub fn get(&self, index: &[Index]) -> Result<Self> {
        if let Some(mask) = self.whole_mask(index)? {
            return Self::now([self, &mask], |[values, mask], device| values.masked(mask, device));
        }
        let picks = Picks::new(self, index)?;
        if picks.along.is_empty() {
            return Ok(picks.view);
        }
        let (shape, coordinates) = picks.coordinates()?;
        picks.view.compute()?;
        let picked =
            Self::now_on(&[&picks.view].into_iter().chain(&coordinates).collect::<Vec<_>>(), |mut graphs, device| {
                let source = graphs.remove(0);
                let source = source.stored(device)?;
                Graph::load(source.view(), graphs)?.stretched(&shape).eval_on(device)
            });
        picked.map(<Self as From<AnyArray>>::from)
    }

    /// `self[index] = value`. Of repeated indices, the last wins.
    pub fn set(&self, index: &[Index], value: impl Into<Operand>) -> Result<()> {
        let (value, dtype) = (value.into().placed(self.device(), self.dtype())?, self.dtype());
        if let Some(mask) = self.whole_mask(index)?.filter(|_| value.len() == 1) {
            return self.overwrite(&[&mask, &value.trimmed_to(0), self], |graphs| {
                let [mask, value, old] = each(graphs);
                mask.select(value.cast(dtype)?, old)
            });
        }
        let picks = Picks::new(self, index)?;
        if picks.along.is_empty() {
            return picks.view.assign(value);
        }
        let ((shape, coordinates), view) = (picks.coordinates()?, &picks.view);
        let values = value.trimmed_to(shape.len()).cast(dtype)?.broadcast_to(&shape)?;
        let mut offsets = Self::full(self.device(), &shape, Number::Integer(0), DType::I64)?;
        for (coordinate, &len) in coordinates.iter().zip(view.shape()) {
            offsets = offsets.binary(BinaryOp::Mul, len as i64)?.binary(BinaryOp::Add, coordinate)?;
        }
        let new = Self::now([&offsets, &values, view], |[offsets, values, old], device| {
            let turns = Graph::offsets(&shape).cast(DType::U64)?.by(BinaryOp::Add, 1)?;
            let winner = Graph::owned(offsets.peaks_of_bins(&turns, view.len(), device)?.into_shape(view.shape())?);
            let values = values.packed(device)?;
            let values = values.view();
            let new = Graph::load(values.reshape(&[values.len()][..])?, vec![winner.clone().by(BinaryOp::Sub, 1)?])?;
            winner.is(CompareOp::Equal, 0)?.select(old, new)?.eval_on(device)
        })?;
        view.assign(new)
    }

    /// The slices at some places of an axis.
    pub fn take(&self, places: &Self, axis: isize) -> Result<Self> {
        let mut index = vec![Index::ALL; Axis::from(axis).of("take", self.shape())?];
        index.push(Index::Tensor(places.as_places()?));
        self.get(&index)
    }

    /// For each place, the element at it along an axis. The places have as many axes, and broadcast along the others.
    pub fn take_along(&self, places: &Self, axis: isize) -> Result<Self> {
        let (axis, rank) = (Axis::from(axis).of("take_along_axis", self.shape())?, self.ndim());
        if places.ndim() != rank {
            let (places, own) = (ShapeText(places.shape()), ShapeText(self.shape()));
            bail!(Shape, "take_along_axis: indices of shape {places} need as many axes as shape {own}");
        }
        let entry = |own: usize| {
            let lens: Shape = (0..rank).map(|other| if other == own { self.shape()[own] } else { 1 }).collect();
            if own == axis { places.as_places() } else { Self::offsets(self.device(), &lens) }.map(Index::Tensor)
        };
        self.get(&(0..rank).map(entry).collect::<Result<Vec<_>>>()?)
    }

    /// For each axis, the indices of the elements that are not zero. It waits for the device.
    pub fn nonzero(&self) -> Result<Vec<Self>> {
        if self.ndim() == 0 {
            bail!(Shape, "nonzero: an array with no axes has no indices");
        }
        let found = Self::now([self], |[values], device| Ok(values.nonzero(device)?.into_any()));
        found?.unstack(0)
    }

    fn as_places(&self) -> Result<Self> {
        if !self.dtype().is_integer() {
            bail!(OutOfRange, "indices must be integers, not {}", self.dtype());
        }
        Ok(self.clone())
    }

    /// Places along an axis, as i64 from 0 on this device.
    fn checked_places(&self, places: &Self, axis: usize) -> Result<Self> {
        let (places, len) = (places.as_places()?.to_device(self.device())?, self.shape()[axis] as i64);
        let is_signed = places.dtype().is_signed_integer();
        let from_start = Self::defer([&places], move |[places]| {
            let places = places.cast(DType::I64)?;
            let shift = if is_signed { len } else { 0 };
            places.clone().is(CompareOp::Less, 0)?.select(places.clone().by(BinaryOp::Add, shift)?, places)
        })?;
        let outside = Self::now_on(&[&from_start], |graphs, device| graphs[0].first_outside(len as usize, device))?;
        if let Some((_, at)) = outside {
            let (index, shape) = (places.flattened()?.get(&[Index::At(at as isize)])?.item()?, ShapeText(self.shape()));
            bail!(OutOfRange, "index {index} at position {at} is out of range for axis {axis} of shape {shape}");
        }
        Ok(from_start)
    }

    /// The index, if it is one mask of this shape.
    fn whole_mask(&self, index: &[Index]) -> Result<Option<Self>> {
        match index {
            [Index::Tensor(mask)] if mask.dtype() == DType::Bool && mask.shape() == self.shape() => {
                mask.to_device(self.device()).map(Some)
            }
            _ => Ok(None),
        }
    }
}
