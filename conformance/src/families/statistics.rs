//! The variance, and all statistics in one pass.

use twinpath_core::backend::order::{LEAF, Moments};
use twinpath_core::{DType, Scalar, Stats};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{LENGTHS, THREE_LEVELS, typed, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("three levels of leaves", three_levels);
    plan.add("a large mean", large_mean);
    for &dtype in DType::ORDERED {
        plan.add(format!("lengths of {dtype}"), move |cx| {
            let values = cx.noise().terms(dtype, LENGTHS[LENGTHS.len() - 1]);
            [0].iter().chain(LENGTHS).try_for_each(|&len| check(cx, &format!("{len} values"), dtype, &values[..len]))
        });
    }
    for dtype in [DType::F32, DType::F64] {
        plan.add(format!("NaNs in {dtype}"), move |cx| nans(cx, dtype));
        plan.add(format!("extremes of {dtype}"), move |cx| extremes(cx, dtype));
        plan.add(format!("views of {dtype}"), move |cx| views(cx, dtype));
    }
    plan.add("known values", known_values);
}

const FIGURES: &str = "count, NaNs, min, max, sum, mean and variance";

fn figures(stats: Stats) -> Vec<f64> {
    vec![stats.count as f64, stats.nan as f64, stats.min, stats.max, stats.sum, stats.mean, stats.variance]
}

/// The figures in the promised order of operations, once they are found close to those of two plain passes.
fn expected_figures(cx: &Context, what: &str, values: &[f64]) -> Outcome<[f64; 7]> {
    let numbers = || values.iter().copied().filter(|value| !value.is_nan());
    let (moments, count) = (Moments::of(values), numbers().count() as f64);
    let (min, max) = (numbers().min_by(f64::total_cmp), numbers().max_by(f64::total_cmp));
    let (mean, variance) = (moments.sum / count, moments.squares / count);
    let plain_mean = numbers().sum::<f64>() / count;
    let plain_variance = numbers().map(|value| (value - plain_mean) * (value - plain_mean)).sum::<f64>() / count;
    if plain_variance.is_finite() {
        let tolerance = 1e-11 * (plain_mean.abs() + plain_variance.sqrt());
        cx.close(format_args!("the mean of {what}"), mean, plain_mean, tolerance)?;
        cx.close(format_args!("the variance of {what}"), variance, plain_variance, 1e-9 * plain_variance)?;
    }
    let [min, max] = [min, max].map(|extreme| extreme.unwrap_or(f64::NAN));
    Ok([count, values.len() as f64 - count, min, max, moments.sum, mean, variance])
}

fn check(cx: &Context, what: &str, dtype: DType, values: &[Scalar]) -> Outcome {
    let expected = expected_figures(cx, what, &typed(values))?;
    cx.expect(format_args!("the {FIGURES} of {what}"), &expected, |device| {
        upload(device, dtype, values)?.stats().map(figures)
    })
}

/// The shift of a leaf is its first number, wherever that is.
fn nans(cx: &Context, dtype: DType) -> Outcome {
    const LEN: usize = 3 * LEAF + 77;
    type Pattern = (&'static str, fn(usize) -> bool);
    let patterns: [Pattern; 11] = [
        ("first", |at| at == 0),
        ("first in each leaf", |at| at % LEAF == 0),
        ("in the first 5 of each leaf", |at| at % LEAF < 5),
        ("in the first 131 of each leaf", |at| at % LEAF < 131),
        ("in all but the last of each leaf", |at| at % LEAF != LEAF - 1),
        ("in the first lane", |at| at % 128 == 0),
        ("in the first leaf", |at| at < LEAF),
        ("in the middle leaves", |at| (LEAF..3 * LEAF).contains(&at)),
        ("in the last leaf", |at| at >= 3 * LEAF),
        ("in all but the last", |at| at != LEN - 1),
        ("everywhere", |_| true),
    ];
    let mut noise = cx.noise();
    for (name, is_nan) in patterns {
        let value = |at| Scalar::F64(if is_nan(at) { f64::NAN } else { 1000.0 + noise.term() }).cast_to(dtype);
        check(cx, &format!("values with NaN {name}"), dtype, &(0..LEN).map(value).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn extremes(cx: &Context, dtype: DType) -> Outcome {
    const INFINITY: f64 = f64::INFINITY;
    let rows: [&[f64]; 9] = [
        &[0.0, -0.0],
        &[-0.0, 0.0],
        &[-0.0],
        &[1.0, INFINITY],
        &[INFINITY, 1.0],
        &[INFINITY, -INFINITY, f64::NAN],
        &[3e38, -3e38, 1.0],
        &[1e200, -1e200, 1.0],
        &[1e-45, 3e-45],
    ];
    for row in rows {
        for len in [row.len(), LEAF + 6] {
            let values: Vec<_> = row.iter().cycle().take(len).map(|&value| Scalar::F64(value).cast_to(dtype)).collect();
            check(cx, &format!("{len} of {row:?}"), dtype, &values)?;
        }
    }
    Ok(())
}

fn views(cx: &Context, dtype: DType) -> Outcome {
    let views: [(&[usize], _); 3] =
        [(&[9001], Placement::MISALIGNED), (&[9001], Placement::STRIDED), (&[131, 97], Placement::FORTRAN)];
    for (shape, placement) in views {
        let (window, what) = (placement.of(shape), format!("{shape:?} in {placement:?}"));
        let pool = cx.noise().terms(dtype, window.pool_len());
        let expected = expected_figures(cx, &what, &typed(&window.read(&pool)))?;
        cx.expect(format_args!("the {FIGURES} of {what}"), &expected, |device| {
            window.view(&upload(device, dtype, &pool)?)?.stats().map(figures)
        })?;
    }
    Ok(())
}

fn three_levels(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let mut values: Vec<_> = (0..THREE_LEVELS).map(|_| (50.0 + noise.term()) as f32).collect();
    values[..LEAF + 1].fill(f32::NAN);
    values[LEAF * LEAF..][..LEAF].fill(f32::NAN);
    let expected = expected_figures(cx, "all", &values.iter().map(|&value| value.into()).collect::<Vec<_>>())?;
    cx.expect(FIGURES, &expected, |device| device.borrow(&values)?.stats().map(figures))
}

fn large_mean(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let values: Vec<_> = (0..1_000_000).map(|_| (10_000.0 + noise.unit()) as f32).collect();
    let [.., variance] = expected_figures(cx, "all", &values.iter().map(|&value| value.into()).collect::<Vec<_>>())?;
    cx.close("the variance of 10000 + U(0, 1)", variance, 1.0 / 12.0, 1e-3)?;
    cx.expect("the variance", &[variance as f32], |device| device.borrow(&values)?.variance()?.to_vec())
}

fn known_values(cx: &Context) -> Outcome {
    let values = [2.0, 4.0, 4.0, f32::NAN, 4.0, 5.0, 5.0, 7.0, 9.0];
    let stats = [8.0, 1.0, 2.0, 9.0, 40.0, 5.0, 4.0];
    cx.expect(FIGURES, &stats, |device| device.upload(&values)?.stats().map(figures))?;
    let doubled = [8.0, 1.0, 4.0, 18.0, 80.0, 10.0, 16.0];
    cx.expect("an expression", &doubled, |device| (&device.upload(&values)? * 2.0).stats().map(figures))?;
    cx.expect("a variance with a NaN", &[f32::NAN], |device| device.upload(&values)?.variance()?.to_vec())?;
    cx.expect("a variance of integers", &[1.25], |device| device.upload(&[1, 2, 3, 4])?.variance()?.to_vec())
}
