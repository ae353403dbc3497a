//! Each reduction as a fold with steps before and after it, and the functions of rows that are built on them.

use super::Graph;
use super::axes::Axes;
use crate::error::{Result, bail};
use crate::ir::{BinaryOp, CompareOp, Fold, UnaryOp};
use crate::layout::ShapeText;
use crate::{DType, Scalar};

/// What a reduction computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is the method of its name on `Over`")]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    Mean,
    Variance { ddof: f64 },
    Std { ddof: f64 },
    Any,
    All,
    ArgMin,
    ArgMax,
}

impl Reduction {
    /// Its name in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Product => "product",
            Self::Min => "min",
            Self::Max => "max",
            Self::Mean => "mean",
            Self::Variance { .. } => "variance",
            Self::Std { .. } => "std",
            Self::Any => "any",
            Self::All => "all",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }

    /// The type of its result for such values.
    pub fn result_type(self, values: DType) -> DType {
        match self {
            Self::Sum | Self::Product => values.sum_type(),
            Self::Min | Self::Max => values,
            Self::Mean | Self::Variance { .. } | Self::Std { .. } => values.mean_type(),
            Self::Any | Self::All => DType::Bool,
            Self::ArgMin | Self::ArgMax => DType::I64,
        }
    }

    /// Its result for an empty segment of such values.
    pub fn of_nothing(self, values: DType) -> Scalar {
        let value = match self {
            Self::Sum | Self::Any => 0.0,
            Self::Max if values == DType::Bool => 0.0,
            Self::Product | Self::All => 1.0,
            // A cast to an integer saturates.
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
            Self::Mean | Self::Variance { .. } | Self::Std { .. } => f64::NAN,
            Self::ArgMin | Self::ArgMax => -1.0,
        };
        Scalar::F64(value).cast_to(self.result_type(values))
    }

    /// The fold, and the terms that it takes for these values.
    pub(crate) fn terms(self, values: Graph<'_>) -> Result<(Fold, Graph<'_>)> {
        let dtype = values.dtype();
        let compared = match dtype.arithmetic_type() {
            narrow if narrow.size() < 4 => DType::I32,
            wide => wide,
        };
        let (fold, dtype) = match self {
            Self::Sum => return Ok((Fold::Sum, values.cast(dtype.sum_type())?)),
            Self::Mean => return Ok((Fold::Sum, values.cast(dtype.mean_type())?)),
            // In f32, the product of a lane would often overflow where that of all the terms does not.
            Self::Product => return Ok((Fold::Product, values.cast(widest_like(dtype.sum_type()))?)),
            Self::Any => return Ok((Fold::Max, values.cast(DType::Bool)?.cast(DType::I32)?)),
            // The greatest of no terms is 0 here, so both are right for none.
            Self::All => return Ok((Fold::Max, values.cast(DType::Bool)?.unary(UnaryOp::Not)?.cast(DType::I32)?)),
            Self::Min => (Fold::Min, compared),
            Self::Max => (Fold::Max, compared),
            Self::ArgMin => (Fold::ArgMin, compared),
            Self::ArgMax => (Fold::ArgMax, compared),
            Self::Variance { .. } | Self::Std { .. } => (Fold::Squares, moment_type(dtype)),
        };
        values.check_ordered(self.name())?;
        Ok((fold, values.cast(dtype)?))
    }

    /// Turns the totals of `count` values of this type into results. `count` is an f32 only where that is exact.
    pub(crate) fn finish<'a>(self, totals: Graph<'a>, values: DType, count: Graph<'a>) -> Result<Graph<'a>> {
        let results = match self {
            Self::Sum | Self::Product | Self::Min | Self::Max | Self::Any | Self::ArgMin | Self::ArgMax => totals,
            Self::All => totals.cast(DType::Bool)?.unary(UnaryOp::Not)?,
            Self::Mean => totals.shared_among(count)?,
            Self::Variance { ddof } | Self::Std { ddof } => {
                let freedom = count.cast(DType::F64)?.binary(BinaryOp::Sub, Graph::scalar(ddof))?;
                let is_positive = freedom.clone().compare(CompareOp::Greater, Graph::scalar(0.0))?;
                let variance = totals.binary(BinaryOp::Div, is_positive.select(freedom, Graph::scalar(f64::NAN))?)?;
                if self == (Self::Std { ddof }) { variance.unary(UnaryOp::Sqrt)? } else { variance }
            }
        };
        results.cast(self.result_type(values))
    }
}

fn widest_like(dtype: DType) -> DType {
    match dtype {
        DType::F32 => DType::F64,
        DType::CF32 => DType::CF64,
        wide => wide,
    }
}

/// f32 where that holds every value, since it is quicker to compare.
pub(crate) fn moment_type(values: DType) -> DType {
    if values == DType::F32 || values.size() <= 2 { DType::F32 } else { DType::F64 }
}

impl<'a> Graph<'a> {
    /// Reduces over some axes. Nothing is computed until the graph that this becomes a part of is stored.
    pub fn reduce(self, reduction: Reduction, axes: &Axes) -> Result<Self> {
        let (name, values) = (reduction.name(), self.dtype);
        let mask = axes.mask(name, &self.shape)?;
        let is_folded = |axis: usize| mask >> axis & 1 == 1;
        let count: usize = (0..self.shape.len()).filter(|&axis| is_folded(axis)).map(|axis| self.shape[axis]).product();
        if count == 0 && !matches!(reduction, Reduction::Sum | Reduction::Product | Reduction::Any | Reduction::All) {
            let (shape, all) = (ShapeText(&self.shape), 0..self.shape.len());
            if all.clone().all(is_folded) {
                bail!(Empty, "{name}: an array of shape {shape} has no elements");
            }
            let axes: Vec<_> = all.filter(|&axis| is_folded(axis)).collect();
            bail!(Empty, "{name}: an array of shape {shape} has no elements along the axes {axes:?}");
        }
        let (fold, terms) = reduction.terms(self)?;
        let totals = terms.fold(fold, is_folded, axes.are_kept)?;
        match reduction {
            Reduction::Sum => Ok(totals),
            _ => reduction.finish(totals, values, Self::count(count as u64)),
        }
    }

