//! `a @ b` and `transpose(a)`, which only arrays have.

use twinpath_core::backend::{CompareOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result};

use super::check::Checks;
use super::integers::overflow;
use super::operand::Operand;
use super::reductions::Scope;
use super::term::Term;
use super::typing::arithmetic_type;
use crate::range::Range;

/// Leaves room for the roundings of a sum in f64.
const SAFE_SHARE: f64 = 1.0 - 1e-9;

pub(super) fn matmul<'a>(scope: &dyn Scope<'a>, factors: [Term<'a>; 2], mut new: Checks<'a, '_>) -> Result<Term<'a>> {
    let [Term { value: left, checks: mut earlier, .. }, Term { value: right, checks: later, .. }] = factors;
    earlier.extend(later);
    let (device, mut checks) = scope.for_whole_arrays("`@`", &earlier)?;
    let dtype = arithmetic_type(left.kind(), right.kind());
    let result = Graph::owned(left.promote(dtype)?.matmul(&right.promote(dtype)?, device)?);
    let terms = Range::new(0, left.shape().last().map_or(0, |&len| len as i128));
    let range = left.range().combine(right.range(), i128::saturating_mul).combine(terms, i128::saturating_mul);
    if dtype.is_integer() && !range.fits(dtype) {
        // An estimate of the result itself could lose more than 2^64 where large terms cancel.
        let magnitudes = |factor: &Operand<'a>| factor.promote(DType::F64)?.unary(UnaryOp::Abs);
        let bound = Graph::owned(magnitudes(&left)?.matmul(&magnitudes(&right)?, device)?);
        let failed =
            bound.clone().compare(CompareOp::Greater, Graph::scalar(Range::of(dtype).greatest as f64 * SAFE_SHARE))?;
        new.add(
            Some(failed),
            &overflow("the sum of the terms' magnitudes, about {},", dtype, range),
            &[&bound.into()],
        )?;
        checks.append(&mut new.list);
    }
    Ok(Term { checks, ..Term::plain(Operand::ranged(result, range)) })
}

pub(super) fn transpose<'a>(scope: &dyn Scope<'a>, array: Term<'a>) -> Result<Term<'a>> {
    let (_, checks) = scope.for_whole_arrays("`transpose`", &array.checks)?;
    let value = match array.value {
        Operand::Typed(graph, range) => Operand::Typed(graph.transposed()?, range),
        literal => literal,
    };
    Ok(Term { checks, ..Term::plain(value) })
}
