//! Sorts, quantiles, searches and distinct values, against the standard library's stable sort.

use std::cmp::Ordering;

use proptest::prelude::*;
use twinpath_core::ndarray::{ArrayD, Axis};
use twinpath_core::{DType, Element, Order, Ordered, Side, bf16, cast, coordinate, f16};

use crate::check::{Checklist, Context, Outcome};
use crate::values::typed;
use crate::window::{Placement, Window, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("odd floats", odd_floats);
    macro_rules! for_types {
        ($check:ident: $($T:ty),+) => { $(plan.add(format!("{} of {}", stringify!($check), <$T>::DTYPE), $check::<$T>);)+ };
    }
    for_types!(layouts: bool, u8, i16, u32, i64, f16, bf16, f32, f64);
    for_types!(lengths: f32, u64);
    for_types!(quantiles: i8, u64, f16, f32, f64);
    for_types!(searches: i32, f16, f64);
    plan.add_large("past 2^31 elements", 24 << 30, |cx| {
        let len = (1 << 31) + 300;
        let bytes = cx.device().eval((coordinate(len, 0) / 16_777_300).cast::<u8>())?;
        let order = bytes.argsort(0, Order::Falling)?;
        cx.same("the ends", &[order.get(0)?, order.get(len - 1)?], &[127 * 16_777_300, 16_777_299])
    });
}

fn compare<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    a.partial_cmp(b).unwrap_or(is_nan(a).cmp(&is_nan(b)))
}

/// Special values and arbitrary bits, many of them repeated.
fn values<T: Element>(cx: &Context, len: usize) -> Vec<T> {
    let mut noise = cx.noise();
    let pool = typed::<T>(&noise.mixed(T::DTYPE, len / 2 + 1));
    (0..len).map(|_| pool[noise.below(pool.len())]).collect()
}

fn check<T: Ordered>(cx: &Context, window: &Window, axis: usize, order: Order, k: usize) -> Outcome {
    let values = values::<T>(cx, window.pool_len());
    let mut sorted = window.indices().mapv(|index| (values[index], 0));
    for mut line in sorted.lanes_mut(Axis(axis)) {
        let mut items: Vec<_> = line.iter().map(|item| item.0).zip(0_i64..).collect();
        items.sort_by(|a, b| if order == Order::Rising { compare(&a.0, &b.0) } else { compare(&b.0, &a.0) });
        line.iter_mut().zip(items).for_each(|(place, item)| *place = item);
    }
    let (pool, what) =
        (cx.device().upload(&values)?.into_any(), format!("{order:?} along {axis} of {:?}", sorted.shape()));
    let (view, all): (_, (Vec<_>, Vec<_>)) = (window.view(&pool)?.into_typed::<T>()?, sorted.iter().copied().unzip());
    cx.same(format_args!("sort, {what}"), &view.sort(axis, order)?.to_vec()?, &all.0)?;
    cx.same(format_args!("argsort, {what}"), &view.argsort(axis, order)?.to_vec()?, &all.1)?;
    let k = k.min(sorted.shape()[axis]);
    let first: (Vec<_>, Vec<_>) = sorted.slice_axis(Axis(axis), (..k).into()).iter().copied().unzip();
    let (top, indices) = view.top_k(axis, k, order)?;
    cx.same(format_args!("the top {k}, {what}"), &top.to_vec()?, &first.0)?;
    cx.same(format_args!("the indices of the top {k}, {what}"), &indices.to_vec()?, &first.1)?;
    cx.same(format_args!("take_along, {what}"), &view.take_along(axis, &indices)?.to_vec()?, &first.0)
}

fn layouts<T: Ordered>(cx: &Context) -> Outcome {
    check::<T>(cx, &Placement::MISALIGNED.of(&[2, 20_011]), 1, Order::Falling, 300)?;
    let shapes = any_shape().prop_filter("it has an axis", |shape| !shape.is_empty());
    let cases = (
        shapes,
        Placement::any(),
        0..12_usize,
        prop::sample::select(&[Order::Rising, Order::Falling][..]),
        0..40_usize,
    );
    cx.for_all(2, cases.boxed(), |&(ref shape, placement, axis, order, k)| {
        check::<T>(cx, &placement.of(shape), axis % shape.len(), order, k)
    })
}

fn lengths<T: Ordered>(cx: &Context) -> Outcome {
    let cases = [
        (1, 1),
        (2, 1),
        (7, 3),
        (100, 5),
        (512, 100),
        (1024, 10),
        (1025, 32),
        (4096, 7),
        (4097, 9),
        (7680, 128),
        (400_003, 20),
    ];
    cases
        .into_iter()
        .zip([Order::Rising, Order::Falling].into_iter().cycle())
        .try_for_each(|((len, k), order)| check::<T>(cx, &Placement::C_ORDER.of(&[20_000 / len + 1, len]), 1, order, k))
}

