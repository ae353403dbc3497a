//! What several of the tests use.

use std::sync::Barrier;
use std::{env, thread};

use twinpath::{Device, Result};

/// What the driver may take for itself meanwhile, as for code that it loads.
pub(crate) const DRIVER_SLACK: u64 = 4 << 20;

pub(crate) fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

/// The driver's own figure, for a GPU.
pub(crate) fn free_on_gpu(device: &Device) -> Option<u64> {
    let info = device.info();
    info.gpu.and(info.free_memory)
}

pub(crate) fn on_sixteen_threads(work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let (start, work) = (&Barrier::new(16), &work);
    thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                work(index)
            })
        };
        let threads: Vec<_> = (0..16).map(spawn).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
