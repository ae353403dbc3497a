//! What both ways of sorting take.

use twinpath_core::backend::{Place, Ranking, Sort};
use twinpath_core::{Integer, cast};

/// About the time that an element takes, in bytes of memory traffic.
pub(super) const ELEMENT_COST: usize = 64;

#[inline(always)]
pub(super) fn rank<B: Integer>(ranking: &Ranking, bits: B) -> u64 {
    match size_of::<B>() {
        1 => ranking.rank::<1>(cast(bits)),
        2 => ranking.rank::<2>(cast(bits)),
        4 => ranking.rank::<4>(cast(bits)),
        _ => ranking.rank::<8>(cast(bits)),
    }
}

/// The bits that have a rank. Of the zeros it gives +0, and of the NaNs the greatest.
#[inline(always)]
pub(super) fn unranked<B: Integer>(ranking: &Ranking, rank: u64) -> B {
    let (sign, rising) = (1 << (8 * size_of::<B>() - 1), rank ^ ranking.flip);
    cast(match ranking.infinity {
        None => rising,
        Some(_) => std::hint::select_unpredictable(rising >= sign, rising ^ sign, rising.wrapping_neg()),
    })
}

/// One row's part of a job.
pub(super) struct Row<'a, B> {
    pub(super) job: &'a Sort<'a>,
    pub(super) number: usize,
    pub(super) source: &'a [B],
}

impl<B> Row<'_, B> {
    /// Where its first value goes, and its first index.
    pub(super) fn result_addresses(&self) -> [Option<usize>; 2] {
        let start = |place: Option<Place<'_>>, size: usize| Some(place?.address() + self.number * self.job.kept * size);
        [start(self.job.values, size_of::<B>()), start(self.job.indices, size_of::<i64>())]
    }
}
