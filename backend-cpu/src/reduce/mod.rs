//! Reductions. The leaves of the rows are folded on all threads, in the way that suits their memory, and then the
//! totals of each row's leaves are merged.

mod along;
mod down;
mod extremes;
mod lanes;
mod moments;
pub(crate) mod panel;
mod products;
mod ragged;
pub(crate) mod rule;
mod short;
mod totals;
mod turned;
mod work;

use twinpath_core::backend::order::{LEAF, Moments};
use twinpath_core::backend::{Fold, Reduce};
use twinpath_core::{Complex, Component, DType, Result};

pub(crate) use self::down::lies_across;
use self::extremes::{Extreme, Winner};
use self::moments::{Squares, Statistics};
pub(crate) use self::rule::Arithmetic;
use self::rule::{LaneRule, Product, Rule, Sum};
pub(crate) use self::short::extend_with_rows;
pub(crate) use self::totals::extend;
use self::totals::extend_with_leaves;
use self::totals::{Finish, Sink, Writer};
use self::work::Work;
use crate::block::{BlockPlan, Blocking, Space};
use crate::memory::room_for;
use crate::strided::Strided;
use crate::{CpuBackend, unsupported};

/// Something to do with the rule of a fold.
pub(crate) trait WithRule: Sized {
    type Output;

    fn call<R: LaneRule + 'static>(self, rule: R) -> Self::Output;

    fn call_with_sum<T: Arithmetic + 'static>(self) -> Self::Output {
        self.call(Sum::<T>::default())
    }
}

pub(crate) fn with_rule<W: WithRule>(fold: Fold, dtype: DType, work: W) -> Result<W::Output> {
    let is_wide = dtype.size() == 8;
    Ok(match (fold, dtype) {
        (Fold::Sum, DType::F32) => work.call_with_sum::<f32>(),
        (Fold::Sum, DType::F64) => work.call_with_sum::<f64>(),
        (Fold::Sum, DType::I64 | DType::U64) => work.call_with_sum::<u64>(),
        (Fold::Sum, DType::CF32) => work.call(Sum::<Complex<f32>>::default()),
        (Fold::Sum, DType::CF64) => work.call(Sum::<Complex<f64>>::default()),
        (Fold::Product, DType::F64) => work.call(Product::<f64>::default()),
        (Fold::Product, DType::I64 | DType::U64) => work.call(Product::<u64>::default()),
        (Fold::Product, DType::CF64) => work.call(Product::<Complex<f64>>::default()),
        (Fold::Min | Fold::Max, _) if is_wide => work.call(Extreme::<u64>::new(fold, dtype)),
        (Fold::Min | Fold::Max, _) => work.call(Extreme::<u32>::new(fold, dtype)),
        (Fold::ArgMin | Fold::ArgMax, _) if is_wide => work.call(Winner(Extreme::<u64>::new(fold, dtype))),
        (Fold::ArgMin | Fold::ArgMax, _) => work.call(Winner(Extreme::<u32>::new(fold, dtype))),
        (Fold::Squares, DType::F32) => work.call(Squares::<f32>::default()),
        (Fold::Squares, DType::F64) => work.call(Squares::<f64>::default()),
        (Fold::Sum | Fold::Product | Fold::Squares | Fold::Moments, _) => return Err(unsupported(fold, dtype)),
    })
}

pub(crate) fn run(backend: &CpuBackend, job: &Reduce<'_>) -> Result<()> {
    let (simd, dtype, space) = (backend.simd, job.terms.dtype(), Space::new(&job.terms)?);
    let work = Work { workers: &backend.workers, ledger: &backend.ledger, simd, job, space: &space };
    if job.fold == Fold::Moments {
        return if dtype == DType::F32 { statistics::<f32>(work) } else { statistics::<f64>(work) };
    }
    let (evaluation, address) = (&job.finish.evaluation, job.finish.destination.address());
    let destination = Strided { address, size: evaluation.dtype().size(), strides: job.finish.strides.into() };
    let results = Space::new(evaluation)?;
    let plan = &BlockPlan::new(simd, evaluation, &results, Blocking::Stored { destination: None })?;
    with_rule(job.fold, dtype, (work, &Finish { plan, destination }))?
}

impl WithRule for (Work<'_>, &Finish<'_>) {
    type Output = Result<()>;

    fn call<R: LaneRule>(self, rule: R) -> Result<()> {
        let (work, finish) = self;
        if !work.job.segments.is_empty() {
            return ragged::run(work, rule, finish);
        }
        if let Some(total) = along::fold_long_row(work, (rule, extend_with_leaves))? {
            let mut writer = Writer::new(rule, work.simd, Sink::Finish(finish));
            writer.totals.push(total);
            // SAFETY: this is the only row.
            unsafe { writer.put(0, 1) };
            return Ok(());
        }
        by_leaves(work, rule, finish, &|sink| match down::lies_across(work.space, work.job.kept) {
            true => down::run(work, rule, sink),
            false => along::run(work, (rule, short::extend_with_rows), sink),
        })
    }

    fn call_with_sum<T: Arithmetic + 'static>(self) -> Result<()> {
        match products::Matrix::<T>::of(self.0) {
            Some(matrix) => by_leaves(self.0, Sum::<T>::default(), self.1, &|sink| {
                matrix.run(self.0, sink);
                Ok(())
            }),
            None => self.call(Sum::<T>::default()),
        }
    }
}

/// Has `fold_leaves` give the total of each leaf of each row, and finishes the rows.
fn by_leaves<R: Rule>(
    work: Work<'_>,
    rule: R,
    finish: &Finish<'_>,
    fold_leaves: &dyn Fn(Sink<'_>) -> Result<()>,
) -> Result<()> {
    let [rows, len] = work.job.extent();
    if len <= LEAF {
        return fold_leaves(Sink::Finish(finish));
    }
    with_totals::<R>(work, fold_leaves, &|totals| {
        let leaves = len.div_ceil(LEAF);
        work.workers.split(rows, 64 * leaves, &|rows| {
            let mut writer = Writer::new(rule, work.simd, Sink::Finish(finish));
            for row in rows {
                writer.totals.push(rule.merge_all(&totals[row * leaves..][..leaves]));
                // SAFETY: each row is in one task.
                unsafe { writer.put(row, 1) };
            }
        });
    })
}

fn with_totals<R: Rule>(
    work: Work<'_>,
    fold_leaves: &dyn Fn(Sink<'_>) -> Result<()>,
    read: &dyn Fn(&[R::Total]),
) -> Result<()> {
    let [rows, len] = work.job.extent();
    let count = rows * len.div_ceil(LEAF);
    let memory = room_for::<R::Total>(work.ledger, count)?;
    fold_leaves(Sink::Memory(memory.address()))?;
    // SAFETY: every leaf's total has been written.
    read(unsafe { std::slice::from_raw_parts(memory.address() as *const R::Total, count) });
    Ok(())
}

fn statistics<T: Component + Into<f64>>(work: Work<'_>) -> Result<()> {
    let (rule, destination) = (Statistics::<T>::default(), work.job.finish.destination.address());
    // SAFETY: for this fold the destination has room for all the moments.
    let store = |moments| unsafe { (destination as *mut Moments).write(moments) };
    match along::fold_long_row(work, (rule, extend_with_leaves))? {
        Some(moments) => store(moments),
        None => {
            let fold_leaves = &|sink: Sink<'_>| along::run(work, (rule, extend_with_leaves), sink);
            with_totals::<Statistics<T>>(work, fold_leaves, &|totals| store(rule.merge_all(totals)))?;
        }
    }
    Ok(())
}
