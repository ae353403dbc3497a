//! A reduction, with the means to run it.

use twinpath_core::Result;
use twinpath_core::backend::{MemoryLedger, Reduce};

use crate::block::{BlockPlan, Blocking, Space};
use crate::simd::Simd;
use crate::workers::Workers;

#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub(super) workers: &'a Workers,
    pub(super) ledger: &'a MemoryLedger,
    pub(super) simd: Simd,
    pub(super) job: &'a Reduce<'a>,
    /// The positions of the terms.
    pub(super) space: &'a Space,
}

impl<'a> Work<'a> {
    /// The plan for ranges of the terms.
    pub(super) fn plan(&self) -> Result<BlockPlan<'a>> {
        BlockPlan::new(self.simd, &self.job.terms, self.space, Blocking::Folded)
    }
}
