//! The types and the checks of reductions, which are the same for arrays and columns.

use twinpath_core::{DType, Result};

use super::check::Checks;
use super::integers::{has_wrapped, overflow};
use super::operand::Operand;
use super::term::Term;
use super::typing::arithmetic_type;
use crate::range::Range;
use crate::syntax::function::Reduction;

/// What a formula's names and reductions stand for.
pub(crate) trait Scope<'a> {
    /// The input of this name, if there is one.
    fn input(&self, name: &str) -> Result<Option<Term<'a>>>;

    /// The most terms that one result of a reduction may have.
    fn most_terms(&self, terms: &Operand<'a>) -> u64;

    /// Reduces the terms to a result of type `dtype`, with no check for overflow. Equal keys give equal results.
    fn reduce(&mut self, key: &str, reduction: Reduction, dtype: DType, terms: Term<'a>) -> Result<Term<'a>>;
}

pub(super) fn reduce<'a>(
    scope: &mut dyn Scope<'a>,
    reduction: Reduction,
    terms: Term<'a>,
    mut new: Checks<'a, '_>,
) -> Result<Term<'a>> {
    let (key, kind, own) = (&new.text[new.span.clone()], terms.value.kind(), terms.value.range());
    let counts = Range::new(0, scope.most_terms(&terms.value).into());
    let (dtype, range) = match reduction {
        // Signed like other arithmetic, so that the difference of two counts can be negative.
        Reduction::Sum => (arithmetic_type(kind, kind).sum_type(), own.combine(counts, i128::saturating_mul)),
        Reduction::Min | Reduction::Max => (kind.dtype(), own),
        Reduction::Mean => (kind.dtype().mean_type(), Range::ALL),
    };
    let doubted = (!range.fits(dtype)).then(|| Term { checks: Vec::new(), ..terms.clone() });
    let Term { value, validity, mut checks } = scope.reduce(key, reduction, dtype, terms)?;
    let result = value.into_graph();
    if let Some(terms) = doubted {
        let estimate = scope.reduce(&format!("{key} in f64"), reduction, DType::F64, terms)?.value;
        let failed = has_wrapped(&result, estimate.clone().into_graph())?;
        new.add(Some(failed), &overflow("the result, about {},", dtype, range), &[&estimate])?;
        checks.append(&mut new.list);
    }
    Ok(Term { value: Operand::ranged(result, range), validity, checks })
}
