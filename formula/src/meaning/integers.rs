//! Integer arithmetic that is right or fails.
//!
//! The graph wraps in 64 bits, which gives the true result whenever that fits. A check is added only where the
//! operands' ranges leave a doubt.

use twinpath_core::backend::{BinaryOp, CompareOp, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{DType, Result, Scalar};

use super::check::Checks;
use super::operand::Operand;
use super::typing::arithmetic_type;
use crate::range::{Range, floor_div};

/// A result that has wrapped is off by a multiple of 2^64. An estimate in f64 of one that fits is off by far less
/// than this, even after a sum of 2^44 terms.
const LARGEST_ERROR: f64 = (1_u64 << 62) as f64;

/// `op` is `Add`, `Sub` or `Mul`.
pub(super) fn arithmetic<'a>(
    op: BinaryOp,
    left: &Operand<'a>,
    right: &Operand<'a>,
    checks: &mut Checks<'a, '_>,
) -> Result<Operand<'a>> {
    let (symbol, exact): (_, fn(i128, i128) -> i128) = match op {
        BinaryOp::Add => ("+", i128::saturating_add),
        BinaryOp::Sub => ("-", i128::saturating_sub),
        _ => ("*", i128::saturating_mul),
    };
    let (dtype, range) = (arithmetic_type(left.kind(), right.kind()), left.range().combine(right.range(), exact));
    let result = left.promote(dtype)?.binary(op, right.promote(dtype)?)?;
    if range.fits(dtype) {
        return Ok(Operand::ranged(result, range));
    }
    let fitting = Range::of(dtype);
    let factors = |factor| fitting.combine(Range::just(factor), |product, factor| product / factor);
    let failed = match (op, left.range().single(), right.range().single()) {
        (BinaryOp::Add, _, Some(term)) => outside(left, fitting.combine(Range::just(term), i128::saturating_sub))?,
        (BinaryOp::Add, Some(term), _) => outside(right, fitting.combine(Range::just(term), i128::saturating_sub))?,
        (BinaryOp::Sub, _, Some(term)) => outside(left, fitting.combine(Range::just(term), i128::saturating_add))?,
        (BinaryOp::Sub, Some(term), _) => outside(right, Range::just(term).combine(fitting, i128::saturating_sub))?,
        (BinaryOp::Mul, _, Some(factor)) => outside(left, factors(factor))?,
        (BinaryOp::Mul, Some(factor), _) => outside(right, factors(factor))?,
        (BinaryOp::Add | BinaryOp::Sub, ..) if left.range().fits(dtype) && right.range().fits(dtype) => {
            let downwards = if op == BinaryOp::Add { CompareOp::Less } else { CompareOp::Greater };
            let should_fall = right.promote(dtype)?.compare(downwards, constant(0, dtype))?;
            result.clone().compare(CompareOp::Less, left.promote(dtype)?)?.binary(BinaryOp::Xor, should_fall)?
        }
        _ => has_wrapped(&result, left.promote(DType::F64)?.binary(op, right.promote(DType::F64)?)?)?,
    };
    checks.add(Some(failed), &overflow(&format!("{{}} {symbol} {{}}"), dtype, range), &[left, right])?;
    Ok(Operand::ranged(result, range))
}

/// `op` is `FloorDiv` or `Rem`.
pub(super) fn division<'a>(
    op: BinaryOp,
    left: &Operand<'a>,
    right: &Operand<'a>,
    checks: &mut Checks<'a, '_>,
) -> Result<Operand<'a>> {
    let dtype = arithmetic_type(left.kind(), right.kind());
    let equals =
        |operand: &Operand<'a>, value| operand.promote(dtype)?.compare(CompareOp::Equal, constant(value, dtype));
    // Unlike a product, a quotient of wrapped operands is of no use.
    for operand in [left, right].into_iter().filter(|operand| !operand.range().fits(dtype)) {
        let reason = "{} does not fit in i64, which a signed operand asks for; cast that operand to `u64`";
        checks.add(Some(outside(operand, Range::of(dtype))?), reason, &[operand])?;
    }
    let (dividends, divisors) = (left.range().within(dtype), right.range().within(dtype));
    if divisors.holds(0) {
        let reason = "{} is divided by zero; leave such places out, as in `where(b != 0, a // b, 0)`";
        checks.add(Some(equals(right, 0)?), reason, &[left])?;
    }
    let Range { least, greatest } = divisors;
    let range = if op == BinaryOp::Rem {
        Range::new((least + 1).min(0), (greatest - 1).max(0))
    } else {
        let sides = [Range::new(least, greatest.min(-1)), Range::new(least.max(1), greatest)];
        let sides = sides.into_iter().filter(|side| side.least <= side.greatest);
        sides.map(|side| dividends.combine(side, floor_div)).reduce(Range::union).unwrap_or(Range::just(0))
    };
    if !range.fits(dtype) {
        let failed = equals(left, i64::MIN.into())?.binary(BinaryOp::And, equals(right, -1)?)?;
        checks.add(Some(failed), &overflow("{} // {}", dtype, range), &[left, right])?;
    }
    Ok(Operand::ranged(left.promote(dtype)?.binary(op, right.promote(dtype)?)?, range))
}

