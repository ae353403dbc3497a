//! Matrix products and the rank-1 update, against plain loops in the promised order.

use proptest::prelude::*;
use twinpath_core::backend::order::{self, LEAF};
use twinpath_core::ndarray::{ArrayD, Ix1, Ix2, IxDyn};
use twinpath_core::{Array, Complex, DType, Element, ErrorKind, Float, Number, Scalar, bf16, cast, f16, s};

use crate::check::{Checklist, Context, Outcome};
use crate::values::{download, typed, upload};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("rank-1 update", rank_one);
    plan.add("known values", known_values);
    plan.add("a row in any batch", rows_stand_alone);
    plan.add("accuracy", accuracy);
    macro_rules! for_types {
        ($what:literal, $check:ident: $($T:ty),+) => { $(plan.add(format!("{} {}", <$T>::DTYPE, $what), $check::<$T>);)+ };
    }
    for_types!("layouts", any_layouts: f32, f64, f16, Complex<f32>, i16);
    for_types!("shapes", shapes: f32, f64, bf16, Complex<f32>, Complex<f64>, u8, i32, u64);
    for_types!("large tiles", large_tiles: f32, f64, f16);
    for_types!("fastest", fastest: f32, f64, f16, bf16);
}

/// The arithmetic of a sum.
trait Total: Element {
    fn add_product(self, a: Self, b: Self) -> Self;
    fn of_leaves(leaves: &[Self]) -> Self;
    fn add_scaled(self, scale: Self, product: Self) -> Self;
}

macro_rules! totals {
    ($($T:ty),+: |$sum:ident, $a:ident, $b:ident| $step:expr, $of_leaves:expr, $add_scaled:expr) => {$(
        impl Total for $T {
            fn add_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $step
            }

            fn of_leaves($sum: &[Self]) -> Self {
                $of_leaves
            }

            fn add_scaled(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $add_scaled
            }
        }
    )+};
}

totals!(f32, f64: |sum, a, b| a.mul_add(b, sum), order::sum(sum), sum + a * b);
totals!(i64, u64: |sum, a, b| sum.wrapping_add(a.wrapping_mul(b)), order::fold(sum, 0, Self::wrapping_add), sum.add_product(a, b));
totals!(
    Complex<f32>, Complex<f64>: |sum, a, b|
    Complex::new(a.im.mul_add(-b.im, a.re.mul_add(b.re, sum.re)), a.im.mul_add(b.re, a.re.mul_add(b.im, sum.im))),
    // The scales are powers of two, so their products are exact.
    order::sum(sum), sum + b * a.re
);

fn element<S: Total>(inner: usize, term: impl Fn(usize) -> (S, S)) -> S {
    let leaf = |start: usize| {
        (start..inner.min(start + LEAF)).map(&term).fold(S::default(), |sum, (a, b)| sum.add_product(a, b))
    };
    S::of_leaves(&(0..inner).step_by(LEAF).map(leaf).collect::<Vec<_>>())
}

fn values<T: Element>(cx: &Context, len: usize) -> Vec<T> {
    let parts = cx.noise().terms(T::DTYPE.part_type(), 2 * len);
    let value = |pair: &[Scalar]| match T::DTYPE.is_complex() {
        true => cast(Complex::<f64>::new(pair[0].cast(), pair[1].cast())),
        false => pair[0].cast(),
    };
    parts.chunks(2).map(value).collect()
}

/// The shapes of both factors and of their product, and how each lies in memory.
struct Case<'a> {
    shapes: [&'a [usize]; 3],
    placements: [Placement; 3],
    /// Of a product that is added to its destination.
    scale: Option<f64>,
}

