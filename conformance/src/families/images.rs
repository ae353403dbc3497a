//! Borders, filters over a window, and values between elements.

use proptest::prelude::*;
use proptest::sample::select;
use twinpath_core::ndarray::{Array2, Array3, NewAxis, arr2};
use twinpath_core::{Border, Complex, Element, Interpolation, cast, coordinate, f16, s};

use crate::check::{Checklist, Context, Outcome};

const BORDERS: &[Border] =
    &[Border::Zero, Border::Constant(3.0), Border::Mirror, Border::MirrorAboutLast, Border::Nearest, Border::Wrap];

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known answers", known_answers);
    plan.add("f32 ranks", |cx| ranks::<f32>(cx, &[[3, 3, 3], [1, 2, 4], [1, 7, 7], [5, 5, 5], [1, 1, 70]]));
    plan.add("i16 ranks", |cx| ranks::<i16>(cx, &[[1, 3, 3], [4, 4, 4]]));
    plan.add("f16 ranks", |cx| ranks::<f16>(cx, &[[2, 1, 3]]));
    plan.add("a NaN in a window", nan_in_a_window);
    plan.add("dense weights", dense_weights);
    plan.add("shifted views", shifted_views);
    plan.add("between elements", between_elements);
}

/// From this size on, a GPU shares the loads of such views.
fn shifted_views(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let voxels = Array3::<f32>::from_shape_simple_fn([70, 101, 99], || cast(noise.term()));
    let weights = Array3::from_shape_simple_fn([3, 5, 2], || noise.unit());
    cx.agree("a convolution", |device| device.upload(&voxels)?.convolve_dense(&weights, Border::Wrap)?.to_vec())?;
    cx.agree("a median", |device| {
        device.upload(&voxels)?.cast::<f16>().eval()?.median_filter(&[3, 3], Border::Zero)?.to_vec()
    })?;
    cx.agree("in place, beside other operands", |device| {
        let (all, mut result) =
            (device.upload(&voxels)?.into_shape((7, 10, 101, 99))?, device.zeros::<f32, _>((7, 8, 97, 98))?);
        let moved = |z: usize, y: usize, x: usize| all.slice(s![.., z..z + 8, y..y + 97;-1, x..x + 98]);
        let views = [moved(1, 2, 1)?, moved(0, 2, 0)?, moved(2, 0, 1)?, moved(1, 4, 0)?];
        let column = device.upload(&Vec::from_iter(voxels.iter().copied().take(98)))?;
        let column = column.slice(s![1.., NewAxis])?;
        for _ in 0..2 {
            result.update(|old| old * 0.5_f32 + &views[0] * &views[1] - &views[2] * &column + &views[3])?;
        }
        result.into_vec()
    })?;
    let plane = voxels.into_shape_with_order([707, 990]).expect("it has as many elements");
    cx.agree("in a plane", |device| {
        let all = device.upload(&plane)?;
        let moved = |y: usize, x: usize| all.slice(s![y..y + 690, x..x + 973]);
        let far = moved(0, 0)? - moved(17, 0)? * moved(16, 17)? + moved(1, 1)? * moved(0, 2)? - moved(3, 0)?;
        (far + coordinate((690, 973), 0).cast::<f32>()).eval()?.into_vec()
    })
    .map(drop)
}

/// An element at any index, found by walking there.
fn at<T: Element>(voxels: &Array3<T>, index: [isize; 3], border: Border) -> T {
    let mut own = [0; 3];
    for (axis, mut index) in index.into_iter().enumerate() {
        let last = voxels.shape()[axis] as isize - 1;
        while !(0..=last).contains(&index) {
            index = match border {
                Border::Constant(value) => return cast(value),
                Border::Mirror => {
                    if index < 0 {
                        -1 - index
                    } else {
                        2 * last + 1 - index
                    }
                }
                Border::MirrorAboutLast if last > 0 => {
                    if index < 0 {
                        -index
                    } else {
                        2 * last - index
                    }
                }
                Border::MirrorAboutLast | Border::Nearest => index.clamp(0, last),
                Border::Wrap => index - index.signum() * (last + 1),
                _ => return cast(0),
            };
        }
        own[axis] = index as usize;
    }
    voxels[own]
}

