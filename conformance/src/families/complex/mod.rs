//! Complex numbers: their formulas, against exact values and between the devices, and their layouts and sums.

mod functions;
mod operands;

use twinpath_core::backend::order;
use twinpath_core::{Complex, Component, Device, Expr, IntoExpr, Result, cast};

use self::operands::hostile;
pub(super) use self::operands::{parts, random};
use crate::check::{Checklist, Context, Outcome};
use crate::window::Placement;

pub(super) fn plan(plan: &mut Checklist) {
    plan_for::<f32>(plan, f32::EPSILON.into(), f32::MAX.into(), f32::from_bits(1).into());
    plan_for::<f64>(plan, f64::EPSILON, f64::MAX, f64::from_bits(1));
}

fn plan_for<F: Component>(plan: &mut Checklist, epsilon: f64, greatest: f64, least: f64) {
    let dtype = F::COMPLEX;
    plan.add(format!("{dtype} plain formulas"), plain::<F>);
    for formula in [Formula::Divide, Formula::Abs, Formula::Sqrt] {
        plan.add(format!("{dtype} {formula:?}"), move |cx| accuracy::<F>(cx, formula, epsilon));
    }
    functions::plan::<F>(plan);
    plan.add(format!("{dtype} extremes"), move |cx| extremes::<F>(cx, greatest, least));
    plan.add(format!("{dtype} views"), views::<F>);
    plan.add(format!("{dtype} sums"), sums::<F>);
}

type ComplexExpr<'a, F> = Expr<'a, Complex<F>>;

fn run<F: Component>(
    device: &Device,
    [z, w]: [&[Complex<F>]; 2],
    build: impl for<'a> Fn(ComplexExpr<'a, F>, ComplexExpr<'a, F>) -> ComplexExpr<'a, F>,
) -> Result<Vec<F>> {
    let (z, w) = (device.upload(z)?.into_dyn(), device.upload(w)?.into_dyn());
    Ok(parts(&build((&z).into_expr(), (&w).into_expr()).eval()?.to_vec()?))
}

