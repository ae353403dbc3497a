//! Rewrites complex arithmetic as steps on the real and imaginary parts.
//!
//! So each formula exists once, and every backend gives its bits. What is left of a complex type is reading it,
//! taking its parts, and composing the result.

use crate::backend::BinaryOp::{Add, And, Div, Max, Mul, Or, Sub};
use crate::backend::CompareOp::{Equal, Greater, Less, NotEqual};
use crate::backend::UnaryOp::{Abs, Cos, Exp, Neg, Sin, Sqrt};
use crate::backend::{BinaryOp, CompareOp, Op, Step, UnaryOp};
use crate::num_complex::Complex64;
use crate::{DType, Scalar};

/// A program with no complex arithmetic.
#[derive(Default)]
pub(super) struct Split {
    pub(super) steps: Vec<Step>,
    pub(super) scalars: Vec<Scalar>,
    /// For each input, its index in the original program.
    pub(super) inputs: Vec<usize>,
}

/// The steps that hold a value. What was never complex has no imaginary part, even after a cast: multiplying by
/// its zero would cost time, and turn an infinity into NaN.
#[derive(Clone, Copy)]
struct Parts {
    re: u16,
    im: Option<u16>,
}

impl Split {
    /// No step becomes more than 50, so the indices of the longest program still fit.
    pub(super) fn of(steps: &[Step], scalars: &[Scalar]) -> Self {
        let (mut builder, mut values) = (Builder::default(), Vec::<Parts>::with_capacity(steps.len()));
        for step in steps {
            let reads_complex = step.op.operands().any(|operand| steps[operand].dtype.is_complex());
            let value = match step.op {
                Op::Scalar(index) => builder.scalar(scalars[usize::from(index)]),
                _ if reads_complex || step.dtype.is_complex() => builder.complex_step(*step, &values),
                op => real(builder.push(op.map_operands(|operand| values[usize::from(operand)].re), step.dtype)),
            };
            values.push(value);
        }
        let (last, value) = (steps[steps.len() - 1], values[values.len() - 1]);
        let root = match last.op {
            Op::Input(_) => 0,
            _ if last.dtype.is_complex() => {
                let (re, im) = builder.both(value);
                builder.push(Op::Compose(re, im), last.dtype)
            }
            _ => value.re,
        };
        builder.finish(root)
    }
}

fn real(re: u16) -> Parts {
    Parts { re, im: None }
}

fn complex(re: u16, im: u16) -> Parts {
    Parts { re, im: Some(im) }
}

#[derive(Default)]
struct Builder {
    steps: Vec<Step>,
    scalars: Vec<Scalar>,
    constants: Vec<(Scalar, u16)>,
}

/// The formulas.
impl Builder {
    fn complex_step(&mut self, Step { op, dtype }: Step, values: &[Parts]) -> Parts {
        let (value, part_type) = (|operand: u16| values[usize::from(operand)], dtype.part_type());
        match op {
            Op::Input(_) | Op::Load(..) => {
                let whole = self.push(op.map_operands(|offset| value(offset).re), dtype);
                complex(self.push(Op::RealPart(whole), part_type), self.push(Op::ImagPart(whole), part_type))
            }
            Op::RealPart(z) => real(value(z).re),
            Op::ImagPart(z) => real(self.both(value(z)).1),
            Op::Compose(re, im) => complex(value(re).re, value(im).re),
            Op::Cast(z) if dtype == DType::Bool => {
                let (re, im) = self.both(value(z));
                let (re, im) = (self.cast(re, dtype), self.cast(im, dtype));
                real(self.binary(Or, re, im))
            }
            Op::Cast(z) => {
                Parts { re: self.cast(value(z).re, part_type), im: value(z).im.map(|im| self.cast(im, part_type)) }
            }
            Op::Unary(op, z) => {
                let (a, b) = self.both(value(z));
                match op {
                    Neg => complex(self.unary(Neg, a), self.unary(Neg, b)),
                    Abs => real(self.abs(a, b)),
                    Sqrt => self.sqrt(a, b),
                    Exp => self.exp(a, b),
                    _ => unreachable!("the graph refuses a complex {op:?}"),
                }
            }
            Op::Binary(op, z, w) => self.arithmetic(op, value(z), value(w)),
            Op::Compare(op, z, w) => {
                let ((a, b), (c, d)) = (self.both(value(z)), self.both(value(w)));
                let (re, im) = (self.compare(op, a, c), self.compare(op, b, d));
                real(self.binary(if op == NotEqual { Or } else { And }, re, im))
            }
            Op::Select(condition, z, w) => {
                let (condition, (a, b), (c, d)) = (value(condition).re, self.both(value(z)), self.both(value(w)));
                complex(self.select(condition, a, c), self.select(condition, b, d))
            }
            _ => unreachable!("the graph refuses a complex {op:?}"),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, z: Parts, w: Parts) -> Parts {
        let (a, c) = (z.re, w.re);
        let im = match (op, z.im, w.im) {
            (Mul, Some(b), Some(d)) => {
                let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.binary(Mul, x, y));
                return complex(self.binary(Sub, ac, bd), self.binary(Add, ad, bc));
            }
            (Div, _, Some(d)) => {
                let b = self.both(z).1;
                return self.divide([a, b, c, d]);
            }
            (Mul | Div, b, None) => b.map(|b| self.binary(op, b, c)),
            (Mul, None, Some(d)) => Some(self.binary(Mul, a, d)),
            (Add | Sub, Some(b), Some(d)) => Some(self.binary(op, b, d)),
            (Add | Sub, im, None) | (Add, None, im) => im,
            (Sub, None, Some(d)) => Some(self.unary(Neg, d)),
            _ => unreachable!("the graph refuses a complex {op:?}"),
        };
        Parts { re: self.binary(op, a, c), im }
    }

