//! Fourier transforms, shifts and filters, against the defining sums in f64.

use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use twinpath_core::backend::order;
use twinpath_core::ndarray::{ArrayD, Axis, IxDyn, Slice};
use twinpath_core::{
    Array, Complex, Component, Device, Element, FftOptions, Filter, Norm, Result, cast, coordinate, s,
};

use super::complex::{parts, random};
use crate::check::{Checklist, Context, Outcome};
use crate::window::{Placement, Window};

type Exact = ArrayD<Complex<f64>>;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("a known spectrum, inverted twice", known_spectrum);
    plan_for::<f32>(plan);
    plan_for::<f64>(plan);
    plan.add("three passes", three_passes);
    plan.add("shifts", shifts);
    plan.add_large("a transform past 2^32 bytes", 28 << 30, huge_transform);
}

fn plan_for<F: Component>(plan: &mut Checklist) {
    // Lengths of 1 and 2, primes on both sides of 127, batches, axes in any order, and enough to share among threads.
    let cases: [(&[usize], &[usize]); 12] = [
        (&[1], &[0]),
        (&[2], &[0]),
        (&[1031], &[0]),
        (&[6, 1], &[0, 1]),
        (&[4, 5, 1], &[0, 1, 2]),
        (&[3, 1, 2], &[0, 1, 2]),
        (&[5, 7], &[1]),
        (&[131, 6], &[0, 1]),
        (&[3, 4, 6, 8], &[1, 2, 3]),
        (&[4, 3, 5], &[2, 0]),
        (&[0, 4], &[1]),
        (&[32, 35, 64], &[0, 1, 2]),
    ];
    for (shape, axes) in cases {
        plan.add(format!("{} {shape:?} over {axes:?}", F::DTYPE), move |cx| {
            transforms::<F>(cx, &Placement::C_ORDER.of(shape), axes)
        });
    }
    plan.add(format!("{} views", F::DTYPE), |cx| {
        transforms::<F>(cx, &Placement::MISALIGNED.of(&[3, 4]), &[0, 1])?;
        let axes = |rank: usize| prop::sample::subsequence(Vec::from_iter(0..rank), 1..=rank.min(3)).prop_shuffle();
        let shape =
            prop::collection::vec(1..12_usize, 1..=4).prop_flat_map(move |shape| (axes(shape.len()), Just(shape)));
        cx.for_all(3, (shape, Placement::any()).boxed(), |((axes, shape), placement)| {
            transforms::<F>(cx, &placement.of(shape), axes)
        })
    });
    // Every radix, alone and after others, and lines that fill fast memory.
    for lens in [&[3, 4, 5, 7, 8, 9, 10, 11][..], &[12, 13, 14, 15, 16, 17, 60, 256], &[512, 1001, 1024, 3375]] {
        plan.add(format!("{} lengths {lens:?}", F::DTYPE), move |cx| {
            lens.iter().try_for_each(|&len| lines::<F>(cx, len, 19))
        });
    }
    // Several passes, and convolutions of one pass and of several.
    for len in [4096, 8192, 15_625, 16_384, 4093, 10_007, 65_536, 100_000] {
        plan.add(format!("{} length {len}", F::DTYPE), move |cx| lines::<F>(cx, len, 2));
    }
    plan.add(format!("{} lengths and norms", F::DTYPE), options::<F>);
    plan.add(format!("{} filters", F::DTYPE), filters::<F>);
}

/// The defining sum along each of `axes`. `sign` is -1 forward, and 1 for the inverse, which also scales.
fn dft(values: &Exact, axes: &[usize], sign: f64) -> Exact {
    let mut values = values.clone();
    for &axis in axes {
        let len = values.len_of(Axis(axis));
        let scale = if sign > 0.0 { 1.0 / len as f64 } else { 1.0 };
        let roots: Vec<_> = (0..len).map(|k| Complex::from_polar(scale, sign * TAU * k as f64 / len as f64)).collect();
        for mut line in values.lanes_mut(Axis(axis)) {
            let old = line.to_vec();
            for (k, value) in line.iter_mut().enumerate() {
                *value = old.iter().enumerate().map(|(j, x)| x * roots[j * k % len]).sum();
            }
        }
    }
    values
}

/// NumPy's `irfftn`, which gives an answer for any half spectrum.
fn real_inverse(half: &Exact, axes: &[usize], len: usize) -> Exact {
    let (&last, others) = axes.split_last().expect("there is an axis");
    let (half, mut shape) = (dft(half, others, 1.0), half.raw_dim());
    shape[last] = len;
    let whole = Exact::from_shape_fn(shape, |mut at| {
        let is_mirrored = at[last] > len / 2;
        at[last] = at[last].min(len - at[last]);
        if is_mirrored { half[at].conj() } else { half[at] }
    });
    dft(&whole, &[last], 1.0).mapv(|z| z.re.into())
}

