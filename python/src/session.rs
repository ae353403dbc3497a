//! One call's use of a device, and where its time went.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use twinpath::backend::threads::lock;
use twinpath::{Backend, Device, Phase, Result, Timings};

use crate::devices::{self, Shared};
use crate::error::{detached, exception, interruptible};

#[pyclass(frozen, module = "twinpath._native")]
pub(crate) struct Session {
    shared: Arc<Shared>,
    timings: Option<Mutex<Timings>>,
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, backend: Option<&str>, threads: Option<usize>, is_timed: bool) -> PyResult<Self> {
        let backend = choose(backend)?;
        let (shared, _) = detached(py, || devices::open(backend, threads))?;
        Ok(Self { shared, timings: is_timed.then(Mutex::default) })
    }

    fn device(&self) -> &str {
        &self.shared.description
    }

    /// The time of each of the `phases` so far.
    fn seconds(&self) -> Vec<f64> {
        let Some(timings) = &self.timings else { return Vec::new() };
        let timings = lock(timings);
        Phase::ALL.iter().map(|&phase| timings.get(phase).as_secs_f64()).collect()
    }
}

impl Session {
    /// Runs `work` without the GIL. If a signal's handler raises an exception, that ends its computing on the CPU.
    pub(crate) fn run<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&Device) -> Result<R> + Send) -> PyResult<R> {
        self.run_unwatched(py, |device| interruptible(|| work(device)))?
    }

    /// The same for work that looks for signals itself.
    pub(crate) fn run_unwatched<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Device) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (value, spent) = detached(py, || self.shared.run(self.timings.is_some(), work))?;
        if let Some(timings) = &self.timings {
            let mut timings = lock(timings);
            Phase::ALL.iter().for_each(|&phase| timings.add(phase, spent.get(phase)));
        }
        Ok(value)
    }
}

/// It reads the environment, which is safe only while the GIL keeps Python from changing that.
fn choose(backend: Option<&str>) -> PyResult<Backend> {
    backend.map_or_else(Backend::from_env, str::parse).map_err(exception)
}

/// The usual spelling of a backend, or of the default one.
#[pyfunction]
pub(crate) fn backend_name(backend: Option<&str>) -> PyResult<String> {
    Ok(choose(backend)?.to_string())
}

#[pyfunction]
pub(crate) fn phases() -> Vec<&'static str> {
    Phase::ALL.iter().map(|phase| phase.name()).collect()
}
