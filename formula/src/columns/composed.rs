//! The reductions of a column that are put together from simpler ones. Each takes two passes.

use twinpath_core::backend::{BinaryOp, CompareOp, UnaryOp};
use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{DType, Result};

use crate::meaning::operand::spread;
use crate::meaning::term::{Term, Validity};

/// A reduction that takes one pass, by its role and with the type of its result. `ArgMax` is the first true.
pub(super) type Simple<'s> = dyn FnMut(&'static str, Reduction, DType, Term<'static>) -> Result<Term<'static>> + 's;

/// From the deviations from the mean, in f64. As in SQL, it is null for no more valid rows than `ddof`.
pub(super) fn variance(
    reduce: &mut Simple<'_>,
    ddof: f64,
    finish: impl FnOnce(Graph<'static>) -> Result<Graph<'static>>,
    terms: Term<'static>,
) -> Result<Term<'static>> {
    let (values, validity) = (terms.value.clone().into_graph().cast(DType::F64)?, terms.validity.clone());
    let ones = Term { validity: validity.clone(), ..Term::plain(spread(Graph::scalar(true), values.clone())?) };
    let count = reduce("count", Reduction::Sum, DType::U64, ones)?.value.into_graph().cast(DType::F64)?;
    let mean = reduce("mean", Reduction::Mean, DType::F64, terms)?;
    let squares = values.binary(BinaryOp::Sub, mean.value.into_graph())?.powi(2)?;
    let squares = reduce("squares", Reduction::Sum, DType::F64, Term { validity, ..Term::plain(squares) })?;
    let is_valid = count.clone().compare(CompareOp::Greater, Graph::scalar(ddof.max(0.0)))?;
    let freedom =
        is_valid.clone().select(count.binary(BinaryOp::Sub, Graph::scalar(ddof))?, Graph::scalar(f64::NAN))?;
    let value = finish(squares.value.into_graph().binary(BinaryOp::Div, freedom)?)?.into();
    Ok(Term { value, validity: Validity::computed(is_valid), checks: mean.checks })
}

/// The first row that holds what `extreme`, which is `Min` or `Max`, gives.
pub(super) fn position(reduce: &mut Simple<'_>, extreme: Reduction, terms: Term<'static>) -> Result<Term<'static>> {
    let values = terms.value.into_graph();
    let (dtype, validity) = (values.dtype().arithmetic_type(), terms.validity.clone());
    let values = values.cast(dtype)?;
    let found = reduce("extreme", extreme, dtype, Term { value: values.clone().into(), ..terms })?;
    let wanted = found.value.into_graph();
    let mut is_it = values.clone().compare(CompareOp::Equal, wanted.clone())?;
    if dtype.is_float() {
        // As for arrays, a NaN is the extreme, and -0 is not 0.
        let [own, wanted] =
            [values.clone(), wanted].map(|value| Graph::scalar(1.0).cast(dtype)?.binary(BinaryOp::CopySign, value));
        let is_nan = values.clone().compare(CompareOp::NotEqual, values)?;
        is_it = is_it.binary(BinaryOp::And, own?.compare(CompareOp::Equal, wanted?)?)?.binary(BinaryOp::Or, is_nan)?;
    }
    let row = reduce("row", Reduction::ArgMax, DType::I64, Term { validity, ..Term::plain(is_it) })?;
    Ok(Term { checks: found.checks, ..row })
}

/// With the steps of the softmax of an array. A null stays one.
pub(super) fn softmax(reduce: &mut Simple<'_>, terms: Term<'static>) -> Result<Term<'static>> {
    let (values, validity) = (terms.value.into_graph(), terms.validity.clone());
    let (dtype, wide) = (values.dtype(), values.dtype().arithmetic_type());
    let values = values.cast(wide)?;
    let peak = reduce("peak", Reduction::Max, wide, Term { value: values.clone().into(), ..terms })?;
    let powers = values.binary(BinaryOp::Sub, peak.value.into_graph())?.unary(UnaryOp::Exp)?;
    let sum = reduce("sum", Reduction::Sum, wide, Term { validity: validity.clone(), ..Term::plain(powers.clone()) })?;
    let value = powers.binary(BinaryOp::Div, sum.value.into_graph())?.unrounded(dtype).into();
    Ok(Term { value, validity, checks: peak.checks })
}
