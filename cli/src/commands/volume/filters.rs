//! `twinpath volume gaussian`, `lowpass` and `highpass`

use std::path::PathBuf;

use twinpath::io::ArrayReader;
use twinpath::{Change, Filter};

use super::open::{filtered_bytes, open_volume};
use crate::arguments::{for_each_axis, parse_numbers};
use crate::failure::{Failure, Outcome};
use crate::output::note;
use crate::progress::Progress;
use crate::session::Session;
use crate::{choice, files};

/// Smooth with a Gaussian, as SciPy's gaussian_filter does; a series is smoothed volume by volume
#[derive(clap::Args)]
pub(super) struct Gaussian {
    /// An array file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The standard deviation in voxels: one number, or Z,Y,X
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = parse_sigma)]
    sigma: [f64; 3],
    /// Take S in the unit of the file's spacing
    #[arg(long)]
    physical: bool,
    /// The file to write; integer input gives f32
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

fn parse_sigma(text: &str) -> Result<[f64; 3], &'static str> {
    match for_each_axis(&parse_numbers(text)) {
        Some(sigma) if sigma.iter().any(|&sigma| sigma < 0.0) => Err("sigma cannot be negative; write 0 or more"),
        sigma => sigma.ok_or("write sigma as one finite number, such as 1.5, or as Z,Y,X"),
    }
}

impl Gaussian {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.input)?;
        let sigma = self.sigma_in_voxels(&reader)?;
        let writer = session.create_file(&self.output)?.with_metadata(reader.metadata().clone());
        let left_out = writer.left_out(reader.filtered_dtype(), reader.shape());
        let progress = Progress::new("starting");
        let device = session.open_for_stream(choice::GAUSSIAN, filtered_bytes(&reader))?;
        let host = session.host_for(&device)?;
        progress.moving(format!("smoothing {}", self.input.display()), reader.bytes());
        reader.write_gaussian(sigma, writer, [&host, &device], |bytes| progress.advance(bytes))?;
        drop(progress);
        files::note_left_out(&self.output, &left_out);
        Ok(())
    }

    fn sigma_in_voxels(&self, reader: &ArrayReader) -> Outcome<[f64; 3]> {
        let spacing = match reader.metadata().geometry() {
            _ if !self.physical => [1.0; 3],
            Some(geometry) => geometry.spacing,
            None => {
                let path = self.input.display();
                return Err(Failure::Failed(format!("--physical needs a spacing, and {path} has none; give voxels")));
            }
        };
        Ok([0, 1, 2].map(|axis| self.sigma[axis] / spacing[axis]))
    }
}

#[derive(clap::Args)]
pub(super) struct PassFilter {
    /// An array file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The distance from frequency 0, in cycles a voxel; an axis reaches 0.5
    #[arg(long, value_name = "F", allow_hyphen_values = true, value_parser = parse_cutoff)]
    cutoff: f64,
    /// The file to write; integer input gives f32
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

fn parse_cutoff(text: &str) -> Result<f64, &'static str> {
    match parse_numbers(text)[..] {
        [cutoff] if cutoff >= 0.0 => Ok(cutoff),
        _ => Err("write the cutoff as one finite number of 0 or more, such as 0.2"),
    }
}

impl PassFilter {
    pub(super) fn run(self, session: &mut Session, filter: fn(f64) -> Filter) -> Outcome {
        let reader = open_volume(session, &self.input)?;
        let (order, spatial) = (reader.metadata().volume_order(), reader.metadata().spatial_axes());
        // The corner of the spectrum, where every axis is at 0.5.
        let highest = (spatial as f64).sqrt() / 2.0;
        if self.cutoff >= highest {
            note(format_args!("warning: the cutoff is in cycles a voxel, and no frequency here is above {highest:.3}"));
        }
        let writer =
            session.create_file(&self.output)?.with_metadata(reader.metadata().clone().after(Change::Filtered));
        let progress = Progress::new("starting");
        let device = session.open_for_arrays(choice::LOWPASS, filtered_bytes(&reader))?;
        files::start_reading(&reader, &progress);
        let volume = reader.read_for_filter(&device, |bytes| progress.advance(bytes))?;
        progress.working("computing");
        let result = volume.filter(&order[order.len() - spatial..], filter(self.cutoff))?;
        drop(volume);
        files::deliver(Some(writer), result, progress)
    }
}