    /// (a + bi) / (c + di) by Smith's method, which divides through by the larger of c and d.
    fn divide(&mut self, parts: [u16; 4]) -> Parts {
        let [size_a, size_b, size_c, size_d] = parts.map(|part| self.unary(Abs, part));
        let (above, below) = (self.binary(Max, size_a, size_b), self.binary(Max, size_c, size_d));
        let largest = self.binary(Max, above, below);
        // No square is taken, so a little room is enough for the sums.
        let scale = self.scale(largest, 0.25);
        let [a, b, c, d] = parts.map(|part| self.binary(Mul, part, scale));
        let swap = self.compare(Less, size_c, size_d);
        let [x, y, large, small] = [(b, a), (a, b), (d, c), (c, d)].map(|(yes, no)| self.select(swap, yes, no));

        let zero = self.constant(0.0, a);
        let (by_zero, ratio) = (self.compare(Equal, large, zero), self.binary(Div, small, large));
        let ratio = self.select(by_zero, zero, ratio);
        let [x_ratio, y_ratio, small_ratio] = [x, y, small].map(|part| self.binary(Mul, part, ratio));
        let (divisor, re) = (self.binary(Add, large, small_ratio), self.binary(Add, x, y_ratio));
        let (swapped_im, im) = (self.binary(Sub, x_ratio, y), self.binary(Sub, y, x_ratio));
        let im = self.select(swap, swapped_im, im);
        complex(self.binary(Div, re, divisor), self.binary(Div, im, divisor))
    }

    fn abs(&mut self, a: u16, b: u16) -> u16 {
        let (a, b) = (self.unary(Abs, a), self.unary(Abs, b));
        let (scaled, scale) = self.scaled_abs(a, b);
        let (magnitude, infinity) = (self.binary(Div, scaled, scale), self.constant(f64::INFINITY, a));
        // Infinite even beside a NaN, as C's hypot is.
        let (a_is_infinite, b_is_infinite) = (self.compare(Equal, a, infinity), self.compare(Equal, b, infinity));
        let is_infinite = self.binary(Or, a_is_infinite, b_is_infinite);
        self.select(is_infinite, infinity, magnitude)
    }

    /// The root whose real part is not negative. The sign of a zero `b` picks the side of the cut.
    fn sqrt(&mut self, a: u16, b: u16) -> Parts {
        let [zero, half, one, infinity] = [0.0, 0.5, 1.0, f64::INFINITY].map(|value| self.constant(value, a));
        let (size_a, size_b) = (self.unary(Abs, a), self.unary(Abs, b));
        let (magnitude, scale) = self.scaled_abs(size_a, size_b);
        // The larger part is sqrt((|a| + |z|) / 2), in which nothing cancels.
        let scaled_a = self.binary(Mul, size_a, scale);
        let sum = self.binary(Add, scaled_a, magnitude);
        let mean = self.binary(Mul, sum, half);
        let (root, root_of_scale) = (self.unary(Sqrt, mean), self.unary(Sqrt, scale));
        let large = self.binary(Div, root, root_of_scale);

        let twice = self.binary(Add, large, large);
        let (is_zero, is_infinite) = (self.compare(Equal, large, zero), self.compare(Equal, size_b, infinity));
        let (keeps_b, small) = (self.binary(Or, is_zero, is_infinite), self.binary(Div, b, twice));
        let small = self.select(keeps_b, b, small);

        // The reciprocal shows the sign of a zero.
        let reciprocal = self.binary(Div, one, b);
        let signed = self.binary(Add, b, reciprocal);
        let (is_left, is_below) = (self.compare(Less, a, zero), self.compare(Less, signed, zero));
        let (size_small, minus_large) = (self.unary(Abs, small), self.unary(Neg, large));
        let signed_large = self.select(is_below, minus_large, large);
        complex(self.select(is_left, size_small, large), self.select(is_left, signed_large, small))
    }

