//! A real Fourier transform and its inverse, and a filter.

use twinpath::Filter;

use crate::harness::{Bench, Outcome, check};

pub(super) fn run(bench: &Bench) -> Outcome {
    if !(bench.wants("fft") || bench.wants("fft-lowpass")) {
        return Ok(());
    }
    let side = if bench.is_gpu() { 512 } else { 256 };
    let shape = (side, side, side);
    let a = bench.random(shape, 1)?;
    let (spectrum, sum, bytes) = (a.rfftn()?, a.sum()?.item()?, 16 * a.len());
    let errors = [
        (spectrum.slice(twinpath::s![0, 0, 0])?.item()?.re / sum - 1.0).abs(),
        (spectrum.irfftn(shape)? - &a).abs().max()?.item()?,
    ];
    check("fft", &errors.map(|error| error < 1e-5), |_| true)?;
    bench.time("fft", bytes, &mut [("twinpath", &mut || a.rfftn()?.irfftn(shape).map(drop))])?;

    let filter = |filter| a.filter(&[0, 1, 2], filter);
    let (low, high) = (Filter::LowPass { cutoff: 0.2 }, Filter::HighPass { cutoff: 0.2 });
    check("fft-lowpass", &[(filter(low)? + filter(high)? - &a).abs().max()?.item()? < 1e-5], |_| true)?;
    bench.time("fft-lowpass", bytes, &mut [("twinpath", &mut || filter(low).map(drop))])
}
