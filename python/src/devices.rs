//! The devices that this process has opened.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use twinpath::backend::fork::PerProcess;
use twinpath::backend::threads::lock;
use twinpath::{Backend, Device, DeviceInfo, DeviceOptions, Error, ErrorKind, Result, Timings};

use crate::error::detached;

/// A device that all calls in the process share.
pub(crate) struct Shared {
    pub(crate) device: Device,
    id: String,
    pub(crate) description: String,
    /// A device has one stopwatch, so a call that is timed has the device to itself.
    turn: RwLock<()>,
}

struct Opened {
    backend: Backend,
    threads: Option<usize>,
    shared: Arc<Shared>,
    fallback_reason: Option<Error>,
}

/// Never locked with the GIL held, since opening a GPU takes a while.
fn opened() -> MutexGuard<'static, Vec<Opened>> {
    static OPENED: PerProcess<Mutex<Vec<Opened>>> = PerProcess::new();
    lock(OPENED.get())
}

/// Opens the device on its first use. Also gives the reason if `auto` fell back to the CPU.
pub(crate) fn open(backend: Backend, threads: Option<usize>) -> Result<(Arc<Shared>, Option<Error>)> {
    let mut opened = opened();
    if let Some(known) = opened.iter().find(|known| (known.backend, known.threads) == (backend, threads)) {
        return Ok((Arc::clone(&known.shared), known.fallback_reason.clone()));
    }
    let options = threads.into_iter().fold(DeviceOptions::new(), DeviceOptions::threads);
    let device = options.open(backend).map_err(|error| match error.kind() {
        ErrorKind::OutOfRange => Error::new(ErrorKind::Unavailable, error.to_string()),
        _ => error,
    })?;
    let (id, description, fallback_reason) = (device.info().id, device.to_string(), device.fallback_reason().cloned());
    // `auto`, `cuda` and `cuda:0` may be one GPU, which should have one pool of memory.
    let shared = match opened.iter().find(|known| known.shared.id == id && known.threads == threads) {
        Some(known) => Arc::clone(&known.shared),
        None => Arc::new(Shared { device, id, description, turn: RwLock::new(()) }),
    };
    opened.push(Opened { backend, threads, shared: Arc::clone(&shared), fallback_reason: fallback_reason.clone() });
    Ok((shared, fallback_reason))
}

thread_local! {
    /// A signal handler that runs during a count may make a call of its own, which must not wait for its turn.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

struct Turn;

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

impl Shared {
    /// The timings are zero unless they are asked for.
    pub(crate) fn run<R>(&self, is_timed: bool, work: impl FnOnce(&Device) -> Result<R>) -> Result<(R, Timings)> {
        let untimed = |value| (value, Timings::default());
        if HAS_TURN.replace(true) {
            return work(&self.device).map(untimed);
        }
        let _turn = Turn;
        if !is_timed {
            let _shared = self.turn.read().unwrap_or_else(PoisonError::into_inner);
            return work(&self.device).map(untimed);
        }
        let _alone = self.turn.write().unwrap_or_else(PoisonError::into_inner);
        self.device.set_timing(true)?;
        let result = work(&self.device).and_then(|value| Ok((value, self.device.take_timings()?)));
        let stopped = self.device.set_timing(false);
        result.and_then(|result| stopped.map(|()| result))
    }
}

#[pyfunction]
pub(crate) fn devices(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let (cpu, gpus, fallback_reason) = detached(py, || {
        // A GPU can be listed and still not open, as when NVRTC is missing.
        let (_, fallback_reason) = open(Backend::Auto, None)?;
        Ok((twinpath::cpu().info(), twinpath::gpus().unwrap_or_default(), fallback_reason))
    })?;
    let gpus = gpus.into_iter().map(|gpu| describe(py, gpu, None));
    [describe(py, cpu, fallback_reason)].into_iter().chain(gpus).collect()
}

fn describe(py: Python<'_>, info: DeviceInfo, fallback_reason: Option<Error>) -> PyResult<Bound<'_, PyDict>> {
    let entry = PyDict::new(py);
    entry.set_item("id", info.id)?;
    entry.set_item("name", info.name)?;
    entry.set_item("total_memory", info.total_memory)?;
    entry.set_item("free_memory", info.free_memory)?;
    entry.set_item("threads", info.threads)?;
    entry.set_item("simd", info.simd)?;
    entry.set_item("compute_capability", info.gpu.map(|gpu| gpu.compute_capability))?;
    entry.set_item("fallback_reason", fallback_reason.map(|reason| reason.to_string()))?;
    Ok(entry)
}

#[pyfunction]
pub(crate) fn trim_memory(py: Python<'_>) -> PyResult<()> {
    detached(py, || on_each(Device::trim_memory))
}

pub(crate) fn on_each(work: fn(&Device) -> Result<()>) -> Result<()> {
    let all: Vec<_> = opened().iter().map(|known| Arc::clone(&known.shared)).collect();
    all.iter().try_for_each(|shared| shared.run(false, work).map(drop))
}

#[pyfunction]
pub(crate) fn prefer_libraries_under(roots: Vec<PathBuf>) {
    twinpath_kernels::locate::prefer(roots);
}
