//! `twinpath volume median`, `resample` and `crop`, which take each volume of a file to new voxels.

use std::path::{Path, PathBuf};

use twinpath::io::{ArrayReader, Metadata};
use twinpath::{AnyArray, Border, Change, Geometry, Interpolation};

use super::open::{filtered_bytes, open_volume};
use crate::arguments::{parse_lengths, parse_spacing, parse_start};
use crate::choice::{self, Rates};
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::progress::Progress;
use crate::session::Session;

#[derive(clap::Args)]
struct Files {
    /// An array file; a series is taken volume by volume
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

/// Take the median of the voxels around each one, as SciPy's median_filter does
#[derive(clap::Args)]
pub(super) struct Median {
    #[command(flatten)]
    files: Files,
    /// The voxels along a side of the window: one number, or Z,Y,X
    #[arg(long, value_name = "N", allow_hyphen_values = true, value_parser = parse_lengths::<3>)]
    size: [usize; 3],
}

impl Median {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.files.input)?;
        let (size, metadata) = (&self.size[3 - reader.metadata().spatial_axes()..], reader.metadata().clone());
        let job = Job { work: choice::LOWPASS, is_filter: false, metadata: metadata.after(Change::Filtered) };
        job.run(session, reader, &self.files.output, |series| series.median_filter(size, Border::Mirror))
    }
}

/// Find the values on other voxels by their positions in space; outside they are 0
#[derive(clap::Args)]
pub(super) struct Resample {
    #[command(flatten)]
    files: Files,
    /// The new voxels' size, in the file's unit: one number, or Z,Y,X
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = parse_spacing)]
    #[arg(required_unless_present = "like", conflicts_with = "like")]
    spacing: Option<[f64; 3]>,
    /// Take the shape and the geometry of this file
    #[arg(long, value_name = "FILE")]
    like: Option<PathBuf>,
    /// Take the nearest voxel and keep its type, as labels need [default: linear, and integers give f32]
    #[arg(long)]
    nearest: bool,
}

fn voxels_of(reader: &ArrayReader) -> (Geometry, [usize; 3]) {
    let [_, shape @ ..] = reader.metadata().series_shape();
    (reader.metadata().geometry().cloned().unwrap_or_default(), shape)
}

impl Resample {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.files.input)?;
        let ((own, own_shape), spatial) = (voxels_of(&reader), reader.metadata().spatial_axes());
        let (geometry, shape) = match (&self.like, self.spacing) {
            (Some(path), _) => {
                let like = open_volume(session, path)?;
                let has_place = |file: &ArrayReader| voxels_of(file).0 != Geometry::default();
                if let [(bare, false), (placed, true)] | [(placed, true), (bare, false)] =
                    [&reader, &like].map(|file| (file, has_place(file)))
                    && bare.metadata().geometry().is_none()
                {
                    let [bare, placed] = [bare, placed].map(|file| file.path().display());
                    return Err(Failure::Failed(format!(
                        "{bare} has no geometry, so it is unknown where it lies beside {placed}"
                    )));
                }
                voxels_of(&like)
            }
            (None, spacing) => {
                let spacing =
                    [0, 1, 2].map(|axis| spacing.filter(|_| axis + spatial >= 3).unwrap_or(own.spacing)[axis]);
                own.respaced(own_shape, spacing)?
            }
        };
        let interpolation = if self.nearest { Interpolation::Nearest } else { Interpolation::Linear };
        let job = Job {
            work: choice::GAUSSIAN,
            is_filter: !self.nearest,
            metadata: reader.metadata().clone().placed(geometry.clone()),
        };
        job.run(session, reader, &self.files.output, |series| series.resample(&own, (&geometry, shape), interpolation))
    }
}

/// Cut out a box; its voxels keep their place in space
#[derive(clap::Args)]
pub(super) struct Crop {
    #[command(flatten)]
    files: Files,
    /// The index of the box's first voxel, from 0
    #[arg(long, value_name = "Z,Y,X", allow_hyphen_values = true, value_parser = parse_start)]
    start: [usize; 3],
    /// The voxels of the box
    #[arg(long, value_name = "Z,Y,X", allow_hyphen_values = true, value_parser = parse_lengths::<3>)]
    shape: [usize; 3],
}

impl Crop {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let reader = open_volume(session, &self.files.input)?;
        let (Self { start, shape, .. }, (mut geometry, own)) = (&self, voxels_of(&reader));
        if (0..3).any(|axis| start[axis].saturating_add(shape[axis]) > own[axis]) {
            let path = self.files.input.display();
            return Err(Failure::Failed(format!(
                "a box of {shape:?} from {start:?} passes the end of {path}, which has {own:?} voxels"
            )));
        }
        geometry.origin = geometry.position(start.map(|index| index as f64));
        let [z, y, x] = [0, 1, 2].map(|axis| start[axis]..start[axis] + shape[axis]);
        let job = Job { work: choice::ADD, is_filter: false, metadata: reader.metadata().clone().placed(geometry) };
        job.run(session, reader, &self.files.output, |series| {
            series.slice(twinpath::s![.., z, y, x])?.into_any().to_array()
        })
    }
}

struct Job {
    work: Rates,
    /// Whether integers and halves give f32.
    is_filter: bool,
    /// That of the output.
    metadata: Metadata,
}

impl Job {
    /// `compute` takes and gives `[volume][z][y][x]`.
    fn run(
        self,
        session: &mut Session,
        reader: ArrayReader,
        output: &Path,
        compute: impl FnOnce(AnyArray) -> twinpath::Result<AnyArray>,
    ) -> Outcome {
        let (writer, progress) = (session.create_file(output)?, Progress::new("starting"));
        let device = session.open_for_arrays(self.work, filtered_bytes(&reader))?;
        let (own, dtype) =
            (reader.metadata().clone(), if self.is_filter { reader.filtered_dtype() } else { reader.dtype() });
        let (order, array) = (own.volume_order(), files::read(reader, &device, &progress)?);
        progress.working("computing");
        let mut shape = array.permute(&order)?.shape()[..order.len() - own.spatial_axes()].to_vec();
        let result = compute(own.as_series(array, dtype)?)?;

        let (lacking, spatial) = result.shape()[1..].split_at(3 - own.spatial_axes());
        if lacking.iter().any(|&len| len != 1) {
            return Err(Failure::Failed(format!(
                "an image cannot become a volume of {:?} voxels",
                &result.shape()[1..]
            )));
        }
        shape.extend(spatial);
        let back = Vec::from_iter((0..order.len()).filter_map(|axis| order.iter().position(|&own| own == axis)));
        let result = result.into_shape(shape)?;
        let result = if order.is_sorted() { result } else { result.permute(&back)?.to_array()? };
        files::deliver(Some(writer.with_metadata(self.metadata)), result, progress)
    }
}
