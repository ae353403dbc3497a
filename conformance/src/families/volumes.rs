//! Volumes, padded and not: transfers of boxes, expressions, cropping and padding.

use proptest::prelude::*;
use twinpath_core::ndarray::Array3;
use twinpath_core::{Border, Padding, Volume, s};

use crate::check::{Checklist, Context, Outcome};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("boxes", |cx| for_all_volumes(cx, boxes));
    plan.add("padding never shows", |cx| for_all_volumes(cx, hidden_padding));
    plan.add("borders", |cx| for_all_volumes(cx, borders));
}

/// Gives `test` some voxels, their padding, and six numbers to make positions from.
fn for_all_volumes(cx: &Context, test: fn(&Context, &Array3<i32>, Padding, [usize; 6]) -> Outcome) -> Outcome {
    let paddings = prop::sample::select(vec![Padding::NONE, Padding::BLOCK_32X16, Padding::new(3, 2)?]);
    let cases = ([1..6_usize, 1..20, 1..40], paddings, prop::array::uniform(0..40_usize)).boxed();
    cx.for_all(6, cases, |&(shape, padding, numbers)| {
        let voxels = Array3::from_shape_fn(shape, |(z, y, x)| (1 + 10_000 * z + 100 * y + x) as i32);
        test(cx, &voxels, padding, numbers)
    })
}

fn flat<'a>(voxels: impl IntoIterator<Item = &'a i32>) -> Vec<i32> {
    voxels.into_iter().copied().collect()
}

fn boxes(cx: &Context, voxels: &Array3<i32>, padding: Padding, numbers: [usize; 6]) -> Outcome {
    let start = [0, 1, 2].map(|axis| numbers[axis] % voxels.shape()[axis]);
    let shape = [0, 1, 2].map(|axis| 1 + numbers[3 + axis] % (voxels.shape()[axis] - start[axis]));
    let [z, y, x] = [0, 1, 2].map(|axis| start[axis]..start[axis] + shape[axis]);
    let place = s![z, y, x];
    let (part, volumes) = (voxels.slice(place), cx.on_both(|device| Volume::upload(device, voxels, padding))?);
    cx.expect_from("download", &volumes, &flat(part), |volume| Ok(flat(&volume.download_box(start, shape)?)))?;
    cx.expect_from("crop", &volumes, &flat(part), |volume| volume.crop(start, shape)?.to_vec())?;

    let (negated, mut expected) = (-&part, voxels.clone());
    expected.slice_mut(place).assign(&negated);
    cx.expect("upload", &flat(&expected), |device| {
        let mut volume = Volume::upload(device, voxels, padding)?;
        volume.upload_box(start, &negated)?;
        volume.to_vec()
    })
}

/// Every voxel is positive, so a zero from the padding would be the minimum.
fn hidden_padding(cx: &Context, voxels: &Array3<i32>, padding: Padding, _: [usize; 6]) -> Outcome {
    let volumes = cx.on_both(|device| Volume::upload(device, voxels, padding))?;
    cx.expect_from("min", &volumes, &[1], |volume| volume.min()?.to_vec())?;
    let expected = Array3::from_shape_fn(volumes[0].padded_dim(), |index| voxels.get(index).map_or(0, |v| 3 * v + 1));
    cx.expect_from("an expression", &volumes, &flat(&expected), |volume| {
        volume.eval_like(2 * volume + volume + 1)?.padded_view().to_vec()
    })
}

fn borders(cx: &Context, voxels: &Array3<i32>, padding: Padding, numbers: [usize; 6]) -> Outcome {
    let [before, after] = [0, 3].map(|first| [0, 1, 2].map(|axis| numbers[first + axis] % 13));
    let shape = [0, 1, 2].map(|axis| before[axis] + voxels.shape()[axis] + after[axis]);
    for border in [Border::Zero, Border::Mirror] {
        let source = |axis: usize, index: usize| {
            let (mut index, len) = (index as isize - before[axis] as isize, voxels.shape()[axis] as isize);
            while border == Border::Mirror && !(0..len).contains(&index) {
                index = if index < 0 { -1 - index } else { 2 * len - 1 - index };
            }
            index as usize
        };
        let expected = Array3::from_shape_fn(shape, |(z, y, x)| {
            voxels.get([source(0, z), source(1, y), source(2, x)]).copied().unwrap_or(0)
        });
        cx.expect(format_args!("{border:?}"), &flat(&expected), |device| {
            Volume::upload(device, voxels, padding)?.pad(before, after, border)?.to_vec()
        })?;
    }
    Ok(())
}
