//! Rewrites complex functions as steps on the real and imaginary parts.
//!
//! So each formula exists once, and every backend gives its bits. What is left of a complex type is reading it,
//! taking its parts, and composing the result.

mod algebraic;
mod program;
mod transcendental;

use self::program::{Program, Value};
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, CompareOp, Op, Step, UnaryOp};
use crate::num_complex::Complex64;
use crate::{DType, Scalar};

/// Leaves room in a step's index for the longest formula.
const MOST_STEPS: usize = 65_000;

/// A program with no complex arithmetic.
#[derive(Default)]
pub(crate) struct Split {
    pub(crate) steps: Vec<Step>,
    pub(crate) scalars: Vec<Scalar>,
    /// For each input, its index in the original program.
    pub(crate) inputs: Vec<usize>,
}

/// The steps that hold a value. What was never complex has no imaginary part, even after a cast: multiplying by
/// its zero would cost time, and turn an infinity into NaN.
#[derive(Clone, Copy)]
struct Parts<'a> {
    re: Value<'a>,
    im: Option<Value<'a>>,
}

impl<'a> Parts<'a> {
    fn real(re: Value<'a>) -> Self {
        Self { re, im: None }
    }

    fn complex([re, im]: [Value<'a>; 2]) -> Self {
        Self { re, im: Some(im) }
    }

    fn both(self) -> [Value<'a>; 2] {
        [self.re, self.im.unwrap_or_else(|| self.re.constant(0.0))]
    }
}

impl Split {
    pub(crate) fn of(steps: &[Step], scalars: &[Scalar]) -> Result<Self> {
        let program = Program::default();
        let mut values = Vec::<Parts<'_>>::with_capacity(steps.len());
        for step in steps {
            if program.len() > MOST_STEPS {
                bail!(TooLarge, "an expression may take at most {MOST_STEPS} real steps; evaluate a part of it first");
            }
            let reads_complex = step.op.operands().any(|operand| steps[operand].dtype.is_complex());
            let value = match step.op {
                Op::Scalar(index) => scalar(&program, scalars[usize::from(index)]),
                _ if reads_complex || step.dtype.is_complex() => complex_step(&program, *step, &values),
                op => Parts::real(program.push(on_real_parts(op, &values), step.dtype)),
            };
            values.push(value);
        }
        let (last, value) = (steps[steps.len() - 1], values[values.len() - 1]);
        let root = match last.op {
            Op::Input(_) => 0,
            _ if last.dtype.is_complex() => {
                let [re, im] = value.both();
                program.push(Op::Compose(re.step, im.step), last.dtype).step
            }
            _ => value.re.step,
        };
        let (steps, scalars) = program.finish();
        Ok(Self::keeping(&steps[..=usize::from(root)], &scalars))
    }

