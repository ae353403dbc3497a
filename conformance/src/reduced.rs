//! What each reduction gives, as plain loops over one row.

use std::cmp::Ordering;

use twinpath_core::backend::order::{self, Moments};
use twinpath_core::graph::Reduction;
use twinpath_core::{Complex, DType, Scalar};

use crate::model::widened;
use crate::values::typed;

/// The result for these values. For none, it is that of an empty segment.
pub(crate) fn reduced(reduction: Reduction, dtype: DType, values: &[Scalar]) -> Scalar {
    let side = if matches!(reduction, Reduction::Min | Reduction::ArgMin) { Ordering::Less } else { Ordering::Greater };
    let count = values.len() as f64;
    match reduction {
        Reduction::Sum => sum(dtype.sum_type(), values),
        Reduction::Product => product(dtype.sum_type(), values),
        Reduction::Mean => Scalar::F64(sum(dtype.mean_type(), values).cast::<f64>() / count).cast_to(dtype.mean_type()),
        Reduction::Variance { ddof } | Reduction::Std { ddof } => {
            let moments = Moments::of(&typed::<f64>(values));
            let variance =
                if moments.count == count && count > ddof { moments.squares / (count - ddof) } else { f64::NAN };
            Scalar::F64(if reduction == (Reduction::Std { ddof }) { variance.sqrt() } else { variance })
                .cast_to(dtype.mean_type())
        }
        Reduction::Any => values.iter().any(|value| value.cast()).into(),
        Reduction::All => values.iter().all(|value| value.cast()).into(),
        Reduction::Min | Reduction::Max => match winner(values, side) {
            Some(index) => values[index],
            None if side == Ordering::Less => Scalar::F64(f64::INFINITY).cast_to(dtype),
            None if dtype == DType::Bool => Scalar::Bool(false),
            None => Scalar::F64(f64::NEG_INFINITY).cast_to(dtype),
        },
        Reduction::ArgMin | Reduction::ArgMax => Scalar::I64(winner(values, side).map_or(-1, |index| index as i64)),
    }
}

fn sum(dtype: DType, values: &[Scalar]) -> Scalar {
    match dtype {
        DType::F32 => order::sum(&typed::<f32>(values)).into(),
        DType::F64 => order::sum(&typed::<f64>(values)).into(),
        DType::CF32 => order::sum(&typed::<Complex<f32>>(values)).into(),
        DType::CF64 => order::sum(&typed::<Complex<f64>>(values)).into(),
        _ => Scalar::U64(values.iter().map(|value| value.cast()).fold(0, u64::wrapping_add)).cast_to(dtype),
    }
}

fn product(dtype: DType, values: &[Scalar]) -> Scalar {
    match dtype {
        DType::F32 | DType::F64 => Scalar::F64(order::fold(&typed(values), 1.0, |a, b| a * b)),
        DType::CF32 | DType::CF64 => Scalar::CF64(order::fold(&typed(values), Complex::new(1.0, 0.0), order::times)),
        _ => Scalar::U64(values.iter().map(|value| value.cast()).fold(1, u64::wrapping_mul)),
    }
    .cast_to(dtype)
}

/// The first NaN, or else the first value that no other is further to one side than.
fn winner(values: &[Scalar], side: Ordering) -> Option<usize> {
    let compare = |a: Scalar, b: Scalar| match widened(a) {
        Scalar::F32(_) | Scalar::F64(_) => a.cast::<f64>().total_cmp(&b.cast()),
        Scalar::U64(a) => a.cmp(&b.cast()),
        _ => a.cast::<i64>().cmp(&b.cast()),
    };
    let better = |best: usize, next: usize| if compare(values[next], values[best]) == side { next } else { best };
    values.iter().position(|value| value.cast::<f64>().is_nan()).or_else(|| (0..values.len()).reduce(better))
}

/// The positions of a shape, counted in C order, in one list for each result of a reduction over these axes.
pub(crate) fn rows_of(shape: &[usize], axes: &[usize]) -> Vec<Vec<usize>> {
    let is_kept = |axis: &usize| !axes.contains(axis);
    let mut rows = vec![Vec::new(); (0..shape.len()).filter(is_kept).map(|axis| shape[axis]).product()];
    for position in 0..shape.iter().product() {
        let (mut left, mut row, mut step) = (position, 0, 1);
        for axis in (0..shape.len()).rev() {
            if is_kept(&axis) {
                (row, step) = (row + left % shape[axis] * step, step * shape[axis]);
            }
            left /= shape[axis];
        }
        rows[row].push(position);
    }
    rows
}
