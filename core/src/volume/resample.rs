//! The same thing in space, on other voxels.

use ndarray::{Array2, ArrayView2};

use super::{Change, Volume};
use crate::access::Access;
use crate::error::{Result, bail};
use crate::image::{Sampling, mapped, with_samples};
use crate::layout::ShapeText;
use crate::space::{dot, duals, minus};
use crate::{AnyArray, AnyView, Array, ArrayBase, ArrayViewMut, Border, Element, Geometry, Interpolation, Untyped};

/// The part of a voxel by which the rounding in a header may move it.
const SLACK: f64 = 1e-3;

impl<T: Element> Volume<T> {
    /// The values at the voxels of another geometry and shape, found by their positions in space. They are 0 outside
    /// the centres of this volume's outer voxels. Spaces and units meet as in [`Geometry::lies_like`].
    pub fn resample(&self, geometry: &Geometry, shape: [usize; 3], interpolation: Interpolation) -> Result<Self> {
        self.inherited_by(
            self.array.resample(&self.geometry, (geometry, shape), interpolation)?,
            geometry,
            Change::Reshaped,
        )
    }
}

impl<S: Access, T, D> ArrayBase<S, T, D> {
    /// [`Volume::resample`] of the last three axes, which have the geometry `own`. Axes before them make a series.
    pub fn resample(
        &self,
        own: &Geometry,
        (geometry, shape): (&Geometry, [usize; 3]),
        interpolation: Interpolation,
    ) -> Result<Array<T, D>> {
        own.check().and(geometry.check())?;
        let Some(series) = self.ndim().checked_sub(3) else {
            bail!(Shape, "resample: a volume has three axes, but the shape is {}", ShapeText(self.shape()));
        };
        let sampling = Sampling { interpolation, border: Border::Zero, slack: SLACK };
        let mut result: AnyArray = self.device().uninit(self.dtype(), &[&self.shape()[..series], &shape].concat())?;
        fill(result.view_mut(), self.view().into_any(), index_map(geometry, own)?.view(), sampling)?;
        Ok(result.retyped())
    }
}

fn fill(
    mut result: ArrayViewMut<'_, Untyped>,
    source: AnyView<'_>,
    matrix: ArrayView2<'_, f64>,
    sampling: Sampling,
) -> Result<()> {
    if source.ndim() == 3 {
        let coordinates = mapped(&source, matrix, result.shape())?;
        return with_samples(source, coordinates, sampling, |values| result.store(values, None));
    }
    (0..source.shape()[0])
        .try_for_each(|index| fill(result.index_axis_mut(0, index)?, source.index_axis(0, index)?, matrix, sampling))
}

impl Geometry {
    /// The geometry and the shape of as many voxels with another spacing as lie within those of this `shape`, from
    /// the same first one.
    pub fn respaced(&self, shape: [usize; 3], spacing: [f64; 3]) -> Result<(Self, [usize; 3])> {
        let geometry = Self { spacing, ..self.clone() };
        geometry.check()?;
        let len = |axis: usize| (shape[axis] as f64 - 1.0 + SLACK / 2.0) * self.spacing[axis] / spacing[axis] + 1.0;
        Ok((geometry, [0, 1, 2].map(|axis| if shape[axis] == 0 { 0 } else { len(axis) as usize })))
    }
}

/// Takes an index of `from` to the index of the same position in `to`.
fn index_map(from: &Geometry, to: &Geometry) -> Result<Array2<f64>> {
    let [from, to] = [from, to].map(Geometry::comparable);
    let Some(duals) = duals(to.steps()) else {
        bail!(InvalidArgument, "resample: the directions {:?} lie in one plane", to.orientation);
    };
    let [z, y, x] = from.steps();
    let columns = [z, y, x, minus(from.origin, to.origin)];
    // Voxels that coincide but for rounding keep their values.
    let settled = |entry: f64| if (entry - entry.round()).abs() < 1e-9 { entry.round() } else { entry };
    Ok(Array2::from_shape_fn((3, 4), |(row, column)| settled(dot(duals[row], columns[column]))))
}
