//! Storing an expression's value at every position.

use twinpath_core::Result;
use twinpath_core::backend::{Map, Source};

use crate::CpuBackend;
use crate::block::{Evaluator, Plan, Space};
use crate::strided::Strided;

/// Tasks start at multiples of this many positions, which keeps their blocks as well aligned as the arrays.
const GRAIN: usize = 1024;

pub(crate) fn run(backend: &CpuBackend, job: &Map<'_>) -> Result<()> {
    let evaluation = &job.evaluation;
    if let ([_], [input]) = (evaluation.steps, evaluation.inputs)
        && matches!(input.source, Source::Destination(_))
    {
        return Ok(());
    }
    let (address, size) = (job.destination.address(), evaluation.dtype().size());
    let destination = Strided { address, size, strides: job.strides.into() };
    store(backend, job, &Space::new(evaluation)?, &destination, None)
}

fn store(
    backend: &CpuBackend,
    job: &Map<'_>,
    space: &Space,
    destination: &Strided,
    block: Option<usize>,
) -> Result<()> {
    let plan = Plan::new(backend.simd, &job.evaluation, space, block)?;
    let positions = space.positions();
    backend.workers.split(positions.div_ceil(GRAIN), GRAIN * (plan.cost() + destination.size), &|grains| {
        let mut evaluator = Evaluator::new(&plan);
        for block in plan.blocks(grains.start * GRAIN..positions.min(grains.end * GRAIN)) {
            // SAFETY: the core holds the destination exclusively, and each of its elements is in one block only.
            unsafe {
                match destination.packed(&space.shape, &block) {
                    Some(out) => evaluator.write(block, out),
                    None => destination.scatter(backend.simd, &space.shape, block.clone(), evaluator.compute(block)),
                }
            }
        }
    });
    Ok(())
}
