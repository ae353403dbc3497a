//! Plans the launches of a reduction, one for each level of leaves.

mod level;
mod runs;
mod tiles;
mod turned;

use twinpath_core::Result;
use twinpath_core::backend::Reduce;

pub(crate) use self::level::rule_sizes;
use self::level::{Level, total_size};
pub(crate) use self::tiles::largest;
use crate::kernel::Launch;

/// For each level but the last, the bytes of the totals that it leaves for the next.
pub fn scratch_bytes(job: &Reduce<'_>) -> impl Iterator<Item = usize> {
    job.partial_totals().map(|totals| totals.saturating_mul(total_size(job)))
}

/// The launch for one level, given the addresses of the [scratch](scratch_bytes) of all.
pub fn plan(job: &Reduce<'_>, depth: usize, scratch: &[usize]) -> Result<Launch> {
    let level = Level::new(job, depth, scratch);
    if depth > 0 || !job.segments.is_empty() { runs::plan(&level) } else { tiles::plan(&level) }
}
