//! Formulas over arrays on a device.

use std::collections::HashMap;

use twinpath_core::backend::CompareOp;
use twinpath_core::graph::{Graph, Reduction};
use twinpath_core::{AnyArray, AnyView, Axes, DType, Device, Error, Expr, Result, Scalar, Untyped};

use crate::formula::Formula;
use crate::meaning::build::build;
use crate::meaning::check::{Check, Position, alarms, certain_failure};
use crate::meaning::operand::spread;
use crate::meaning::reductions::{Key, Scope};
use crate::meaning::term::Term;
use crate::syntax::settings::Along;

impl Formula {
    /// Computes the formula into a new array. The inputs live on `device`, and need not all be used.
    pub fn eval<'a>(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, AnyView<'a>)>,
    ) -> Result<AnyArray> {
        device.eval(self.bind(device, inputs)?)
    }

    /// The formula as an expression, to assign to an existing array or to take statistics of.
    ///
    /// Integers that might overflow are checked now, which takes a pass and waits for it. So an assignment never
    /// stops half way.
    pub fn bind<'a>(
        &self,
        device: &Device,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, AnyView<'a>)>,
    ) -> Result<Expr<'a, Untyped>> {
        let (names, views): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        self.check_names(&names)?;
        self.check_for_arrays()?;
        let inputs = names.iter().map(AsRef::as_ref).zip(views).collect();
        let result = build(self, &mut Arrays { device, inputs, reduced: HashMap::new() })?;
        first_failure(device, &result.checks)?.map_or(Ok(Expr::new(Ok(result.value.into_graph()))), Err)
    }
}

struct Arrays<'f, 'a> {
    device: &'f Device,
    inputs: HashMap<&'f str, AnyView<'a>>,
    /// By their keys, so that a repeated reduction is computed once.
    reduced: HashMap<Key, Term<'a>>,
}

impl<'a> Scope<'a> for Arrays<'_, 'a> {
    fn input(&self, name: &str) -> Result<Option<Term<'a>>> {
        Ok(self.inputs.get(name).map(|view| Term::plain(Graph::view(view.clone()))))
    }

    fn most_terms(&self, terms: &[usize], results: &[usize]) -> u64 {
        terms.iter().product::<usize>().checked_div(results.iter().product()).unwrap_or(0) as u64
    }

    fn reduce(
        &mut self,
        key: Key,
        reduction: Reduction,
        along: &Along,
        dtype: DType,
        terms: Term<'a>,
    ) -> Result<Term<'a>> {
        self.once(key, &along.axes(), terms, |values, axes| {
            let is_arithmetic = matches!(reduction, Reduction::Sum | Reduction::Product);
            if is_arithmetic { values.cast(dtype)? } else { values }.reduce(reduction, axes)
        })
    }

    fn softmax(&mut self, key: Key, along: &Along, values: Term<'a>) -> Result<Term<'a>> {
        self.once(key, &along.axes().kept(true), values, Graph::softmax)
    }

    fn for_whole_arrays(&self, _: &str, checks: &[Check<'a>]) -> Result<(&Device, Vec<Check<'a>>)> {
        let failure =
            certain_failure(checks).map_or_else(|| first_failure(self.device, checks), |error| Ok(Some(error)))?;
        Ok((self.device, failure.iter().map(|error| Check::found(None, error)).collect()))
    }
}

impl<'a> Arrays<'_, 'a> {
    /// Applies a function along some axes, unless that has been done. A failure among its terms spoils their result.
    fn once(
        &mut self,
        key: Key,
        axes: &Axes,
        terms: Term<'a>,
        function: impl FnOnce(Graph<'a>, &Axes) -> Result<Graph<'a>>,
    ) -> Result<Term<'a>> {
        if let Some(known) = self.reduced.get(&key) {
            return Ok(known.clone());
        }
        let values = terms.value.into_graph();
        let mut result = Term::plain(function(values.clone(), axes)?);
        if let Some(error) = certain_failure(&terms.checks) {
            result.checks.push(Check::found(None, &error));
        } else if let Some(error) = first_failure(self.device, &terms.checks)? {
            for alarm in alarms(&terms.checks) {
                let failed = spread(alarm, values.clone())?.reduce(Reduction::Any, axes)?;
                result.checks.push(Check::found(Some(failed), &error));
            }
        }
        self.reduced.insert(key, result.clone());
        Ok(result)
    }
}

/// The error of the first check that fails, at its first index.
fn first_failure(device: &Device, checks: &[Check<'_>]) -> Result<Option<Error>> {
    let whole = |values: Graph<'_>, reduction| -> Result<Scalar> {
        let result: AnyArray = values.reduce(reduction, &Axes::from(..))?.eval_on(device)?;
        result.item()
    };
    let is_any = |flags: &Graph<'_>| whole(flags.clone(), Reduction::Any).map(Scalar::cast::<bool>);
    if !alarms(checks).iter().try_fold(false, |has_rung, alarm| Ok::<_, Error>(has_rung || is_any(alarm)?))? {
        return Ok(None);
    }
    for (check, failed) in checks.iter().filter_map(|check| Some((check, check.failed.as_ref()?))) {
        if is_any(failed)? {
            let first = whole(failed.clone(), Reduction::ArgMax)?;
            let is_first = Graph::offsets(failed.shape()).compare(CompareOp::Equal, Graph::scalar(first))?;
            let pick = |value: &Graph<'_>| {
                let zero = Graph::scalar(Scalar::U8(0).cast_to(value.dtype()));
                whole(is_first.clone().select(value.clone(), zero)?, Reduction::Sum)
            };
            let values = check.values.iter().map(pick).collect::<Result<Vec<_>>>()?;
            return Ok(Some(check.error(Position::in_shape(first.cast::<u64>() as usize, failed.shape()), &values)));
        }
    }
    Ok(None)
}
