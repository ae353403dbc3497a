//! SIRT and CGLS, which solve for the volume whose projections are nearest to the views.

use twinpath_core::ndarray::Ix3;
use twinpath_core::{Array, Result};

use crate::method::{Event, Observer};
use crate::projector::Projector;

type Stack = Array<f32, Ix3>;

/// The volumes, and the sets of views, that either holds at once.
pub(crate) const MOST_HELD: usize = 3;

fn squared_norm(array: &Stack) -> Result<f64> {
    array.cast::<f64>().square().sum()?.item()
}

fn report(observer: &mut Observer<'_>, [number, iterations]: [usize; 2], left: &Stack, whole: f64) -> Result<()> {
    let residual = if whole > 0.0 { (squared_norm(left)? / whole).sqrt() } else { 0.0 };
    observer.tell(Event::Iteration { number, residual })?;
    observer.tell(Event::Progress(number as f64 / iterations as f64))
}

pub(crate) fn sirt(
    projector: &Projector,
    views: Stack,
    iterations: usize,
    observer: &mut Observer<'_>,
) -> Result<Stack> {
    let (device, whole) = (views.device(), squared_norm(&views)?);
    // A ray that only grazes a corner, or a voxel that no ray meets, gets no weight.
    let inverted = |mut sums: Stack| {
        let least = sums.max()?.item()? * 1e-6;
        sums.update(|sums| sums.clone().greater(least).select(sums.recip(), 0.0)).map(|()| sums)
    };
    let one = device.full((1, 1, 1), 1.0_f32)?;
    let by_ray = inverted(projector.project(one.broadcast(projector.voxels.shape)?)?)?;
    let by_voxel = inverted(projector.transposed(one.broadcast(projector.views)?)?)?;

    let (mut volume, mut left) = (device.zeros(projector.voxels.shape)?, views.to_array()?);
    for number in 1..=iterations {
        left.update(|left| left * &by_ray)?;
        let change = projector.transposed(left)?;
        volume.update(|volume| change.mul_add(&by_voxel, volume))?;
        left = projector.project(&volume)?;
        left.update(|projected| &views - projected)?;
        report(observer, [number, iterations], &left, whole)?;
    }
    Ok(volume)
}

pub(crate) fn cgls(
    projector: &Projector,
    mut left: Stack,
    iterations: usize,
    observer: &mut Observer<'_>,
) -> Result<Stack> {
    let (device, whole) = (left.device().clone(), squared_norm(&left)?);
    let (mut volume, mut direction) =
        (device.zeros(projector.voxels.shape)?, device.zeros::<f32, _>(projector.voxels.shape)?);
    let mut last_slope = f64::INFINITY;
    for number in 1..=iterations {
        let gradient = projector.transposed(&left)?;
        let slope = squared_norm(&gradient)?;
        direction.update(|direction| direction.mul_add((slope / last_slope) as f32, gradient))?;
        let projected = projector.project(&direction)?;
        let step = (slope / squared_norm(&projected)?) as f32;
        // Otherwise nothing is left that the volume could explain.
        if step.is_finite() && step > 0.0 {
            volume.update(|volume| direction.mul_add(step, volume))?;
            left.update(|left| projected.mul_add(-step, left))?;
            last_slope = slope;
        }
        report(observer, [number, iterations], &left, whole)?;
    }
    Ok(volume)
}
