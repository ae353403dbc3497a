//! The checks of a cone-beam projection, for the crate that reconstructs scans.

use ndarray::{Ix2, Ix3};

use crate::backend::{Pose, Project, Projection, Stack};
use crate::error::{Result, bail};
use crate::layout::ShapeText;
use crate::{Array, ArrayView};

/// An array that stands for the planes of a volume, or the rows of some views, from `first` on.
pub struct Part {
    pub array: Array<f32, Ix3>,
    pub first: usize,
}

/// Fails unless a volume or a stack of views is small enough for the projections.
pub fn check_shape(what: &str, shape: [usize; 3]) -> Result<()> {
    if shape.iter().any(|&len| len > Stack::MAX_SIDE) {
        bail!(TooLarge, "{what} may be at most {} long on each axis, not {}", Stack::MAX_SIDE, ShapeText(&shape));
    }
    Ok(())
}

/// Adds the projection of one to the other. `poses` has a row for each view.
pub fn project(
    projection: Projection,
    volume: &mut Part,
    views: &mut Part,
    poses: ArrayView<'_, f32, Ix2>,
) -> Result<()> {
    let device = volume.array.device();
    [views.array.device(), poses.device()].into_iter().try_for_each(|other| device.check_same(other, "project"))?;
    let (&[planes, height, width], &[count, rows, columns]) = (volume.array.shape(), views.array.shape()) else {
        unreachable!("both have three axes")
    };
    check_shape("a volume", [volume.first.saturating_add(planes), height, width])?;
    check_shape("a batch of views", [count, views.first.saturating_add(rows), columns])?;
    let is_packed = volume.array.is_contiguous() && views.array.is_contiguous() && poses.is_contiguous();
    let is_too_small = matches!(projection, Projection::Back { .. }) && rows.min(columns) < 2;
    if !is_packed || is_too_small || poses.shape() != [count, Pose::LEN] {
        let (views, poses) = (ShapeText(views.array.shape()), ShapeText(poses.shape()));
        bail!(Shape, "project: views of shape {views} and poses of shape {poses} do not fit, or are not contiguous");
    }
    if volume.array.is_empty() || views.array.is_empty() {
        return Ok(());
    }
    let turned = match projection {
        Projection::Forward { .. } => Some(volume.array.permute(&[0, 2, 1])?.to_array()?),
        Projection::Back { .. } | Projection::Transposed { .. } => None,
    };
    device.backend().project(&Project {
        projection,
        volume: Stack { place: volume.array.place(), shape: [planes, height, width], first: volume.first },
        turned: turned.as_ref().map(Array::place),
        views: Stack { place: views.array.place(), shape: [count, rows, columns], first: views.first },
        poses: poses.place(),
    })
}
