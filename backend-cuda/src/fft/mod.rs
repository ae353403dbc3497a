//! Fourier transforms by cuFFT. FftPlans are kept, and each transform borrows its work area from the pool.

pub(crate) mod cufft;

use twinpath_core::backend::threads::lock;
use twinpath_core::backend::{Fft, FftKind};
use twinpath_core::{ErrorKind, Phase, Result};

use self::cufft::{FftPlan, Problem};
use crate::CudaBackend;

const MOST_PLANS: usize = 16;

pub(crate) fn run(backend: &CudaBackend, job: &Fft<'_>) -> Result<()> {
    transform(backend, job)
        .map_err(|error| backend.stream.explain(error).context(format_args!("fft of lengths {:?}", job.shape)))
}

fn transform(backend: &CudaBackend, job: &Fft<'_>) -> Result<()> {
    let problem = || Problem::new(job.kind, job.dtype, job.shape, job.batch);
    let wanted = problem()?;
    let plan_for = |problem| FftPlan::new(problem, &backend.stream, backend.gpu.target()?);
    // Held to the end, because the work area is a setting of the plan.
    let mut plans = lock(&backend.fft_plans.0);
    let plan = match plans.iter().position(|plan| plan.problem == wanted) {
        Some(index) => plans.remove(index),
        None => backend.timeline.stopwatch.time(Phase::Compile, || match plan_for(wanted) {
            // cuFFT takes its tables from the driver, which cannot give what the pool and the other plans hold.
            Err(error) if matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Driver) => {
                plans.clear();
                backend.make_room()?;
                plan_for(problem()?)
            }
            result => result,
        })?,
    };
    if plans.len() == MOST_PLANS {
        plans.remove(0);
    }
    plans.push(plan);
    let plan = plans.last_mut().expect("one was just pushed");

    let work = backend.take_memory(plan.work_bytes)?;
    if job.kind == FftKind::ComplexToReal {
        backend.launch(&twinpath_kernels::fft::plan_symmetry(job)?)?;
    }
    let addresses = [job.source.address(), job.destination.address(), work.address()];
    // SAFETY: the plan is for this job, and the work area is freed in the order of the plan's stream.
    backend.timeline.time(&backend.stream, Phase::Compute, || unsafe { plan.execute(job.kind, addresses) })
}
