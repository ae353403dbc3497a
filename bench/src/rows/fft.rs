//! Complex Fourier transforms, a real one with its inverse, and a filter.

use twinpath::{Component, Filter};

use crate::harness::{Bench, Outcome, check, sizes};

/// The first size is a batch, and the others are transformed.
const GPU: &str =
    "f32/262144x256 f32/65536x1000 f32/65536x1024 f32/16384x4096 f32/10000x6720 f32/4096x16384 f32/64x1024x1024
    f32/32x1080x1920 f32/4x4096x4096 f32/4x256x256x256 f32/1x360x360x360 f32/1x4194304 f32/1x10000000 f32/1x67108864
    f64/32768x1024 f64/1x300x300x300 f32/32768x1009 f32/1x1000003";

const CPU: &str =
    "f32/16384x256 f32/4096x1000 f32/1024x4096 f32/2x1080x1920 f32/1x200x200x200 f32/1x4194304 f64/2048x1024
    f64/1x1000000 f32/2048x1009 f32/1x1000003";

pub(super) fn run(bench: &Bench) -> Outcome {
    let cases = if bench.is_gpu() { GPU } else { CPU }.split_whitespace();
    for row in cases.map(|case| format!("fft/{case}")).filter(|row| bench.wants(row)) {
        if row.contains("f64/") { complex::<f64>(bench, &row) } else { complex::<f32>(bench, &row) }?;
    }
    real(bench)
}

fn complex<F: Component>(bench: &Bench, row: &str) -> Outcome {
    let shape = sizes(row);
    let axes: Vec<_> = (1..shape.len()).collect();
    let [re, im] = [bench.random(&shape[..], 1)?, bench.random(&shape[..], 2)?];
    let z = re.cast::<F>().with_imag(im.cast::<F>()).eval()?;
    let error = (z.fft(&axes)?.ifft(&axes)? - &z).abs().cast::<f64>().max()?.item()?;
    check(row, &[error < 1e-5], |_| true)?;
    bench.time(row, 4 * size_of::<F>() * z.len(), &mut [("twinpath", &mut || z.fft(&axes).map(drop))])
}

fn real(bench: &Bench) -> Outcome {
    if !(bench.wants("fft-real") || bench.wants("fft-lowpass")) {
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
    check("fft-real", &errors.map(|error| error < 1e-5), |_| true)?;
    bench.time("fft-real", bytes, &mut [("twinpath", &mut || a.rfftn()?.irfftn(shape).map(drop))])?;

    let filter = |filter| a.filter(&[0, 1, 2], filter);
    let (low, high) = (Filter::LowPass { cutoff: 0.2 }, Filter::HighPass { cutoff: 0.2 });
    check("fft-lowpass", &[(filter(low)? + filter(high)? - &a).abs().max()?.item()? < 1e-5], |_| true)?;
    bench.time("fft-lowpass", bytes, &mut [("twinpath", &mut || filter(low).map(drop))])
}
