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

/// One row's part of a job.
pub(super) struct Row<'a, B> {
    pub(super) job: &'a Sort<'a>,
    pub(super) number: usize,
    pub(super) source: &'a [B],
}

impl<B> Row<'_, B> {
    /// Where its first result goes in an array of them.
    pub(super) fn start_in<T>(&self, place: Option<Place<'_>>) -> Option<*mut T> {
        place.map(|place| (place.address() as *mut T).wrapping_add(self.number * self.job.kept))
    }
}
