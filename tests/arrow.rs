//! Expressions over Arrow data, on the CPU and on every GPU. It reads the variables that `conformance.rs` lists.

#[path = "arrow/cases.rs"]
mod cases;
#[path = "arrow/data.rs"]
mod data;
#[path = "arrow/forms.rs"]
mod forms;
#[path = "common/forward.rs"]
mod forward;
#[path = "arrow/integers.rs"]
mod integers;
#[path = "arrow/model.rs"]
mod model;
#[path = "arrow/plans.rs"]
mod plans;
#[path = "arrow/sizes.rs"]
mod sizes;
#[path = "arrow/strings.rs"]
mod strings;

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use twinpath::backend::Download;
use twinpath::{Backend, ComputeBackend, CpuBackend, Device, DeviceInfo, Result};

type Test = (&'static str, fn(&Device) -> Result<()>);

/// A list of test functions, with their names.
macro_rules! tests {
    ($($test:ident),+ $(,)?) => {
        pub(crate) const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),+];
    };
}
use tests;

/// Each of these tries other random cases. A GPU spends its time compiling, which they share among the cores.
const RANDOM_TRIALS: u64 = 8;

fn main() -> ExitCode {
    let number = |variable| env::var(variable).ok().filter(|text| !text.is_empty()).map(|text| text.parse().unwrap());
    let (seed, effort): (u64, u64) = (number("TWINPATH_SEED").unwrap_or(0), number("TWINPATH_EFFORT").unwrap_or(1));
    let mut trials = Vec::new();
    let gpus = twinpath::gpus().unwrap_or_else(|reason| {
        let is_required = number("TWINPATH_REQUIRE_CUDA") == Some(1);
        trials.push(Trial::test(format!("cuda ({reason})"), || Err(reason.into())).with_ignored_flag(!is_required));
        Vec::new()
    });
    for subject in [Subject::Cpu, Subject::Copying].into_iter().chain((0..gpus.len()).map(Subject::Gpu)) {
        let prefix = format!("{subject:?}").to_lowercase();
        let counts = if subject == Subject::Copying { &[] } else { strings::TESTS };
        for &(name, test) in [cases::TESTS, forms::TESTS, integers::TESTS, sizes::TESTS, counts].into_iter().flatten() {
            trials.push(Trial::test(format!("{prefix}::{name}"), move || Ok(test(&subject.open()?)?)));
        }
        for data_type in data::TYPES {
            let test = move || Ok(cases::keeps_and_reduces(&subject.open()?, data_type)?);
            trials.push(Trial::test(format!("{prefix}::keeps_and_reduces::{data_type}"), test));
        }
        let cases = effort * if matches!(subject, Subject::Gpu(_)) { 6 } else { 20 };
        for trial in 0..RANDOM_TRIALS {
            let first = (seed << 32) + trial * cases;
            let test = move || Ok(model::agrees(&subject.open()?, first..first + cases)?);
            trials.push(Trial::test(format!("{prefix}::agrees_with_the_model::{trial}"), test));
        }
    }
    for &(name, test) in plans::TESTS {
        trials.push(Trial::test(format!("plans::{name}"), move || Ok(test(&twinpath::cpu())?)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Cpu,
    Copying,
    Gpu(usize),
}

impl Subject {
    fn open(self) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::new(CpuBackend::new().with_threads(3)?)),
            Self::Copying => Ok(Device::new(Copying(CpuBackend::new()))),
            Self::Gpu(index) => Backend::Cuda(index).open(),
        }
    }
}

/// The CPU backend, taken for one with memory of its own, so that chunks are laid out and copied as for a GPU.
struct Copying(CpuBackend);

// SAFETY: every descriptor goes to the CPU backend unchanged.
unsafe impl ComputeBackend for Copying {
    forward::forward_to_the_cpu!();

    fn info(&self) -> DeviceInfo {
        DeviceInfo::new("copying", "the CPU behind copies")
    }

    fn download(&self, job: Download<'_>) -> Result<()> {
        self.0.download(job)
    }
}
