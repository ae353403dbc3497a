//! The suite that every twinpath backend must pass.
//!
//! Each [`Family`] of operations holds a device against a reference, normally the CPU backend, and both against
//! plain loops, since two backends can share a mistake. Results are compared by their bits, except that any NaN
//! equals any NaN. The data comes from a seed, so a failure repeats.
//!
//! ```no_run
//! # fn check(device: &twinpath_core::Device, cpu: &twinpath_core::Device) -> Result<(), twinpath_conformance::Failure> {
//! use twinpath_conformance::{Options, families};
//!
//! for family in families() {
//!     let report = family.run(device, cpu, &Options::new())?;
//!     println!("{}: {report}", family.name());
//! }
//! # Ok(())
//! # }
//! ```

mod check;
mod compare;
mod families;
mod model;
mod precise;
mod reduced;
mod report;
mod values;
mod window;

use twinpath_core::Device;

use crate::check::Plan;
pub use crate::report::{Failure, Report};

/// The checks of one family of operations.
#[derive(Debug)]
pub struct Family {
    name: &'static str,
    plan: fn(&mut Plan),
}

/// Every family, the most basic first. A later version may add more.
pub fn families() -> &'static [Family] {
    families::ALL
}

impl Family {
    /// One word in lower case, such as `casts`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs every check, on several threads, and goes on after one fails.
    pub fn run(&self, device: &Device, reference: &Device, options: &Options) -> Result<Report, Failure> {
        let mut plan = Plan::default();
        (self.plan)(&mut plan);
        plan.run(self.name, device, reference, options)
    }
}

/// How much to check, and with which data.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    /// Where all random data and cases come from.
    pub seed: u64,
    /// A factor on the number of random cases. 0 counts as 1.
    pub effort: u32,
    /// Whether to add the exhaustive sweeps and the arrays of billions of elements.
    pub large: bool,
    /// How many checks run at once, if not one for each core. compute-sanitizer's racecheck needs 1.
    pub threads: Option<usize>,
}

impl Options {
    /// The quick suite: seed 0, effort 1, nothing large.
    pub fn new() -> Self {
        Self { seed: 0, effort: 1, large: false, threads: None }
    }

    /// Sets the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the factor on the number of random cases.
    pub fn effort(self, effort: u32) -> Self {
        Self { effort, ..self }
    }

    /// Sets whether the large checks run.
    pub fn large(self, large: bool) -> Self {
        Self { large, ..self }
    }

    /// Sets how many checks run at once.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
