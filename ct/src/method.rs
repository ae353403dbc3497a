//! The ways to reconstruct, and what they report.

use std::ops::ControlFlow;

use twinpath_core::{__bail as bail, Result};

/// How to reconstruct. The default is FDK with Ram-Lak's filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Feldkamp, Davis and Kress's filtered back-projection, for a circle or an arc of 180° and more.
    Fdk(Ramp),
    /// So many iterations of SIRT, which is slow to converge and slow to take up noise.
    Sirt(usize),
    /// So many iterations of conjugate gradients on the least squares.
    Cgls(usize),
}

/// The filter of FDK, from the sharpest to the smoothest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ramp {
    /// The plain ramp.
    #[default]
    RamLak,
    /// The ramp times a sinc.
    SheppLogan,
    /// The ramp times a raised cosine, which ends at 0.
    Hann,
}

impl Default for Method {
    fn default() -> Self {
        Self::Fdk(Ramp::default())
    }
}

impl Method {
    /// From `fdk`, `sirt` or `cgls`, and `ram-lak`, `shepp-logan` or `hann`. SIRT takes 50 iterations unless told
    /// otherwise, and CGLS 20.
    pub fn named(method: &str, filter: Option<&str>, iterations: Option<usize>) -> Result<Self> {
        Ok(match (method, filter, iterations) {
            ("fdk", None | Some("ram-lak"), None) => Self::Fdk(Ramp::RamLak),
            ("fdk", Some("shepp-logan"), None) => Self::Fdk(Ramp::SheppLogan),
            ("fdk", Some("hann"), None) => Self::Fdk(Ramp::Hann),
            ("fdk", Some(other), None) => {
                bail!(InvalidArgument, "the option `filter` is ram-lak, shepp-logan or hann, not {other:?}")
            }
            ("fdk", _, Some(_)) => {
                bail!(
                    InvalidArgument,
                    "fdk does not iterate; with the option `iterations` set the option `method` to sirt or cgls"
                )
            }
            ("sirt" | "cgls", Some(_), _) => {
                bail!(InvalidArgument, "{method} has no filter; leave out the option `filter`")
            }
            ("sirt" | "cgls", _, Some(0)) => bail!(InvalidArgument, "the option `iterations` must be 1 or more, not 0"),
            ("sirt", ..) => Self::Sirt(iterations.unwrap_or(50)),
            ("cgls", ..) => Self::Cgls(iterations.unwrap_or(20)),
            _ => bail!(InvalidArgument, "the option `method` is fdk, sirt or cgls, not {method:?}"),
        })
    }
}

/// What a reconstruction tells as it goes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// This share of the work is done, from 0 to 1.
    Progress(f64),
    /// An iteration has ended.
    Iteration {
        /// From 1.
        number: usize,
        /// The norm of what the volume does not explain of the views, over that of the views.
        residual: f64,
    },
    /// The views do not determine all of the volume.
    Warning(String),
}

/// The caller's function, which may break the work off.
pub(crate) struct Observer<'a>(pub(crate) &'a mut dyn FnMut(Event) -> ControlFlow<()>);

impl Observer<'_> {
    pub(crate) fn tell(&mut self, event: Event) -> Result<()> {
        if self.0(event).is_break() {
            bail!(Interrupted, "the work on the scan was interrupted");
        }
        Ok(())
    }
}