    /// Keeps only the steps, scalars and inputs that the last step needs.
    fn keeping(steps: &[Step], scalars: &[Scalar]) -> Self {
        let mut is_needed = vec![false; steps.len()];
        is_needed[steps.len() - 1] = true;
        for (index, step) in steps.iter().enumerate().rev() {
            if is_needed[index] {
                step.op.operands().for_each(|operand| is_needed[operand] = true);
            }
        }
        let (mut split, mut new_indices) = (Self::default(), vec![0; steps.len()]);
        for (index, &Step { op, dtype }) in steps.iter().enumerate().filter(|&(index, _)| is_needed[index]) {
            let op = match op {
                Op::Input(input) => {
                    split.inputs.push(input.into());
                    Op::Input(split.inputs.len() as u16 - 1)
                }
                Op::Scalar(scalar) => {
                    split.scalars.push(scalars[usize::from(scalar)]);
                    Op::Scalar(split.scalars.len() as u16 - 1)
                }
                op => op.map_operands(|operand| new_indices[usize::from(operand)]),
            };
            new_indices[index] = split.steps.len() as u16;
            split.steps.push(Step { op, dtype });
        }
        split
    }
}

fn on_real_parts(op: Op, values: &[Parts<'_>]) -> Op {
    op.map_operands(|operand| values[usize::from(operand)].re.step)
}

fn scalar(program: &Program, value: Scalar) -> Parts<'_> {
    if !value.dtype().is_complex() {
        return Parts::real(program.scalar(value));
    }
    let Complex64 { re, im } = value.cast();
    Parts::complex([re, im].map(|part| program.scalar(Scalar::F64(part).cast_to(value.dtype().part_type()))))
}

fn complex_step<'a>(program: &'a Program, Step { op, dtype }: Step, values: &[Parts<'a>]) -> Parts<'a> {
    let (value, part_type) = (|operand: u16| values[usize::from(operand)], dtype.part_type());
    match op {
        Op::Input(_) | Op::Load(..) => {
            let whole = program.push(on_real_parts(op, values), dtype).step;
            Parts::complex([Op::RealPart(whole), Op::ImagPart(whole)].map(|part| program.push(part, part_type)))
        }
        Op::RealPart(z) => Parts::real(value(z).re),
        Op::ImagPart(z) => Parts::real(value(z).both()[1]),
        Op::Compose(re, im) => Parts::complex([value(re).re, value(im).re]),
        Op::Cast(z) if dtype == DType::Bool => {
            let [re, im] = value(z).both();
            Parts::real(re.cast(dtype) | im.cast(dtype))
        }
        Op::Cast(z) => Parts { re: value(z).re.cast(part_type), im: value(z).im.map(|im| im.cast(part_type)) },
        Op::Unary(UnaryOp::Abs, z) => {
            let [re, im] = value(z).both();
            Parts::real(re.hypot(im))
        }
        Op::Unary(op, z) => Parts::complex(unary(op, value(z).both())),
        Op::Binary(BinaryOp::Pow, z, w) => Parts::complex(transcendental::pow(value(z).both(), value(w).both())),
        Op::Binary(op, z, w) => arithmetic(op, value(z), value(w)),
        Op::Compare(op, z, w) => {
            let ([a, b], [c, d]) = (value(z).both(), value(w).both());
            let (re, im) = (a.compare(op, c), b.compare(op, d));
            Parts::real(if op == CompareOp::NotEqual { re | im } else { re & im })
        }
        Op::Select(condition, z, w) => Parts::complex(value(condition).re.pick_both(value(z).both(), value(w).both())),
        _ => unreachable!("the graph refuses a complex {op:?}"),
    }
}

fn unary(op: UnaryOp, z: [Value<'_>; 2]) -> [Value<'_>; 2] {
    use std::f64::consts::{LOG2_E, LOG10_E};

    use UnaryOp::*;
    use transcendental::{acos, acosh, asin, atanh, cosh, exp, expm1, log, log1p, sinh, tanh};
    // A circular function of z is the hyperbolic one of iz, and the reverse. An odd one is then divided by i.
    let ([a, b], turned) = (z, [-z[1], z[0]]);
    fn turned_back([re, im]: [Value<'_>; 2]) -> [Value<'_>; 2] {
        [im, -re]
    }
    match op {
        Neg => [-a, -b],
        Round => z.map(|part| part.unary(Round)),
        Sign => algebraic::sign(z),
        Sqrt => algebraic::sqrt(z),
        Exp => exp(z),
        Expm1 => expm1(z),
        Log => log(z),
        Log1p => log1p(z),
        Log2 => log(z).map(|part| part * LOG2_E),
        Log10 => log(z).map(|part| part * LOG10_E),
        Sinh => sinh(z),
        Cosh => cosh(z),
        Tanh => tanh(z),
        Sin => turned_back(sinh(turned)),
        Cos => cosh(turned),
        Tan => turned_back(tanh(turned)),
        Asin => asin(z),
        Acos => acos(z),
        Atan => turned_back(atanh(turned)),
        Asinh => turned_back(asin(turned)),
        Acosh => acosh(z),
        Atanh => atanh(z),
        Abs | Not | Floor | Ceil | Trunc | Sigmoid | Erf | Erfc => unreachable!("{op:?} gives no complex number"),
    }
}

fn arithmetic<'a>(op: BinaryOp, z: Parts<'a>, w: Parts<'a>) -> Parts<'a> {
    use BinaryOp::{Add, Div, Mul, Sub};
    let (a, c) = (z.re, w.re);
    let im = match (op, z.im, w.im) {
        (Mul, Some(b), Some(d)) => return Parts::complex(algebraic::multiply([a, b], [c, d])),
        (Div, _, Some(d)) => return Parts::complex(algebraic::divide(z.both(), [c, d])),
        (Mul | Div, b, None) => b.map(|b| b.binary(op, c)),
        (Mul, None, Some(d)) => Some(a * d),
        (Add | Sub, Some(b), Some(d)) => Some(b.binary(op, d)),
        (Add | Sub, im, None) | (Add, None, im) => im,
        (Sub, None, Some(d)) => Some(-d),
        _ => unreachable!("the graph refuses a complex {op:?}"),
    };
    Parts { re: a.binary(op, c), im }
}
