//! What a run gives.

use std::fmt;

/// The account of a family in which nothing failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The number of results, each a whole array or a single value, that were compared and found right.
    pub checks: u64,
    /// Each check that could not run, with the reason.
    pub skipped: Vec<String>,
}

/// `120 checks`, then a line for each one skipped.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} checks", self.checks)?;
        self.skipped.iter().try_for_each(|skipped| write!(f, "\n  skipped {skipped}"))
    }
}

/// The checks of a family that failed. It prints the case of each, shrunk if it was random, and the first wrong
/// element with its index and both bit patterns.
#[derive(Clone)]
pub struct Failure {
    pub(crate) family: &'static str,
    pub(crate) seed: u64,
    pub(crate) faults: Vec<String>,
}

/// One mistake can fail hundreds of checks.
const MOST_SHOWN: usize = 20;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} failed, with seed {}", self.family, self.faults.len(), self.seed)?;
        for fault in self.faults.iter().take(MOST_SHOWN) {
            write!(f, "\n  {}", fault.replace('\n', "\n    "))?;
        }
        match self.faults.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            hidden => write!(f, "\n  and {hidden} more"),
        }
    }
}

// `main` and `unwrap` print this form, so it stays readable.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
