//! Storing an expression's value at every position.

use twinpath_core::Result;
use twinpath_core::backend::{Evaluation, Map, Source};

use crate::CpuBackend;
use crate::block::{BlockPlan, Blocking, Evaluator, InputKind, Space};
use crate::memory::UncachedWrites;
use crate::strided::Strided;

/// Tasks start at multiples of this many positions, which keeps their blocks as well aligned as the arrays.
const GRAIN: usize = 1024;

/// The most positions in a tile.
const TILE: usize = 64 * 64;

pub(crate) fn run(backend: &CpuBackend, job: &Map<'_>) -> Result<()> {
    let evaluation = &job.evaluation;
    if let ([_], [input]) = (evaluation.steps, evaluation.inputs)
        && matches!(input.source, Source::Destination(_))
    {
        return Ok(());
    }
    let (address, size) = (job.destination.address(), evaluation.dtype().size());
    let destination = Strided { address, size, strides: job.strides.into() };
    let space = Space::new(evaluation)?;
    match space.transposed_axis() {
        Some(axis) if space.positions() > TILE => store_tiled(backend, evaluation, &space, &destination, axis),
        _ => {
            // The cache holds a destination that is also an input, and a new page that the system has just cleared.
            let is_cached = job.is_fresh || space.inputs.iter().any(|input| input.kind == InputKind::Destination);
            store(backend, evaluation, &space, &destination, None, is_cached)
        }
    }
}

/// Goes tile by tile over `axis` and the last axis, so that whole cache lines are used along both.
fn store_tiled(
    backend: &CpuBackend,
    evaluation: &Evaluation<'_>,
    space: &Space,
    destination: &Strided,
    axis: usize,
) -> Result<()> {
    let last = space.shape.len() - 1;
    let (rows, columns) = (space.shape[axis], space.shape[last]);
    // A short side leaves the other more room.
    let side = |other: usize| TILE / other.min(TILE.isqrt()).next_power_of_two();
    for down in Cut::of(axis, rows, side(columns)) {
        for across in Cut::of(last, columns, side(rows)) {
            let kept = || (0..last).filter(|&other| other != axis);
            let retile = |layout: &Strided| {
                let [row, column] = [down, across].map(|cut| layout.strides[cut.axis]);
                let address = layout.at(down.start as isize * row + across.start as isize * column) as usize;
                let tiled =
                    [row.wrapping_mul(down.side as isize), column.wrapping_mul(across.side as isize), row, column];
                Strided {
                    address,
                    size: layout.size,
                    strides: kept().map(|axis| layout.strides[axis]).chain(tiled).collect(),
                }
            };
            let mut tiled = space.clone();
            let tiles = [down.count, across.count, down.side, across.side];
            tiled.shape = kept().map(|axis| space.shape[axis]).chain(tiles).collect();
            tiled.inputs.iter_mut().for_each(|input| input.layout = retile(&input.layout));
            store(backend, evaluation, &tiled, &retile(destination), Some(down.side * across.side), true)?;
        }
    }
    Ok(())
}

/// Equal tiles along an axis.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    start: usize,
    count: usize,
    side: usize,
}

impl Cut {
    /// The whole tiles, and the smaller one that is left.
    fn of(axis: usize, len: usize, side: usize) -> impl Iterator<Item = Self> {
        let whole = Self { axis, start: 0, count: len / side, side };
        let rest = Self { axis, start: whole.count * side, count: 1, side: len % side };
        [whole, rest].into_iter().filter(|cut| cut.count > 0 && cut.side > 0)
    }
}

fn store(
    backend: &CpuBackend,
    evaluation: &Evaluation<'_>,
    space: &Space,
    destination: &Strided,
    tile: Option<usize>,
    uses_cache: bool,
) -> Result<()> {
    let (positions, grain) = (space.positions(), tile.unwrap_or(GRAIN));
    let bypasses_cache =
        !uses_cache && UncachedWrites::pay_for(positions * destination.size) && destination.is_packed(&space.shape);
    let blocking =
        tile.map_or(Blocking::Stored { destination: Some(destination).filter(|_| !bypasses_cache) }, Blocking::Fixed);
    let plan = BlockPlan::new(backend.simd, evaluation, space, blocking)?;
    backend.workers.split(positions.div_ceil(grain), grain * (plan.cost() + destination.size), &|grains| {
        let (mut evaluator, uncached) = (Evaluator::new(&plan), bypasses_cache.then(UncachedWrites::begin));
        for block in plan.blocks(grains.start * grain..positions.min(grains.end * grain)) {
            let (out, bytes) = (destination.at(block.start as isize), block.len() * destination.size);
            // SAFETY: the core holds the destination exclusively, and each of its elements is in one block only.
            unsafe {
                match &uncached {
                    Some(uncached) => uncached.copy(evaluator.compute(block.into()), out, bytes),
                    None => evaluator.store(block.into(), destination),
                }
            }
        }
    });
    Ok(())
}
