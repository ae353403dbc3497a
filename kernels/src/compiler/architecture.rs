//! The generation of GPU that code is compiled for.

use std::fmt;
use std::str::FromStr;

use twinpath_core::{Error, ErrorKind, Result};

/// A compute capability. 9.0 is written `sm_90`. Newer ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Architecture {
    major: u32,
    minor: u32,
}

impl Architecture {
    /// The architecture of compute capability `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The 9 of `sm_90`.
    pub const fn major(self) -> u32 {
        self.major
    }

    /// The 0 of `sm_90`.
    pub const fn minor(self) -> u32 {
        self.minor
    }

    /// NVRTC's option for PTX, which runs on later architectures too.
    pub fn ptx_option(self) -> String {
        format!("--gpu-architecture=compute_{}{}", self.major, self.minor)
    }

    /// From the 90 of `sm_90`.
    pub(super) const fn from_number(number: u32) -> Self {
        Self::new(number / 10, number % 10)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("sm_{}{}", self.major, self.minor))
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.strip_prefix("sm_")
            .filter(|digits| digits.len() >= 2 && !digits.starts_with(['0', '+']))
            .and_then(|digits| digits.parse().ok())
            .map(Self::from_number)
            .ok_or_else(|| {
                let message = format!("{text:?} is not an architecture: write sm_90 for compute capability 9.0");
                Error::new(ErrorKind::InvalidArgument, message)
            })
    }
}
