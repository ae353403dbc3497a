//! Listing checks and running them.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use twinpath_core::backend::ByteSize;
use twinpath_core::backend::threads::lock;
use twinpath_core::{Device, Error, Result};

use crate::values::Noise;
use crate::{Failure, Options, Report};

/// Why a check failed.
#[derive(Debug)]
pub(crate) struct Fault(pub(crate) String);

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(format!("{error:?}"))
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

/// Something that exists on the device, and again on the reference.
pub(crate) type Pair<T> = [T; 2];

struct Check {
    name: String,
    /// For a large check, the bytes that it needs on the device.
    large: Option<u64>,
    run: Box<dyn Fn(&Context) -> Outcome + Sync>,
}

/// The checks of a family. They are independent, and run side by side so that a GPU's compiles overlap.
#[derive(Default)]
pub(crate) struct Checklist(Vec<Check>);

impl Checklist {
    pub(crate) fn add(&mut self, name: impl Into<String>, run: impl Fn(&Context) -> Outcome + Sync + 'static) {
        self.0.push(Check { name: name.into(), large: None, run: Box::new(run) });
    }

    /// Adds a check that runs only on request, alone, and if the device has `bytes` to spare.
    pub(crate) fn add_large(&mut self, name: &str, bytes: u64, run: impl Fn(&Context) -> Outcome + Sync + 'static) {
        self.0.push(Check { name: name.into(), large: Some(bytes), run: Box::new(run) });
    }

    pub(crate) fn run(
        self,
        family: &'static str,
        device: &Device,
        reference: &Device,
        options: &Options,
    ) -> Result<Report, Failure> {
        let (checks, skipped) = (AtomicU64::new(0), Mutex::new(Vec::new()));
        let skip = |check: &Check, reason: String| {
            lock(&skipped).push(format!("{}: {reason}", check.name));
        };
        let run = |check: &Check| {
            let context = Context {
                devices: [device.clone(), reference.clone()],
                seed: check.name.bytes().fold(options.seed, |seed, byte| Noise::new(seed ^ u64::from(byte)).bits()),
                effort: options.effort.max(1),
                passed: AtomicU64::new(0),
                skipped: OnceLock::new(),
            };
            let outcome = without_panic(|| (check.run)(&context));
            checks.fetch_add(context.passed.into_inner(), Relaxed);
            if let Some(reason) = context.skipped.into_inner() {
                skip(check, reason);
            }
            outcome.err().map(|fault| format!("{}: {}", check.name, fault.0))
        };
        let (large, quick): (Vec<_>, Vec<_>) = self.0.iter().partition(|check| check.large.is_some());
        let mut faults = on_threads(options.threads, quick.len(), &|index| run(quick[index]));
        for check in large.into_iter().filter(|_| options.large) {
            match spare_memory(device).zip(check.large).filter(|(spare, needed)| spare < needed) {
                Some((spare, needed)) => {
                    let (spare, needed) = (ByteSize(spare), ByteSize(needed));
                    skip(check, format!("it needs {needed} of memory, and {spare} is free"));
                }
                None => faults.extend(run(check)),
            }
        }
        let mut skipped = skipped.into_inner().unwrap_or_else(PoisonError::into_inner);
        skipped.sort();
        match faults.is_empty() {
            true => Ok(Report { checks: checks.into_inner(), skipped }),
            false => Err(Failure { family, seed: options.seed, faults }),
        }
    }
}

/// What a running check works with.
pub(crate) struct Context {
    pub(crate) devices: Pair<Device>,
    seed: u64,
    effort: u32,
    passed: AtomicU64,
    skipped: OnceLock<String>,
}

impl Context {
    /// The device under test.
    pub(crate) fn device(&self) -> &Device {
        &self.devices[0]
    }

    /// Whether a new expression or layout costs a compile, which is worth thousands of small runs.
    pub(crate) fn compiles(&self) -> bool {
        self.devices.iter().any(|device| device.info().gpu.is_some())
    }

    /// How many times the usual number of random cases to try.
    pub(crate) fn effort(&self) -> usize {
        self.effort as usize
    }

    /// Random data that depends on the seed and the check's name alone.
    pub(crate) fn noise(&self) -> Noise {
        Noise::new(self.seed)
    }

    pub(crate) fn on_both<T>(&self, make: impl Fn(&Device) -> Result<T>) -> Result<Pair<T>> {
        Ok([make(&self.devices[0])?, make(&self.devices[1])?])
    }

    /// Ends a check that needs something optional which this machine lacks.
    pub(crate) fn skip(&self, reason: impl std::fmt::Display) -> Outcome {
        self.skipped.get_or_init(|| reason.to_string());
        Ok(())
    }

    pub(crate) fn count_pass(&self) {
        self.passed.fetch_add(1, Relaxed);
    }

    /// Tests random cases, and shrinks one that fails. There are many more than `cases` where none needs a compile.
    pub(crate) fn for_all<S: Strategy>(&self, cases: u32, strategy: S, test: impl Fn(&S::Value) -> Outcome) -> Outcome {
        let config = Config {
            cases: cases.saturating_mul(self.effort).saturating_mul(if self.compiles() { 1 } else { 16 }),
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            max_shrink_iters: if self.compiles() { 60 } else { 400 },
            ..Config::default()
        };
        let test = |case| test(&case).map_err(|fault| TestCaseError::fail(fault.0));
        TestRunner::new(config).run(&strategy, test).map_err(|error| match error {
            TestError::Fail(reason, case) => Fault(format!("{reason}\nin the case {case:?}")),
            TestError::Abort(reason) => Fault(reason.to_string()),
        })
    }
}

/// Runs the parts of one long check on all cores, until one fails.
pub(crate) fn in_parallel(parts: usize, part: impl Fn(usize) -> Outcome + Sync) -> Outcome {
    let failed = AtomicBool::new(false);
    let faults = on_threads(None, parts, &|index| {
        let outcome = if failed.load(Relaxed) { Ok(()) } else { part(index) };
        failed.fetch_or(outcome.is_err(), Relaxed);
        outcome.err().map(|fault| fault.0)
    });
    faults.into_iter().next().map_or(Ok(()), |fault| Err(Fault(fault)))
}

/// Gives the faults in the order of their jobs.
fn on_threads(threads: Option<usize>, jobs: usize, job: &(dyn Fn(usize) -> Option<String> + Sync)) -> Vec<String> {
    let cores = || thread::available_parallelism().map_or(1, NonZero::get).clamp(2, 32);
    let threads = threads.unwrap_or_else(cores).max(1).min(jobs);
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < jobs);
        indices.filter_map(|index| Some((index, job(index)?))).collect()
    };
    let mut faults: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    faults.sort();
    faults.into_iter().map(|(_, fault)| fault).collect()
}

fn without_panic(work: impl FnOnce() -> Outcome) -> Outcome {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Fault(format!("panicked: {}", message.unwrap_or("with no message"))))
    })
}

/// Asked beforehand, because a system that overcommits kills the process where a GPU would give an error.
fn spare_memory(device: &Device) -> Option<u64> {
    // If this fails the pool only looks occupied, and a broken device fails the other checks.
    device.trim_memory().ok();
    device.spare_memory().ok()
}
