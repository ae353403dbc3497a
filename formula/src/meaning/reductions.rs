//! The types and the checks of reductions, which are the same for arrays and columns.

use twinpath_core::graph::Reduction;
use twinpath_core::{DType, Device, Result};

use super::check::{Check, Checks};
use super::integers::{has_wrapped, overflow};
use super::operand::Operand;
use super::term::Term;
use super::typing::{arithmetic_type, float_type};
use crate::range::{Range, saturating_power};
use crate::syntax::settings::Along;

/// Equal keys stand for equal results within a formula.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// That of the call.
    pub(crate) text: String,
    /// Tells apart the reductions that one call takes.
    pub(crate) role: &'static str,
}

impl Key {
    pub(crate) fn with_role(&self, role: &'static str) -> Self {
        Self { text: self.text.clone(), role }
    }
}

/// What a formula's names and reductions stand for.
pub(crate) trait Scope<'a> {
    /// The input of this name, if there is one.
    fn input(&self, name: &str) -> Result<Option<Term<'a>>>;

    /// The same for `isnull`, which needs no values, and so takes an input of any type.
    fn nulls(&self, name: &str) -> Result<Option<Term<'a>>> {
        self.input(name)
    }

    /// The most terms that one result may have, for terms and results of these shapes.
    fn most_terms(&self, terms: &[usize], results: &[usize]) -> u64;

    /// Reduces the terms to results of type `dtype`, with no check for overflow.
    fn reduce(
        &mut self,
        key: Key,
        reduction: Reduction,
        along: &Along,
        dtype: DType,
        terms: Term<'a>,
    ) -> Result<Term<'a>>;

    /// The values are real floats.
    fn softmax(&mut self, key: Key, along: &Along, values: Term<'a>) -> Result<Term<'a>>;

    /// For an operation that moves elements about: its device, and its operands' first failure, which spoils all of it.
    fn for_whole_arrays(&self, operation: &str, checks: &[Check<'a>]) -> Result<(&Device, Vec<Check<'a>>)>;
}

pub(super) fn reduce<'a>(
    scope: &mut dyn Scope<'a>,
    reduction: Reduction,
    along: &Along,
    terms: Term<'a>,
    mut new: Checks<'a, '_>,
) -> Result<Term<'a>> {
    let (key, kind, own) = (key_of(&new), terms.value.kind(), terms.value.range());
    // Signed like other arithmetic, so that the difference of two counts can be negative.
    let is_arithmetic = matches!(reduction, Reduction::Sum | Reduction::Product);
    let dtype = reduction.result_type(if is_arithmetic { arithmetic_type(kind, kind) } else { kind.dtype() });
    let unchecked = Term { value: terms.value.clone(), validity: terms.validity.clone(), checks: Vec::new() };
    let Term { value, validity, mut checks } = scope.reduce(key.clone(), reduction, along, dtype, terms)?;
    let (count, result) = (scope.most_terms(unchecked.value.shape(), value.shape()), value.into_graph());
    let range = match reduction {
        Reduction::Sum | Reduction::Product => range_of_total(reduction, own, count),
        Reduction::Min | Reduction::Max => own,
        Reduction::ArgMin | Reduction::ArgMax => Range::new(0, count.into()),
        _ => Range::of(dtype),
    };
    if is_arithmetic && !range.fits(dtype) {
        let estimate = scope.reduce(key.with_role("estimate"), reduction, along, DType::F64, unchecked)?.value;
        let failed = has_wrapped(&result, estimate.clone().into_graph())?;
        new.add(Some(failed), &overflow("the result, about {},", dtype, range), &[&estimate])?;
        checks.append(&mut new.list);
    }
    Ok(Term { value: Operand::ranged(result, range), validity, checks })
}

/// That of a sum, or else a product, of up to `count` terms.
pub(super) fn range_of_total(reduction: Reduction, terms: Range, count: u64) -> Range {
    if reduction == Reduction::Sum {
        return terms.combine(Range::new(0, count.into()), i128::saturating_mul);
    }
    let greatest = saturating_power(terms.magnitudes().greatest.max(1), count);
    Range::new(if terms.least < 0 { -greatest } else { 0 }, greatest)
}

pub(super) fn softmax<'a>(
    scope: &mut dyn Scope<'a>,
    along: &Along,
    values: Term<'a>,
    new: &Checks<'a, '_>,
) -> Result<Term<'a>> {
    let floats = values.value.promote(float_type(&[values.value.kind()]))?;
    floats.check_ordered("softmax")?;
    scope.softmax(key_of(new), along, Term { value: floats.into(), ..values })
}

fn key_of(checks: &Checks<'_, '_>) -> Key {
    Key { text: checks.text[checks.span.clone()].to_owned(), role: "" }
}
