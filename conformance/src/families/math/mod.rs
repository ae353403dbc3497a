//! The functions that round: the same bits on both devices, and within a bound of a reference of higher precision.

mod reference;

use std::f64::consts::{FRAC_PI_2, PI};

use twinpath_core::backend::{BinaryOp, Composite, Function, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{Component, DType, Device, Element, Expr, Float, Result, Scalar, bf16, cast, f16};

use self::reference::{REFERENCES, Reference};
use crate::check::{Checklist, Context, Fault, Outcome, in_parallel};
use crate::compare::show;
use crate::values::{awkward, from_bits, typed};

pub(super) fn plan(plan: &mut Checklist) {
    for reference in REFERENCES {
        let name = reference.function.name();
        plan.add(format!("{name} of f32"), move |cx| samples::<f32>(cx, reference));
        plan.add(format!("{name} of f64"), move |cx| samples::<f64>(cx, reference));
        if reference.function.operands() == 1 {
            plan.add_large(&format!("{name} of every f32"), 1 << 30, move |cx| every_float(cx, reference));
        }
    }
    for function in [UnaryOp::Exp, UnaryOp::Log, UnaryOp::Tanh, UnaryOp::Sigmoid, UnaryOp::Sin].map(Function::Unary) {
        plan.add(format!("{} of every f16", function.name()), move |cx| every_half::<f16>(cx, function));
        plan.add(format!("{} of every bf16", function.name()), move |cx| every_half::<bf16>(cx, function));
    }
    plan.add("known values of f32", |cx| known_values::<f32>(cx, -0.734_081_5));
    plan.add("known values of f64", |cx| known_values::<f64>(cx, -0.852_200_849_767_188_8));
    plan.add("neighbours of f32", |cx| neighbours(cx, f32::next_down, f32::next_up));
    plan.add("neighbours of f64", |cx| neighbours(cx, f64::next_down, f64::next_up));
}

/// A function of one operand ignores the second.
pub(super) fn run<T: Element, U: Element>(device: &Device, function: Function, operands: [&[T]; 2]) -> Result<Vec<U>> {
    let arrays = operands[..function.operands()].iter().map(|&values| device.upload(values).map(Graph::owned));
    let graph = Graph::apply(function, arrays.collect::<Result<Vec<_>>>()?)?.cast(U::DTYPE);
    Expr::<U>::new(graph).eval()?.into_vec()
}

fn awkward_pairs<T: Element>() -> (Vec<T>, Vec<T>) {
    let awkward = typed::<T>(&awkward(T::DTYPE));
    awkward.iter().flat_map(|&x| awkward.iter().map(move |&y| (x, y))).unzip()
}

fn samples<T: Component>(cx: &Context, reference: &Reference) -> Outcome {
    let (function, mut noise, is_double) = (reference.function, cx.noise(), T::DTYPE == DType::F64);
    let count = cx.effort() * if is_double { 300 } else { 3000 };
    // Where the functions change their method, overflow, turn subnormal or reach their limits.
    let ends = if is_double { [710.0, -727.0, 26.5] } else { [89.0, -96.0, 9.5] };
    let ranges = [(0.0, 1e-3), (0.0, 1.0), (0.5, 0.25), (1.0, 0.01), (-1.0, 0.5), (0.0, 4.0), (0.0, 40.0), (0.0, 3e5)];
    let mut x = Vec::new();
    for (centre, radius) in ranges.into_iter().chain(ends.into_iter().zip([1.0, 20.0, 1.0])) {
        x.extend((0..count).map(|_| centre + radius * (2.0 * noise.unit() - 1.0)));
    }
    for _ in 0..count {
        let mut of_any_size = |most: usize| noise.term() * 2_f64.powi(noise.below(most) as i32 - 64);
        x.extend([of_any_size(128), 1.0 + of_any_size(64), of_any_size(110).round() * FRAC_PI_2]);
        x.push(from_bits(T::DTYPE, noise.bits()).cast());
    }
    // The f64 that is nearest to a multiple of π/2.
    x.push(6_381_956_970_095_103.0 * 2_f64.powi(797));
    let mut x: Vec<T> = x.into_iter().map(cast).collect();

    let mut y = x.clone();
    if function.operands() == 2 {
        for (at, y) in y.iter_mut().enumerate() {
            let own = cast::<T, f64>(*y);
            *y = cast(match at % 5 {
                // Whole powers are the only ones that a negative base has.
                0 => noise.term().round(),
                1 => noise.term(),
                2 => own * noise.term(),
                // Powers from underflow to overflow.
                3 => ends[1] * (2.1 * noise.unit() - 1.05) / own.abs().ln(),
                _ => x[noise.below(x.len())].into().cast(),
            });
        }
        let (awkward_x, awkward_y) = awkward_pairs::<T>();
        x.extend(awkward_x);
        y.extend(awkward_y);
    } else {
        x.extend(typed::<T>(&awkward(T::DTYPE)));
        y.clone_from(&x);
    }

    let results = cx.agree("the results", |device| run::<T, T>(device, function, [&x, &y]))?;
    measure(cx, reference, [&x, &y], &results)?;
    // Single values, as text expressions fold them, have no neighbours that could change them.
    let single = |at: usize| function.evaluate(&[x[at].into(), y[at].into()][..function.operands()]);
    let singles = (0..x.len()).step_by(x.len() / 300).map(single).collect::<Result<Vec<_>>>()?;
    let in_arrays: Vec<Scalar> = results.iter().step_by(x.len() / 300).map(|&result| result.into()).collect();
    cx.same("single values", &in_arrays, &singles)
}

fn every_float(cx: &Context, reference: &Reference) -> Outcome {
    const PART: usize = 1 << 20;
    in_parallel((1 << 32) / PART, |part| {
        let x: Vec<_> = (part * PART..(part + 1) * PART).map(|bits| f32::from_bits(bits as u32)).collect();
        let results = run(cx.device(), reference.function, [&x, &x])?;
        measure(cx, reference, [&x, &x], &results)?;
        // The reference may be one thread with no FMA, which would take hours over them all.
        let [x, results] = [x, results].map(|all| all.into_iter().step_by(251).collect::<Vec<_>>());
        let expected = run(&cx.devices[1], reference.function, [&x, &x])?;
        cx.same(format_args!("every 251st from {}, against the reference", show(x[0].into())), &results, &expected)
    })
}

fn measure<T: Component>(cx: &Context, reference: &Reference, [x, y]: [&[T]; 2], results: &[T]) -> Outcome {
    for ((&x, &y), &result) in x.iter().zip(y).zip(results) {
        let (error, exact) = reference.error(T::DTYPE, [cast(x), cast(y)], cast(result));
        if error > reference.bound {
            let [x, y, result, exact] = [x, y, result, cast(exact)].map(|value| show(value.into()));
            let (operands, bound) = ([x, y][..reference.function.operands()].join(" and "), reference.bound);
            return Err(Fault(format!("{operands} gave {result}, not {exact}: {error:.2} ulp off, past {bound}")));
        }
    }
    cx.count_pass();
    Ok(())
}

/// A half's result is the f32 one, rounded.
fn every_half<T: Float>(cx: &Context, function: Function) -> Outcome {
    let halves: Vec<T> = (0..1 << 16).map(|bits| from_bits(T::DTYPE, bits).cast()).collect();
    let floats: Vec<f32> = halves.iter().map(|&half| cast(half)).collect();
    let expected: Vec<T> = run::<_, f32>(&cx.devices[1], function, [&floats, &[]])?.into_iter().map(cast).collect();
    cx.expect("the results", &expected, |device| run(device, function, [&halves, &[]]))
}

/// Results that must be the nearest float, and not just within the bound.
fn known_values<T: Component>(cx: &Context, sin_1e22: f64) -> Outcome {
    let check = |name: &str, cases: &[[f64; 3]]| {
        let function = Function::named(name).ok_or_else(|| Fault(format!("there is no {name}")))?;
        let [x, y, expected] = [0, 1, 2].map(|at| cases.iter().map(|case| cast(case[at])).collect::<Vec<T>>());
        cx.expect(name, &expected, |device| run(device, function, [&x, &y]))
    };
    let unary = |name, cases: &[(f64, f64)]| check(name, &cases.iter().map(|&(x, y)| [x, x, y]).collect::<Vec<_>>());
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    unary("sin", &[(1e22, sin_1e22), (FRAC_PI_2, 1.0)])?;
    unary("cos", &[(0.0, 1.0), (PI, -1.0)])?;
    // In f64 the terms in x² show.
    unary("expm1", &[(1e-10, 1.000_000_000_05e-10), (-inf, -1.0), (-0.0, -0.0)])?;
    unary("log1p", &[(1e-10, 9.999_999_999_500_001e-11), (-0.0, -0.0)])?;
    unary("exp", &[(0.0, 1.0), (-inf, 0.0)])?;
    unary("sigmoid", &[(0.0, 0.5), (inf, 1.0), (-inf, 0.0)])?;
    unary("cosh", &[(0.0, 1.0)])?;
    unary("tanh", &[(inf, 1.0), (-30.0, -1.0)])?;
    unary("erf", &[(inf, 1.0), (-7.0, -1.0)])?;
    unary("erfc", &[(0.0, 1.0), (inf, 0.0), (-inf, 2.0)])?;
    unary("acos", &[(1.0, 0.0), (0.0, FRAC_PI_2), (-1.0, PI)])?;
    unary("atan", &[(1.0, PI / 4.0), (-inf, -FRAC_PI_2)])?;
    for name in ["log", "log2", "log10", "acosh"] {
        unary(name, &[(1.0, 0.0)])?;
    }
    for name in ["sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf"] {
        unary(name, &[(0.0, 0.0), (-0.0, -0.0)])?;
    }
    unary("log2", &(-149..128).map(|n| (2_f64.powi(n), n.into())).collect::<Vec<_>>())?;
    unary("log10", &(0..11).map(|n| (10_f64.powi(n), n.into())).collect::<Vec<_>>())?;
    let powers = (-300..300_i64).flat_map(|x| (0..24).filter_map(move |n| Some((x, n, x.checked_pow(n)?))));
    let exact = powers.filter(|power| power.2.unsigned_abs() < 1 << 24).map(|(x, n, y)| [x as f64, n.into(), y as f64]);
    check("pow", &exact.chain([[9.0, 0.5, 3.0], [2.0, -20.0, 0.5_f64.powi(20)], [0.1, 1.0, 0.1]]).collect::<Vec<_>>())?;
    check("hypot", &[[3.0, -4.0, 5.0], [-0.1, 0.0, 0.1]])?;
    check("logaddexp", &[[-inf, 0.1, 0.1], [-inf, -inf, -inf], [1e30, 1e30, 1e30]])?;
    check("floor_divide", &[[1.0, 0.1, 9.0], [-7.0, 2.0, -4.0], [inf, -2.0, -inf], [1.0, -inf, -0.0]])?;
    check("remainder", &[[-7.0, 2.0, 1.0], [4.0, -2.0, -0.0], [-1.0, inf, inf], [1.0, 0.0, nan]])?;

    let nans = [0x7FF8_0000_7FC0_0000, u64::MAX].map(|bits| from_bits(T::DTYPE, bits).cast::<T>());
    let sign_bit = Function::Composite(Composite::SignBit);
    cx.expect("the signs of NaNs", &[false, true], |device| run(device, sign_bit, [&nans, &[]]))
}

fn neighbours<T: Component>(cx: &Context, down: fn(T) -> T, up: fn(T) -> T) -> Outcome {
    let (from, to) = awkward_pairs::<T>();
    let next = |(&from, &to): (&T, &T)| match from.partial_cmp(&to) {
        Some(order) => [up(from), to, down(from)][(order as i8 + 1) as usize],
        None => cast(f64::NAN),
    };
    let expected: Vec<_> = from.iter().zip(&to).map(next).collect();
    cx.expect("nextafter", &expected, |device| run(device, Function::Binary(BinaryOp::NextAfter), [&from, &to]))
}
