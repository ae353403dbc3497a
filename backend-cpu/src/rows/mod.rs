//! Programs that fold their own rows. A thread takes a batch of rows through every stage while it is in the cache.

mod folds;
mod stages;

use std::ops::Range;

use twinpath_core::Result;
use twinpath_core::backend::order::LEAF;
use twinpath_core::backend::{MapRows, Op, Step};

use self::folds::{Batch, Folder, NewFolder};
use self::stages::{Change, Stages};
use crate::CpuBackend;
use crate::block::{BlockPlan, Blocking, Evaluator, InputKind, Part, Space};
use crate::memory::{STREAMING_BYTES, Scratch};
use crate::reduce::{lies_across, with_rule};
use crate::simd::Simd;
use crate::strided::{Strided, Tile, copy_grid};
use crate::workers::{Workers, pieces};

/// The positions that a stage computes at a time.
const BLOCK: usize = 1024;

/// The most bytes that the stages of a batch may keep, which should stay in the L2 or L3 cache.
const MOST_BYTES: usize = 4 << 20;

/// Longer rows that run along memory are not worth turning to lie side by side.
const LONGEST_TURNED: usize = 20;

/// The rows that fill the widest vector.
const VECTOR: usize = 16;

/// How a job is cut, and what all its tasks share.
struct Program<'a> {
    simd: Simd,
    steps: &'a [Step],
    stages: Stages,
    /// For each step that ends a stage and is no fold.
    plans: Vec<Option<BlockPlan<'a>>>,
    space: &'a Space,
    /// Over `space`, or over the rows alone if there is a result for each.
    destination: Strided,
    extent: [usize; 2],
    line_axes: usize,
    /// Whether a line is one term of every row, and not one row.
    is_by_lines: bool,
    batch: usize,
    streams: bool,
}

/// Whether a line is to be a term of every row, and the rows in a batch.
fn batches(job: &MapRows<'_>, space: &Space) -> (bool, usize) {
    let [rows, len] = job.extent();
    let is_across = lies_across(space, job.kept);
    let is_by_lines = is_across || (len <= LONGEST_TURNED && rows >= VECTOR);
    let batch = match is_by_lines {
        true => (BLOCK / len / VECTOR).max(if is_across { 4 } else { 1 }) * VECTOR,
        false => (BLOCK / len).max(1),
    };
    (is_by_lines, batch.min(rows))
}

pub(crate) fn fit(workers: &Workers, job: &MapRows<'_>) -> bool {
    let Ok(space) = Space::new(&job.map.evaluation) else { return false };
    let (stages, steps, [rows, len]) = (Stages::of(job), job.map.evaluation.steps, job.extent());
    let (is_by_lines, batch) = batches(job, &space);
    let kept_steps = (0..steps.len()).filter(|&step| stages.is_end[step] && stages.changes[step] == Change::ByPosition);
    let bytes = (batch * len).saturating_mul(kept_steps.map(|step| steps[step].dtype.size()).sum());
    // With few long rows, separate passes keep more threads busy.
    let tasks = workers.tasks((rows * len).saturating_mul(8));
    let idles = tasks > 1 && rows.div_ceil(batch) < tasks.min(workers.threads()) / 2;
    bytes <= MOST_BYTES && !idles && !(is_by_lines && len > LEAF)
}

