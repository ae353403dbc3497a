//! What the launches of all the kernels over `fold.cuh` share.

use twinpath_core::Result;
use twinpath_core::backend::order::{LEAF, Moments};
use twinpath_core::backend::{Fold, Reduce};

use crate::expression::{Expression, Words, fold_name};
use crate::kernel::{Kernel, KernelFile};

/// One level of the leaves of a reduction.
pub(super) struct Level<'a> {
    pub(super) job: &'a Reduce<'a>,
    pub(super) depth: usize,
    /// Ragged leaves count as rows.
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// The addresses of the totals that it reads and of those that it leaves.
    pub(super) earlier: Option<usize>,
    totals: Option<usize>,
}

impl<'a> Level<'a> {
    pub(super) fn new(job: &'a Reduce<'a>, depth: usize, scratch: &[usize]) -> Self {
        let [rows, len] = job.segments.get(depth).map_or(job.extent(), |level| [level.leaves, 1]);
        let columns = (0..depth).fold(len, |terms, _| terms.div_ceil(LEAF));
        let earlier = depth.checked_sub(1).map(|before| scratch[before]);
        Self { job, depth, rows, columns, earlier, totals: scratch.get(depth).copied() }
    }

    /// The leaves in a row.
    pub(super) fn leaves(&self) -> usize {
        self.columns.div_ceil(LEAF)
    }

    pub(super) fn rounds(&self) -> bool {
        self.job.fold.rounds(self.job.terms.dtype())
    }

    pub(super) fn terms(&self, packs_are_of_rows: bool) -> Result<Expression<'a>> {
        Ok(Expression::new(&self.job.terms, None)?.in_rows(self.job.kept, packs_are_of_rows))
    }

    /// A kernel and its words, of which `own` follow those that all have. The first level has `terms`, in packs.
    pub(super) fn kernel(
        &self,
        file: KernelFile,
        own: &[usize],
        terms: Option<(Expression<'_>, usize)>,
    ) -> Result<(Kernel, Words)> {
        let (mut words, Reduce { finish, fold, .. }) = (Words::new(), self.job);
        let shared = [self.totals.unwrap_or(0), self.rows, self.columns, self.leaves()];
        shared.iter().chain(own).for_each(|&word| words.push(word as u64));
        let mut kernel = match terms {
            Some((terms, width)) => Kernel::evaluating(file, terms.pass(width, &mut words)),
            None => Kernel::new(file),
        };
        if self.totals.is_none() {
            let finish = Expression::new(&finish.evaluation, Some((finish.destination.address(), finish.strides)))?;
            kernel.finish_with(finish.pass(1, &mut words));
        }
        if self.depth > 0 {
            kernel.alias("Term", self.job.terms.dtype());
        }
        kernel
            .start_early()
            .define("FOLD", fold_name(*fold))
            .flag("FIRST_LEVEL", self.depth == 0)
            .flag("LAST_LEVEL", self.totals.is_none());
        Ok((kernel, words))
    }
}

/// The sizes of a `Lane` and of a `Total` in `rules.cuh`.
pub(crate) fn rule_sizes(fold: Fold, term: usize) -> [usize; 2] {
    match fold {
        Fold::Sum | Fold::Product | Fold::Min | Fold::Max => [term; 2],
        Fold::ArgMin | Fold::ArgMax => [2 * term, 16],
        Fold::Squares => [16, 24],
        Fold::Moments => [size_of::<Moments>(); 2],
    }
}

pub(super) fn lane_size(job: &Reduce<'_>) -> usize {
    rule_sizes(job.fold, job.terms.dtype().size())[0]
}

pub(super) fn total_size(job: &Reduce<'_>) -> usize {
    rule_sizes(job.fold, job.terms.dtype().size())[1]
}
