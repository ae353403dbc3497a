//! `twinpath fingerprint`

use twinpath::conformance::fingerprints;

use crate::failure::Outcome;
use crate::output::{note, print};
use crate::session::Session;

/// Print a hash of each family of operations; every machine and backend gives the same lines
#[derive(clap::Args)]
pub(crate) struct Fingerprint {}

impl Fingerprint {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let device = session.open(session.backend()?)?;
        note(format_args!("on {device}"));
        fingerprints(&device).try_for_each(|line| print(line?))
    }
}