pub(crate) fn run(backend: &CpuBackend, job: &MapRows<'_>) -> Result<()> {
    let (evaluation, kept, [rows, len]) = (&job.map.evaluation, job.kept, job.extent());
    let (stages, steps, mut space) = (Stages::of(job), evaluation.steps, Space::new(evaluation)?);
    let (is_by_lines, batch) = batches(job, &space);
    let mut row_space = space.clone();
    row_space.shape.truncate(kept);
    row_space.inputs.iter_mut().for_each(|input| input.layout.strides.truncate(kept));
    let (address, size) = (job.map.destination.address(), evaluation.dtype().size());
    let mut destination = Strided { address, size, strides: job.map.strides.into() };
    if stages.changes[steps.len() - 1] != Change::ByPosition {
        destination.strides.truncate(kept);
    } else if is_by_lines {
        destination.strides.rotate_left(kept);
    }
    let line_axes = if is_by_lines { space.shape.len() - kept } else { kept };
    space = space.rotated(if is_by_lines { kept } else { 0 });
    let mut plans = Vec::new();
    for (root, step) in steps.iter().enumerate() {
        let (space, blocking) = match (step.op, stages.changes[root]) {
            (Op::Fold(fold, terms), _) => {
                with_rule(fold, steps[usize::from(terms)].dtype, NewFolder)?;
                (None, Blocking::Folded)
            }
            (_, Change::ByPosition) => (Some(&space), Blocking::Tiles { most: BLOCK, line_axes }),
            _ => (Some(&row_space), Blocking::Tiles { most: batch, line_axes: kept }),
        };
        let plan = |space| {
            BlockPlan::of_part(backend.simd, evaluation, space, blocking, Part { root, is_given: &stages.is_end })
        };
        plans.push(space.filter(|_| stages.is_end[root]).map(plan).transpose()?);
    }
    let (cost, streams) =
        (plans.iter().flatten().map(BlockPlan::cost).max().unwrap_or(1), rows * len >= STREAMING_BYTES / 8);
    let (simd, space, extent) = (backend.simd, &space, [rows, len]);
    let program =
        Program { simd, steps, stages, plans, space, destination, extent, line_axes, is_by_lines, batch, streams };
    backend.workers.split(rows.div_ceil(batch), batch * len * (cost + size), &|batches| {
        let mut task = Task::new(&program);
        // SAFETY: each row is in one batch.
        pieces(batches.start * batch..rows.min(batches.end * batch), batch).for_each(|rows| unsafe { task.run(rows) });
    });
    Ok(())
}

impl Program<'_> {
    /// All positions of some rows.
    fn tile(&self, rows: &Range<usize>) -> Tile {
        let ([all_rows, len], axis) = (self.extent, self.line_axes - 1);
        match self.is_by_lines {
            true => Tile { start: rows.start, len: rows.len(), lines: len, axis, pitch: all_rows },
            false => Tile { start: rows.start * len, len, lines: rows.len(), axis, pitch: len },
        }
    }
}

/// Cuts a tile into blocks, each with the number of positions before it. Only a single line is cut along its length.
fn blocks(tile: Tile) -> impl Iterator<Item = (usize, Tile)> {
    let (lines, len) = ((BLOCK / tile.len).max(1), tile.len.min(BLOCK));
    pieces(0..tile.lines, lines).flat_map(move |lines| {
        pieces(0..tile.len, len).map(move |part| {
            let start = tile.start + lines.start * tile.pitch + part.start;
            (lines.start * tile.len + part.start, Tile { start, len: part.len(), lines: lines.len(), ..tile })
        })
    })
}

enum Runner<'a> {
    Fold(Box<dyn Folder>, usize),
    Evaluate(Box<Evaluator<'a>>),
}

/// One thread's state of a stage.
struct Stage<'a> {
    step: usize,
    runner: Runner<'a>,
    memory: Scratch,
}

/// Where a finished stage's values are for this batch.
#[derive(Default)]
struct Kept {
    address: usize,
    /// A block of values by row, each repeated at the positions of its row.
    spread: usize,
    spread_memory: Scratch,
}

struct Task<'a> {
    program: &'a Program<'a>,
    stages: Vec<Stage<'a>>,
    kept: Vec<Kept>,
}

