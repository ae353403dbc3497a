//! Tensors from numbers. Until they are written to, they take no memory.

use super::node::Tensor;
use super::operand::Number;
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::ir::{BinaryOp, CompareOp};
use crate::layout::{Shape, ShapeText, checked_len};
use crate::{DType, Device, Scalar};

/// The column less the row, over the last two axes of a shape.
fn diagonals(shape: &[usize]) -> Result<Graph<'static>> {
    let matrix = &shape[shape.len() - 2..];
    Graph::coordinate(matrix, 1)?.binary(BinaryOp::Sub, Graph::coordinate(matrix, 0)?)
}

impl Tensor {
    fn generated(
        device: &Device,
        shape: &[usize],
        dtype: DType,
        build: impl Fn(&[usize]) -> Result<Graph<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        checked_len(shape, dtype)?;
        let shape = Shape::from_slice(shape);
        Self::defer_on(device, &[], move |_| Ok(build(&shape)?.cast(dtype)?.stretched(&shape)))
    }

    /// Every element is `value`.
    pub fn full(device: &Device, shape: &[usize], value: Number, dtype: DType) -> Result<Self> {
        let value = value.to_scalar(dtype)?;
        Self::generated(device, shape, dtype, move |_| Ok(Graph::scalar(value)))
    }

    /// Each element is its place in C order.
    pub(super) fn offsets(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::generated(device, shape, DType::I64, |shape| Ok(Graph::offsets(shape)))
    }

    /// From `start` in steps, up to but without `stop`. Floats are computed in f64.
    pub fn arange(device: &Device, [start, stop, step]: [Number; 3], dtype: Option<DType>) -> Result<Self> {
        let whole = |number| match number {
            Number::Bool(value) => Some(i128::from(value)),
            Number::Integer(value) if value.unsigned_abs() < 1 << 100 => Some(value),
            _ => None,
        };
        let float = |number: Number| number.to_scalar(DType::F64).map(Scalar::cast::<f64>);
        let (first, end, stride) = (float(start)?, float(stop)?, float(step)?);
        if stride == 0.0 || ((end - first) / stride).is_nan() {
            bail!(InvalidArgument, "arange: the steps of {stride:?} from {first:?} to {end:?} cannot be counted");
        }
        let (Some(first), Some(end), Some(stride)) = (whole(start), whole(stop), whole(step)) else {
            let len = ((end - first) / stride).ceil() as usize;
            return Self::line(device, len, [first, stride].map(Scalar::F64), dtype.unwrap_or(DType::F64));
        };
        let (len, dtype) = (((end - first + stride - stride.signum()) / stride).max(0), dtype.unwrap_or(DType::I64));
        let ends = [first, first + (len - 1) * stride].map(Number::Integer);
        ends.iter().filter(|_| len > 0).try_for_each(|end| end.to_scalar(dtype).map(drop))?;
        let line = [first, stride]
            .map(|value| if dtype.is_integer() { Scalar::U64(value as u64) } else { (value as f64).into() });
        Self::line(device, usize::try_from(len).unwrap_or(usize::MAX), line, dtype)
    }

    fn line(device: &Device, len: usize, [first, step]: [Scalar; 2], dtype: DType) -> Result<Self> {
        Self::generated(device, &[len], dtype, move |shape| {
            Graph::offsets(shape).cast(first.dtype())?.by(BinaryOp::Mul, step)?.by(BinaryOp::Add, first)
        })
    }

    /// So many evenly spaced values from the first end to the second, with or without that.
    pub fn linspace(
        device: &Device,
        ends: [Number; 2],
        len: usize,
        has_end: bool,
        dtype: Option<DType>,
    ) -> Result<Self> {
        let wide = if ends.iter().any(|end| end.dtype().is_complex()) { DType::CF64 } else { DType::F64 };
        let [start, stop] = [ends[0].to_scalar(wide)?, ends[1].to_scalar(wide)?];
        let (steps, dtype) = (len.saturating_sub(has_end.into()).max(1), dtype.unwrap_or(wide));
        let step = (stop.cast::<crate::Complex<f64>>() - start.cast::<crate::Complex<f64>>()) / steps as f64;
        let step = if wide.is_complex() { Scalar::CF64(step) } else { step.re.into() };
        let line = Self::line(device, len, [start, step], wide)?;
        let exact = |line: Self, (place, value): (usize, Scalar)| {
            Self::offsets(device, &[len])?.compare(CompareOp::Equal, place as i64)?.select(Number::from(value), line)
        };
        let line = [(0, start), (steps, stop)].into_iter().try_fold(line, exact)?;
        if dtype.is_integer() { line.unary(crate::ir::UnaryOp::Floor)?.cast(dtype) } else { line.cast(dtype) }
    }

    /// Ones on a diagonal: 0 is the main one, and those above it are positive.
    pub fn eye(device: &Device, shape: [usize; 2], diagonal: i64, dtype: DType) -> Result<Self> {
        Self::generated(device, &shape, dtype, move |shape| diagonals(shape)?.is(CompareOp::Equal, diagonal))
    }

    /// Each matrix up to a diagonal, or from it on if `is_upper`, and zeros elsewhere.
    pub fn triangle(&self, diagonal: i64, is_upper: bool) -> Result<Self> {
        if self.ndim() < 2 {
            bail!(Shape, "a triangle takes two axes, but the shape is {}", ShapeText(self.shape()));
        }
        let op = if is_upper { CompareOp::GreaterEqual } else { CompareOp::LessEqual };
        Self::defer([self], move |[values]| {
            let (dtype, is_kept) = (values.dtype(), diagonals(values.shape())?.is(op, diagonal)?);
            is_kept.select(values, Graph::scalar(Scalar::U8(0).cast_to(dtype)))?.cast(dtype)
        })
    }

    /// Each vector repeated over the others' axes. With `is_cartesian`, the first two axes change places.
    pub fn meshgrid(vectors: &[Self], is_cartesian: bool) -> Result<Vec<Self>> {
        let place = |number: usize| if is_cartesian && vectors.len() > 1 && number < 2 { 1 - number } else { number };
        let shape: Shape = (0..vectors.len()).map(|axis| vectors[place(axis)].len()).collect();
        let grid = |(number, vector): (usize, &Self)| {
            let own: Shape =
                (0..shape.len()).map(|axis| if axis == place(number) { vector.len() } else { 1 }).collect();
            vector.shaped(&own)?.broadcast_to(&shape)?.astype(vector.dtype())
        };
        vectors.iter().enumerate().map(grid).collect()
    }
}