    /// A number of terms, as [`shared_among`](Self::shared_among) takes it.
    pub fn count(terms: u64) -> Self {
        if terms <= 1 << f32::MANTISSA_DIGITS { Self::scalar(terms as f32) } else { Self::scalar(terms as f64) }
    }

    /// The mean of `count` values, of which this is the sum. It is divided in f64, or in f32 where that gives the same.
    pub fn shared_among(self, count: Self) -> Result<Self> {
        let dtype = self.dtype;
        let wide = match (dtype, count.dtype) {
            (DType::F32, DType::F32) => DType::F32,
            _ if dtype.is_complex() => DType::CF64,
            _ => DType::F64,
        };
        self.cast(wide)?.binary(BinaryOp::Div, count.cast(wide)?)?.cast(dtype)
    }

    /// `exp(x)` over its sum along some axes.
    pub fn softmax(self, axes: &Axes) -> Result<Self> {
        self.over_rows("softmax", axes, |x, axes| {
            let powers = x.clone().minus(x.reduce(Reduction::Max, axes)?)?.unary(UnaryOp::Exp)?;
            powers.clone().binary(BinaryOp::Div, powers.reduce(Reduction::Sum, axes)?)
        })
    }

    /// The logarithm of [`softmax`](Self::softmax), which stays finite where that is 0.
    pub fn log_softmax(self, axes: &Axes) -> Result<Self> {
        self.over_rows("log_softmax", axes, |x, axes| {
            let shifted = x.clone().minus(x.reduce(Reduction::Max, axes)?)?;
            shifted.clone().minus(shifted.unary(UnaryOp::Exp)?.reduce(Reduction::Sum, axes)?.unary(UnaryOp::Log)?)
        })
    }

    /// `(x - mean) / sqrt(variance + epsilon)` along some axes.
    pub fn layer_norm(self, axes: &Axes, epsilon: f64) -> Result<Self> {
        self.over_rows("layer_norm", axes, |x, axes| {
            let centred = x.clone().minus(x.reduce(Reduction::Mean, axes)?)?;
            let variance = centred.clone().binary(BinaryOp::Mul, centred.clone())?.reduce(Reduction::Mean, axes)?;
            let epsilon = Self::scalar(Scalar::F64(epsilon).cast_to(variance.dtype));
            centred.binary(BinaryOp::Div, variance.binary(BinaryOp::Add, epsilon)?.unary(UnaryOp::Sqrt)?)
        })
    }

    /// `ln(sum(exp(x)))` over some axes, which does not overflow.
    pub fn logsumexp(self, axes: &Axes) -> Result<Self> {
        let dtype = self.dtype;
        let x = self.into_floats("logsumexp", axes)?;
        let mask = axes.mask("logsumexp", &x.shape)?;
        if (0..x.shape.len()).any(|axis| mask >> axis & 1 == 1 && x.shape[axis] == 0) {
            return x.reduce(Reduction::Sum, axes)?.unary(UnaryOp::Log)?.cast(dtype);
        }
        // An infinite peak less itself would be NaN.
        let limit = Scalar::F64(if x.dtype == DType::F32 { f32::MAX.into() } else { f64::MAX }).cast_to(x.dtype);
        let peak =
            x.clone().reduce(Reduction::Max, &axes.clone().kept(true))?.binary(BinaryOp::Min, Self::scalar(limit))?;
        let peak = peak.binary(BinaryOp::Max, Self::scalar(limit).unary(UnaryOp::Neg)?)?;
        let sum = x.minus(peak.clone())?.unary(UnaryOp::Exp)?.reduce(Reduction::Sum, axes)?;
        let peak = if axes.are_kept { peak } else { peak.without_axes(mask) };
        sum.unary(UnaryOp::Log)?.binary(BinaryOp::Add, peak)?.cast(dtype)
    }

    /// Applies a function of rows to floats. It computes halves in f32, and its reductions keep their axes.
    fn over_rows(self, name: &str, axes: &Axes, function: impl FnOnce(Self, &Axes) -> Result<Self>) -> Result<Self> {
        let dtype = self.dtype;
        let x = self.into_floats(name, axes)?;
        let result = if x.shape.contains(&0) { x } else { function(x, &axes.clone().kept(true))? };
        Ok(Self { dtype, ..result })
    }

    fn into_floats(self, name: &str, axes: &Axes) -> Result<Self> {
        if !self.dtype.is_float() {
            bail!(Type, "{name} takes floats, not {}; cast it first", self.dtype);
        }
        axes.mask(name, &self.shape)?;
        let wide = self.dtype.arithmetic_type();
        self.cast(wide)
    }

    fn minus(self, other: Self) -> Result<Self> {
        self.binary(BinaryOp::Sub, other)
    }

    /// Drops the axes that have a bit in `mask`, and one position each.
    fn without_axes(mut self, mask: u64) -> Self {
        let rank = self.shape.len();
        let origins: super::AxisOrigins = (0..rank).filter(|axis| mask >> axis & 1 == 0).map(Some).collect();
        self.shape = origins.iter().flatten().map(|&axis| self.shape[axis]).collect();
        self.leaves = self.leaves.iter().map(|leaf| leaf.moved(rank, &self.shape, &origins)).collect();
        self
    }
}
