//! Rows that lie across memory: many side by side, in panels.

use twinpath_core::Result;
use twinpath_core::backend::order::{LANES, LEAF};

use super::panel::{Panel, group_len};
use super::rule::LaneRule;
use super::totals::{Sink, Writer};
use super::work::Work;
use crate::block::{BlockPlan, Blocking, Evaluator, Space};
use crate::memory::STREAMING_BYTES;
use crate::strided::Tile;

/// The rows that fill the widest vector.
const VECTOR: usize = 16;

/// With fewer terms in a group, a panel is not held to the last kept axis.
const FEWEST_IN_A_GROUP: usize = 256;

/// Whether the largest input's neighbours in memory belong to different rows.
pub(crate) fn lies_across(space: &Space, kept: usize) -> bool {
    let Some(strides) = space.largest().map(|layout| &layout.strides) else { return false };
    let finest = strides[kept..].iter().map(|stride| stride.unsigned_abs()).filter(|&stride| stride > 0).min();
    space.shape[kept - 1] > 1 && (1..finest.unwrap_or(usize::MAX)).contains(&strides[kept - 1].unsigned_abs())
}

pub(super) fn run<R: LaneRule>(work: Work<'_>, rule: R, sink: Sink<'_>) -> Result<()> {
    let ([rows, len], kept, most) = (work.job.extent(), work.job.kept, group_len::<R>());
    let (leaves, inner) = (len.div_ceil(LEAF), work.space.shape[kept - 1]);
    // Panels are cut from each run of rows, so that a line of one is contiguous.
    let run = if inner * len.min(LANES) >= FEWEST_IN_A_GROUP { inner } else { rows };
    let widest = if inner >= VECTOR { most } else { (most / len.min(LANES) / VECTOR).max(1) * VECTOR };
    let tasks = work.workers.tasks(rows.saturating_mul(len).saturating_mul(size_of::<R::Value>()));
    let wanted = if tasks > 1 { work.workers.threads().div_ceil(rows / run * leaves) } else { 1 };
    let width = run.div_ceil(run.div_ceil(widest).next_multiple_of(wanted)).next_multiple_of(VECTOR).min(run);

    let (space, line_axes) = (&work.space.clone().rotated(kept), work.space.shape.len() - kept);
    let plan =
        &BlockPlan::new(work.simd, &work.job.terms, space, Blocking::Tiles { most: most.max(width), line_axes })?;
    let (per_run, streams) = (run.div_ceil(width), space.positions() >= STREAMING_BYTES / size_of::<R::Value>());
    let panels = rows / run * per_run;
    work.workers.split(panels * leaves, width * len.min(LEAF) * (plan.cost() + size_of::<R::Value>()), &|numbers| {
        let (mut evaluator, mut writer) = (Evaluator::new(plan), Writer::new(rule, work.simd, sink));
        let mut panel = Panel::new();
        for number in numbers {
            let (leaf, index) = (number / panels, number % panels);
            let (row, left) = (index / per_run * run + index % per_run * width, run - index % per_run * width);
            let (terms, count) = (leaf * LEAF..len.min((leaf + 1) * LEAF), width.min(left));
            let tile = |row: usize, lines: std::ops::Range<usize>| Tile {
                start: (leaf * LEAF + lines.start) * rows + row,
                len: count,
                lines: lines.len(),
                axis: line_axes - 1,
                pitch: rows,
            };
            // SAFETY: the tiles are the plan's, the rule was chosen for their type, and each panel is in one task.
            unsafe {
                let fetch = &mut |lines: std::ops::Range<usize>, next: Option<_>| {
                    let next = match next {
                        Some(next) => Some(tile(row, next)),
                        None => (row + 2 * count <= rows).then(|| tile(row + count, 0..lines.len())),
                    };
                    let values = evaluator.compute(tile(row, lines));
                    (values, next.filter(|_| streams).map(|next| space.begin_prefetch(&next)).unwrap_or_default())
                };
                panel.fold((rule, work.simd), count, terms, fetch, &mut writer.totals);
                writer.put(row * leaves + leaf, leaves);
            }
        }
    });
    Ok(())
}
