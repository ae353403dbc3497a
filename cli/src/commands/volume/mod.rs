//! `twinpath volume`

mod filters;
mod open;
mod slice;
mod voxels;

use twinpath::Filter;

use self::filters::{Gaussian, PassFilter};
use self::slice::Slice;
use self::voxels::{Crop, Median, Resample};
use crate::failure::Outcome;
use crate::session::Session;

/// Filter, resample or crop a volume, or take a picture of it
#[derive(clap::Args)]
pub(crate) struct Volume {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Gaussian(Gaussian),
    /// Keep the frequencies up to a cutoff; a series is filtered volume by volume
    Lowpass(PassFilter),
    /// Keep the frequencies above a cutoff, which is what lowpass removes
    Highpass(PassFilter),
    Median(Median),
    Resample(Resample),
    Crop(Crop),
    Slice(Slice),
}

impl Volume {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self.command {
            Command::Gaussian(command) => command.run(session),
            Command::Lowpass(command) => command.run(session, |cutoff| Filter::LowPass { cutoff }),
            Command::Highpass(command) => command.run(session, |cutoff| Filter::HighPass { cutoff }),
            Command::Median(command) => command.run(session),
            Command::Resample(command) => command.run(session),
            Command::Crop(command) => command.run(session),
            Command::Slice(command) => command.run(session),
        }
    }
}