fn exact<T: Element>(shape: &[usize], values: Vec<T>) -> Exact {
    Exact::from_shape_vec(shape, values.into_iter().map(cast).collect()).expect("the lengths agree")
}

/// The sums that stand for the truth have rounding errors of their own in f64.
fn tolerance<T: Element>() -> f64 {
    if T::DTYPE.part_type().size() == 4 { 1e-6 } else { 1e-14 }
}

/// The error's root mean square must be a few roundings of the result's.
fn near<T: Element>(cx: &Context, what: &str, found: &Array<T>, expected: &Exact) -> Outcome {
    let lens = |shape: &[usize]| shape.iter().map(|&len| len as u64).collect::<Vec<_>>();
    cx.same(format_args!("the shape of {what}"), &lens(found.shape()), &lens(expected.shape()))?;
    cx.same(format_args!("whether {what} is in C order"), &[found.is_contiguous()], &[true])?;
    let norm = |values: &Exact| values.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
    let error = norm(&(exact(found.shape(), found.to_vec()?) - expected));
    cx.close(format_args!("the error of {what}"), error, 0.0, tolerance::<T>() * norm(expected))
}

fn transforms<F: Component>(cx: &Context, window: &Window, axes: &[usize]) -> Outcome {
    let complex_pool = random::<F>(cx, window.pool_len());
    let real_pool: Vec<F> = complex_pool.iter().map(|z| z.re).collect();
    let pools = [cx.device().upload(&complex_pool)?.into_any(), cx.device().upload(&real_pool)?.into_any()];
    let (z, x) = (window.view(&pools[0])?.into_typed::<Complex<F>>()?, window.view(&pools[1])?.into_typed::<F>()?);
    let (exact_z, exact_x) = (exact(z.shape(), window.read(&complex_pool)), exact(x.shape(), window.read(&real_pool)));
    cx.agree("the bits of all four transforms", |device| {
        let pool = device.upload(&complex_pool)?.into_any();
        let z = window.view(&pool)?.into_typed::<Complex<F>>()?;
        let len = z.shape()[axes[axes.len() - 1]];
        let spectra = [z.fft(axes)?, z.ifft(axes)?, z.real().eval()?.rfft(axes)?];
        let spectra = spectra.iter().map(Array::to_vec).collect::<Result<Vec<_>>>()?.concat();
        Ok([parts(&spectra), z.irfft(axes, 2 * len - 1)?.to_vec()?].concat())
    })?;
    near(cx, "fft", &z.fft(axes)?, &dft(&exact_z, axes, -1.0))?;
    near(cx, "ifft", &z.ifft(axes)?, &dft(&exact_z, axes, 1.0))?;

    let last = axes[axes.len() - 1];
    let (len, spectrum) = (x.shape()[last], x.rfft(axes)?);
    let half = dft(&exact_x, axes, -1.0).slice_axis(Axis(last), Slice::from(..len / 2 + 1)).to_owned();
    near(cx, "rfft", &spectrum, &half)?;
    near(cx, "irfft of rfft", &spectrum.irfft(axes, len)?, &exact_x)?;
    // No real signal has this spectrum.
    for len in [2 * len - 2, 2 * len - 1].into_iter().filter(|&len| len > 0) {
        near(cx, "irfft of noise", &z.irfft(axes, len)?, &real_inverse(&exact_z, axes, len))?;
    }
    cx.same(
        "the complex input afterwards",
        &z.imag().eval()?.to_vec()?,
        &window.read(&complex_pool).iter().map(|z| z.im).collect::<Vec<_>>(),
    )?;
    cx.same("the real input afterwards", &x.to_vec()?, &window.read(&real_pool))
}

/// Some elements of a line's spectrum against the defining sum, with an error as for [`near`].
fn near_at_some<F: Component>(cx: &Context, what: &str, line: &[Complex<F>], spectrum: &[Complex<F>]) -> Outcome {
    let len = line.len();
    let norm = line.iter().map(|&z| cast::<_, Complex<f64>>(z).norm_sqr()).sum::<f64>().sqrt();
    let picks = if len > 1 << 20 { 2 } else { 8 };
    let error = |k: usize| {
        let term = |(j, &z)| cast::<_, Complex<f64>>(z) * Complex::cis(-TAU * (j * k % len) as f64 / len as f64);
        (order::sum(&line.iter().enumerate().map(term).collect::<Vec<_>>()) - cast::<_, Complex<f64>>(spectrum[k]))
            .norm_sqr()
    };
    let mean = (0..picks).map(|pick| error((len - 1) * (pick + 1) / picks)).sum::<f64>() / picks as f64;
    cx.close(format_args!("the error of {what} of {len}"), mean.sqrt(), 0.0, tolerance::<F>() * norm)
}