fn odd_floats(cx: &Context) -> Outcome {
    let odd = [f32::NAN, 0.0, -0.0, f32::NEG_INFINITY, -f32::NAN];
    [1, 2000].into_iter().try_for_each(|times| {
        let [nans, zeros] = [[odd[0], odd[4]], [odd[1], odd[2]]].map(|pair| pair.repeat(times));
        let expected: Vec<_> = [[odd[3]].repeat(times), zeros, nans].concat().into_iter().map(f32::to_bits).collect();
        cx.expect("the bits", &expected, |device| {
            Ok(device
                .upload(&odd.repeat(times))?
                .sort(0, Order::Rising)?
                .to_vec()?
                .into_iter()
                .map(f32::to_bits)
                .collect())
        })
    })
}

fn quantiles<T: Ordered>(cx: &Context) -> Outcome {
    const QS: [f64; 4] = [0.0, 0.3, 0.5, 1.0];
    let rounding = if T::DTYPE.mean_type() == DType::F32 { 1e-7 } else { 1e-15 };
    // Rows that are sorted, and rows that are counted.
    for (shape, axis) in [([3, 1], 1), ([10, 3], 0), ([3, 66_001], 1), ([70_000, 2], 0)] {
        let mut stored =
            ArrayD::from_shape_vec(&shape[..], typed::<T>(&cx.noise().terms(T::DTYPE, shape[0] * shape[1])))
                .expect("it fits");
        stored[[0, 0]] = cast(f64::NAN);
        let found = cx.agree(format_args!("quantiles of {shape:?}"), |device| {
            device.upload(&stored)?.over(axis).quantiles(&QS)?.to_vec()
        })?;
        let medians = cx.device().upload(&stored)?.over(axis).keep().median()?.to_vec()?;
        cx.same("the medians", &medians, &found[2 * medians.len()..3 * medians.len()])?;
        for (row, line) in stored.lanes(Axis(axis)).into_iter().enumerate() {
            let mut sorted: Vec<f64> = line.iter().map(|&value| cast(value)).collect();
            sorted.sort_by(compare);
            for (number, q) in QS.into_iter().enumerate() {
                let (place, found) =
                    (q * (sorted.len() - 1) as f64, cast::<_, f64>(found[number * medians.len() + row]));
                let [low, high] = [place.floor(), place.ceil()].map(|index| sorted[index as usize]);
                match sorted[sorted.len() - 1].is_nan() {
                    true => cx.same("a row with a NaN", &[found], &[f64::NAN]),
                    false => cx.close(
                        format_args!("quantile {q} of {shape:?}"),
                        found,
                        low + (high - low) * place.fract(),
                        rounding * (low.abs() + high.abs()),
                    ),
                }?;
            }
        }
    }
    cx.expect("infinities", &[1.0, f64::INFINITY, f64::INFINITY], |device| {
        device.upload(&[f64::INFINITY, 1.0])?.quantiles(&[0.0, 0.2, 1.0])?.to_vec()
    })
}

fn searches<T: Ordered>(cx: &Context) -> Outcome {
    let all = values::<T>(cx, 6000);
    cx.for_all(2, prop_oneof![0..4_usize, 0..5000_usize].boxed(), |&len| {
        let (mut sorted, wanted) = (all[..len].to_vec(), &all[len / 2..len / 2 + 1000]);
        sorted.sort_by(compare);
        for (side, goes_after) in [(Side::Left, Ordering::is_lt as fn(_) -> _), (Side::Right, Ordering::is_le)] {
            let expected: Vec<_> = wanted
                .iter()
                .map(|value| sorted.partition_point(|own| goes_after(compare(own, value))) as i64)
                .collect();
            cx.expect(format_args!("{side:?} in {len}"), &expected, |device| {
                device.upload(&sorted)?.searchsorted(device.upload(wanted)?, side).eval()?.to_vec()
            })?;
        }
        let runs: Vec<_> = sorted.chunk_by(|a, b| compare(a, b).is_eq()).collect();
        let (distinct, array) = (Vec::from_iter(runs.iter().map(|run| run[0])), cx.device().upload(&all[..len])?);
        let (unique, inverse) = (
            array.unique_all()?,
            all[..len].iter().map(|value| distinct.partition_point(|own| compare(own, value).is_lt()) as i64),
        );
        let inverse: Vec<_> = inverse.collect();
        let firsts =
            (0..runs.len() as i64).map(|run| inverse.iter().position(|&own| own == run).map_or(-1, |at| at as i64));
        cx.same("unique", &[array.unique()?.to_vec()?, unique.values.to_vec()?].concat(), &distinct.repeat(2))?;
        let counts = Vec::from_iter(runs.iter().map(|run| run.len() as i64));
        cx.same(
            "the counts",
            &[array.unique_counts()?.1.to_vec()?, unique.counts.to_vec()?].concat(),
            &counts.repeat(2),
        )?;
        cx.same("the first indices", &unique.indices.to_vec()?, &Vec::from_iter(firsts))?;
        cx.same("the inverse", &unique.inverse.to_vec()?, &inverse)
    })
}
