//! Copies that pick or move elements. ndarray says what each should give.

use proptest::prelude::*;
use twinpath_core::ndarray::{Array2, ArrayD, Axis, Ix1, IxDyn};
use twinpath_core::{Complex, DType, ErrorKind, Indices, coordinate, s};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, poison, upload};
use crate::window::{Placement, any_shape};

/// One type of each size but the widest, which has a check of its own.
const SIZES: [DType; 4] = [DType::U8, DType::F16, DType::F32, DType::I64];

const POOL: usize = 600_000;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known values", known_values);
    for dtype in SIZES {
        plan.add(format!("gather of {dtype}"), move |cx| by_indices(cx, dtype));
        plan.add(format!("transposes of {dtype}"), move |cx| transposes(cx, dtype));
    }
    plan.add("the widest elements", widest);
    plan.add("strided gather", strided);
    plan.add("copies between any views", between_views);
    plan.add("inputs that cross", crossing_inputs);
    plan.add("resize", resize);
    plan.add_large("a transpose past 2^32", 9 << 30, huge_transpose);
}

fn by_indices(cx: &Context, dtype: DType) -> Outcome {
    let values = cx.noise().terms(dtype, 4999).repeat(POOL / 4999);
    let pools = cx.on_both(|device| upload(device, dtype, &values))?;
    let check = |shape: &[usize], placement: Placement, axis: usize, picks: &[usize]| {
        let window = placement.of(shape);
        let indices: Vec<_> = picks.iter().filter_map(|pick| pick.checked_rem(shape[axis])).collect();
        let expected: Vec<_> = window.indices().select(Axis(axis), &indices).iter().map(|&at| values[at]).collect();
        cx.expect_from("gather", &pools, &expected, |pool| {
            download(window.view(pool)?.gather(axis, &pool.device().indices(&indices)?)?.view())
        })
    };
    for columns in [1, 2, 4, 6, 16, 1000] {
        check(&[50, columns], Placement::C_ORDER, 0, &(0..1100).map(|pick| pick * pick).collect::<Vec<_>>())?;
    }
    let shapes = any_shape().prop_filter("there must be an axis", |shape| !shape.is_empty());
    let cases = (shapes, Placement::any(), 0..12_usize, prop::collection::vec(0..9000_usize, 0..40)).boxed();
    cx.for_all(8, cases, |(shape, placement, axis, picks)| check(shape, *placement, axis % shape.len(), picks))
}

fn transposes(cx: &Context, dtype: DType) -> Outcome {
    let values = cx.noise().terms(dtype, 70_000);
    let pools = cx.on_both(|device| upload(device, dtype, &values))?;
    for (rows, columns) in [(128, 192), (257, 131), (63, 65), (5000, 3), (3, 5000), (1100, 20), (1, 9)] {
        let expected: Vec<_> = (0..rows * columns).map(|at| values[at % rows * columns + at / rows]).collect();
        cx.expect_from(format_args!("{rows}×{columns}"), &pools, &expected, |pool| {
            download(pool.slice(s![..rows * columns])?.reshape((rows, columns))?.transpose()?.into_any().view())
        })?;
    }
    Ok(())
}

fn widest(cx: &Context) -> Outcome {
    let host = Array2::from_shape_fn((70, 130), |(row, column)| Complex::new(row as f64, column as f64));
    let parts =
        |values: Vec<Complex<f64>>| values.into_iter().flat_map(|value| [value.re, value.im]).collect::<Vec<_>>();
    cx.expect("transpose", &parts(host.t().iter().copied().collect()), |device| {
        device.upload(&host)?.transpose()?.to_vec().map(parts)
    })?;
    cx.expect("gather", &parts(host.select(Axis(1), &[129, 0]).iter().copied().collect()), |device| {
        device.upload(&host)?.gather(1, &device.indices(&[129, 0])?)?.to_vec().map(parts)
    })
}

fn strided(cx: &Context) -> Outcome {
    let values = cx.noise().terms(DType::F32, 30_000);
    let pools = cx.on_both(|device| upload(device, DType::F32, &values))?;
    let cases = (0..50_usize, 1..9_usize, 0..1000_usize, Placement::any()).boxed();
    cx.for_all(20, cases, |&(start, stride, count, placement)| {
        let window = placement.of(&[start + stride * count]);
        let expected: Vec<_> = window.read(&values).into_iter().skip(start).step_by(stride).collect();
        cx.expect_from("gather_strided", &pools, &expected, |pool| {
            let vector = window.view(pool)?.into_dimensionality::<Ix1>()?;
            download(vector.gather_strided(start, stride, count)?.into_any().view())
        })
    })
}

