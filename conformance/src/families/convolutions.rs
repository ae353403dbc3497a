//! Separable convolutions.

use proptest::prelude::*;
use twinpath_core::ndarray::{Array3, Axis};
use twinpath_core::{Element, Padding, SeparableFilter, Volume, cast, s};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, poison, typed, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known answers", known_answers);
    plan.add("f32 shapes and weights", |cx| random_filters(cx, f32::mul_add));
    plan.add("f64 shapes and weights", |cx| random_filters(cx, f64::mul_add));
    plan.add("around a tile", around_a_tile);
    plan.add("a million voxels", a_million_voxels);
    plan.add("views", views);
    plan.add("a value spreads no farther than the weights", spread);
    plan.add_large("a volume past 2^32 bytes", 14 << 30, huge);
}

type Fused<T> = fn(T, T, T) -> T;

/// The definition: along y, x and z, with the weights from last to first.
fn plainly<T: Element>(mut voxels: Array3<T>, weights: &[Vec<f64>; 3], fused: Fused<T>) -> Vec<T> {
    for axis in [1, 2, 0] {
        let weights = &weights[axis];
        for mut lane in voxels.lanes_mut(Axis(axis)) {
            let period: Vec<_> = lane.iter().chain(lane.iter().rev()).copied().collect();
            for (position, result) in lane.iter_mut().enumerate() {
                *result = weights.iter().enumerate().rev().fold(cast(-0.0), |sum, (index, &weight)| {
                    let from = (position + weights.len() / 2) as isize - index as isize;
                    fused(cast(weight), period[from.rem_euclid(period.len() as isize) as usize], sum)
                });
            }
        }
    }
    voxels.iter().copied().collect()
}

/// One weight stands for an axis that is left alone.
fn random_case<T: Element>(cx: &Context, shape: [usize; 3], counts: [usize; 3]) -> (Array3<T>, [Vec<f64>; 3]) {
    let mut noise = cx.noise();
    let weights = counts.map(|count| (0..count).map(|_| if count == 1 { 1.0 } else { noise.unit() - 0.4 }).collect());
    (Array3::from_shape_simple_fn(shape, || cast(noise.term())), weights)
}

fn filter_of(weights: &[Vec<f64>; 3]) -> Outcome<SeparableFilter> {
    Ok(SeparableFilter::new(weights.each_ref().map(Vec::as_slice))?)
}

fn check<T: Element<Mean = T>>(cx: &Context, shape: [usize; 3], counts: [usize; 3], fused: Fused<T>) -> Outcome {
    let (voxels, weights) = random_case::<T>(cx, shape, counts);
    let (filter, expected) = (filter_of(&weights)?, plainly(voxels.clone(), &weights, fused));
    for padding in [Padding::NONE, Padding::BLOCK_32X16] {
        cx.expect(format_args!("{shape:?} by {counts:?} weights, {padding:?}"), &expected, |device| {
            Volume::upload(device, &voxels, padding)?.convolve(&filter)?.to_vec()
        })?;
    }
    Ok(())
}

fn random_filters<T: Element<Mean = T>>(cx: &Context, fused: Fused<T>) -> Outcome {
    let count = || prop_oneof![1 => Just(1), 4 => 2..20_usize, 1 => 20..70_usize];
    let cases = ([1..20_usize, 1..20, 1..40], [count(), count(), count()]).boxed();
    cx.for_all(if cx.compiles() { 60 } else { 3 }, cases, |&(shape, counts)| check(cx, shape, counts, fused))
}

fn around_a_tile(cx: &Context) -> Outcome {
    for (shape, counts) in [
        ([1, 1, 1], [17, 17, 17]),
        ([2, 3, 4], [1, 1, 1]),
        ([50, 50, 129], [17, 17, 17]),
        ([2, 17, 300], [3, 33, 33]),
        ([2, 16, 256], [1, 34, 34]),
        ([1, 5, 257], [2, 1, 131]),
        ([70, 2, 127], [36, 2, 1]),
        ([40, 1, 3000], [5, 1, 4]),
    ] {
        check(cx, shape, counts, f32::mul_add)?;
    }
    check(cx, [17, 35, 140], [9, 18, 40], f64::mul_add)
}