/// A line has the same bits on both devices, alone, in a batch, and across memory.
fn lines<F: Component>(cx: &Context, len: usize, count: usize) -> Outcome {
    let values = random::<F>(cx, count * len);
    let last = &values[(count - 1) * len..];
    let rows = |device: &Device| device.upload(&values)?.into_shape((count, len));
    let spectra = cx.agree(format_args!("rows of {len}"), |device| Ok(parts(&rows(device)?.fft(&[1])?.to_vec()?)))?;
    let z = rows(cx.device())?;
    cx.same(format_args!("columns of {len}"), &parts(&z.transpose()?.fft(&[0])?.t().to_vec()?), &spectra)?;
    let alone = cx.device().upload(last)?.fftn()?.to_vec()?;
    cx.same(format_args!("one line of {len}"), &parts(&alone), &spectra[2 * (count - 1) * len..])?;
    near_at_some(cx, "fft", last, &alone)?;
    near(cx, "ifft of fft", &z.fft(&[1])?.ifft(&[1])?.into_dyn(), &exact(&[count, len], values.clone()))?;

    let real: Vec<_> = values.iter().map(|z| z.re).collect();
    cx.agree(format_args!("real rows of {len}"), |device| {
        let half = device.upload(&real)?.into_shape((count, len))?.rfft(&[1])?;
        Ok([parts(&half.to_vec()?), half.irfft(&[1], len)?.to_vec()?].concat())
    })?;
    near(cx, "irfft of rfft", &z.real().eval()?.rfft(&[1])?.irfft(&[1], len)?.into_dyn(), &exact(&[count, len], real))
}

/// The reference would take long here, and every pass is of a kind that has been held against it.
fn three_passes(cx: &Context) -> Outcome {
    let line = random::<f32>(cx, 3 << 22);
    near_at_some(cx, "fft", &line, &cx.device().upload(&line)?.fftn()?.to_vec()?)
}

fn options<F: Component>(cx: &Context) -> Outcome {
    let values = random::<F>(cx, 6 * 10);
    let (z, exact_z) = (cx.device().upload(&values)?.into_shape(&[6, 10][..])?, exact(&[6, 10], values));
    let resized = |shape: &[usize]| Exact::from_shape_fn(shape, |at| exact_z.get(at).copied().unwrap_or_default());
    for (norm, power) in [(Norm::Backward, 0.0), (Norm::Ortho, 0.5), (Norm::Forward, 1.0)] {
        let (options, scale) = (FftOptions::new().lengths(&[7, 9]).norm(norm), Complex::from(63_f64.powf(power)));
        near(cx, "fft", &z.fft_with(&[1, 0], &options)?, &(dft(&resized(&[9, 7]), &[0, 1], -1.0) / scale))?;
        near(cx, "ifft", &z.ifft_with(&[1, 0], &options)?, &(dft(&resized(&[9, 7]), &[0, 1], 1.0) * scale))?;
        let whole = dft(&resized(&[7, 9]).mapv(|z| z.re.into()), &[0, 1], -1.0) / scale;
        let half = whole.slice_axis(Axis(1), Slice::from(..5)).to_owned();
        near(cx, "rfft", &z.real().eval()?.rfft_with(&[0, 1], &options)?, &half)?;
        near(cx, "irfft", &z.irfft_with(&[0, 1], &options)?, &(real_inverse(&resized(&[7, 5]), &[0, 1], 9) * scale))?;
    }
    near(cx, "irfft to an even length", &z.irfft_with(&[1], &FftOptions::new())?, &real_inverse(&exact_z, &[1], 18))
}

fn known_spectrum(cx: &Context) -> Outcome {
    let ramp = cx.device().eval(coordinate(30, 0).cast::<f32>())?.into_shape((2, 3, 5))?;
    let spectrum = ramp.rfftn()?;
    let first = spectrum.slice(s![0, 0, ..])?.to_vec()?;
    for (found, expected) in [(first[0].re, 435.0), (first[0].im, 0.0), (first[1].re, -15.0), (first[1].im, 20.6457)] {
        cx.close("the spectrum", found.into(), expected, 1e-4)?;
    }
    for _ in 0..2 {
        for (index, value) in spectrum.irfftn((2, 3, 5))?.to_vec()?.into_iter().enumerate() {
            cx.close("the inverse", value.into(), index as f64, 1e-5)?;
        }
    }
    Ok(())
}

