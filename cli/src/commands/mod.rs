//! The commands, one to a file.

mod cache;
mod count;
mod ct;
mod devices;
mod eval;
mod fingerprint;
mod matvec;
mod selftest;
mod stats;
mod table;
mod volume;

use crate::failure::Outcome;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Devices(devices::Devices),
    Selftest(selftest::Selftest),
    Fingerprint(fingerprint::Fingerprint),
    Eval(eval::Eval),
    Stats(stats::Stats),
    Matvec(matvec::Matvec),
    Volume(volume::Volume),
    Ct(ct::Ct),
    Count(count::Count),
    Table(table::Table),
    Cache(cache::Cache),
}

impl Command {
    pub(crate) fn run(self, session: &mut Session) -> Outcome {
        match self {
            Self::Devices(command) => command.run(session),
            Self::Selftest(command) => command.run(session),
            Self::Fingerprint(command) => command.run(session),
            Self::Eval(command) => command.run(session),
            Self::Stats(command) => command.run(session),
            Self::Matvec(command) => command.run(session),
            Self::Volume(command) => command.run(session),
            Self::Ct(command) => command.run(session),
            Self::Count(command) => command.run(session),
            Self::Table(command) => command.run(session),
            Self::Cache(command) => command.run(),
        }
    }
}
