//! Sums, means, dot products, minima and maxima.

use std::cmp::Ordering;

use proptest::prelude::*;
use twinpath_core::backend::order;
use twinpath_core::ndarray::Ix3;
use twinpath_core::{
    AnyArray, AnyView, ArrayView, DType, Number, Result, Scalar, cast, coordinate, f16, s, with_ordered,
};

use crate::check::{Checklist, Context, Outcome, Pair};
use crate::model::extreme;
use crate::values::{LENGTHS, THREE_LEVELS, awkward, typed, upload};
use crate::window::{Placement, Window, any_shape};

#[derive(Clone, Copy, Debug)]
enum Reduction {
    Sum,
    Mean,
    Min,
    Max,
}

use Reduction::*;

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("three levels of leaves", three_levels);
    plan.add("drift", drift);
    plan.add("known values", known_values);
    plan.add("an expression", expression);
    for (shape, axes) in [([1, 1999, 9001], [0, 2, 1]), ([129, 131, 601], [2, 1, 0]), ([13, 1001, 701], [0, 2, 1])] {
        plan.add(format!("{shape:?} with the axes {axes:?}"), move |cx| across_memory(cx, shape, axes));
    }
    for &dtype in DType::ORDERED {
        for reduction in [Sum, Mean, Min, Max] {
            plan.add(format!("{reduction:?} of {dtype}"), move |cx| lengths(cx, dtype, reduction));
        }
    }
    for dtype in [DType::F32, DType::F64, DType::F16, DType::I32] {
        plan.add(format!("one odd {dtype} among others"), move |cx| needles(cx, dtype));
    }
    for (dtype, reduction) in
        [(DType::F32, Sum), (DType::F64, Sum), (DType::BF16, Sum), (DType::U8, Sum), (DType::I32, Min)]
    {
        plan.add(format!("{reduction:?} of {dtype} views"), move |cx| views(cx, dtype, reduction));
    }
    plan.add("f32 dot products", dots::<f32>);
    plan.add("f64 dot products", dots::<f64>);
    plan.add("f16 dot products", dots::<f16>);
    plan.add("i8 dot products", dots::<i8>);
    plan.add("u64 dot products", dots::<u64>);
    plan.add_large("2^31+5 f32", 9 << 30, |cx| huge::<f32>(cx, 1 << 31));
    plan.add_large("2^31+5 u8", 3 << 30, |cx| huge::<u8>(cx, 1 << 31));
    plan.add_large("2^32+5 i8", 5 << 30, |cx| huge::<i8>(cx, 1 << 32));
}

impl Reduction {
    fn run(self, view: AnyView<'_>) -> Result<Vec<Scalar>> {
        let result = with_ordered!(view.dtype(), T => {
            let view = view.into_typed::<T>()?;
            match self {
                Sum => view.sum()?.into_any(),
                Mean => view.mean()?.into_any(),
                Min => view.min()?.into_any(),
                Max => view.max()?.into_any(),
            }
        });
        Ok(vec![result.item()?])
    }

    fn value(self, dtype: DType, values: &[Scalar]) -> Option<Scalar> {
        match self {
            Sum => Some(sum_in(dtype.sum_type(), values)),
            Mean => (!values.is_empty()).then(|| {
                let sum = sum_in(dtype.mean_type(), values).cast::<f64>();
                Scalar::F64(sum / values.len() as f64).cast_to(dtype.mean_type())
            }),
            Min => values.iter().copied().reduce(|a, b| extreme(a, b, Ordering::Less)),
            Max => values.iter().copied().reduce(|a, b| extreme(a, b, Ordering::Greater)),
        }
    }

    fn check(self, cx: &Context, what: &str, pools: &Pair<AnyArray>, pool: &[Scalar], window: &Window) -> Outcome {
        self.value(pools[0].dtype(), &window.read(pool)).map_or(Ok(()), |expected| {
            cx.expect_from(format_args!("{self:?} of {what}"), pools, &[expected], |pool| self.run(window.view(pool)?))
        })
    }
}

fn sum_in(dtype: DType, values: &[Scalar]) -> Scalar {
    match dtype {
        DType::F32 => order::sum(&typed::<f32>(values)).into(),
        DType::F64 => order::sum(&typed::<f64>(values)).into(),
        _ => Scalar::U64(values.iter().fold(0, |sum, value| sum.wrapping_add(value.cast()))).cast_to(dtype),
    }
}