/// What has the bits of the textbook formula.
fn plain<F: Component>(cx: &Context) -> Outcome {
    type Case<F> = (
        &'static str,
        for<'a> fn(ComplexExpr<'a, F>, ComplexExpr<'a, F>) -> ComplexExpr<'a, F>,
        fn(Complex<F>, Complex<F>) -> Complex<F>,
    );
    fn minus<F: Component>(x: F) -> F {
        cast(-cast::<F, f64>(x))
    }
    let cases: [Case<F>; 7] = [
        ("z * w + z - w", |z, w| &z * &w + &z - w, |z, w| z * w + z - w),
        ("-conj(z)", |z, _| -z.conj(), |z, _| Complex::new(minus(z.re), z.im)),
        ("z * real(w)", |z, w| z * w.real().to_complex(), |z, w| z * w.re),
        ("z / imag(w)", |z, w| z / w.imag().to_complex(), |z, w| z / w.im),
        ("real(w) - z", |z, w| w.real().to_complex() - z, |z, w| Complex::new(w.re - z.re, minus(z.im))),
        (
            "where(z == w, 2, complex(imag(z), real(w)))",
            |z, w| z.clone().equal(&w).select(cast::<u8, Complex<F>>(2), z.imag().with_imag(w.real())),
            |z, w| if z == w { cast(2) } else { Complex::new(z.im, w.re) },
        ),
        (
            "casts",
            |z, w| z.cast::<Complex<f32>>().cast::<Complex<F>>() + w.cast::<bool>().cast::<Complex<F>>(),
            |z, w| cast::<Complex<f32>, Complex<F>>(cast(z)) + cast::<bool, F>(cast(w)),
        ),
    ];
    let [z, mut w] = hostile::<F>(cx);
    w[..100].copy_from_slice(&z[..100]);
    for (name, build, model) in cases {
        let expected: Vec<_> = z.iter().zip(&w).map(|(&z, &w)| model(z, w)).collect();
        cx.expect(name, &parts(&expected), |device| run(device, [&z, &w], build))?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Formula {
    Divide,
    Abs,
    Sqrt,
}

impl Formula {
    fn run<F: Component>(self, device: &Device, operands: [&[Complex<F>]; 2]) -> Result<Vec<F>> {
        run(device, operands, |z, w| match self {
            Self::Divide => z / w,
            Self::Abs => z.abs().to_complex(),
            Self::Sqrt => z.sqrt(),
        })
    }

    fn model(self, z: Complex<f64>, w: Complex<f64>) -> Complex<f64> {
        match self {
            Self::Divide => z / w,
            Self::Abs => z.norm().into(),
            Self::Sqrt => z.sqrt(),
        }
    }
}

fn accuracy<F: Component>(cx: &Context, formula: Formula, epsilon: f64) -> Outcome {
    let values = random::<F>(cx, 4000);
    let (z, w) = values.split_at(2000);
    for (found, (&z, &w)) in formula.run(cx.device(), [z, w])?.chunks(2).zip(z.iter().zip(w)) {
        let (found, exact) =
            (cast::<_, Complex<f64>>(Complex::new(found[0], found[1])), formula.model(cast(z), cast(w)));
        cx.close(format_args!("the error for {z}, {w}"), (found - exact).norm(), 0.0, 4.0 * epsilon * exact.norm())?;
    }
    let [z, w] = hostile::<F>(cx);
    cx.agree("special values", |device| formula.run(device, [&z, &w])).map(drop)
}

fn extremes<F: Component>(cx: &Context, greatest: f64, least: f64) -> Outcome {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    // An even power of 2, of which the type holds less than 16 times as much.
    let huge = 2_f64.powi(if F::DTYPE.size() == 4 { 124 } else { 1020 });
    let tiny = if F::DTYPE.size() == 4 { 2.0 * least } else { least };
    let check = |formula: Formula, z: [f64; 2], w: [f64; 2], expected: [f64; 2]| {
        let [z, w, expected] = [z, w, expected].map(|[re, im]| [cast::<_, Complex<F>>(Complex::new(re, im))]);
        cx.expect(format_args!("{formula:?} of {z:?}, {w:?}"), &parts(&expected), |device| {
            formula.run(device, [&z, &w])
        })
    };
    for size in [1.0, huge, tiny] {
        let z = [3.0 * size, 4.0 * size];
        check(Formula::Abs, z, z, [5.0 * size, 0.0])?;
        check(Formula::Sqrt, z, z, [2.0 * size.sqrt(), size.sqrt()])?;
        check(Formula::Divide, z, [size, 2.0 * size], [2.2, -0.4])?;
    }
    check(Formula::Divide, [greatest; 2], [greatest; 2], [1.0, 0.0])?;
    check(Formula::Divide, [1.0, -1.0], [0.0, 0.0], [inf, -inf])?;
    check(Formula::Divide, [1.0, 1.0], [inf, 1.0], [0.0, 0.0])?;
    check(Formula::Abs, [nan, -inf], [0.0; 2], [inf, 0.0])?;
    for (z, root) in [
        ([-4.0, 0.0], [0.0, 2.0]),
        ([-4.0, -0.0], [0.0, -2.0]),
        ([0.0, -0.0], [0.0, -0.0]),
        ([-inf, 1.0], [0.0, inf]),
        ([-1.0, -inf], [inf, -inf]),
    ] {
        check(Formula::Sqrt, z, z, root)?;
    }
    Ok(())
}

fn views<F: Component>(cx: &Context) -> Outcome {
    let placements = [Placement::MISALIGNED, Placement::FORTRAN, Placement::STRIDED];
    for (from, to) in placements.into_iter().zip(placements.into_iter().rev()) {
        let (from, to) = (from.of(&[67, 70]), to.of(&[67, 70]));
        let values = random::<F>(cx, from.pool_len() + to.pool_len());
        let (source, before) = values.split_at(from.pool_len());
        let products: Vec<_> = to.read(before).into_iter().zip(from.read(source)).map(|(old, z)| old * z).collect();
        cx.expect("an update", &parts(&to.written(before, &products)), |device| {
            let (source, mut pool) = (device.upload(source)?.into_any(), device.upload(before)?.into_any());
            let factor = from.view(&source)?.into_typed::<Complex<F>>()?;
            to.write(&mut pool, &|view| view.into_typed::<Complex<F>>()?.update(|old| old * &factor))?;
            Ok(parts(&pool.into_typed::<Complex<F>>()?.to_vec()?))
        })?;
    }
    Ok(())
}

fn sums<F: Component>(cx: &Context) -> Outcome {
    for len in [0, 1, 129, 4097, 600_001] {
        let values = random::<F>(cx, len);
        let sum = order::sum(&values);
        cx.expect(format_args!("the sum of {len}"), &parts(&[sum]), |device| {
            Ok(parts(&device.upload(&values)?.sum()?.to_vec()?))
        })?;
        if len > 0 {
            let mean = cast::<_, Complex<F>>(cast::<_, Complex<f64>>(sum) / len as f64);
            cx.expect(format_args!("the mean of {len}"), &parts(&[mean]), |device| {
                Ok(parts(&device.upload(&values)?.mean()?.to_vec()?))
            })?;
        }
    }
    Ok(())
}
