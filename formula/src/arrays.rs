//! Formulas over arrays on a device.

use std::collections::HashMap;

use twinpath_core::backend::{BinaryOp, CompareOp};
use twinpath_core::graph::{self, Graph};
use twinpath_core::{AnyArray, AnyView, DType, Device, Error, Expr, Result, Scalar, Untyped};

use crate::formula::Formula;
use crate::meaning::build::build;
use crate::meaning::check::{Check, Position, alarms, certain_failure};
use crate::meaning::operand::Operand;
use crate::meaning::reductions::Scope;
use crate::meaning::term::Term;
use crate::syntax::function::Reduction;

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
    reduced: HashMap<String, Term<'a>>,
}

impl<'a> Scope<'a> for Arrays<'_, 'a> {
    fn input(&self, name: &str) -> Result<Option<Term<'a>>> {
        Ok(self.inputs.get(name).map(|view| Term::plain(Graph::view(view.clone()))))
    }

    fn most_terms(&self, terms: &Operand<'a>) -> u64 {
        terms.shape().iter().product::<usize>() as u64
    }

    fn reduce(&mut self, key: &str, reduction: Reduction, dtype: DType, terms: Term<'a>) -> Result<Term<'a>> {
        if let Some(known) = self.reduced.get(key) {
            return Ok(known.clone());
        }
        let values = terms.value.into_graph();
        let result: AnyArray = match reduction {
            Reduction::Sum => whole(self.device, values.cast(dtype)?, graph::Reduction::Sum),
            Reduction::Min => whole(self.device, values, graph::Reduction::Min),
            Reduction::Max => whole(self.device, values, graph::Reduction::Max),
            Reduction::Mean => whole(self.device, values, graph::Reduction::Mean),
        }?;
        let checks = first_failure(self.device, &terms.checks)?.iter().map(|error| Check::found(None, error)).collect();
        let result = Term { checks, ..Term::plain(Graph::owned(result)) };
        self.reduced.insert(key.to_owned(), result.clone());
        Ok(result)
    }
}

/// The error of the first check that fails, at its first index.
fn first_failure(device: &Device, checks: &[Check<'_>]) -> Result<Option<Error>> {
    if let Some(error) = certain_failure(checks) {
        return Ok(Some(error));
    }
    if !alarms(checks).iter().try_fold(false, |rang, alarm| Ok::<_, Error>(rang || is_any(device, alarm)?))? {
        return Ok(None);
    }
    for (check, failed) in checks.iter().filter_map(|check| Some((check, check.failed.as_ref()?))) {
        if is_any(device, failed)? {
            let offsets = offsets(failed.shape())?;
            let first = extreme(
                device,
                failed.clone().select(offsets.clone(), Graph::scalar(i64::MAX))?,
                graph::Reduction::Min,
            )?;
            let is_first = offsets.compare(CompareOp::Equal, Graph::scalar(first))?;
            let pick = |value: &Graph<'_>| -> Result<Scalar> {
                let zero = Graph::scalar(Scalar::U8(0).cast_to(value.dtype()));
                let only: AnyArray =
                    whole(device, is_first.clone().select(value.clone(), zero)?, graph::Reduction::Sum)?;
                only.item()
            };
            let values = check.values.iter().map(pick).collect::<Result<Vec<_>>>()?;
            return Ok(Some(check.error(Position::in_shape(first.cast::<u64>() as usize, failed.shape()), &values)));
        }
    }
    Ok(None)
}

fn is_any(device: &Device, flags: &Graph<'_>) -> Result<bool> {
    Ok(!flags.shape().contains(&0) && extreme(device, flags.clone(), graph::Reduction::Max)?.cast())
}

fn extreme(device: &Device, values: Graph<'_>, op: graph::Reduction) -> Result<Scalar> {
    let result: AnyArray = whole(device, values, op)?;
    result.item()
}

/// The offset of each position in C order.
fn offsets(shape: &[usize]) -> Result<Graph<'static>> {
    (0..shape.len()).try_fold(Graph::scalar(0_i64), |outer, axis| {
        let start = outer.binary(BinaryOp::Mul, Graph::scalar(shape[axis] as i64))?;
        start.binary(BinaryOp::Add, Graph::coordinate(shape, axis)?)
    })
}

fn whole(device: &Device, values: Graph<'_>, reduction: graph::Reduction) -> Result<AnyArray> {
    values.reduce(reduction, &(..).into())?.eval_on(device)
}