/// Sub-matrices and their like, large enough for tiles. Nothing outside the destination may change.
fn between_views(cx: &Context) -> Outcome {
    let values = cx.noise().terms(DType::F32, 200_000);
    let pools = cx.on_both(|device| upload(device, DType::F32, &values))?;
    let planes = (2..4_usize, 33..40_usize, 33..40_usize).prop_map(|(a, b, c)| vec![a, b, c]).prop_shuffle();
    let shapes = prop_oneof![2 => prop::collection::vec(10..100_usize, 2), 1 => planes];
    cx.for_all(10, (shapes, Placement::any(), Placement::any()).boxed(), |(shape, from, to)| {
        let (from, to) = (from.of(shape), to.of(shape));
        let before = vec![poison(DType::F32); to.pool_len()];
        cx.expect_from("copy", &pools, &to.written(&before, &from.read(&values)), |pool| {
            let mut target = upload(pool.device(), DType::F32, &before)?;
            to.write(&mut target, &|mut view| view.assign(from.view(pool)?))?;
            download(target.view())
        })
    })
}

fn crossing_inputs(cx: &Context) -> Outcome {
    const SHAPE: [usize; 3] = [70, 3, 90];
    let expected = ArrayD::from_shape_fn(&SHAPE[..], |at| (1000 * at[0] + 100 * at[1] + 2 * at[2] + at[0]) as i64);
    cx.expect("in place, with coordinates", &expected.iter().copied().collect::<Vec<_>>(), |device| {
        let turned = [SHAPE[2], SHAPE[1], SHAPE[0]];
        let turned = device.eval(coordinate(turned, 2) * 1000 + coordinate(turned, 1) * 100 + coordinate(turned, 0))?;
        let mut sums = device.eval(coordinate(SHAPE, 2))?;
        sums.update(|old| old + turned.t() + coordinate(SHAPE, 0))?;
        sums.to_vec()
    })
}

fn resize(cx: &Context) -> Outcome {
    let values: Vec<i32> = (1..=POOL as i32).collect();
    let pools = cx.on_both(|device| Ok(device.upload(&values)?.into_any()))?;
    cx.for_all(
        8,
        (any_shape(), Placement::any(), prop::array::uniform4(-4..5_isize)).boxed(),
        |(shape, placement, changes)| {
            let window = placement.of(shape);
            let new: Vec<_> =
                shape.iter().zip(changes).map(|(len, &change)| len.saturating_add_signed(change)).collect();
            let places = window.indices();
            let expected = ArrayD::from_shape_fn(&new[..], |at| places.get(at).map_or(0, |&place| values[place]));
            cx.expect_from("resize", &pools, &expected.iter().copied().collect::<Vec<_>>(), |pool| {
                window.view(pool)?.into_typed::<i32>()?.resize(IxDyn(&new))?.to_vec()
            })
        },
    )
}

fn known_values(cx: &Context) -> Outcome {
    let digits = cx.on_both(|device| device.eval(coordinate(10, 0)))?;
    cx.expect_from("past the end", &digits, &[true, true], |digits| {
        let errors = [digits.gather_strided(1, 3, 4).err(), digits.gather(0, &digits.device().indices(&[10])?).err()];
        Ok(errors.map(|error| error.is_some_and(|error| error.kind() == ErrorKind::OutOfRange)).into())
    })?;
    cx.expect_from("every third", &digits, &[1, 4, 7], |digits| digits.gather_strided(1, 3, 3)?.to_vec())?;
    cx.expect_from("indices from the device", &digits, &[9, 0, 9], |digits| {
        digits.gather(0, &Indices::from_array(&digits.device().upload(&[9_i8, 0, 9])?)?)?.to_vec()
    })
}

fn huge_transpose(cx: &Context) -> Outcome {
    const SIDE: usize = 65_539;
    let element =
        |row_axis| (coordinate((SIDE, SIDE), row_axis) * 3 + coordinate((SIDE, SIDE), 1 - row_axis)).cast::<u8>();
    let turned = cx.device().eval(element(0))?.transpose()?;
    cx.same("the elements that differ", &turned.not_equal(element(1)).sum()?.to_vec()?, &[0])
}
