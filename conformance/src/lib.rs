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
mod fingerprint;
mod model;
mod options;
mod precise;
mod reduced;
mod report;
mod values;
mod window;

pub use crate::families::{Family, families};
pub use crate::fingerprint::{Fingerprint, fingerprints};
pub use crate::options::Options;
pub use crate::report::{Failure, Report};