/// What `combine` makes of each window, which starts `before` its element.
fn over_windows<T: Element>(
    voxels: &Array3<T>,
    (size, before): ([usize; 3], fn(usize) -> usize),
    border: Border,
    combine: impl Fn(Vec<T>) -> T,
) -> Vec<T> {
    let window = |(z, y, x)| {
        let member =
            |(k, j, i)| [0, 1, 2].map(|axis| [z + k, y + j, x + i][axis] as isize - before(size[axis]) as isize);
        twinpath_core::ndarray::indices((size[0], size[1], size[2]))
            .into_iter()
            .map(|own| at(voxels, member(own), border))
            .collect()
    };
    voxels.indexed_iter().map(|(index, _): ((usize, usize, usize), _)| combine(window(index))).collect()
}

fn shapes_and_borders() -> impl Strategy<Value = ([usize; 3], Border)> {
    ([1..5_usize, 1..7, 1..12], select(BORDERS))
}

fn ranks<T: Element>(cx: &Context, sizes: &[[usize; 3]]) -> Outcome {
    let sorted = |mut window: Vec<T>| {
        window.sort_by(|&a, &b| cast::<T, f64>(a).total_cmp(&cast(b)));
        window
    };
    sizes.iter().try_for_each(|&size| {
        cx.for_all(1, shapes_and_borders(), |&(shape, border)| {
            let mut noise = cx.noise();
            let voxels = Array3::<T>::from_shape_simple_fn(shape, || cast(noise.below(41) as i64 - 20));
            let (back, ahead) =
                ((size, (|len| len / 2) as fn(usize) -> usize), (size, (|len| (len - 1) / 2) as fn(usize) -> usize));
            let expected = [
                over_windows(&voxels, back, border, |window| sorted(window.clone())[window.len() / 2]),
                over_windows(&voxels, back, border, |window| sorted(window)[0]),
                over_windows(&voxels, ahead, border, |window| sorted(window.clone())[window.len() - 1]),
            ];
            cx.expect(format_args!("the median, erosion and dilation by {size:?}"), &expected.concat(), |device| {
                let array = device.upload(&voxels)?;
                let results =
                    [array.median_filter(&size, border)?, array.erode(&size, border)?, array.dilate(&size, border)?];
                twinpath_core::concat(0, &results)?.to_vec()
            })
        })
    })
}

/// A network and a sort treat it alike.
fn nan_in_a_window(cx: &Context) -> Outcome {
    let line = Vec::from_iter((0..200).map(|index| if index == 100 { f32::NAN } else { 1.0 }));
    for size in [3_usize, 51] {
        let expected =
            Vec::from_iter((0..200_usize).map(|index| if index.abs_diff(100) <= size / 2 { f32::NAN } else { 1.0 }));
        cx.expect(size, &expected, |device| device.upload(&line)?.median_filter(&[size], Border::Mirror)?.to_vec())?;
    }
    Ok(())
}

fn dense_weights(cx: &Context) -> Outcome {
    [[3, 3, 3], [1, 2, 4], [5, 6, 5]].into_iter().try_for_each(|size| {
        cx.for_all(1, shapes_and_borders(), |&(shape, border)| {
            let mut noise = cx.noise();
            let weights = Array3::from_shape_simple_fn(size, || noise.unit() - 0.4);
            let voxels = Array3::<f32>::from_shape_simple_fn(shape, || cast(noise.term()));
            let taps = weights.slice(s![..;-1, ..;-1, ..;-1]);
            let expected = over_windows(&voxels, (size, |len| (len - 1) / 2), border, |window| {
                window.into_iter().zip(taps).fold(0.0, |sum, (value, &tap)| value.mul_add(tap as f32, sum))
            });
            cx.expect(format_args!("{size:?}"), &expected, |device| {
                device.upload(&voxels)?.convolve_dense(&weights, border)?.to_vec()
            })
        })
    })
}

