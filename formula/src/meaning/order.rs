//! Running totals, sorts and quantiles, which only arrays have.

use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{__bail as bail, Axis, DType, Device, Order, Result};

use super::check::Checks;
use super::integers::{has_wrapped, overflow};
use super::operand::Operand;
use super::reductions::{Scope, range_of_total};
use super::term::Term;
use super::typing::arithmetic_type;
use crate::range::Range;
use crate::syntax::settings::Along;

/// The values and their one axis. With none, as in NumPy, they are flattened.
fn line<'a>(values: Graph<'a>, along: &Along, device: &Device) -> Result<(Graph<'a>, Axis)> {
    match along.listed.as_deref() {
        None => Ok((values.flattened(device)?, Axis::from(0))),
        Some(&[axis]) => Ok((values, axis.into())),
        Some(axes) => bail!(InvalidArgument, "`axis` takes one number here, not {}", axes.len()),
    }
}

pub(super) fn scan<'a>(
    scope: &dyn Scope<'a>,
    reduction: Reduction,
    along: &Along,
    terms: Term<'a>,
    mut new: Checks<'a, '_>,
) -> Result<Term<'a>> {
    let (device, mut checks) = scope.for_whole_arrays("a running total", &terms.checks)?;
    let (kind, own) = (terms.value.kind(), terms.value.range());
    let dtype = reduction.result_type(arithmetic_type(kind, kind));
    let (values, axis) = line(terms.value.into_graph(), along, device)?;
    let totals = |dtype| values.clone().cast(dtype)?.scan(reduction, axis, device).map(Graph::owned);
    let (result, range) =
        (totals(dtype)?, range_of_total(reduction, own, values.shape().iter().product::<usize>() as u64));
    if dtype.is_integer() && !range.fits(dtype) {
        let estimate = totals(DType::F64)?;
        new.add(
            Some(has_wrapped(&result, estimate.clone())?),
            &overflow("the result, about {},", dtype, range),
            &[&estimate.into()],
        )?;
        checks.append(&mut new.list);
    }
    Ok(Term { checks, ..Term::plain(Operand::ranged(result, range)) })
}

pub(super) fn sort<'a>(scope: &dyn Scope<'a>, along: &Along, gives_indices: bool, array: Term<'a>) -> Result<Term<'a>> {
    let (device, checks) = scope.for_whole_arrays("a sort", &array.checks)?;
    let own = array.value.range();
    let (values, axis) = line(array.value.into_graph(), along, device)?;
    let (range, sorted) = match gives_indices {
        true => (
            Range::new(0, values.shape().iter().product::<usize>() as i128),
            values.argsort(axis, Order::Rising, device)?,
        ),
        false => (own, values.sort(axis, Order::Rising, device)?),
    };
    Ok(Term { checks, ..Term::plain(Operand::ranged(Graph::owned(sorted), range)) })
}

/// With no `q`, the median.
pub(super) fn quantile<'a>(
    scope: &dyn Scope<'a>,
    along: &Along,
    mut array: Term<'a>,
    q: Option<Term<'a>>,
) -> Result<Term<'a>> {
    let (name, q) = q.map_or(("median", Graph::scalar(0.5)), |q| {
        array.checks.extend(q.checks);
        ("quantile", q.value.into_graph())
    });
    let (device, checks) = scope.for_whole_arrays(&format!("`{name}`"), &array.checks)?;
    let (values, shape) = (array.value.into_graph(), q.shape().to_vec());
    let qs = q.cast(DType::F64)?.flattened(device)?.eval_on::<f64, twinpath_core::ndarray::Ix1>(device)?.into_vec()?;
    let found = values.quantiles(name, &along.axes(), &qs, device)?;
    let shape = [&shape, &found.shape()[1..]].concat();
    Ok(Term { checks, ..Term::plain(Graph::owned(found.into_shape(shape)?)) })
}
