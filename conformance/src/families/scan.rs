//! Running totals, against the promised order and against a plain loop in higher precision.

use proptest::prelude::*;
use twinpath_core::backend::order;
use twinpath_core::ndarray::{ArrayD, Axis};
use twinpath_core::{Array, Complex, DType, Element, Expr, IntoExpr, Result, cast, coordinate, f16, s};

use super::complex::{parts, random};
use crate::check::{Checklist, Context, Outcome};
use crate::values::typed;
use crate::window::{Placement, Window, any_shape};

pub(super) fn plan(plan: &mut Checklist) {
    plan.add("known values", known_values);
    plan.add("no drift", no_drift);
    plan.add("complex", complex);
    plan.add("lengths of rows", |cx| {
        let lens = [1, 2, 3, 16, 17, 60, 256, 257, 1000, 4096, 4097, 65_540, 1_200_001];
        lens.into_iter().try_for_each(|len| {
            let window = Placement::C_ORDER.of(&[9000 / len + 2, len]);
            check::<f32, f32, f32>(cx, &window, 1, |x| x.cumsum(1), |a, b| a + b)
        })
    });
    macro_rules! any_layout {
        ($($T:ty as $Total:ty, $method:ident, $combine:expr;)+) => {$(
            plan.add(format!("{} of {}", stringify!($method), <$T>::DTYPE), |cx| {
                let run = |window: &Window, axis: usize| check::<$T, $Total, _>(cx, window, axis, |x| x.$method(axis), $combine);
                run(&Placement::MISALIGNED.of(&[2, 70_001]), 1)?;
                let shapes = any_shape().prop_filter("it has an axis", |shape| !shape.is_empty());
                cx.for_all(3, (shapes, Placement::any(), 0..12_usize).boxed(), |(shape, placement, axis)| {
                    run(&placement.of(shape), axis % shape.len())
                })
            });
        )+};
    }
    any_layout! {
        f32 as f32, cumsum, |a, b| a + b;
        f16 as f32, cumsum, |a, b| a + b;
        f64 as f64, cumsum, |a, b| a + b;
        i8 as i64, cumsum, i64::wrapping_add;
        f32 as f64, cumprod, |a, b| a * b;
        u64 as u64, cumprod, u64::wrapping_mul;
        f64 as f64, cummin, f64::min;
        f32 as f32, cummax, f32::max;
        i16 as i16, cummax, i16::max;
        u32 as u32, cummin, u32::min;
    }
    plan.add_large("past 2^31 elements", 10 << 30, |cx| {
        let len = (1 << 31) + 70_000;
        let odd = cx.device().eval((coordinate(len, 0) % 2).cast::<u8>())?.into_dyn();
        let totals = (odd.cast::<u32>() * coordinate(len, 0).cast::<u32>()).cummax(0)?;
        cx.same("the last totals", &totals.slice(s![-3..])?.to_vec()?, &[3, 3, 1].map(|back| (len - back) as u32))
    });
}

/// Terms of type `T` are combined as `Total`s, which are stored as `Out`.
fn check<T: Element, Total: Element, Out: Element>(
    cx: &Context,
    window: &Window,
    axis: usize,
    scan: impl Fn(Expr<'_, T>) -> Result<Array<Out>>,
    combine: fn(Total, Total) -> Total,
) -> Outcome {
    let mut values = typed::<T>(&cx.noise().terms(T::DTYPE, window.pool_len()));
    if (T::DTYPE, Total::DTYPE) == (DType::F32, DType::F64) {
        // Near 1, so that long products stay finite.
        values.iter_mut().for_each(|value| *value = cast(1.0 + cast::<_, f64>(*value) / 4096.0));
    }
    let mut expected: ArrayD<Total> = window.indices().mapv(|index| cast(values[index]));
    for mut line in expected.lanes_mut(Axis(axis)) {
        let mut totals = line.to_vec();
        order::scan(&mut totals, combine);
        line.iter_mut().zip(totals).for_each(|(place, total)| *place = total);
    }
    let what = format_args!("axis {axis} of {:?}", expected.shape());
    cx.expect(what, &expected.iter().map(|&total| cast::<_, Out>(total)).collect::<Vec<_>>(), |device| {
        let pool = device.upload(&values)?.into_any();
        scan(window.view(&pool)?.into_typed::<T>()?.into_expr())?.to_vec()
    })
}

fn known_values(cx: &Context) -> Outcome {
    const NAN: f32 = f32::NAN;
    cx.expect("an expression", &[-0.0_f32, -2.0, -6.0, -6.0, -14.0, -24.0], |device| {
        (device.upload(&[[0.0_f32, 1.0, 2.0], [3.0, 4.0, 5.0]])? * -2.0).cumsum(-1)?.to_vec()
    })?;
    cx.expect("zeros and NaN", &[0.0, -0.0, -0.0, NAN, NAN, -0.0, 0.0, 0.0, NAN, NAN], |device| {
        let x = device.upload(&[0.0, -0.0, 0.0, NAN, 0.0])?;
        Ok([x.cummin(0)?.to_vec()?, (-&x).cummax(0)?.to_vec()?].concat())
    })?;
    cx.expect("a mask", &[1_u64, 1, 2], |device| device.upload(&[true, false, true])?.cumsum(0)?.to_vec())
}

fn no_drift(cx: &Context) -> Outcome {
    let one = cx.device().upload(&[1.0_f32])?;
    cx.same("20,000,000 ones", &[one.broadcast(20_000_000)?.cumsum(0)?.get(19_999_999)?], &[2e7])?;
    // Most are 0 or tiny, where a sum in a careless order falls.
    let mut noise = cx.noise();
    let values: Vec<f32> =
        (0..1_500_000).map(|_| (noise.term().abs() * [0.0, 1e-6, 1.0][noise.below(3)]) as f32).collect();
    let (totals, mut exact, mut worst) = (cx.device().upload(&values)?.cumsum(0)?.to_vec()?, 0.0, 0.0_f64);
    cx.same("whether the totals never fall", &[totals.is_sorted()], &[true])?;
    cx.same("a prefix", &cx.device().upload(&values[..70_000])?.cumsum(0)?.to_vec()?, &totals[..70_000])?;
    for (&value, &total) in values.iter().zip(&totals) {
        exact += f64::from(value);
        worst = worst.max((f64::from(total) / exact - 1.0).abs());
    }
    cx.close("the worst error", worst, 0.0, 1e-6)
}

fn complex(cx: &Context) -> Outcome {
    let values = random::<f32>(cx, 9000);
    let turns: Vec<_> = values.iter().map(|z| Complex::cis(z.re.into())).collect();
    let (mut sums, mut products) = (values.clone(), turns.clone());
    order::scan(&mut sums, |a, b| a + b);
    order::scan(&mut products, order::times);
    cx.expect("cumsum", &parts(&sums), |device| Ok(parts(&device.upload(&values)?.cumsum(0)?.to_vec()?)))?;
    cx.expect("cumprod", &parts(&products), |device| Ok(parts(&device.upload(&turns)?.cumprod(0)?.to_vec()?)))
}
