//! The functions of complex numbers: the same bits on both devices, close to textbook formulas in higher precision,
//! and with the special cases of the Array API standard.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use twinpath_core::backend::{BinaryOp, Composite, Function, UnaryOp};
use twinpath_core::{Complex, Component, DType, Device, Result, cast};

use super::operands::{hostile, parts, random};
use crate::check::{Checklist, Context, Fault, Outcome};
use crate::families::math::run;
use crate::precise::Precise;

type Z = [Precise; 2];

/// A function, its value in the first quadrant, and its special cases.
///
/// A case is `a b x y`, for a + bi giving x + yi. Each part of the operand may list several values. `~` leaves a sign
/// open. The conjugate must give the conjugate.
struct Row(UnaryOp, fn(Z) -> Z, &'static str);

const ROWS: &[Row] = {
    use UnaryOp::*;
    &[
        Row(
            Sqrt,
            sqrt,
            "0,-0 0 0 0; 2,-inf,nan inf inf inf; 2 nan nan nan; -inf 2 0 inf; inf 2 inf 0; -inf nan nan ~inf; \
            inf nan inf nan; nan 0,2,nan nan nan; -4 0 0 2",
        ),
        Row(
            Exp,
            exp,
            "0,-0 0 1 0; 0,2 inf,nan nan nan; inf,1e4 0 inf 0; -inf 2 -0 0; inf 2 -inf inf; -inf inf,nan ~0 ~0; \
            inf inf,nan ~inf nan; nan 0 nan 0; nan 2,nan nan nan",
        ),
        Row(
            Expm1,
            |z| shift(exp(z), -1.0),
            "0,-0 0 0 0; 0,2 inf,nan nan nan; inf 0 inf 0; -inf 2 -1 0; inf 2 -inf inf; \
            -inf inf,nan -1 ~0; inf inf,nan ~inf nan; nan 0 nan 0; nan 2,nan nan nan",
        ),
        Row(
            Log,
            log,
            "-0 0 -inf π; 0 0 -inf 0; 2,-2 inf inf π/2; 2 nan nan nan; -inf 2 inf π; inf 2 inf 0; -inf inf inf 3π/4; \
            inf inf inf π/4; inf,-inf nan inf nan; nan 2,nan nan nan; nan inf inf nan; 1 0 0 0",
        ),
        Row(
            Log1p,
            |z| log(shift(z, 1.0)),
            "-1 0 -inf 0; 2 inf inf π/2; 2 nan nan nan; -inf 2 inf π; inf 2 inf 0; \
            -inf inf inf 3π/4; inf inf inf π/4; inf,-inf nan inf nan; nan 2,nan nan nan; nan inf inf nan",
        ),
        Row(Log2, |z| log(z).map(|part| part / Precise::from(2.0).ln()), "0 0 -inf 0; inf 2 inf 0"),
        Row(Log10, |z| log(z).map(|part| part / Precise::from(10.0).ln()), "0 0 -inf 0; inf 2 inf 0"),
        Row(
            Sinh,
            sinh,
            "0 0 0 0; 0 inf,nan ~0 nan; 2 inf,nan nan nan; inf 0 inf 0; inf 2 -inf inf; inf inf,nan ~inf nan; \
            nan 0 nan 0; nan 2,nan nan nan; -inf 2 inf inf",
        ),
        Row(
            Cosh,
            cosh,
            "0 0 1 0; 0 inf,nan nan ~0; 2 inf,nan nan nan; inf 0 inf 0; inf 2 -inf inf; inf inf ~inf nan; \
            inf nan inf nan; nan 0 nan ~0; nan 2,nan nan nan; -inf 0 inf -0",
        ),
        Row(
            Tanh,
            |z| over(sinh(z), cosh(z)),
            "0 0 0 0; 2,100 inf,nan nan nan; 0 inf,nan 0 nan; inf 0.5,2 1 0; \
            inf inf,nan 1 ~0; nan 0 nan 0; nan 2,nan nan nan; -inf 2 -1 0",
        ),
        Row(Sin, |[a, b]| swap(sinh([b, a])), "0 0 0 0; 0 inf 0 inf; inf 0 nan ~0"),
        Row(Cos, |[a, b]| cosh([-b, a]), "0 0 1 -0; 0 inf inf -0; inf 0 nan ~0"),
        Row(Tan, |[a, b]| swap(over(sinh([b, a]), cosh([b, a]))), "0 0 0 0; 2 inf 0 1; inf 2 nan nan"),
        Row(
            Asinh,
            asinh,
            "0 0 0 0; 2 inf inf π/2; 0,2 nan nan nan; inf 2 inf 0; inf inf inf π/4; nan 0 nan 0; \
            nan 2,nan nan nan; nan inf ~inf nan; -inf 2 -inf 0",
        ),
        Row(Asin, |z| swap(asinh(swap(z))), "0 0 0 0; 1 0 π/2 0; -inf 2 -π/2 inf; 0 nan 0 nan"),
        Row(
            Acos,
            acos,
            "0,-0 0 π/2 -0; 0,-0 nan π/2 nan; 2,-2 inf π/2 -inf; 2 nan nan nan; -inf 2 π -inf; inf 2 0 -inf; \
            -inf inf 3π/4 -inf; inf inf π/4 -inf; inf,-inf nan nan ~inf; nan 2,nan nan nan; nan inf nan -inf; -1 0 π -0",
        ),
        Row(
            Acosh,
            |z| swap(acos(z)).map(Precise::abs),
            "0,-0 0 0 π/2; 2,-2 inf inf π/2; 2 nan nan nan; 0 nan nan ~π/2; \
            -inf 2 inf π; inf 2 inf 0; -inf inf inf 3π/4; inf inf inf π/4; inf,-inf nan inf nan; nan 2,nan nan nan; \
            nan inf inf nan",
        ),
        Row(
            Atanh,
            atanh,
            "0 0 0 0; 0 nan 0 nan; 1 0 inf 0; 2,inf inf 0 π/2; 2 nan nan nan; inf 2 0 π/2; inf nan 0 nan; \
            nan 2,nan nan nan; nan inf ~0 π/2; -1 0 -inf 0",
        ),
        Row(Atan, |z| swap(atanh(swap(z))), "0 0 0 0; 0 1 0 inf; -inf 2 -π/2 0"),
        Row(Sign, |z| z.map(|part| part / size(z)), "0,-0 0 ~0 ~0; nan 0,2,inf nan nan; 2 nan nan nan; -3 4 -0.6 0.8"),
        Row(Round, |z| z.map(|part| part.rounded().round_ties_even().into()), "-0.5 2.5 -0 2; inf nan inf nan"),
    ]
};

pub(super) fn plan<F: Component>(plan: &mut Checklist) {
    for row in ROWS {
        plan.add(format!("{} {}", F::COMPLEX, row.0.name()), move |cx| {
            special_cases::<F>(cx, row)?;
            accuracy::<F>(cx, row)
        });
    }
    plan.add(format!("{} pow", F::COMPLEX), powers::<F>);
    plan.add(format!("{} predicates", F::COMPLEX), predicates::<F>);
}

fn size([a, b]: Z) -> Precise {
    (a * a + b * b).sqrt()
}

fn swap([a, b]: Z) -> Z {
    [b, a]
}

fn shift([a, b]: Z, by: f64) -> Z {
    [a + by, b]
}

fn over([a, b]: Z, [c, d]: Z) -> Z {
    [a * c + b * d, b * c - a * d].map(|part| part / (c * c + d * d))
}

/// For an imaginary part that is not negative.
fn sqrt(z @ [a, b]: Z) -> Z {
    let large = ((size(z) + a.abs()) * 0.5).sqrt();
    if a.is_negative() { [b / large * 0.5, large] } else { [large, b / large * 0.5] }
}

fn times_cis([re, im]: Z, angle: Precise) -> Z {
    let (sin, cos) = Precise::sin_cos(angle.rounded());
    [re * cos, im * sin]
}

fn exp([a, b]: Z) -> Z {
    times_cis([a.exp(); 2], b)
}

fn sinh([a, b]: Z) -> Z {
    times_cis([a.sinh(), a.cosh()], b)
}

fn cosh([a, b]: Z) -> Z {
    times_cis([a.cosh(), a.sinh()], b)
}

fn log(z @ [a, b]: Z) -> Z {
    [size(z).ln(), b.atan2(a)]
}

fn asinh([a, b]: Z) -> Z {
    let [x, y] = sqrt([a * a - b * b + 1.0, a * b * 2.0]);
    log([a + x, b + y])
}

fn acos(z: Z) -> Z {
    let [y, x] = asinh(swap(z));
    [Precise::pi() * 0.5 - x, -y]
}

fn atanh([a, b]: Z) -> Z {
    log(over([a + 1.0, b], [-a + 1.0, -b])).map(|part| part * 0.5)
}

fn apply<F: Component>(device: &Device, op: UnaryOp, z: &[Complex<F>]) -> Result<Vec<F>> {
    Ok(parts(&run::<_, Complex<F>>(device, Function::Unary(op), [z, z])?))
}

fn special_cases<F: Component>(cx: &Context, &Row(op, _, cases): &Row) -> Outcome {
    let number = |word: &str| -> f64 {
        let angles =
            [("π", PI), ("π/2", FRAC_PI_2), ("-π/2", -FRAC_PI_2), ("π/4", FRAC_PI_4), ("3π/4", 3.0 * FRAC_PI_4)];
        let word = word.trim_start_matches('~');
        angles.iter().find(|angle| angle.0 == word).map_or_else(|| word.parse().expect(word), |angle| angle.1)
    };
    for case in cases.split(';') {
        let [a, b, x, y] = case.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(Fault(format!("`{case}` is no case")));
        };
        for (a, b) in a.split(',').flat_map(|a| b.split(',').map(move |b| (number(a), number(b)))) {
            for side in if b.is_nan() { &[1.0][..] } else { &[1.0, -1.0] } {
                let z = [cast::<_, Complex<F>>(Complex::new(a, b * side))];
                let expected = [number(x), number(y) * if y.starts_with('~') { 1.0 } else { *side }].map(cast::<_, F>);
                cx.expect(format_args!("for {}", z[0]), &expected, |device| {
                    let found = apply(device, op, &z)?.into_iter().zip([x, y]);
                    let unsigned = |part: F| cast(cast::<F, f64>(part).abs());
                    Ok(found.map(|(part, word)| if word.starts_with('~') { unsigned(part) } else { part }).collect())
                })?;
            }
        }
    }
    Ok(())
}

