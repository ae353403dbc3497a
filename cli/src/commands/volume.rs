//! `twinpath volume`

use std::path::{Path, PathBuf};

use twinpath::io::{ArrayReader, write_png_to_scale};
use twinpath::{Change, Filter};

use crate::choice;
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::note;
use crate::progress::Progress;
use crate::session::Session;

/// Filter a volume, or take a picture of it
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
    Slice(Slice),
}

impl Volume {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self.command {
            Command::Gaussian(command) => command.run(session),
            Command::Lowpass(command) => command.run(session, |cutoff| Filter::LowPass { cutoff }),
            Command::Highpass(command) => command.run(session, |cutoff| Filter::HighPass { cutoff }),
            Command::Slice(command) => command.run(session),
        }
    }
}

fn open_volume(session: &Session, path: &Path) -> Outcome<ArrayReader> {
    let reader = session.open_file(path)?;
    if reader.metadata().spatial_axes() == 0 {
        return Err(Failure::Failed(format!("{} is no volume: it has no spatial axes", path.display())));
    }
    Ok(reader)
}

/// Numbers with commas between them.
fn parse_numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

/// Smooth with a Gaussian, as SciPy's gaussian_filter does; a series is smoothed volume by volume
#[derive(clap::Args)]
struct Gaussian {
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
    match parse_numbers(text).unwrap_or_default()[..] {
        ref numbers if numbers.iter().any(|&sigma| sigma < 0.0) => Err("sigma cannot be negative; write 0 or more"),
        [sigma] => Ok([sigma; 3]),
        [z, y, x] => Ok([z, y, x]),
        _ => Err("write sigma as one finite number, such as 1.5, or as Z,Y,X"),
    }
}

impl Gaussian {
    fn run(self, session: &mut Session) -> Outcome {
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
struct PassFilter {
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
    match parse_numbers(text).unwrap_or_default()[..] {
        [cutoff] if cutoff >= 0.0 => Ok(cutoff),
        _ => Err("write the cutoff as one finite number of 0 or more, such as 0.2"),
    }
}

impl PassFilter {
    fn run(self, session: &mut Session, filter: fn(f64) -> Filter) -> Outcome {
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

/// A filter widens small voxels to f32.
fn filtered_bytes(reader: &ArrayReader) -> u64 {
    reader.bytes().max((reader.shape().iter().product::<usize>() as u64).saturating_mul(4))
}

/// Write one plane as a grey picture, in its true proportions
#[derive(clap::Args)]
struct Slice {
    /// An array file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The axis to cut across
    #[arg(long, default_value = "z", value_parser = ["z", "y", "x"])]
    axis: String,
    /// The plane's index along that axis, from 0 [default: the middle]
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// Which volume of a series, from 0
    #[arg(long, value_name = "N", default_value = "0")]
    frame: usize,
    /// The values that become black and white [default: the plane's least and greatest]
    #[arg(long, value_name = "LO,HI", allow_hyphen_values = true, value_parser = parse_window)]
    window: Option<(f64, f64)>,
    /// The picture to write
    #[arg(short, long, value_name = "OUT.png")]
    output: PathBuf,
}

fn parse_window(text: &str) -> Result<(f64, f64), &'static str> {
    match parse_numbers(text).unwrap_or_default()[..] {
        [low, high] if low < high => Ok((low, high)),
        _ => Err("write a number and then a greater one, such as -160,240"),
    }
}

impl Slice {
    fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.input)?;
        let ([frames, z, y, x], order) = (reader.metadata().series_shape(), reader.metadata().volume_order());
        let spacing = reader.metadata().geometry().map_or([1.0; 3], |geometry| geometry.spacing);
        let axis = "zyx".find(&self.axis).unwrap_or_default();
        let planes = [z, y, x][axis];
        let index = self.index.unwrap_or(planes / 2);
        let along = format!("planes along {}", self.axis);
        for (flag, value, count, what) in [("frame", self.frame, frames, "volumes"), ("index", index, planes, &along)] {
            if value >= count {
                let path = self.input.display();
                return Err(Failure::Failed(format!(
                    "--{flag} is {value}, but {path} has {count} {what}, counted from 0"
                )));
            }
        }

        let progress = Progress::new("starting");
        let device = session.open_for_arrays(choice::SUM, reader.bytes())?;
        let array = files::read(reader, &device, &progress)?;
        let is_ready = array.is_contiguous() && order.is_sorted();
        let series = if is_ready { array } else { array.permute(&order)?.to_array()? }.into_shape([frames, z, y, x])?;
        let spacing = [[1, 2], [0, 2], [0, 1]][axis].map(|along| spacing[along]);
        let plane = series.index_axis(0, self.frame)?.index_axis(axis, index)?;
        Ok(write_png_to_scale(&self.output, &plane, spacing, self.window)?)
    }
}
