//! Every reduction over any axes, in any layout, against plain loops.

use proptest::prelude::*;
use twinpath_core::backend::BinaryOp;
use twinpath_core::graph::{Axes, Graph, Reduction};
use twinpath_core::{AnyArray, Complex, DType, ErrorKind, Scalar};

use crate::check::{Checklist, Context, Outcome};
use crate::reduced::{reduced, rows_of};
use crate::values::{Noise, download, upload};
use crate::window::{Placement, RANK, any_shape};

pub(super) const REDUCTIONS: [Reduction; 11] = [
    Reduction::Sum,
    Reduction::Product,
    Reduction::Min,
    Reduction::Max,
    Reduction::Mean,
    Reduction::Variance { ddof: 0.0 },
    Reduction::Std { ddof: 1.0 },
    Reduction::Any,
    Reduction::All,
    Reduction::ArgMin,
    Reduction::ArgMax,
];

/// Shapes and axes that reach each way in which a backend may lay out its work, in C order or in Fortran order.
const SHAPES: &[(&[usize], &[usize])] = &[
    (&[700, 3], &[1]),
    (&[700, 3], &[0]),
    (&[9000, 5], &[0]),
    (&[333, 24], &[1]),
    (&[77, 100], &[1]),
    (&[50, 131], &[1]),
    (&[300, 520], &[1]),
    (&[300, 520], &[0]),
    (&[300, 520], &[0, 1]),
    (&[20, 8200], &[1]),
    (&[20, 8200], &[0]),
    (&[37, 4500], &[0, 1]),
    (&[3, 20_001], &[0, 1]),
    (&[2100, 9], &[0, 1]),
    (&[40, 50, 60], &[1]),
    (&[40, 50, 60], &[0, 2]),
    (&[40, 50, 60], &[1, 2]),
    (&[40, 50, 60], &[0, 1]),
    (&[35, 3, 2500], &[0, 2]),
    (&[900, 4, 3], &[1]),
    (&[9, 70, 6, 80], &[1, 3]),
];

pub(super) fn plan(plan: &mut Checklist) {
    for reduction in REDUCTIONS {
        plan.add(format!("{reduction:?} of any view"), move |cx| any_view(cx, reduction));
    }
    for reduction in [Reduction::Sum, Reduction::Max, Reduction::Variance { ddof: 0.0 }, Reduction::ArgMax] {
        for (name, placement) in [("C", Placement::C_ORDER), ("Fortran", Placement::FORTRAN)] {
            plan.add(format!("{reduction:?} of many shapes in {name} order"), move |cx| {
                let case = |&(shape, axes): &(&[usize], &[usize])| Case {
                    dtype: DType::F32,
                    shape: shape.to_vec(),
                    axes: axes.to_vec(),
                    placement,
                    is_squared: false,
                };
                SHAPES.iter().try_for_each(|shape| run(cx, reduction, &case(shape)))
            });
        }
    }
    plan.add("a large mean does not spoil the variance of a row", large_means);
    plan.add("the product of factors that cancel", |cx| {
        let factors: Vec<f32> = (0..200).map(|index| if index % 2 == 0 { 8.0 } else { 0.125 }).collect();
        cx.expect("the product", &[1.0_f32], |device| device.upload(&factors)?.product()?.to_vec())
    });
    plan.add("mistakes", mistakes);
}

#[derive(Clone, Debug)]
struct Case {
    dtype: DType,
    shape: Vec<usize>,
    axes: Vec<usize>,
    placement: Placement,
    /// Whether the values are an expression, not the array itself.
    is_squared: bool,
}

fn any_view(cx: &Context, reduction: Reduction) -> Outcome {
    let takes_complex = matches!(reduction, Reduction::Sum | Reduction::Product);
    let dtypes = prop::sample::select(if takes_complex { DType::ALL } else { DType::ORDERED });
    let case = (dtypes, any_shape(), any::<[bool; RANK]>(), Placement::any(), any::<bool>()).prop_map(
        |(dtype, shape, is_folded, placement, is_squared)| {
            let axes = (0..shape.len()).rev().filter(|&axis| is_folded[axis]).collect();
            Case { dtype, shape, axes, placement, is_squared: is_squared && matches!(dtype, DType::F32 | DType::F64) }
        },
    );
    cx.for_all(8, case, |case| run(cx, reduction, case))
}

