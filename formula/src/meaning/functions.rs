//! The elementwise functions.

use std::cmp::Ordering;

use twinpath_core::backend::{BinaryOp, CompareOp, Composite, Function, UnaryOp};
use twinpath_core::graph::Graph;
use twinpath_core::{__bail as bail, DType, Result};

use super::check::Checks;
use super::fold::{self, folded};
use super::integers;
use super::operand::Operand;
use super::operators::compare;
use super::typing::{common_type, float_type};
use crate::range::Range;
use crate::syntax::literal::Literal;

/// A function of the core's table. Unless it has a rule here, its operands are brought to one float type.
pub(super) fn call<'a>(
    function: Function,
    operands: &[Operand<'a>],
    checks: &mut Checks<'a, '_>,
) -> Result<Operand<'a>> {
    use Function::{Binary, Unary};
    let (first, kinds) = (&operands[0], Vec::from_iter(operands.iter().map(Operand::kind)));
    let (dtype, is_whole) = (kinds[0].dtype(), kinds[0].is_whole());
    let result = match (function, first) {
        (Unary(UnaryOp::Neg), &Operand::Literal(Literal::Float { double, single })) => {
            Operand::Literal(Literal::Float { double: -double, single: -single })
        }
        (Unary(op @ (UnaryOp::Neg | UnaryOp::Abs)), _) if is_whole => match first.literal_integer() {
            Some(value) => {
                Operand::Literal(fold::integer(if op == UnaryOp::Neg { -value } else { value.abs() }, checks)?)
            }
            None => integers::with_sign(op, first, checks)?,
        },
        (Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Round), _) if is_whole => first.clone(),
        (Unary(UnaryOp::Sign), _) if dtype == DType::Bool => first.clone(),
        (Unary(UnaryOp::Sign), _) if is_whole => {
            Operand::ranged(first.promote(dtype)?.unary(UnaryOp::Sign)?, Range::new(-1, 1))
        }
        (Unary(UnaryOp::Not), _) => first.promote(DType::Bool)?.unary(UnaryOp::Not)?.into(),
        (Binary(BinaryOp::Min), _) => extreme(first, Ordering::Less, &operands[1])?,
        (Binary(BinaryOp::Max), _) => extreme(first, Ordering::Greater, &operands[1])?,
        (Function::Composite(Composite::Clip), _) => {
            extreme(&extreme(first, Ordering::Greater, &operands[1])?, Ordering::Less, &operands[2])?
        }
        (Function::Composite(Composite::Real | Composite::Conj), _) if !dtype.is_complex() => first.clone(),
        (Function::Composite(Composite::Imag), _) => {
            first.promote(dtype.complex_type())?.imag_part()?.cast(dtype.part_type())?.into()
        }
        _ => {
            let dtype = float_type(&kinds);
            let operands = operands.iter().map(|operand| operand.promote(dtype)).collect::<Result<Vec<_>>>()?;
            Graph::apply(function, operands)?.into()
        }
    };
    Ok(folded(result, &Vec::from_iter(operands)))
}

/// The cast that the text asks for.
pub(super) fn cast<'a>(value: &Operand<'a>, dtype: DType, checks: &mut Checks<'a, '_>) -> Result<Operand<'a>> {
    if dtype.is_integer() { integers::cast(value, dtype, checks) } else { Ok(value.clone().convert(dtype)?.into()) }
}

pub(super) fn complex<'a>(real: &Operand<'a>, imag: &Operand<'a>) -> Result<Operand<'a>> {
    let dtype = float_type(&[real.kind(), imag.kind()]).arithmetic_type();
    if dtype.is_complex() {
        bail!(Type, "complex: both parts must be real; for complex ones write `a + 1j*b`");
    }
    Ok(folded(real.promote(dtype)?.compose(imag.promote(dtype)?)?.into(), &[real, imag]))
}

/// The lesser or the greater at each position, as `wanted`.
fn extreme<'a>(left: &Operand<'a>, wanted: Ordering, right: &Operand<'a>) -> Result<Operand<'a>> {
    let (op, comparison, mixed_type, range) = match wanted {
        Ordering::Less => (BinaryOp::Min, CompareOp::Less, DType::I64, left.range().combine(right.range(), Ord::min)),
        _ => (BinaryOp::Max, CompareOp::Greater, DType::U64, left.range().combine(right.range(), Ord::max)),
    };
    let graph = match common_type(left.kind(), right.kind()) {
        Some(dtype) => left.promote(dtype)?.binary(op, right.promote(dtype)?),
        // Of a u64 and a signed integer, the lesser fits an i64 and the greater a u64.
        None => compare(left, comparison, right)?.select(left.promote(mixed_type)?, right.promote(mixed_type)?),
    };
    Ok(folded(Operand::ranged(graph?, range), &[left, right]))
}

pub(super) fn select<'a>(
    condition: &Operand<'a>,
    if_true: &Operand<'a>,
    if_false: &Operand<'a>,
) -> Result<Operand<'a>> {
    let Some(dtype) = common_type(if_true.kind(), if_false.kind()) else {
        bail!(Type, "no integer type holds both a u64 and a negative value; cast with `i64`, `u64` or `f64`");
    };
    let chosen = condition.promote(DType::Bool)?.select(if_true.promote(dtype)?, if_false.promote(dtype)?)?;
    Ok(folded(Operand::ranged(chosen, if_true.range().union(if_false.range())), &[condition, if_true, if_false]))
}