/// Holds up to about 20,000 elements against the model, and all around the result against its old values.
fn check<T: Number<Sum: Total>>(cx: &Context, Case { shapes, placements, scale }: Case<'_>) -> Outcome {
    let [left, right, result] = [0, 1, 2].map(|side| placements[side].of(shapes[side]));
    let stored = values::<T>(cx, left.pool_len() + right.pool_len());
    let pools = [&stored[..left.pool_len()], &stored[left.pool_len()..]];
    let [left_pool, right_pool] = [cx.device().upload(pools[0])?.into_any(), cx.device().upload(pools[1])?.into_any()];
    let old: T::Sum = cast(if scale.is_some() { 3.0 } else { -7.0 });
    let before = vec![old; result.pool_len()];
    let mut target = cx.device().upload(&before)?.into_any();
    result.write(&mut target, &|view| {
        let mut view = view.into_typed::<T::Sum>()?;
        let (left, right) = (left.view(&left_pool)?.into_typed::<T>()?, right.view(&right_pool)?.into_typed::<T>()?);
        match scale {
            Some(scale) => view.add_matmul(cast(scale), &left, &right),
            None => view.assign_matmul(&left, &right),
        }
    })?;
    let after = target.into_typed::<T::Sum>()?.to_vec()?;
    let parts = |values: &[T::Sum]| -> Vec<Scalar> {
        let split = |&value: &T::Sum| {
            let z: Complex<f64> = cast(value);
            if T::DTYPE.is_complex() { [z.re.into(), z.im.into()] } else { [value.into(), 0.0.into()] }
        };
        values.iter().flat_map(split).collect()
    };
    cx.same(format_args!("around {:?}", shapes[2]), &parts(&result.written(&after, &before)), &parts(&before))?;

    let (rank, inner) = (shapes[2].len(), shapes[0][shapes[0].len() - 1]);
    let matrices = [(&left, 0), (&right, 1)].map(|(window, side)| {
        let sums = window.read(pools[side]).into_iter().map(cast::<T, T::Sum>).collect();
        ArrayD::from_shape_vec(shapes[side], sums).expect("the lengths agree")
    });
    let wholes = [0, 1].map(|side| {
        let mut shape = shapes[2].to_vec();
        shape[rank - 1 - side] = inner;
        matrices[side].broadcast(shape).expect("the batches broadcast")
    });
    let found = result.read(&after);
    let step = (found.len() / 20_000) | 1;
    let expected = |mut position: usize| {
        let mut at = IxDyn::zeros(rank);
        (0..rank)
            .rev()
            .for_each(|axis| (position, at[axis]) = (position / shapes[2][axis], position % shapes[2][axis]));
        let product = element(inner, |term| {
            let [a, b] = [0, 1].map(|side| {
                let mut at = at.clone();
                at[rank - 1 - side] = term;
                wholes[side][at]
            });
            (a, b)
        });
        scale.map_or(product, |scale| old.add_scaled(cast(scale), product))
    };
    let positions = || (0..found.len()).rev().step_by(step);
    let (found, expected): (Vec<_>, Vec<_>) = positions().map(|at| (found[at], expected(at))).unzip();
    cx.same(format_args!("{:?} times {:?}", shapes[0], shapes[1]), &parts(&found), &parts(&expected))
}

fn of_matrices<T: Number<Sum: Total>>(
    cx: &Context,
    [rows, inner, columns]: [usize; 3],
    placements: [Placement; 3],
    scale: Option<f64>,
) -> Outcome {
    check::<T>(cx, Case { shapes: [&[rows, inner], &[inner, columns], &[rows, columns]], placements, scale })
}

/// Each of three arrays by rows or by columns, as the bits of a number say.
fn orders(bits: usize) -> [Placement; 3] {
    [1, 2, 4].map(|bit| if bits & bit == 0 { Placement::C_ORDER } else { Placement::FORTRAN })
}

fn any_layouts<T: Number<Sum: Total>>(cx: &Context) -> Outcome {
    (0..8).try_for_each(|bits| of_matrices::<T>(cx, [36, 20, 48], orders(bits), (bits % 3 == 0).then_some(-2.0)))?;
    let size = || prop_oneof![0..3_usize, 1..40_usize, 1..40_usize];
    let scale = prop::option::of(prop::sample::select(&[1.0, -4.0, 0.0][..]));
    let cases = ([size(), size(), size()], prop::array::uniform(Placement::any()), scale).boxed();
    cx.for_all(4, cases, |&(sizes, placements, scale)| of_matrices::<T>(cx, sizes, placements, scale))
}

/// Several packed blocks, leaves and threads, and batches that broadcast, merge or do neither.
fn shapes<T: Number<Sum: Total>>(cx: &Context) -> Outcome {
    let cases: [[&[usize]; 3]; 8] = [
        [&[13, 300], &[300, 290], &[13, 290]],
        [&[1600, 9], &[9, 70], &[1600, 70]],
        [&[7, 2 * LEAF + 5], &[2 * LEAF + 5, 3], &[7, 3]],
        [&[70, 3], &[3, 64], &[70, 64]],
        [&[50, 3, 4], &[50, 4, 2], &[50, 3, 2]],
        [&[5, 8, 32], &[32, 24], &[5, 8, 24]],
        [&[2, 1, 17, 40], &[3, 40, 9], &[2, 3, 17, 9]],
        [&[6, 1, 30], &[1, 30, 50], &[6, 1, 50]],
    ];
    let scales = [None, None, Some(2.0)].into_iter().cycle();
    cases
        .into_iter()
        .zip(scales)
        .try_for_each(|(shapes, scale)| check::<T>(cx, Case { shapes, placements: orders(0), scale }))?;
    check::<T>(cx, Case { shapes: cases[6], placements: [Placement::STRIDED; 3], scale: None })
}

