//! Rows whose terms run across their memory, as in the sum of a transposed matrix. A line is the positions that share
//! the indices up to the axis along which memory runs.
//!
//! One leaf at a time, that would use one element of each cache line. So a thread turns a band of lines, tile by
//! tile, and folds the leaves that start in it while it is in the cache. Long lines go a window at a time.

use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;

use super::rule::Rule;
use super::totals::{Sink, Writer, extend_with_leaves};
use super::work::Work;
use crate::block::{BlockPlan, Blocking, Evaluator};
use crate::memory::{CACHE_LINE, Scratch};
use crate::strided::{Tile, copy_grid};
use crate::workers::pieces;

/// The lines in a band, unless they are so short that more fit in `BAND_BYTES`.
const BAND: usize = 48;
const BAND_BYTES: usize = 64 << 10;

/// The most columns in which a band's leaves start. The last of them runs on for up to a leaf.
const WINDOW: usize = 4 * LEAF;

const TILE: usize = 2048;

/// Shorter lines are gathered well enough a leaf at a time.
const SHORTEST_LINE: usize = 16;

/// The folded axis along which the largest input's memory runs, if it is worth turning.
pub(super) fn axis(work: Work<'_>) -> Option<usize> {
    let (shape, strides) = (&work.space.shape, &work.space.largest()?.strides);
    let stride = |&axis: &usize| strides[axis].unsigned_abs();
    let axis = (work.job.kept..shape.len()).rev().filter(|axis| stride(axis) > 0).min_by_key(stride)?;
    let line: usize = shape[axis + 1..].iter().product();
    (line >= SHORTEST_LINE && stride(&axis) < stride(&(shape.len() - 1)) && work.space.positions() > LEAF)
        .then_some(axis)
}

pub(super) fn run<R: Rule>(work: Work<'_>, axis: usize, rule: R, sink: Sink<'_>) -> Result<()> {
    let (len, size, [lines, line]) = (work.job.extent()[1], size_of::<R::Value>(), work.job.terms.extent(axis + 1));
    let plan =
        &BlockPlan::new(work.simd, &work.job.terms, work.space, Blocking::Tiles { most: TILE, line_axes: axis + 1 })?;
    // Whole lines follow each other in the scratch, so a leaf runs on into the next. A window holds its own overrun.
    let (window, is_whole) = (line.min(WINDOW), line <= WINDOW);
    let (pitch, overrun) =
        if is_whole { (line, LEAF.min(len).div_ceil(line)) } else { (WINDOW + LEAF + CACHE_LINE / size, 0) };
    let band = (BAND_BYTES / size / pitch).max(BAND - overrun.min(BAND / 2));
    let (bands, windows) = (lines.div_ceil(band), line.div_ceil(window));
    work.workers.split(bands * windows, band * window * (plan.cost() + 2 * size), &|numbers| {
        let (mut evaluator, mut writer) = (Evaluator::new(plan), Writer::new(rule, work.simd, sink));
        let mut scratch = Scratch::default();
        let values = scratch.room((band + overrun).min(lines) * pitch * size).cast::<R::Value>();
        for number in numbers {
            let (first, column) = (number % bands * band, number / bands * window);
            let (own_end, end) = (lines.min(first + band), line.min(column + window));
            let reach = if is_whole { line } else { end + LEAF };
            // Columns past a line's end are the first of the next.
            for (wraps, columns) in [(0, column..reach.min(line)), (1, line..reach)] {
                let height = (own_end + overrun + wraps).min(lines) - first - wraps;
                for part in pieces(0..height, 64) {
                    let tile = |columns: std::ops::Range<usize>| {
                        let start = (first + part.start) * line + columns.start;
                        Tile { start, len: columns.len(), lines: part.len(), axis, pitch: line }
                    };
                    let mut tiles = pieces(columns.clone(), (TILE / part.len()).max(8) / 8 * 8).peekable();
                    while let Some(columns) = tiles.next() {
                        tiles.peek().into_iter().for_each(|next| work.space.prefetch(&tile(next.clone())));
                        // SAFETY: the tile is the plan's, and the scratch has room for it there.
                        unsafe {
                            let to =
                                (values.add(part.start * pitch + columns.start - column).cast(), [pitch as isize, 1]);
                            let from = (evaluator.compute(tile(columns.clone())), [columns.len() as isize, 1]);
                            copy_grid(work.simd, size, [part.len(), columns.len()], to, from);
                        }
                    }
                }
            }
            for own in first..own_end {
                let (row, origin) = (own * line / len, own * line % len);
                for start in ((origin + column).next_multiple_of(LEAF)..origin + end).step_by(LEAF) {
                    // SAFETY: the leaf was just written, and it starts in this band and window alone.
                    unsafe {
                        let place = values.add((own - first) * pitch + start - origin - column);
                        let leaf = std::slice::from_raw_parts(place, LEAF.min(len - start));
                        extend_with_leaves((rule, work.simd), &mut writer.totals, leaf, leaf.len(), start);
                        writer.put(row * len.div_ceil(LEAF) + start / LEAF, 1);
                    }
                }
            }
        }
    });
    Ok(())
}
