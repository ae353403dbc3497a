//! Matrix-matrix products, which lie within a bound, and the rank-1 update, which has the same bits everywhere.

use proptest::prelude::*;
use twinpath_core::ndarray::{Ix1, Ix2};
use twinpath_core::{Array, DType, ErrorKind, Float, Scalar, bf16, cast, f16};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, poison, typed, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("rank-1 update", rank_one);
    let mut add = |name: &str, check: fn(&Context) -> Outcome| {
        plan.add(name, move |cx| match cx.device().full((1, 1), 1.0_f32).and_then(|one| one.matmul(&one)) {
            Err(error) if error.kind() == ErrorKind::Unavailable => cx.skip(error),
            _ => check(cx),
        });
    };
    add("known values", known_values);
    add("f32", any_layouts::<f32>);
    add("f64", any_layouts::<f64>);
    add("f16", any_layouts::<f16>);
    add("bf16", any_layouts::<bf16>);
}

fn any_layouts<T: Float>(cx: &Context) -> Outcome {
    let (values, sum_type) = (cx.noise().terms(T::DTYPE, 200_000), T::DTYPE.sum_type());
    let (pool, exact) = (upload(cx.device(), T::DTYPE, &values)?, typed::<f64>(&values));
    let rounding = if sum_type == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let check = |[rows, inner, columns]: [usize; 3], placements: [Placement; 3], scale: Option<f64>| {
        let (left, right) = (placements[0].of(&[rows, inner]), placements[1].of(&[inner, columns]));
        let result = placements[2].of(&[rows, columns]);
        // An overwritten destination starts as NaN, and so does all around it.
        let old = if scale.is_some() { 3.0 } else { f64::NAN };
        let before = vec![poison(sum_type); result.pool_len()];
        let mut target =
            upload(cx.device(), sum_type, &result.written(&before, &vec![Scalar::F64(old); rows * columns]))?;
        result.write(&mut target, &|view| {
            let mut view = view.into_dimensionality::<Ix2>()?.into_typed::<T::Sum>()?;
            let left = left.view(&pool)?.into_dimensionality::<Ix2>()?.into_typed::<T>()?;
            let right = right.view(&pool)?.into_dimensionality::<Ix2>()?.into_typed::<T>()?;
            match scale {
                Some(scale) => view.add_matmul(cast(scale), &left, &right),
                None => view.assign_matmul(&left, &right),
            }
        })?;
        let after = download(target.view())?;
        cx.same("around the result", &result.written(&after, &before), &before)?;
        let (left, right) = (left.read(&exact), right.read(&exact));
        result.read(&after).into_iter().enumerate().try_for_each(|(at, actual)| {
            let products = (0..inner).map(|k| left[at / columns * inner + k] * right[k * columns + at % columns]);
            let terms = products.map(|product| product * scale.unwrap_or(1.0)).chain(scale.map(|_| old));
            let (sum, magnitude) =
                terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
            cx.close(format_args!("element {at}"), actual.cast(), sum, (inner + 2) as f64 * rounding * magnitude)
        })
    };
    for orders in 0..8 {
        let placements = [1, 2, 4].map(|bit| if orders & bit == 0 { Placement::C_ORDER } else { Placement::FORTRAN });
        check([33, 20, 47], placements, (orders % 3 == 0).then_some(-0.5))?;
    }
    // Large enough for several threads.
    if T::DTYPE == DType::F32 {
        check([180, 170, 160], [Placement::C_ORDER; 3], None)?;
    }
    let size = || prop_oneof![0..3_usize, 1..40_usize, 1..40_usize];
    let scale = prop::option::of(prop::sample::select(&[1.0, -0.25, 0.0][..]));
    let cases = ([size(), size(), size()], prop::array::uniform(Placement::any()), scale).boxed();
    cx.for_all(8, cases, |&(sizes, placements, scale)| check(sizes, placements, scale))
}

fn known_values(cx: &Context) -> Outcome {
    cx.expect("A·Aᵀ, then Aᵀ·A", &[5.0_f32, 11.0, 11.0, 25.0, 10.0, 14.0, 14.0, 20.0], |device| {
        let a = device.upload(&[[1.0_f32, 2.0], [3.0, 4.0]])?;
        Ok([a.matmul(a.t())?.to_vec()?, a.t().matmul(&a)?.to_vec()?].concat())
    })?;
    cx.expect("a broadcast factor", &[3.0_f32, 6.0, 3.0, 6.0], |device| {
        let row = device.upload(&[1.0_f32, 2.0])?;
        row.broadcast((2, 2))?.matmul(&row.broadcast((2, 2))?)?.to_vec()
    })?;
    // TF32 would round the factor to 1, while every partial sum is exact in f32.
    let factor = 1.0 + 1.0 / 4096.0;
    cx.expect("all of f32's precision", &vec![256.0 * factor; 128 * 128], |device| {
        device.full((128, 256), factor)?.matmul(&device.full((256, 128), 1.0_f32)?).and_then(Array::into_vec)
    })
}

fn rank_one(cx: &Context) -> Outcome {
    let values = cx.noise().terms(DType::F32, 100_000);
    let (pools, floats) = (cx.on_both(|device| upload(device, DType::F32, &values))?, typed::<f32>(&values));
    let cases = ([0..90_usize, 0..90_usize], prop::array::uniform3(Placement::any()), -1.0..1.0_f32).boxed();
    cx.for_all(8, cases, |&([rows, columns], placements, scale)| {
        let (matrix, column, row) =
            (placements[0].of(&[rows, columns]), placements[1].of(&[rows]), placements[2].of(&[columns]));
        let (deltas, inputs) = (column.read(&floats), row.read(&floats));
        let changed = |(at, old): (usize, f32)| Scalar::F32(old + scale * deltas[at / columns] * inputs[at % columns]);
        let new: Vec<_> = matrix.read(&floats).into_iter().enumerate().map(changed).collect();
        let before = &values[..matrix.pool_len()];
        cx.expect_from("add_outer", &pools, &matrix.written(before, &new), |pool| {
            let mut target = upload(pool.device(), DType::F32, before)?;
            matrix.write(&mut target, &|view| {
                let [column, row] =
                    [&column, &row].map(|part| part.view(pool)?.into_dimensionality::<Ix1>()?.into_typed());
                view.into_dimensionality::<Ix2>()?.into_typed()?.add_outer(scale, &column?, &row?)
            })?;
            download(target.view())
        })
    })
}
