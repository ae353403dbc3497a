//! Full memory, many threads and long runs, on the CPU and on each GPU.
//!
//! The tests read the memory of the whole process and of the whole GPU, and one fills the GPU, so they run one at a time
//! and want the GPU to themselves. `TWINPATH_REQUIRE_CUDA=1` makes a missing GPU a failure, and `TWINPATH_LARGE=1`
//! lengthens the runs.

mod host;
mod long_runs;
mod memory;
mod support;
mod work;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use twinpath::{Backend, Device, Result};

use crate::support::{is_set, on_sixteen_threads};
use crate::work::JOBS;

type Test = fn(&Device) -> Result<()>;

const TESTS: &[(&str, Test)] = &[
    ("no_memory_is_kept", memory::none_is_kept),
    ("running_out_of_memory_is_survived", memory::running_out_is_survived),
    ("sixteen_threads_share_a_device", sixteen_threads_share_a_device),
    ("a_long_run_is_flat", |device| long_runs::operations_are_flat(device, false)),
    ("a_timed_long_run_is_flat", |device| long_runs::operations_are_flat(device, true)),
    ("new_expressions_are_flat", long_runs::new_expressions_are_flat),
];

fn main() -> ExitCode {
    let gpus = twinpath::gpus();
    let backends = [Backend::Cpu].into_iter().chain((0..gpus.as_ref().map_or(0, Vec::len)).map(Backend::Cuda));
    let trial = |backend: Backend, &(name, test): &(&str, Test)| {
        let is_slow = backend != Backend::Cpu && name == "new_expressions_are_flat";
        Trial::test(format!("{backend}::{name}"), move || Ok(test(&backend.open()?)?))
            .with_ignored_flag(is_slow && !is_set("TWINPATH_LARGE"))
    };
    let mut trials: Vec<_> = backends.flat_map(|backend| TESTS.iter().map(move |test| trial(backend, test))).collect();
    if let Err(reason) = gpus {
        let missing = Trial::test(format!("cuda ({reason})"), move || Err(reason.into()));
        trials.push(missing.with_ignored_flag(!is_set("TWINPATH_REQUIRE_CUDA")));
    }
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

/// Each starts at another job, and some trim and time the device under the others' feet.
fn sixteen_threads_share_a_device(device: &Device) -> Result<()> {
    let rounds = if device.info().gpu.is_some() { 4 } else { 1 };
    on_sixteen_threads(|thread| {
        (0..rounds * JOBS.len()).try_for_each(|turn| {
            let (name, job) = JOBS[(thread + turn) % JOBS.len()];
            job(device, thread + turn).map_err(|error| error.context(name))?;
            match thread {
                0 => device.trim_memory(),
                1 => device.set_timing(turn % 2 == 0),
                2 => device.take_timings().map(drop),
                _ => device.memory_usage().map(drop),
            }
        })
    })?;
    device.trim_memory()?;
    let usage = device.memory_usage()?;
    assert_eq!((usage.in_use, usage.pooled), (0, 0));
    Ok(())
}
