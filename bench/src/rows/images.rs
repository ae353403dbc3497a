//! A median, a dense convolution and a resampling, each into a fresh array.

use twinpath::ndarray::{Array3, arr2, s};
use twinpath::{Border, Interpolation};

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    if !["image/median", "image/convolve", "image/affine"].iter().any(|row| bench.wants(row)) {
        return Ok(());
    }
    let side = if bench.is_gpu() { 256 } else { 128 };
    let volume = bench.random((side, side, side), 1)?;
    let host = volume.to_ndarray()?;
    let time =
        |row: &str, work: &dyn Fn() -> twinpath::Result<twinpath::Array<f32, _>>, exact: &dyn Fn(usize) -> f32| {
            if !bench.wants(row) {
                return Ok(());
            }
            // Along the diagonal, away from the edges.
            let result = work()?.into_ndarray()?;
            let is_close = |at: usize| (result[[at; 3]] - exact(at)).abs() < 1e-4;
            check(row, &Vec::from_iter((20..side - 20).map(is_close)), |_| true)?;
            bench.time_ours(row, 8 * host.len(), work)
        };
    let around = |at: usize, reach: usize| {
        host.slice(s![at - reach..=at + reach, at - reach..=at + reach, at - reach..=at + reach])
    };

    let median = |at| *Vec::from_iter(around(at, 1).iter().copied()).select_nth_unstable_by(13, f32::total_cmp).1;
    time("image/median", &|| volume.median_filter(&[3; 3], Border::Mirror), &median)?;

    let weights = Array3::from_shape_fn([5; 3], |(z, y, x)| (1 + z + 2 * y + 3 * x) as f64 / 1000.0);
    let sum = |at| (&around(at, 2).mapv(f64::from) * &weights.slice(s![..;-1, ..;-1, ..;-1])).sum() as f32;
    time("image/convolve", &|| volume.convolve_dense(&weights, Border::Mirror), &sum)?;

    // It takes the diagonal to a quarter of a voxel beside it.
    let matrix = arr2(&[[0.9, 0.2, -0.1, 0.0], [-0.2, 1.1, 0.1, 0.0], [0.1, -0.1, 1.0, 0.25]]);
    let between = |at| 0.75 * host[[at; 3]] + 0.25 * host[[at, at, at + 1]];
    time("image/affine", &|| volume.affine_transform(&matrix, [side; 3], Interpolation::Linear, Border::Zero), &between)
}