fn between_elements(cx: &Context) -> Outcome {
    let (mut noise, shape) = (cx.noise(), [6, 7, 9]);
    let voxels = Array3::<f32>::from_shape_simple_fn([4, 5, 6], || noise.unit() as f32);
    let matrix = Array2::from_shape_fn((3, 4), |(row, column)| f64::from(row == column) + noise.unit() * 0.6 - 0.4);
    for (&border, interpolation) in
        BORDERS.iter().flat_map(|border| [Interpolation::Nearest, Interpolation::Linear].map(|kind| (border, kind)))
    {
        let what = format!("{interpolation:?} with {border:?}");
        let values = cx.agree(&what, |device| {
            device.upload(&voxels)?.affine_transform(&matrix, shape, interpolation, border)?.to_vec()
        })?;
        for ((z, y, x), value) in
            twinpath_core::ndarray::indices((shape[0], shape[1], shape[2])).into_iter().zip(values)
        {
            let point = [0, 1, 2].map(|row| {
                [z, y, x, 1].into_iter().zip(matrix.row(row)).map(|(index, entry)| index as f64 * entry).sum::<f64>()
            });
            let is_inside = (0..3).all(|axis| (0.0..=voxels.shape()[axis] as f64 - 1.0).contains(&point[axis]));
            let corner = |corner: usize| {
                let index = [0, 1, 2].map(|axis| point[axis].floor() + (corner >> axis & 1) as f64);
                let weight: f64 = (0..3).map(|axis| 1.0 - (point[axis] - index[axis]).abs()).product();
                weight * f64::from(at(&voxels, index.map(|whole| whole as isize), border))
            };
            let exact = match (border, interpolation) {
                (Border::Zero | Border::Constant(_), _) if !is_inside => at(&voxels, [-1; 3], border).into(),
                (_, Interpolation::Nearest) => at(&voxels, point.map(|part| part.round() as isize), border).into(),
                _ => (0..8).map(corner).sum(),
            };
            cx.close(&what, value.into(), exact, 1e-6)?;
        }
    }
    Ok(())
}

fn known_answers(cx: &Context) -> Outcome {
    // SciPy gives these.
    cx.expect("an even median", &[5_u8, 5, 4, 4, 9], |device| {
        device.upload(&[5_u8, 1, 4, 2, 9])?.median_filter(&[2], Border::Mirror)?.to_vec()
    })?;
    cx.expect("integers by whole weights", &[12, 23, 34, 44], |device| {
        device.upload(&[1, 2, 3, 4])?.convolve_dense(&[1.0, 10.0], Border::Mirror)?.to_vec()
    })?;
    cx.expect("a weight of 0 reads nothing", &[1.0, f64::NAN, 3.0], |device| {
        device.upload(&[1.0, f64::NAN, 3.0])?.convolve_dense(&[0.0, 1.0, 0.0], Border::Wrap)?.to_vec()
    })?;
    cx.expect("a mask grows", &[false, true, true, true], |device| {
        device.upload(&[false, false, true, false])?.dilate(&[3], Border::Zero)?.to_vec()
    })?;
    let [one, i] = [Complex::new(1.0_f32, 0.0), Complex::I];
    cx.expect("complex values", &[one, (one + i) * 0.5, i, one * 0.0, one + i, one + i], |device| {
        let line = device.upload(&[one, i])?;
        let between = line.affine_transform(&arr2(&[[0.5, 0.0]]), 4, Interpolation::Linear, Border::Zero)?;
        Ok([between.to_vec()?, line.convolve_dense(&[1.0, 1.0], Border::Wrap)?.to_vec()?].concat())
    })?;
    cx.expect("odd coordinates", &[7_i16, 7, 7, 7, 10, 13, 20], |device| {
        let places = device.upload(&[f64::NAN, f64::INFINITY, -1e300, 1.001, 0.0, 0.26, 1.0])?;
        device.upload(&[10_i16, 20])?.map_coordinates([&places], Interpolation::Linear, Border::Constant(7.0))?.to_vec()
    })
}