impl<'a> Task<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        let Program { steps, plans, .. } = program;
        let stage = |step: usize| {
            let runner = match steps[step].op {
                Op::Fold(fold, terms) => {
                    Runner::Fold(with_rule(fold, steps[usize::from(terms)].dtype, NewFolder).ok()?, terms.into())
                }
                _ => Runner::Evaluate(Box::new(Evaluator::new(plans[step].as_ref()?))),
            };
            Some(Stage { step, runner, memory: Scratch::default() })
        };
        let stages = (0..steps.len()).filter_map(stage).collect();
        Self { program, stages, kept: steps.iter().map(|_| Kept::default()).collect() }
    }

    /// # Safety
    ///
    /// Nothing else touches these rows of the destination.
    unsafe fn run(&mut self, rows: Range<usize>) {
        let &Program { simd, steps, ref stages, space, ref destination, extent, is_by_lines, .. } = self.program;
        let (tile, len) = (self.program.tile(&rows), extent[1]);
        let next = rows.end..extent[0].min(rows.end + self.program.batch);
        // The next batch is fetched while the first stage that has to compute does so.
        let mut ahead = (self.program.streams && !next.is_empty()).then(|| blocks(self.program.tile(&next)));
        for index in 0..self.stages.len() {
            let (earlier, [Stage { step, runner, memory }, ..]) = self.stages.split_at_mut(index) else { break };
            let (step, size, is_last) = (*step, steps[*step].dtype.size(), *step == steps.len() - 1);
            let (kept, by_position) = (&self.kept, stages.changes[step] == Change::ByPosition);
            let in_place = match steps[step].op {
                Op::Input(input) if by_position => Some(&space.inputs[usize::from(input)]),
                _ => None,
            };
            let in_place = in_place.filter(|input| input.kind == InputKind::Array && !is_last);
            // SAFETY: each stage is given the values that earlier ones kept for the same positions, and writes to
            // memory of its own or to the caller's rows. No stage reads the destination in place.
            let address = unsafe {
                match (runner, in_place.and_then(|input| input.layout.packed(&space.shape, &tile))) {
                    (_, Some(address)) => address.cast_const(),
                    (Runner::Fold(folder, terms), _) => {
                        let values = kept[*terms].address as *const u8;
                        let totals = folder.fold(simd, Batch { values, rows: rows.len(), len, is_by_lines });
                        if is_last {
                            let shape = &space.shape[if is_by_lines { self.program.line_axes } else { 0 }..];
                            destination.scatter(
                                simd,
                                &shape[..destination.strides.len()],
                                &rows.clone().into(),
                                totals,
                            );
                        }
                        totals
                    }
                    (Runner::Evaluate(evaluator), _) => {
                        let whole = if by_position { tile } else { rows.clone().into() };
                        let out = memory.room(if is_last { 0 } else { whole.positions() * size });
                        for (skipped, block) in blocks(whole) {
                            for &Stage { step: given, .. } in &*earlier {
                                let address = match by_position && stages.changes[given] != Change::ByPosition {
                                    true => kept[given].spread,
                                    false => kept[given].address + skipped * steps[given].dtype.size(),
                                };
                                evaluator.give(given, address as *const u8);
                            }
                            if let Some((_, block)) = ahead.as_mut().filter(|_| by_position).and_then(Iterator::next) {
                                space.prefetch(&block);
                            }
                            match is_last {
                                true => evaluator.store(block, destination),
                                false => evaluator.write(block, out.add(skipped * size)),
                            }
                        }
                        out
                    }
                }
            };
            let kept = &mut self.kept[step];
            kept.address = address.expose_provenance();
            if !by_position && stages.is_read_by_position[step] {
                let (_, Tile { lines, len, .. }) = blocks(tile).next().expect("a batch has positions");
                let spread = kept.spread_memory.room(lines * len * size);
                let strides = if is_by_lines { [0, 1] } else { [1, 0] };
                // SAFETY: a block is part of one row, or has a line or a place in each line for every row.
                unsafe { copy_grid(simd, size, [lines, len], (spread, [len as isize, 1]), (address, strides)) };
                kept.spread = spread.expose_provenance();
            }
        }
    }
}
