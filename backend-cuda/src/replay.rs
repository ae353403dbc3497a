//! Turns recorded jobs into graphs.
//!
//! A job that queues more than launches of our own kernels, as a product by cuBLAS does, stays a call between two
//! graphs. So cuBLAS chooses its kernels as it always does, and a trim may close it at any time.

use std::any::Any;
use std::sync::Arc;

use twinpath_core::backend::{ComputeBackend, Recorded};
use twinpath_core::{Phase, Result};

use crate::CudaBackend;
use crate::graph::LaunchGraph;
use crate::notes::Notes;

enum Part {
    Graph(LaunchGraph),
    Call(Recorded),
}

/// # Safety
///
/// That of [`prepare_replay`](ComputeBackend::prepare_replay).
pub(crate) unsafe fn prepare(backend: &CudaBackend, jobs: Vec<Recorded>) -> Result<Vec<Recorded>> {
    let (mut notes, mut parts) = (Notes::default(), Vec::new());
    for job in jobs {
        let before = (notes.launches.len(), notes.scratch.len(), notes.constants.len());
        notes.take_down(|| job(backend))?;
        if notes.has_other_work {
            notes.launches.truncate(before.0);
            notes.scratch.truncate(before.1);
            notes.constants.truncate(before.2);
            parts.extend(graph_so_far(backend, &mut notes)?);
            parts.push(Part::Call(job));
        }
    }
    parts.extend(graph_so_far(backend, &mut notes)?);
    let memory = Arc::new((notes.scratch, notes.constants));
    let into_job = |part| match part {
        Part::Call(job) => job,
        Part::Graph(graph) => {
            let memory = Arc::clone(&memory);
            Box::new(move |backend: &dyn ComputeBackend| {
                let _held = &memory;
                let backend: &CudaBackend = (backend as &dyn Any).downcast_ref().expect("it prepared this job");
                // SAFETY: the scratch is held here, and the rest is the promise of the caller of `prepare`.
                backend.timeline.time(&backend.stream, Phase::Compute, || unsafe { graph.launch() })
            })
        }
    };
    Ok(parts.into_iter().map(into_job).collect())
}

fn graph_so_far(backend: &CudaBackend, notes: &mut Notes) -> Result<Option<Part>> {
    let launches = std::mem::take(&mut notes.launches);
    if launches.is_empty() {
        return Ok(None);
    }
    let build = || backend.making_room(|| LaunchGraph::new(&backend.stream, &launches));
    backend.timeline.stopwatch.time(Phase::Compile, build).map(|graph| Some(Part::Graph(graph)))
}
