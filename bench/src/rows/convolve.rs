//! Gaussian smoothing, into a fresh array as the peers do.

use twinpath::SeparableFilter;
use twinpath::backend::Convolve;

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    if !bench.wants("gaussian") {
        return Ok(());
    }
    let side = if bench.is_gpu() { 512 } else { 256 };
    let (volume, filter) = (bench.random((side, side, side), 1)?, SeparableFilter::gaussian([2.0; 3])?);
    let (host, smooth) = (volume.to_vec()?, volume.convolve(&filter)?.into_vec()?);
    let is_close = |index: usize| (f64::from(smooth[index]) - smoothed(&host, side, index)).abs() < 1e-6;
    let samples = (0..host.len()).step_by(host.len() / 499).chain([host.len() - 1]);
    check("gaussian", &samples.map(is_close).collect::<Vec<_>>(), |_| true)?;
    bench.time("gaussian", 8 * host.len(), &mut [("twinpath", &mut || volume.convolve(&filter).map(drop))])
}

/// One voxel of a cube under a Gaussian with σ = 2, as a plain sum over its 17³ neighbours.
fn smoothed(cube: &[f32], side: usize, index: usize) -> f64 {
    let around = |centre: usize| {
        (-8..=8).map(move |step: isize| {
            (Convolve::mirror(centre as isize + step, side), (-(step * step) as f64 / 8.0).exp())
        })
    };
    let (mut sum, mut weights) = (0.0, 0.0);
    for (z, along_z) in around(index / side / side) {
        for (y, along_y) in around(index / side % side) {
            for (x, along_x) in around(index % side) {
                sum += along_z * along_y * along_x * f64::from(cube[(z * side + y) * side + x]);
                weights += along_z * along_y * along_x;
            }
        }
    }
    sum / weights
}