/// Values that make this reduction's answer depend on all of them, and on their order.
fn values_for(noise: &mut Noise, reduction: Reduction, dtype: DType, len: usize) -> Vec<Scalar> {
    let near_one = |noise: &mut Noise| Complex::new(1.0 + noise.term() / 1024.0, noise.term() / 1024.0);
    let mut value = |index: usize| match reduction {
        Reduction::Product if dtype.is_complex() => Scalar::CF64(near_one(noise)),
        Reduction::Product if dtype.is_float() => Scalar::F64(near_one(noise).re),
        Reduction::Product => Scalar::U64(noise.bits() | 1),
        Reduction::Any | Reduction::All => Scalar::Bool((noise.below(40) == 0) == (reduction == Reduction::Any)),
        _ if dtype.is_complex() => Scalar::CF64(Complex::new(noise.term(), noise.term())),
        _ if index < 40 && len > 400 => noise.mixed(dtype, 1)[0],
        // Many ties.
        Reduction::ArgMin | Reduction::ArgMax => Scalar::I64(noise.below(300) as i64 - 100),
        _ => noise.terms(dtype, 1)[0],
    };
    (0..len).map(|index| value(index).cast_to(dtype)).collect()
}

fn run(cx: &Context, reduction: Reduction, case: &Case) -> Outcome {
    let Case { dtype, ref shape, ref axes, placement, is_squared } = *case;
    let window = placement.of(shape);
    let pool = values_for(&mut cx.noise(), reduction, dtype, window.pool_len());
    let square = |value: Scalar| match value {
        Scalar::F32(value) if is_squared => Scalar::F32(value * value),
        Scalar::F64(value) if is_squared => Scalar::F64(value * value),
        other => other,
    };
    let values = window.read(&pool);
    let result_of =
        |row: &Vec<usize>| reduced(reduction, dtype, &row.iter().map(|&at| square(values[at])).collect::<Vec<_>>());
    let expected: Vec<_> = rows_of(shape, axes).iter().map(result_of).collect();
    let needs_values = !matches!(reduction, Reduction::Sum | Reduction::Product | Reduction::Any | Reduction::All);
    let is_refused = needs_values && axes.iter().any(|&axis| shape[axis] == 0);

    cx.expect(format_args!("{shape:?} over {axes:?}"), if is_refused { &[] } else { &expected }, |device| {
        let pool = upload(device, dtype, &pool)?;
        let view = Graph::view(window.view(&pool)?);
        let values = if is_squared { view.clone().binary(BinaryOp::Mul, view)? } else { view };
        match values.reduce(reduction, &Axes::from(&axes[..])) {
            Err(error) if is_refused && error.kind() == ErrorKind::Empty => Ok(Vec::new()),
            results => download(AnyArray::view(&results?.eval_on(device)?)),
        }
    })
}

fn large_means(cx: &Context) -> Outcome {
    let mut noise = cx.noise();
    let values: Vec<f32> = (0..8 * 20_000).map(|_| (10_000.0 + noise.unit()) as f32).collect();
    let variances = cx.agree("variances", |device| {
        device.upload(&values)?.reshape((8, 20_000))?.over(1).variance(0).eval()?.to_vec()
    })?;
    for (row, variance) in values.chunks(20_000).zip(variances) {
        let mean = row.iter().map(|&value| f64::from(value)).sum::<f64>() / 20_000.0;
        let exact = row.iter().map(|&value| (f64::from(value) - mean).powi(2)).sum::<f64>() / 20_000.0;
        cx.close("a variance, beside two passes in f64", variance.into(), exact, 1e-8)?;
        cx.close("a variance, beside 1/12", variance.into(), 1.0 / 12.0, 0.003)?;
    }
    Ok(())
}

fn mistakes(cx: &Context) -> Outcome {
    cx.expect("what was refused, and then a sum", &[true; 6], |device| {
        let (a, empty) = (device.full((2, 3), 1.0_f32)?, device.zeros::<f32, _>((2, 0))?);
        let mut deep = a.over(1).keep().max();
        for _ in 0..64 {
            deep = (&a - deep).over(1).keep().max();
        }
        let refused = [
            (a.over(2).sum().into_dyn(), ErrorKind::OutOfRange, "shape 2×3 has no axis 2"),
            (a.softmax(-3).into_dyn(), ErrorKind::OutOfRange, "no axis -3"),
            (a.over([1, -1]).sum(), ErrorKind::InvalidArgument, "[1, -1] name axis 1 twice"),
            (empty.over(1).min(), ErrorKind::Empty, "2×0 has no elements along the axes [1]"),
            (deep.into_dyn(), ErrorKind::TooLarge, "at most 64 deep"),
        ];
        let mut found = Vec::from(refused.map(|(expr, kind, words)| {
            expr.eval().is_err_and(|error| error.kind() == kind && error.to_string().contains(words))
        }));
        found.push(a.over(0).sum().eval()?.to_vec()? == [2.0; 3]);
        Ok(found)
    })
}