/// `op` is `Neg` or `Abs`.
pub(super) fn with_sign<'a>(op: UnaryOp, value: &Operand<'a>, checks: &mut Checks<'a, '_>) -> Result<Operand<'a>> {
    let (limit, own) = (i128::from(i64::MAX), value.range());
    let (name, range, allowed) = match op {
        UnaryOp::Neg => ("the negative of {}", own.negated(), Range::new(-limit, limit + 1)),
        _ if value.kind().dtype() == DType::U64 => return Ok(value.clone()),
        _ => ("the magnitude of {}", own.magnitudes(), Range::new(-limit, limit)),
    };
    if !range.fits(DType::I64) {
        checks.add(Some(outside(value, allowed)?), &overflow(name, DType::I64, range), &[value])?;
    }
    Ok(Operand::ranged(value.promote(DType::I64)?.unary(op)?, range))
}

/// `exponent` is not negative.
pub(super) fn power<'a>(base: &Operand<'a>, exponent: i64, checks: &mut Checks<'a, '_>) -> Result<Operand<'a>> {
    let (dtype, range) = (arithmetic_type(base.kind(), base.kind()), base.range().power(exponent.unsigned_abs()));
    let result = base.promote(dtype)?.powi(exponent)?;
    if !range.fits(dtype) {
        let failed = has_wrapped(&result, base.promote(DType::F64)?.powi(exponent)?)?;
        checks.add(Some(failed), &overflow(&format!("{{}} to the power {exponent}"), dtype, range), &[base])?;
    }
    Ok(Operand::ranged(result, range))
}

/// The cast to an integer type, which drops a fraction and nothing else.
pub(super) fn cast<'a>(value: &Operand<'a>, dtype: DType, checks: &mut Checks<'a, '_>) -> Result<Operand<'a>> {
    let (result, fitting) = (value.clone().convert(dtype)?, Range::of(dtype));
    let (range, failed) = match value {
        Operand::Literal(literal) if literal.to_f64().is_nan() => (Range::ALL, None),
        Operand::Literal(literal) => (Range::just(literal.as_integer().unwrap_or(literal.to_f64() as i128)), None),
        Operand::Typed(graph, _) if graph.dtype().is_float() => (Range::ALL, Some(float_outside(graph, fitting)?)),
        Operand::Typed(_, range) if range.fits(dtype) => (*range, None),
        Operand::Typed(_, range) => (*range, Some(outside(value, fitting)?)),
    };
    if !range.fits(dtype) {
        let Range { least, greatest } = fitting;
        let advice = if value.kind().is_whole() { "`clip` it first" } else { "replace such values with `where` first" };
        let reason = format!("{{}} does not fit in {dtype}, which holds {least} to {greatest}; {advice}");
        checks.add(failed, &reason, &[value])?;
    }
    Ok(Operand::ranged(result, range))
}

/// Where an integer result is not the true one, of which `estimate` is the value in f64. A NaN there, which is a
/// product of an infinity and a 0, counts as right.
pub(super) fn has_wrapped<'a>(result: &Graph<'a>, estimate: Graph<'a>) -> Result<Graph<'a>> {
    let error = estimate.binary(BinaryOp::Sub, result.clone().cast(DType::F64)?)?;
    error.unary(UnaryOp::Abs)?.compare(CompareOp::Greater, Graph::scalar(LARGEST_ERROR))
}

pub(super) fn overflow(what: &str, dtype: DType, range: Range) -> String {
    let signed = if dtype == DType::U64 && range.least < 0 { "to `i64` for a signed result, or " } else { "" };
    format!("{what} does not fit in {dtype}; cast an operand {signed}to `f64` for a rounded result")
}

/// Where an integer is not in `allowed`, which leaves out some of its range.
fn outside<'a>(value: &Operand<'a>, allowed: Range) -> Result<Graph<'a>> {
    let (dtype, own) = (value.kind().dtype(), value.range());
    let beyond = |op, bound| value.promote(dtype)?.compare(op, constant(bound, dtype));
    match (own.least < allowed.least, own.greatest > allowed.greatest) {
        _ if own.greatest < allowed.least || own.least > allowed.greatest => Ok(Graph::scalar(true)),
        (true, true) => {
            beyond(CompareOp::Less, allowed.least)?.binary(BinaryOp::Or, beyond(CompareOp::Greater, allowed.greatest)?)
        }
        (true, false) => beyond(CompareOp::Less, allowed.least),
        (false, _) => beyond(CompareOp::Greater, allowed.greatest),
    }
}

/// Where a float is NaN, or its whole part is not in the range of an integer type.
fn float_outside<'a>(value: &Graph<'a>, Range { least, greatest }: Range) -> Result<Graph<'a>> {
    let dtype = value.dtype().arithmetic_type();
    let (value, rounded) = (value.clone().cast(dtype)?, |bound: i128| Scalar::F64(bound as f64).cast_to(dtype));
    // The bound above is a power of 2. The one below may round to `least`, and then no float lies between them.
    let above = if rounded(least - 1) == rounded(least) { CompareOp::GreaterEqual } else { CompareOp::Greater };
    let is_above = value.clone().compare(above, Graph::scalar(rounded(least - 1)))?;
    let is_below = value.compare(CompareOp::Less, Graph::scalar(rounded(greatest + 1)))?;
    is_above.binary(BinaryOp::And, is_below)?.unary(UnaryOp::Not)
}

/// `dtype` holds the value.
fn constant(value: i128, dtype: DType) -> Graph<'static> {
    Graph::scalar(Scalar::U64(value as u64).cast_to(dtype))
}
