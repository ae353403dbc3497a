//! Where the time went.

use std::fmt;
use std::time::Duration;

/// A kind of work whose time is counted apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Reading files.
    Read,
    /// Changing byte order, memory order or encoding on the host.
    Convert,
    /// Taking memory, pinned memory included.
    Allocate,
    /// Compiling kernels, or loading them from the cache.
    Compile,
    /// Copying to the device.
    Upload,
    /// Running operations.
    Compute,
    /// Copying from the device.
    Download,
    /// Writing files.
    Write,
}

const NAMES: [&str; 8] = ["read", "convert", "allocate", "compile", "upload", "compute", "download", "write"];

impl Phase {
    /// Every phase, in the order in which work passes through them.
    pub const ALL: &[Phase] = {
        use Phase::*;
        &[Read, Convert, Allocate, Compile, Upload, Compute, Download, Write]
    };

    /// The name in lower case.
    pub const fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The time spent in each phase, from [`Device::take_timings`](crate::Device::take_timings).
///
/// Phases may overlap and gaps belong to none, so they need not add up to the total.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timings {
    phases: [Duration; NAMES.len()],
    total: Duration,
}

impl Timings {
    /// The time spent in one phase.
    pub fn get(&self, phase: Phase) -> Duration {
        self.phases[phase as usize]
    }

    /// The wall-clock time that these timings cover.
    pub fn total(&self) -> Duration {
        self.total
    }

    /// Counts more time towards a phase.
    pub fn add(&mut self, phase: Phase, time: Duration) {
        self.phases[phase as usize] = self.get(phase).saturating_add(time);
    }

    /// Sets the wall-clock time that these timings cover.
    pub fn set_total(&mut self, total: Duration) {
        self.total = total;
    }
}

/// A line for each phase and one for the total, in milliseconds.
impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &phase in Phase::ALL {
            writeln!(f, "{phase:<9}{:>12.3} ms", self.get(phase).as_secs_f64() * 1e3)?;
        }
        write!(f, "{:<9}{:>12.3} ms", "total", self.total.as_secs_f64() * 1e3)
    }
}