fn shifts(cx: &Context) -> Outcome {
    let line = cx.device().upload(&[0, 1, 2, -2, -1])?;
    cx.same("fftshift", &line.fftshift()?.to_vec()?, &[-2, -1, 0, 1, 2])?;
    cx.same("ifftshift", &line.ifftshift()?.to_vec()?, &[2, -2, -1, 0, 1])?;
    let cases: [(&[usize], &[usize]); 4] =
        [(&[5, 4, 7], &[0, 1, 2]), (&[3, 1, 6], &[1, 0]), (&[2, 0], &[0, 1]), (&[], &[])];
    for ((shape, axes), placement) in
        cases.into_iter().zip([Placement::STRIDED, Placement::C_ORDER].into_iter().cycle())
    {
        let window = placement.of(shape);
        let (indices, pool) = (window.indices(), cx.device().eval(coordinate(window.pool_len(), 0))?.into_any());
        let expected = ArrayD::from_shape_fn(shape, |mut at| {
            axes.iter().for_each(|&axis| at[axis] = (at[axis] + shape[axis].div_ceil(2)) % shape[axis]);
            indices[at] as i64
        });
        let view = window.view(&pool)?.into_typed::<i64>()?;
        let shifted = view.fftshift_along(axes)?;
        cx.same(format_args!("{shape:?} shifted"), &shifted.to_vec()?, &Vec::from_iter(expected))?;
        cx.same(format_args!("{shape:?} shifted back"), &shifted.ifftshift_along(axes)?.to_vec()?, &view.to_vec()?)?;
    }
    Ok(())
}

fn filters<F: Component>(cx: &Context) -> Outcome {
    const SHAPE: [usize; 3] = [5, 9, 10];
    let values = random::<F>(cx, SHAPE.iter().product());
    let z = cx.device().upload(&values)?.into_shape(&SHAPE[..])?;
    let (x, exact_z) = (z.real().eval()?, exact(&SHAPE, values));
    let exact_x = exact_z.mapv(|z| z.re.into());
    let frequency = |at: &IxDyn, axis: usize| {
        let (index, len) = (at[axis] as f64, SHAPE[axis] as f64);
        if 2.0 * index < len { index / len } else { (index - len) / len }
    };
    let filtered = |values: &Exact, axes: &[usize], gain: &dyn Fn(&IxDyn) -> Complex<f64>| {
        let spectrum = dft(values, axes, -1.0);
        dft(&Exact::from_shape_fn(&SHAPE[..], |at| gain(&at) * spectrum[at]), axes, 1.0)
    };

    // 0.3 is one of the frequencies.
    type Gain = fn(f64) -> f64;
    let named: [(Filter, Gain); 4] = [
        (Filter::LowPass { cutoff: 0.3 }, |f| f64::from(f <= 0.3)),
        (Filter::HighPass { cutoff: 0.3 }, |f| f64::from(f > 0.3)),
        (Filter::Gaussian { sigma: 0.8 }, |f| (-2.0 * (PI * 0.8 * f).powi(2)).exp()),
        (Filter::Ramp, |f| f),
    ];
    for (filter, gain) in named {
        for axes in [&[0, 1, 2][..], &[1]] {
            let gain =
                |at: &IxDyn| gain(axes.iter().map(|&axis| frequency(at, axis).powi(2)).sum::<f64>().sqrt()).into();
            near(cx, &format!("{filter:?} over {axes:?}"), &x.filter(axes, filter)?, &filtered(&exact_x, axes, &gain))?;
            if axes.len() == SHAPE.len() {
                near(cx, &format!("a complex {filter:?}"), &z.filter(axes, filter)?, &filtered(&exact_z, axes, &gain))?;
            }
        }
    }
    let found = z.filter_with(&[2, 0], |f| f.along(0).with_imag(f.along(2)))?;
    near(
        cx,
        "a complex gain",
        &found,
        &filtered(&exact_z, &[0, 2], &|at| Complex::new(frequency(at, 0), frequency(at, 2))),
    )?;
    // A derivative, whose gain at the highest frequency no real signal can show.
    let found = x.filter_with(&[1, 2], |f| f.along(2).to_complex() * cast::<_, Complex<F>>(Complex::new(0.0, TAU)))?;
    let expected = filtered(&exact_x, &[1, 2], &|at| Complex::new(0.0, TAU * frequency(at, 2)));
    near(cx, "a derivative", &found, &expected.mapv(|z| z.re.into()))
}

/// An impulse at the last position has a spectrum of magnitude 1 throughout.
fn huge_transform(cx: &Context) -> Outcome {
    let shape = (1024, 1024, 1080);
    let mut impulse = cx.device().zeros::<f32, _>(shape)?;
    impulse.slice_mut(s![-1, -1, -1])?.assign(1.0)?;
    let spectrum = impulse.rfftn()?;
    cx.close("the magnitudes", (spectrum.abs() - 1.0).abs().max()?.item()?.into(), 0.0, 1e-5)?;
    cx.close("the inverse", (spectrum.irfftn(shape)? - &impulse).abs().max()?.item()?.into(), 0.0, 1e-5)
}