fn lengths(cx: &Context, dtype: DType, reduction: Reduction) -> Outcome {
    let pool = cx.noise().terms(dtype, LENGTHS[LENGTHS.len() - 1] + 1);
    let pools = cx.on_both(|device| upload(device, dtype, &pool))?;
    // Misaligned data may take a kernel of its own.
    let offsets = if cx.compiles() && !matches!((reduction, dtype), (Sum, _) | (_, DType::F32)) { 0..1 } else { 0..2 };
    for offset in offsets {
        for &len in [0].iter().chain(LENGTHS) {
            let window = Placement { offset, ..Placement::C_ORDER }.of(&[len]);
            reduction.check(cx, &format!("{len} from {offset} on"), &pools, &pool, &window)?;
        }
    }
    // A wrong starting value or padding shows where all the values are the same.
    for value in awkward(dtype) {
        let pool = [value; 5];
        let pools = cx.on_both(|device| upload(device, dtype, &pool))?;
        reduction.check(cx, &format!("5 times {value}"), &pools, &pool, &Placement::C_ORDER.of(&[5]))?;
    }
    Ok(())
}

/// A NaN, an infinity or the other zero must be found wherever it is.
fn needles(cx: &Context, dtype: DType) -> Outcome {
    const LEN: usize = 2 * order::LEAF + 131;
    let pairs = [(1.0, f64::NAN), (-1.0, -f64::NAN), (0.0, -0.0), (-0.0, 0.0), (f64::INFINITY, f64::NEG_INFINITY)];
    for (hay, needle) in pairs {
        for position in [0, 3, 127, 128, 4095, 4096, LEN - 1] {
            let mut pool = vec![Scalar::F64(hay).cast_to(dtype); LEN];
            pool[position] = Scalar::F64(needle).cast_to(dtype);
            let pools = cx.on_both(|device| upload(device, dtype, &pool))?;
            let what = format!("{hay:?} with {needle:?} at {position}");
            for reduction in [Sum, Min, Max] {
                reduction.check(cx, &what, &pools, &pool, &Placement::C_ORDER.of(&[LEN]))?;
            }
        }
    }
    Ok(())
}

/// Leaves follow the logical index, whatever the strides.
fn views(cx: &Context, dtype: DType, reduction: Reduction) -> Outcome {
    let check = |shape: &[usize], placement: Placement| {
        let window = placement.of(shape);
        let pool = cx.noise().terms(dtype, window.pool_len());
        let pools = cx.on_both(|device| upload(device, dtype, &pool))?;
        reduction.check(cx, &format!("{shape:?}"), &pools, &pool, &window)
    };
    check(&[9001], Placement::STRIDED)?;
    check(&[301, 257], Placement::FORTRAN)?;
    check(&[5, 4100], Placement { gaps: [4; 4], ..Placement::C_ORDER })?;
    cx.for_all(4, (any_shape(), Placement::any()).boxed(), |(shape, placement)| check(shape, *placement))
}

/// Large enough for several slabs, whose borders fall inside leaves. A copy in C order gives the expected bits.
fn across_memory(cx: &Context, mut shape: [usize; 3], axes: [usize; 3]) -> Outcome {
    if !cx.compiles() {
        shape[2] /= 32;
    }
    let stored = cx.device().uniform::<f64, _>(shape, -1.0..2.0, cx.noise().bits())?;
    let reversed = stored.slice(s![..;-1, .., ..;-1])?;
    let view = reversed.permute(&axes)?;
    let (copy, row) = (view.to_array()?, cx.device().uniform::<f64, _>(view.shape()[2], 0.0..1.0, 1)?);
    let figures = |a: ArrayView<'_, f64, Ix3>| -> Result<Vec<f64>> {
        let (stats, counted) = (a.stats()?, &a + coordinate(a.shape(), 1).cast::<f64>());
        let sums = [a.sum()?, (&a * &row).sum()?, counted.sum()?, (&a - &copy * 0.5).max()?];
        sums.iter().map(|sum| sum.item()).chain([stats.min, stats.mean, stats.variance].map(Ok)).collect()
    };
    let expected = figures(copy.view())?;
    cx.same("the copy's sum", &expected[..1], &[order::sum(&copy.to_vec()?)])?;
    cx.same("the sums and the statistics", &figures(view)?, &expected)
}

fn dots<T: Number>(cx: &Context) -> Outcome {
    const SECOND: usize = 1024;
    let (pool, sum_type) = (cx.noise().terms(T::DTYPE, LENGTHS[LENGTHS.len() - 1] + SECOND), T::DTYPE.sum_type());
    let pools = cx.on_both(|device| device.upload(&typed::<T>(&pool)))?;
    let product = |(a, b): (&Scalar, &Scalar)| match sum_type {
        DType::F32 => Scalar::F32(a.cast::<f32>() * b.cast::<f32>()),
        DType::F64 => Scalar::F64(a.cast::<f64>() * b.cast::<f64>()),
        _ => Scalar::U64(a.cast::<u64>().wrapping_mul(b.cast())),
    };
    let products: Vec<_> = pool.iter().zip(&pool[SECOND..]).map(product).collect();
    for &len in LENGTHS {
        cx.expect_from(format_args!("{len} pairs"), &pools, &[sum_in(sum_type, &products[..len])], |pool| {
            Ok(vec![pool.slice(s![..len])?.dot(pool.slice(s![SECOND..SECOND + len])?)?.item()?.into()])
        })?;
    }
    Ok(())
}

