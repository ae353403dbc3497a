//! The transcendental functions, against the standard library's in f64.

use twinpath_core::{DType, Device, Expr, Float, IntoExpr, Result, bf16, cast, f16};

use crate::check::{Context, Fault, Outcome, Plan, in_parallel};
use crate::compare::show;
use crate::values::{awkward, from_bits, typed};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Function {
    Exp,
    Log,
    Tanh,
    Sigmoid,
    Sin,
    Cos,
    Pow,
}

use Function::*;

/// In f32 these have the same bits on every backend.
const PORTABLE: [Function; 4] = [Exp, Log, Tanh, Sigmoid];

pub(super) fn plan(plan: &mut Plan) {
    for function in [Exp, Log, Tanh, Sigmoid, Sin, Cos, Pow] {
        plan.add(format!("{function:?} of f32"), move |cx| samples::<f32>(cx, function));
        plan.add(format!("{function:?} of f64"), move |cx| samples::<f64>(cx, function));
    }
    for function in PORTABLE {
        plan.add(format!("{function:?} of every f16"), move |cx| every_half::<f16>(cx, function));
        plan.add(format!("{function:?} of every bf16"), move |cx| every_half::<bf16>(cx, function));
        plan.add_large(&format!("{function:?} of every 17th f32"), 1 << 30, move |cx| sweep(cx, function));
    }
}

impl Function {
    /// The most error, in units in the last place. For f64 it has room for the standard library's own.
    fn bound(self, dtype: DType) -> f64 {
        match (self, dtype) {
            (Exp | Log | Tanh, DType::F32) => 2.0,
            (Sigmoid, DType::F64) => 6.0,
            _ => 4.0,
        }
    }

    fn exact(self, x: f64, y: f64) -> f64 {
        match self {
            Exp => x.exp(),
            Log => x.ln(),
            Tanh => x.tanh(),
            Sigmoid if x < 0.0 => x.exp() / (1.0 + x.exp()),
            Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Sin => x.sin(),
            Cos => x.cos(),
            Pow => x.powf(y),
        }
    }

    /// Only `Pow` reads `y`.
    fn run<T: Float>(self, device: &Device, x: &[T], y: &[T]) -> Result<Vec<T>> {
        let x: Expr<'_, T, _> = device.upload(x)?.into_expr();
        let expr = match self {
            Exp => x.exp(),
            Log => x.ln(),
            Tanh => x.tanh(),
            Sigmoid => x.sigmoid(),
            Sin => x.sin(),
            Cos => x.cos(),
            Pow => x.powf(device.upload(y)?),
        };
        expr.eval()?.into_vec()
    }
}

fn samples<T: Float>(cx: &Context, function: Function) -> Outcome {
    let (awkward, mut noise) = (typed::<T>(&awkward(T::DTYPE)), cx.noise());
    let (mut x, mut y): (Vec<T>, Vec<T>) = awkward.iter().flat_map(|&x| awkward.iter().map(move |&y| (x, y))).unzip();
    // Near 0 and 1, and where exp overflows, turns subnormal and reaches 0 in either type.
    let ranges =
        [(0.0, 1e-3), (0.0, 1.0), (1.0, 0.01), (0.0, 20.0), (88.7, 0.1), (-96.0, 10.0), (709.7, 0.2), (-725.0, 25.0)];
    for (centre, radius) in ranges {
        x.extend((0..4000).map(|_| cast::<f64, T>(centre + radius * (2.0 * noise.unit() - 1.0))));
    }
    x.extend((0..20_001).map(|_| from_bits(T::DTYPE, noise.bits()).cast::<T>()));
    // Whole powers too, the only ones that a negative base has.
    y.extend(
        (y.len()..x.len()).map(|at| cast::<f64, T>(if at % 4 == 0 { noise.term().round() } else { noise.term() })),
    );
    if function == Pow {
        // pow(1, NaN) and pow(NaN, 0) are 1 for a quiet NaN only. C leaves the answer for a signalling one open.
        for value in x.iter_mut().chain(&mut y).filter(|value| cast::<T, f64>(**value).is_nan()) {
            *value = cast(f64::NAN);
        }
    }
    measure(cx, function, &x, &y)
}