/// A GPU takes its larger tiles only for products that fill it.
fn large_tiles<T: Number<Sum: Total>>(cx: &Context) -> Outcome {
    let sides: &[usize] = if cx.compiles() { &[360, 700, 1000, 1400, 2040, 2900] } else { &[300] };
    sides.iter().enumerate().try_for_each(|(index, &side)| {
        of_matrices::<T>(cx, [side, 72, side], orders(index % 4), None)?;
        of_matrices::<T>(cx, [side - 1, 45, side + 1], orders(3 - index % 4), (index % 2 == 1).then_some(0.5))
    })
}

fn rows_stand_alone(cx: &Context) -> Outcome {
    let stored = values::<f32>(cx, 1000 * 300);
    let left = cx.device().upload(&stored)?.into_shape((1000, 300))?;
    let right = left.slice(s![..300, ..40])?;
    let first: Vec<f32> =
        (0..40).map(|column| element(300, |term| (stored[term], stored[300 * term + column]))).collect();
    for rows in [1, 7, 1000] {
        cx.same(
            format_args!("the first of {rows} rows"),
            &left.slice(s![..rows, ..])?.matmul(&right)?.row(0)?.to_vec()?,
            &first,
        )?;
    }
    cx.same("a vector on the left", &left.row(0)?.matmul(&right)?.to_vec()?, &first)?;
    cx.same("a vector on the right", &right.t().matmul(left.row(0)?)?.to_vec()?, &first)
}

/// The error against f64, as a share of the terms' sum of magnitudes.
fn error_share<T: Float>(found: &[T::Sum], stored: &[T], [rows, inner, columns]: [usize; 3]) -> f64 {
    let error = |at: usize| {
        let term = |k| {
            cast::<_, f64>(stored[at / columns * inner + k])
                * cast::<_, f64>(stored[(rows + k) * columns + at % columns])
        };
        let (sum, magnitude) = (0..inner).map(term).fold((0.0, 0.0), |(sum, all), term| (sum + term, all + term.abs()));
        (cast::<_, f64>(found[at]) - sum).abs() / magnitude
    };
    (0..rows * columns).map(error).fold(0.0, |worst, error| if error > worst || error.is_nan() { error } else { worst })
}

fn accuracy(cx: &Context) -> Outcome {
    let sizes @ [rows, inner, columns] = [4, 100_000, 4];
    let stored: Vec<f32> = values::<f32>(cx, (rows + inner) * columns).into_iter().map(f32::abs).collect();
    let left = cx.device().upload(&stored[..rows * inner])?.into_shape((rows, inner))?;
    let right = cx.device().upload(&stored[rows * columns..])?.into_shape((inner, columns))?;
    cx.close("the error of a long product", error_share(&left.matmul(&right)?.to_vec()?, &stored, sizes), 0.0, 4e-6)
}

fn fastest<T: Float>(cx: &Context) -> Outcome {
    let sizes @ [rows, inner, columns] = [24, 40, 56];
    let stored = values::<T>(cx, (rows + inner) * columns);
    let left = cx.device().upload(&stored[..rows * inner])?.into_shape((rows, inner))?;
    let right = cx.device().upload(&stored[rows * columns..])?.into_shape((inner, columns))?;
    let (turned, backwards) = (left.transpose()?, right.slice(s![..;-1, ..])?.to_array()?);
    let products = match left.matmul_fastest(&right) {
        Err(error) if error.kind() == ErrorKind::Unavailable => return cx.skip(error),
        plain => [
            plain?.to_vec()?,
            turned.t().matmul_fastest(backwards.slice(s![..;-1, ..])?)?.to_vec()?,
            left.reshape((3, rows / 3, inner))?.matmul_fastest(&right)?.to_vec()?,
            left.reshape((3, rows / 3, inner))?
                .matmul_fastest(right.broadcast((3, inner, columns))?.to_array()?)?
                .to_vec()?,
        ],
    };
    let rounding = if T::DTYPE == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    products
        .iter()
        .try_for_each(|found| cx.close("the error", error_share(found, &stored, sizes), 0.0, inner as f64 * rounding))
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
    cx.expect("zero times NaN", &[f32::NAN], |device| {
        device.upload(&[0.0_f32, 1.0])?.matmul(device.upload(&[f32::NAN, 1.0])?)?.to_vec()
    })?;
    cx.expect("a product that underflows", &[0.0_f32; 64 * 64], |device| {
        device.full((64, 9), -1e-30_f32)?.matmul(device.full((9, 64), 1e-30_f32)?)?.to_vec()
    })?;
    cx.expect("20,000,000 ones", &[2e7_f32], |device| {
        let one = device.upload(&[[1.0_f32]])?;
        one.broadcast((1, 20_000_000))?.matmul(one.broadcast((20_000_000, 1))?)?.to_vec()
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