fn expression(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    for (rows, columns) in [(3, 5), (130, 67), (7, 5000)] {
        let mut terms = |len| (0..len).map(|_| noise.term() as f32).collect::<Vec<_>>();
        let (matrix, row) = (terms(rows * columns), terms(columns));
        let term = |at: usize| (matrix[at] - row[at % columns]) * 0.3 + (at / columns) as f32;
        let terms: Vec<_> = (0..rows * columns).map(term).collect();
        let above = terms.iter().filter(|&&term| term > 2.0).count() as u64;
        cx.expect(format_args!("{rows}×{columns}"), &[order::sum(&terms).into(), Scalar::U64(above)], |device| {
            let (matrix, row) = (device.upload(&matrix)?.into_shape((rows, columns))?, device.upload(&row)?);
            let terms = (&matrix - &row) * 0.3 + coordinate((rows, columns), 0).cast::<f32>();
            Ok(vec![terms.clone().sum()?.item()?.into(), terms.greater(2.0).sum()?.item()?.into()])
        })?;
    }
    Ok(())
}

fn three_levels(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let mut values: Vec<_> = (0..THREE_LEVELS).map(|_| noise.term() as f32).collect();
    (values[4096 * 4096], values[THREE_LEVELS - 1]) = (-200.0, 300.0);
    let arrays = cx.on_both(|device| device.borrow(&values))?;
    for len in [(1 << 20) + 1, 4096 * 4096, 4096 * 4096 + 1, THREE_LEVELS] {
        let (terms, what) = (&values[..len], format!("the sum of {len}"));
        let sum = order::sum(terms);
        cx.expect_from(&what, &arrays, &[sum], |array| array.slice(s![..len])?.sum()?.to_vec())?;
        // Rounding errors add up like a random walk, to a few ulp of the terms' norm at each level.
        let wide = || terms.iter().map(|&term| f64::from(term));
        let norm = wide().map(|term| term * term).sum::<f64>().sqrt();
        cx.close(&what, sum.into(), wide().sum(), 32.0 * f64::from(f32::EPSILON) * norm)?;
    }
    cx.expect_from("the extremes", &arrays, &[-200.0, 300.0], |array| {
        Ok(vec![array.min()?.item()?, array.max()?.item()?])
    })
}

fn drift(cx: &Context) -> Outcome {
    cx.expect("20,000,000 ones", &[2e7_f32], |device| device.full(20_000_000, 1.0_f32)?.sum()?.to_vec())?;
    let sum = cx.agree("a million tenths", |device| device.full(1_000_000, 0.1_f32)?.sum()?.to_vec())?;
    cx.close("a million tenths", sum[0].into(), 1e5, 0.1)
}

fn known_values(cx: &Context) -> Outcome {
    cx.expect("the sum of nothing", &[0.0_f32], |device| device.zeros::<f32, _>(0)?.sum()?.to_vec())?;
    cx.expect("the sum of -0", &[0.0_f32], |device| device.upload(&[-0.0_f32])?.sum()?.to_vec())?;
    for [a, b] in [[3.0, -1.0], [-1.0, 3.0]] {
        for values in [[f32::NAN, a, b], [a, f32::NAN, b], [a, b, f32::NAN]] {
            cx.expect(format_args!("the extremes of {values:?}"), &[f32::NAN; 2], |device| {
                let array = device.upload(&values)?;
                Ok(vec![array.min()?.item()?, array.max()?.item()?])
            })?;
        }
    }
    cx.expect("the least infinity", &[f32::INFINITY], |device| device.upload(&[f32::INFINITY; 2])?.min()?.to_vec())?;
    cx.expect("the greatest negative", &[-2_i64], |device| device.upload(&[-5_i64, -2, -9])?.max()?.to_vec())?;
    cx.expect("a misaligned view", &[45.0_f32], |device| {
        device.adopt((0..=10_u8).map(f32::from).collect::<Vec<_>>())?.slice(s![1..10])?.sum()?.to_vec()
    })
}

fn huge<T: twinpath_core::Real>(cx: &Context, border: usize) -> Outcome {
    let mut array = cx.device().zeros::<T, _>(border + 5)?;
    for (index, value) in [(0, 1), (border, 2), (border + 4, 7)] {
        array.slice_mut(s![index..=index])?.assign(cast::<u8, T>(value))?;
    }
    cx.same("the sum", &array.sum()?.to_vec()?, &[cast(10)])?;
    cx.same("the maximum", &array.max()?.to_vec()?, &[cast(7)])?;
    cx.same("the sum backwards", &array.slice(s![..;-1])?.sum()?.to_vec()?, &[cast(10)])?;
    let stats = array.stats()?;
    cx.same(
        "the count, sum and maximum",
        &[stats.count as f64, stats.sum, stats.max],
        &[(border + 5) as f64, 10.0, 7.0],
    )
}
