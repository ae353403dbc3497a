//! Totals by bin, which no order of arrival can change. Each graph here is of offsets: i32 or i64, and skipped if outside.

use crate::backend::{BinaryOp, Combine, CompareOp, Scatter, UnaryOp};
use crate::error::{Result, bail};
use crate::graph::Graph;
use crate::layout::{ShapeText, broadcast_shapes};
use crate::plan::in_order;
use crate::{AnyArray, DType, Device, Scalar};

/// The bits in a limb, while there are few enough terms that a u64 holds their sum.
const LIMB_BITS: u32 = 31;

/// The least exponent field of f64 that is scaled up fully. Below it, the limbs still reach the last subnormal place.
const LEAST_EXPONENT: u64 = 33;

impl Graph<'_> {
    fn scatter(&self, values: &Graph<'_>, combine: Combine<'_>, bins: usize, device: &Device) -> Result<AnyArray> {
        let shape = self.joint_shape(values)?;
        let (dtype, cells) = match combine {
            Combine::FixedPoint { .. } => (DType::U64, &[bins, Combine::limbs(values.dtype())][..]),
            Combine::Add | Combine::Max => (values.dtype(), &[bins][..]),
        };
        let mut totals: AnyArray = device.uninit(dtype, cells)?;
        totals.store(Graph::scalar(Scalar::U8(0).cast_to(dtype)), None)?;
        in_order(device, [self, values], if bins == 0 { &[0] } else { &shape }, None, |[offsets, values], _| {
            device.backend().scatter(&Scatter { offsets, values, combine, bins, destination: totals.place() })
        })?;
        Ok(totals)
    }

    fn joint_shape(&self, values: &Graph<'_>) -> Result<crate::layout::Shape> {
        let Some(shape) = broadcast_shapes(self.shape(), values.shape()) else {
            let (indices, values) = (ShapeText(self.shape()), ShapeText(values.shape()));
            bail!(Shape, "values of shape {values} do not fit indices of shape {indices}");
        };
        Ok(shape)
    }

    /// How many positions each bin has, as u32 or u64.
    pub(crate) fn count_in_bins(&self, bins: usize, device: &Device) -> Result<AnyArray> {
        let is_few = u32::try_from(self.shape().iter().product::<usize>()).is_ok();
        self.scatter(&if is_few { Graph::scalar(1_u32) } else { Graph::scalar(1_u64) }, Combine::Add, bins, device)
    }

    /// The wrapping sums of integers, as u32, or as u64 if they have 64 bits.
    pub(crate) fn add_to_bins(&self, values: Graph<'_>, bins: usize, device: &Device) -> Result<AnyArray> {
        let dtype = if values.dtype().size() == 8 { DType::U64 } else { DType::U32 };
        self.scatter(&values.cast(dtype)?, Combine::Add, bins, device)
    }

    /// The greatest u32 or u64 of each bin, or 0.
    pub(crate) fn peaks_of_bins(&self, values: &Graph<'_>, bins: usize, device: &Device) -> Result<AnyArray> {
        self.scatter(values, Combine::Max, bins, device)
    }

    /// The sums of real floats, in f64, and -0 where all are zero. They are added in fixed point, scaled by each bin's largest.
    pub(super) fn sums_of_bins(&self, values: Graph<'_>, shape: &[usize], device: &Device) -> Result<Graph<'static>> {
        use BinaryOp::{Add, And, Div, Max, Mul, Shl, Shr, Sub};
        let (float, bins) = (values.dtype().arithmetic_type(), shape.iter().product());
        let values = values.clone().cast(values.dtype())?.cast(float)?;
        let sizes = values.clone().unary(UnaryOp::Abs)?.reinterpret(if float == DType::F64 {
            DType::U64
        } else {
            DType::U32
        })?;
        let peak = Graph::owned(self.peaks_of_bins(&sizes, bins, device)?.into_shape(shape)?)
            .reinterpret(float)?
            .cast(DType::F64)?;

        let terms: usize = self.joint_shape(&values)?.iter().product();
        let bits = LIMB_BITS.min(62 - terms.max(1).next_power_of_two().ilog2());
        let exponent = peak.clone().reinterpret(DType::U64)?.by(Shr, 52)?.by(Max, LEAST_EXPONENT)?;
        let scale = Graph::scalar(2 * 1023 + u64::from(bits) - 1)
            .binary(Sub, exponent)?
            .by(Shl, 52)?
            .reinterpret(DType::F64)?;
        let is_finite = peak.clone().is(CompareOp::Less, f64::INFINITY)?;
        let scales: AnyArray = is_finite.clone().select(scale.clone(), Graph::scalar(0.0))?.eval_on(device)?;
        let base = (1_u64 << bits) as f64;
        let limbs = self.scatter(&values, Combine::FixedPoint { scales: scales.place(), base }, bins, device)?;

        let count = limbs.shape()[1];
        let limbs = Graph::owned(limbs.into_shape(Vec::from_iter(shape.iter().copied().chain([count])))?);
        let limb = |index: usize| limbs.index_last(index).cast(DType::I64);
        // Carried upward first, so that limbs which cancel do so exactly.
        let (mut carried, mut fraction) = (limb(count - 1)?, Vec::new());
        for index in (0..count - 1).rev() {
            let whole = carried.clone().by(Add, 1_u64 << (bits - 1))?.by(Shr, bits)?;
            fraction.push(carried.binary(Sub, whole.clone().by(Shl, bits)?)?.cast(DType::F64)?);
            carried = limb(index)?.binary(Add, whole)?;
        }
        let below = fraction
            .into_iter()
            .try_fold(Graph::scalar(0.0), |sum, part| part.binary(Add, sum)?.by(Mul, 1.0 / base))?;
        let sum = carried.cast(DType::F64)?.binary(Add, below)?.binary(Div, scale)?;

        let has = |index| limb(index)?.is(CompareOp::NotEqual, 0);
        let infinity = has(1)?.select(peak.clone().unary(UnaryOp::Neg)?, peak.clone())?;
        let unbounded = has(0)?.binary(And, has(1)?)?.select(Graph::scalar(f64::NAN), infinity)?;
        peak.is(CompareOp::Equal, 0.0)?.select(Graph::scalar(-0.0), is_finite.select(sum, unbounded)?)
    }
}
