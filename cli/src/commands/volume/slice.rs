//! `twinpath volume slice`

use std::path::PathBuf;

use twinpath::io::write_png_to_scale;

use super::open::open_volume;
use crate::arguments::parse_numbers;
use crate::failure::{Failure, Outcome};
use crate::progress::Progress;
use crate::session::Session;
use crate::{choice, files};

/// Write one plane as a grey picture, in its true proportions
#[derive(clap::Args)]
pub(super) struct Slice {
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
    match parse_numbers(text)[..] {
        [low, high] if low < high => Ok((low, high)),
        _ => Err("write a number and then a greater one, such as -160,240"),
    }
}

impl Slice {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.input)?;
        let (metadata, dtype) = (reader.metadata().clone(), reader.dtype());
        let [frames, z, y, x] = metadata.series_shape();
        let spacing = metadata.geometry().map_or([1.0; 3], |geometry| geometry.spacing);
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
        let series = metadata.as_series(files::read(reader, &device, &progress)?, dtype)?;
        let spacing = [[1, 2], [0, 2], [0, 1]][axis].map(|along| spacing[along]);
        let plane = series.index_axis(0, self.frame)?.index_axis(axis, index)?;
        Ok(write_png_to_scale(&self.output, &plane, spacing, self.window)?)
    }
}