fn sweep(cx: &Context, function: Function) -> Outcome {
    const PART: usize = 17 << 19;
    in_parallel((u32::MAX as usize).div_ceil(PART), |part| {
        let bits = (part * PART..(part + 1) * PART).step_by(17);
        let x: Vec<_> = bits.map(|bits| f32::from_bits(bits as u32)).collect();
        measure(cx, function, &x, &x)
    })
}

/// A half's result is the f32 one, rounded.
fn every_half<T: Float>(cx: &Context, function: Function) -> Outcome {
    let halves: Vec<T> = (0..1 << 16).map(|bits| from_bits(T::DTYPE, bits).cast()).collect();
    let floats: Vec<f32> = halves.iter().map(|&half| cast(half)).collect();
    let expected: Vec<T> = function.run(&cx.devices[1], &floats, &[])?.into_iter().map(cast).collect();
    cx.expect("the results", &expected, |device| function.run(device, &halves, &[]))
}

fn measure<T: Float>(cx: &Context, function: Function, x: &[T], y: &[T]) -> Outcome {
    let run = |device: &Device| function.run(device, x, y);
    let results = match T::DTYPE == DType::F32 && PORTABLE.contains(&function) {
        true => vec![("both", cx.agree(format_args!("the results for {} on", show(x[0].into())), run)?)],
        false => ["the device", "the reference"].into_iter().zip(cx.on_both(run)?).collect(),
    };
    let bound = function.bound(T::DTYPE);
    for (role, results) in results {
        for (index, ((&x, &y), &result)) in x.iter().zip(y).zip(&results).enumerate() {
            let exact = function.exact(cast(x), cast(y));
            let error = ulps(T::DTYPE, cast(result), exact);
            if error > bound {
                let power = if function == Pow { format!(" and {}", show(y.into())) } else { String::new() };
                let [x, result, exact] = [x, result, cast(exact)].map(|value| show(value.into()));
                return Err(Fault(format!(
                    "at index {index}, for {x}{power}, {role} gave {result}, not {exact}: {error:.2} ulp off, past {bound}"
                )));
            }
        }
        cx.count_pass();
    }
    Ok(())
}

/// The error of an f32 or an f64 in units in the last place. It is never NaN, and is infinite for a wrong sign, a
/// wrong NaN, or a wrong answer where the true one is infinite.
fn ulps(dtype: DType, actual: f64, exact: f64) -> f64 {
    if actual.is_nan() || exact.is_nan() {
        return if actual.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if actual.is_sign_negative() != exact.is_sign_negative() || exact.is_infinite() && actual != exact {
        return f64::INFINITY;
    }
    if dtype == DType::F64 {
        return actual.to_bits().abs_diff(exact.to_bits()) as f64;
    }
    // Infinity counts as the float after the greatest.
    let [actual, exact] = [actual, exact].map(|value| value.abs().min(f64::from_bits((1023 + 128) << 52)));
    let binade = f64::from_bits(exact.clamp(f32::MIN_POSITIVE.into(), f32::MAX.into()).to_bits() >> 52 << 52);
    (actual - exact).abs() / (binade * f64::from(f32::EPSILON))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_in_the_last_place() {
        assert_eq!(ulps(DType::F32, 1.0_f32.next_up().into(), 1.0), 1.0);
        assert_eq!(ulps(DType::F32, 0.0, f32::from_bits(3).into()), 3.0);
        assert_eq!(ulps(DType::F32, f64::INFINITY, f32::MAX.into()), 1.0);
        assert_eq!(ulps(DType::F32, f64::INFINITY, 1e300), 0.0);
        assert_eq!(ulps(DType::F64, -(2.0_f64.next_up()), -2.0), 1.0);
    }

    #[test]
    fn special_values_must_be_exact() {
        for (actual, exact) in [(f64::NAN, 1.0), (1.0, f64::NAN), (0.0, -0.0), (f32::MAX.into(), f64::INFINITY)] {
            assert_eq!(ulps(DType::F32, actual, exact), f64::INFINITY);
        }
    }
}