/// From this size on, a GPU takes all three axes in one pass.
fn a_million_voxels(cx: &Context) -> Outcome {
    for (shape, counts) in [
        ([120, 90, 116], [17, 17, 17]),
        ([41, 161, 180], [4, 16, 10]),
        ([17, 31, 2000], [17, 1, 2]),
        ([400, 64, 44], [2, 7, 17]),
        ([3, 600, 600], [3, 5, 1]),
    ] {
        let (mut voxels, weights) = random_case::<f32>(cx, shape, counts);
        voxels[[0, 30, 4]] = f32::INFINITY;
        let filter = filter_of(&weights)?;
        cx.agree(format_args!("{shape:?} by {counts:?} weights"), |device| {
            let (source, mut result) = (device.upload(&voxels)?, device.zeros(shape)?);
            result.slice_mut(s![..;-1, .., ..])?.assign_convolution(source.slice(s![.., ..;-1, ..])?, &filter)?;
            let mut all = result.into_vec()?;
            all.extend(Volume::upload(device, &voxels, Padding::BLOCK_32X16)?.convolve(&filter)?.to_vec()?);
            Ok(all)
        })?;
    }
    Ok(())
}

fn known_answers(cx: &Context) -> Outcome {
    // SciPy's convolve1d gives these.
    for (weights, expected) in
        [(&[1.0, 10.0, 100.0][..], [112.0_f32, 123.0, 234.0, 344.0]), (&[1.0, 10.0], [12.0, 23.0, 34.0, 44.0])]
    {
        let filter = SeparableFilter::new([&[5.0], &[7.0], weights])?;
        cx.expect(format_args!("{weights:?}"), &expected, |device| {
            device.upload(&[1.0_f32, 2.0, 3.0, 4.0])?.convolve(&filter)?.to_vec()
        })?;
    }
    // And gaussian_filter these.
    let filter = SeparableFilter::gaussian([1.0; 3])?;
    let smooth = cx.agree("σ = 1", |device| device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0])?.convolve(&filter)?.to_vec())?;
    for (actual, exact) in smooth.into_iter().zip([1.42704095, 2.06782203, 3.0, 3.93217797, 4.57295905]) {
        cx.close("σ = 1", actual, exact, 1e-8)?;
    }
    cx.expect("nothing", &[], |device| device.zeros::<f32, _>((3, 0, 2))?.convolve(&filter)?.to_vec())
}

/// A series of two volumes, from one view into another, with nothing around it touched.
fn views(cx: &Context) -> Outcome {
    let (shape, dtype) = ([2, 5, 6, 9], f32::DTYPE);
    let (_, weights) = random_case::<f32>(cx, [0; 3], [3, 4, 5]);
    let (filter, flipped) = (filter_of(&weights)?, Placement { steps: [1, -1, -2, 1], ..Placement::MISALIGNED });
    for (from, to) in [(flipped, Placement::FORTRAN), (Placement::STRIDED, flipped), (flipped, flipped)] {
        let (from, to) = (from.of(&shape), to.of(&shape));
        let (source, before) = (cx.noise().terms(dtype, from.pool_len()), vec![poison(dtype); to.pool_len()]);
        let volume = |voxels: &[f32]| Array3::from_shape_vec([5, 6, 9], voxels.to_vec()).expect("the shape fits");
        let expected: Vec<_> = (typed::<f32>(&from.read(&source)).chunks(5 * 6 * 9))
            .flat_map(|voxels| plainly(volume(voxels), &weights, f32::mul_add))
            .map(Into::into)
            .collect();
        cx.expect("between views", &to.written(&before, &expected), |device| {
            let (source, mut pool) = (upload(device, dtype, &source)?, upload(device, dtype, &before)?);
            let source = from.view(&source)?.into_typed::<f32>()?;
            to.write(&mut pool, &|view| view.into_typed::<f32>()?.assign_convolution(&source, &filter))?;
            download(pool.view())
        })?;
    }
    Ok(())
}

/// A kernel that filled up its taps with zeros would spread these farther.
fn spread(cx: &Context) -> Outcome {
    let (mut voxels, weights) = random_case::<f32>(cx, [20, 20, 40], [3, 5, 7]);
    (voxels[[9, 9, 20]], voxels[[0, 19, 0]]) = (f32::NAN, f32::INFINITY);
    let (filter, expected) = (filter_of(&weights)?, plainly(voxels.clone(), &weights, f32::mul_add));
    cx.expect("NaN and infinity", &expected, |device| device.upload(&voxels)?.convolve(&filter)?.to_vec())
}

fn huge(cx: &Context) -> Outcome {
    let (corner, weights) = random_case::<f32>(cx, [6, 6, 6], [3, 3, 3]);
    let mut volume = Volume::<f32>::zeros(cx.device(), [1030, 1023, 1025], Padding::BLOCK_32X16)?;
    volume.upload_box([1024, 1017, 1019], &corner)?;
    let mut around = Array3::zeros([8, 8, 8]);
    around.slice_mut(s![2.., 2.., 2..]).assign(&corner);
    let smooth = volume.convolve(&filter_of(&weights)?)?.crop([1022, 1015, 1017], [8, 8, 8])?;
    cx.same("the last corner", &smooth.to_vec()?, &plainly(around, &weights, f32::mul_add))
}