    fn exp(&mut self, a: u16, b: u16) -> Parts {
        let (length, zero) = (self.unary(Exp, a), self.constant(0.0, a));
        let (cosine, sine, is_real) = (self.unary(Cos, b), self.unary(Sin, b), self.compare(Equal, b, zero));
        let im = self.binary(Mul, length, sine);
        complex(self.binary(Mul, length, cosine), self.select(is_real, b, im))
    }

    /// For the sizes of two parts: the magnitude times a power of 4, and that power.
    fn scaled_abs(&mut self, a: u16, b: u16) -> (u16, u16) {
        let largest = self.binary(Max, a, b);
        let scale = self.scale(largest, 1.0 / self.safe_range(a).1);
        let [a, b] = [a, b].map(|part| {
            let scaled = self.binary(Mul, part, scale);
            self.binary(Mul, scaled, scaled)
        });
        let sum = self.binary(Add, a, b);
        (self.unary(Sqrt, sum), scale)
    }

    /// An exact factor: `shrink` for a huge `size`, one that lifts a tiny size out of the subnormals, else 1.
    fn scale(&mut self, size: u16, shrink: f64) -> u16 {
        let (bound, grow) = self.safe_range(size);
        let [high, low, shrink, grow, one] =
            [bound, 1.0 / bound, shrink, grow, 1.0].map(|value| self.constant(value, size));
        let (is_huge, is_tiny) = (self.compare(Greater, size, high), self.compare(Less, size, low));
        let otherwise = self.select(is_tiny, grow, one);
        self.select(is_huge, shrink, otherwise)
    }

    /// A bound within which squares are normal numbers, and a factor that brings any other size close enough.
    fn safe_range(&self, like: u16) -> (f64, f64) {
        let two_to = |power: u64| f64::from_bits((1023 + power) << 52);
        if self.type_of(like) == DType::F32 { (two_to(50), two_to(90)) } else { (two_to(450), two_to(700)) }
    }
}

/// The steps.
impl Builder {
    fn push(&mut self, op: Op, dtype: DType) -> u16 {
        self.steps.push(Step { op, dtype });
        u16::try_from(self.steps.len() - 1).expect("the limit on steps leaves room for splitting them")
    }

    fn type_of(&self, step: u16) -> DType {
        self.steps[usize::from(step)].dtype
    }

    fn scalar(&mut self, value: Scalar) -> Parts {
        if value.dtype().is_complex() {
            let Complex64 { re, im } = value.cast();
            let [re, im] = [re, im].map(|part| self.scalar(Scalar::F64(part).cast_to(value.dtype().part_type())).re);
            return complex(re, im);
        }
        self.scalars.push(value);
        real(self.push(Op::Scalar(self.scalars.len() as u16 - 1), value.dtype()))
    }

    fn constant(&mut self, value: f64, like: u16) -> u16 {
        let value = Scalar::F64(value).cast_to(self.type_of(like));
        self.constants.iter().find(|(known, _)| *known == value).map(|&(_, step)| step).unwrap_or_else(|| {
            let step = self.scalar(value).re;
            self.constants.push((value, step));
            step
        })
    }

    fn both(&mut self, Parts { re, im }: Parts) -> (u16, u16) {
        (re, im.unwrap_or_else(|| self.constant(0.0, re)))
    }

    fn cast(&mut self, a: u16, dtype: DType) -> u16 {
        if self.type_of(a) == dtype { a } else { self.push(Op::Cast(a), dtype) }
    }

    fn unary(&mut self, op: UnaryOp, a: u16) -> u16 {
        self.push(Op::Unary(op, a), self.type_of(a))
    }

    fn binary(&mut self, op: BinaryOp, a: u16, b: u16) -> u16 {
        self.push(Op::Binary(op, a, b), self.type_of(a))
    }

    fn compare(&mut self, op: CompareOp, a: u16, b: u16) -> u16 {
        self.push(Op::Compare(op, a, b), DType::Bool)
    }

    fn select(&mut self, condition: u16, a: u16, b: u16) -> u16 {
        self.push(Op::Select(condition, a, b), self.type_of(a))
    }

    /// Keeps only the steps, scalars and inputs that `root` needs.
    fn finish(self, root: u16) -> Split {
        let steps = &self.steps[..=usize::from(root)];
        let mut is_needed = vec![false; steps.len()];
        is_needed[usize::from(root)] = true;
        for (index, step) in steps.iter().enumerate().rev() {
            if is_needed[index] {
                step.op.operands().for_each(|operand| is_needed[operand] = true);
            }
        }
        let (mut split, mut new_indices) = (Split::default(), vec![0; steps.len()]);
        for (index, &Step { op, dtype }) in steps.iter().enumerate().filter(|&(index, _)| is_needed[index]) {
            let op = match op {
                Op::Input(input) => {
                    split.inputs.push(input.into());
                    Op::Input(split.inputs.len() as u16 - 1)
                }
                Op::Scalar(scalar) => {
                    split.scalars.push(self.scalars[usize::from(scalar)]);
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