fn epsilon<F: Component>() -> f64 {
    if F::DTYPE == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

fn accuracy<F: Component>(cx: &Context, &Row(op, exact, _): &Row) -> Outcome {
    let [hostile, _] = hostile::<F>(cx);
    cx.agree("hostile values", |device| apply(device, op, &hostile[..8000]))?;

    let (mut noise, [greatest, overflow]) =
        (cx.noise(), if F::DTYPE == DType::F32 { [3e38, 89.0] } else { [1.7e308, 710.0] });
    let mut part = || match noise.below(5) {
        0 => noise.unit() * 2_f64.powi(noise.below(60) as i32 - 30),
        1 => 1.0 + noise.term() * 2_f64.powi(-8 - noise.below(24) as i32),
        _ => 2.0 * noise.unit(),
    };
    let edges = [[greatest; 2], [overflow, 0.8], [0.8, overflow], [1.0, 1e-30], [0.6, 0.8]];
    let values = (0..1000 * cx.effort()).map(|_| [part(), part()]).chain(edges);
    let z: Vec<Complex<F>> = values.map(|[a, b]| cast(Complex::new(a, b))).collect();
    let found = cx.agree("ordinary values", |device| apply(device, op, &z))?;
    for (z, found) in z.iter().zip(found.chunks(2)) {
        let exact = exact([z.re, z.im].map(|part| cast::<F, f64>(part).into()));
        // The textbook formulas lose their bits where they cancel.
        let tolerance = (size(exact) * 4.0 * epsilon::<F>()).rounded() + 1e-30;
        for (&found, exact) in found.iter().zip(exact.map(Precise::rounded)) {
            match cast::<F, f64>(cast(exact)).is_finite() {
                true => cx.close(format_args!("for {z}"), cast(found), exact, tolerance)?,
                false => cx.same(format_args!("for {z}"), &[found], &[cast(exact)])?,
            }
        }
    }
    // The other quadrants, by symmetry about the imaginary axis.
    let mirrored: Vec<Complex<F>> = z.iter().map(|&z| cast(-cast::<_, Complex<f64>>(z).conj())).collect();
    let signs = match op {
        UnaryOp::Cos | UnaryOp::Cosh => [1.0, -1.0],
        UnaryOp::Sin | UnaryOp::Tan | UnaryOp::Sinh | UnaryOp::Tanh | UnaryOp::Sign | UnaryOp::Round => [-1.0, 1.0],
        UnaryOp::Asin | UnaryOp::Atan | UnaryOp::Asinh | UnaryOp::Atanh => [-1.0, 1.0],
        _ => return left_half(cx, op, &mirrored[..1000]),
    };
    let expected: Vec<F> =
        found.iter().zip(signs.iter().cycle()).map(|(&x, sign)| cast(cast::<F, f64>(x) * sign)).collect();
    cx.expect("mirrored values", &expected, |device| apply(device, op, &mirrored))
}

/// For a function with no symmetry, whose formula holds in the second quadrant too, or nearly.
fn left_half<F: Component>(cx: &Context, op: UnaryOp, z: &[Complex<F>]) -> Outcome {
    let formula = ROWS.iter().find(|row| row.0 == op).expect("it has a row").1;
    for (z, found) in z.iter().zip(apply(cx.device(), op, z)?.chunks(2)) {
        let [a, b] = [z.re, z.im].map(|part| Precise::from(cast::<F, f64>(part)));
        let exact = match op {
            UnaryOp::Acos => [Precise::pi() - formula([-a, b])[0], formula([-a, b])[1]],
            UnaryOp::Acosh => [formula([-a, b])[0], Precise::pi() - formula([-a, b])[1]],
            _ => formula([a, b]),
        };
        let tolerance = (size(exact) * 4.0 * epsilon::<F>()).rounded() + 1e-30;
        for (&found, exact) in found.iter().zip(exact) {
            cx.close(format_args!("for {z}"), cast(found), exact.rounded(), tolerance)?;
        }
    }
    Ok(())
}

fn powers<F: Component>(cx: &Context) -> Outcome {
    let pow = |device: &Device, z: &[Complex<F>], w: &[Complex<F>]| {
        Ok(parts(&run::<_, Complex<F>>(device, Function::Binary(BinaryOp::Pow), [z, w])?))
    };
    let [z, w] = hostile::<F>(cx);
    cx.agree("hostile values", |device| pow(device, &z[..8000], &w[..8000]))?;
    let [zero, two] = [0, 2].map(cast::<u8, Complex<F>>);
    cx.expect("zeros", &[1, 0, 0, 0].map(cast::<u8, F>), |device| pow(device, &[zero; 2], &[zero, two]))?;

    let z = random::<F>(cx, 1000);
    let w: Vec<_> = z.iter().rev().map(|&w| w / cast::<u8, F>(32)).collect();
    for ((&z, &w), found) in z.iter().zip(&w).zip(pow(cx.device(), &z, &w)?.chunks(2)) {
        let exponent = cast::<_, Complex<f64>>(w) * cast::<_, Complex<f64>>(z).ln();
        let error = (Complex::<f64>::new(cast(found[0]), cast(found[1])) - exponent.exp()).norm();
        let tolerance = 4.0 * epsilon::<F>() * (1.0 + exponent.norm()) * exponent.re.exp();
        cx.close(format_args!("the error for {z}, {w}"), error, 0.0, tolerance)?;
    }
    Ok(())
}

fn predicates<F: Component>(cx: &Context) -> Outcome {
    let [z, _] = hostile::<F>(cx);
    let check = |composite: Composite, model: fn(Complex<f64>) -> bool| {
        let expected: Vec<_> = z.iter().map(|&z| model(cast(z))).collect();
        cx.expect(composite.name(), &expected, |device| run(device, Function::Composite(composite), [&z, &z]))
    };
    check(Composite::IsNan, Complex::is_nan)?;
    check(Composite::IsFinite, Complex::is_finite)?;
    check(Composite::IsInf, |z| z.re.is_infinite() || z.im.is_infinite())
}
