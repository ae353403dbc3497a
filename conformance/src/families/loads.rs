//! Loads at computed indices.

use proptest::prelude::*;
use twinpath_core::graph::Graph;
use twinpath_core::{AnyArray, Complex, DType, ErrorKind, Result, Scalar, coordinate};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, upload};
use crate::window::{Placement, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    for part in 0..4 {
        plan.add(format!("any table and any indices, part {part}"), any_indices);
    }
    plan.add("indices out of range", out_of_range);
    plan.add("interpolation within a sum", back_projection);
    plan.add_large("offsets past 2^32", 5 << 30, |cx| {
        let mut table = cx.device().zeros::<u8, _>((3, 3 << 29))?;
        table.slice_mut(twinpath_core::s![2, -1..])?.assign(7)?;
        let (rows, columns) = (cx.device().upload(&[2_i32, 2, -1])?, cx.device().upload(&[(3 << 29) - 1, -1, 0])?);
        cx.same("the last element", &table.at([&rows, &columns]).eval()?.to_vec()?, &[7, 0, 0])
    });
}

fn any_indices(cx: &Context) -> Outcome {
    const COUNT: usize = 1500;
    let integers: Vec<_> = DType::ALL.iter().copied().filter(|dtype| dtype.is_integer()).collect();
    let cases = (prop::sample::select(DType::ALL), prop::sample::select(integers), any_shape(), Placement::any());
    cx.for_all(5, cases, |&(dtype, index_type, ref shape, placement)| {
        let (window, mut noise) = (placement.of(shape), cx.noise());
        let mut element = |_| match dtype.is_complex() {
            true => Scalar::CF64(Complex::new(noise.term(), noise.term())).cast_to(dtype),
            false => noise.terms(dtype, 1)[0],
        };
        let pool: Vec<_> = (0..window.pool_len()).map(&mut element).collect();
        let mut index_into = |len: usize| match noise.below(16) {
            0 => noise.mixed(index_type, 1)[0],
            _ => Scalar::I64(noise.below(len + 2) as i64 - 1).cast_to(index_type),
        };
        let indices: Vec<Vec<_>> = shape.iter().map(|&len| (0..COUNT).map(|_| index_into(len)).collect()).collect();
        let places = window.indices();
        let element_at = |at: usize| {
            let index: Vec<_> = indices.iter().map(|indices| indices[at].cast::<u64>() as usize).collect();
            places.get(&index[..]).map_or(Scalar::U8(0).cast_to(dtype), |&place| pool[place])
        };
        let expected: Vec<_> = (0..if shape.is_empty() { 1 } else { COUNT }).map(element_at).collect();
        cx.expect("the elements", &expected, |device| {
            let pool = upload(device, dtype, &pool)?;
            let indices = indices.iter().map(|indices| upload(device, index_type, indices).map(Graph::owned));
            let found: AnyArray = Graph::load(window.view(&pool)?, indices.collect::<Result<_>>()?)?.eval_on(device)?;
            download(found.view())
        })
    })
}

fn out_of_range(cx: &Context) -> Outcome {
    cx.expect("-1, n, a NaN and ∞", &[0.0_f32, 0.0, 10.0, 0.0, 30.0], |device| {
        let (table, places) = (device.upload(&[10.0, 20.0, 30.0])?, [-1.0, 3.0, f32::NAN, f32::INFINITY, 2.5]);
        table.at([device.upload(&places)?.cast::<i32>()]).eval()?.to_vec()
    })?;
    cx.expect("too few indices", &[true], |device| {
        let refusal = device.zeros::<f32, _>((2, 3))?.at([0]).eval().err();
        Ok(vec![
            refusal.is_some_and(|error| {
                error.kind() == ErrorKind::Shape && error.to_string().contains("2 indices, not 1")
            }),
        ])
    })
}

/// Each of some views is read between two of its samples, at a place that depends on the view and the pixel.
fn back_projection(cx: &Context) -> Outcome {
    const VIEWS: usize = 90;
    const SAMPLES: usize = 50;
    const PIXELS: usize = 700;
    let mut noise = cx.noise();
    let values: Vec<f32> = (0..VIEWS * SAMPLES).map(|_| noise.term() as f32).collect();
    let pixel = |pixel: usize| {
        let term = |view: usize| {
            let place = pixel as f32 * 0.07 + view as f32 * 0.11 - 3.0;
            let sample =
                |at: f32| if (0.0..SAMPLES as f32).contains(&at) { values[view * SAMPLES + at as usize] } else { 0.0 };
            let (left, right) = (sample(place.floor()), sample(place.floor() + 1.0));
            left + (right - left) * (place - place.floor())
        };
        twinpath_core::backend::order::sum(&(0..VIEWS).map(term).collect::<Vec<_>>())
    };
    cx.expect("the pixels", &(0..PIXELS).map(pixel).collect::<Vec<_>>(), |device| {
        let views = device.upload(&values)?.into_shape((VIEWS, SAMPLES))?;
        let [pixel, view] = [0, 1].map(|axis| coordinate((PIXELS, VIEWS), axis).cast::<i32>());
        let place = pixel.cast::<f32>() * 0.07 + view.clone().cast::<f32>() * 0.11 - 3.0;
        let [left, right] = [0, 1].map(|step| views.at([view.clone(), place.clone().floor().cast::<i32>() + step]));
        (&left + (right - &left) * (&place - place.clone().floor())).over(1).sum().eval()?.to_vec()
    })
}
