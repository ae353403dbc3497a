//! `twinpath ct`

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use twinpath::ct::{Event, Field, Intensities, Method, Projector, ScanGeometry, ViewFiles, Views};
use twinpath::{Device, Volume};

use crate::arguments::{parse_lengths, parse_spacing};
use crate::failure::{Failure, Outcome, flag};
use crate::output::note;
use crate::progress::Progress;
use crate::session::Session;
use crate::{choice, files};

/// Reconstruct a cone-beam scan, or simulate one
#[derive(clap::Args)]
pub(crate) struct Ct {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Reconstruct(Reconstruct),
    Project(Project),
}

impl Ct {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        match self.command {
            Command::Reconstruct(command) => command.run(session),
            Command::Project(command) => command.run(session),
        }
    }
}

/// The device for so many passes of views through voxels. A view takes about as long as a byte of a Gaussian.
fn open_worker(session: &mut Session, passes: usize, views: usize, shape: [usize; 3]) -> Outcome<Device> {
    let updates = shape.into_iter().chain([passes, views]).fold(1_u64, |count, len| count.saturating_mul(len as u64));
    session.open_for_stream(choice::GAUSSIAN, updates)
}

fn show(progress: &Progress, event: Event) -> ControlFlow<()> {
    match event {
        Event::Progress(share) => progress.reach(share),
        Event::Iteration { number, residual } => {
            progress.note(format_args!("iteration {number}: residual {residual:.6}"))
        }
        Event::Warning(text) => progress.note(format_args!("warning: {text}")),
        _ => {}
    }
    ControlFlow::Continue(())
}

/// Make a volume of attenuation per unit of length from X-ray views
#[derive(clap::Args)]
struct Reconstruct {
    /// An array file of [view][row][column], a TIFF stack, or a folder of TIFF or PNG files
    #[arg(value_name = "VIEWS")]
    views: PathBuf,
    /// The scan's geometry
    #[arg(long, value_name = "G.toml")]
    geometry: PathBuf,
    /// The voxels of the volume, which is centred on the origin
    #[arg(long, value_name = "Z,Y,X", allow_hyphen_values = true, value_parser = parse_lengths::<3>)]
    shape: [usize; 3],
    /// The size of a voxel, in the geometry's unit: one number, or Z,Y,X
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = parse_spacing)]
    spacing: [f64; 3],
    #[arg(long, default_value = "fdk", value_parser = ["fdk", "sirt", "cgls"])]
    method: String,
    /// For sirt and cgls [default: 50 and 20]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// For fdk [default: ram-lak]
    #[arg(long, value_parser = ["ram-lak", "shepp-logan", "hann"])]
    filter: Option<String>,
    /// VIEWS hold intensities, and this is the empty beam's: a number, or images that are averaged
    #[arg(long, value_name = "FILE|NUMBER", group = "beam", allow_negative_numbers = true)]
    flat: Option<PathBuf>,
    /// The same, from the mean of these columns in each row of each view, such as 2-7,142-147
    #[arg(long, value_name = "COLUMNS", group = "beam", value_delimiter = ',', value_parser = parse_columns)]
    flat_columns: Vec<Range<usize>>,
    /// The intensity with no beam [default: 0]
    #[arg(long, value_name = "FILE|NUMBER", requires = "beam", allow_negative_numbers = true)]
    dark: Option<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

fn parse_columns(text: &str) -> Result<Range<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|column| column.trim().parse::<u32>()) {
        [Ok(first), Ok(last)] if first <= last => Ok(first as usize..last as usize + 1),
        _ => Err("write the first and the last column, counted from 0, such as 2-7"),
    }
}

impl Reconstruct {
    fn run(self, session: &mut Session) -> Outcome {
        let method = Method::named(&self.method, self.filter.as_deref(), self.iterations)
            .map_err(|error| Failure::Usage(error.message_with_options(flag)))?;
        let (host, progress) = (session.open_unlimited_host()?, Progress::new("starting"));
        let scan = ScanGeometry::read(&host, &self.geometry)?;
        let views = self.open_views(session, &host, &progress)?;
        let writer = session.create_file(&self.output)?;

        let passes = if let Method::Sirt(count) | Method::Cgls(count) = method { count.saturating_mul(4) } else { 1 };
        let device = open_worker(session, passes, views.shape()[0], self.shape)?;
        let name_files = |error: twinpath::Error| {
            error.context(format_args!("{} with {}", self.views.display(), self.geometry.display()))
        };
        let projector = Projector::new(&device, &scan, views.shape(), self.shape, self.spacing).map_err(name_files)?;
        progress.in_shares("reconstructing");
        Ok(projector.reconstruct_to_file(views, method, writer, |event| show(&progress, event))?)
    }

    fn open_views(&self, session: &Session, host: &Device, progress: &Progress) -> Outcome<Box<dyn Views>> {
        let (options, fields) = (session.read_options(), [&self.flat, &self.dark].map(Option::as_deref));
        let views = ViewFiles::open_with(host, &self.views, &options, &Vec::from_iter(fields.into_iter().flatten()))?;
        let field = |given: &Path| match given.to_str().and_then(|text| text.parse().ok()) {
            Some(number) => Ok(Field::Uniform(number)),
            None => Field::mean_of(ViewFiles::open_with(host, given, &options, &[])?),
        };
        let flat = match fields[0] {
            Some(flat) => field(flat)?,
            None if !self.flat_columns.is_empty() => Field::Columns(self.flat_columns.clone()),
            None => {
                if views.has_integers() {
                    progress.note(
                        "warning: the views are integers, and are taken as line integrals; intensities need --flat",
                    );
                }
                return Ok(Box::new(views));
            }
        };
        let dark = fields[1].map_or(Ok(Field::Uniform(0.0)), field)?;
        let named = Vec::from_iter(fields.into_iter().flatten().map(|path| path.display().to_string())).join(" and ");
        let name_fields = |error: twinpath::Error| {
            if named.is_empty() { error } else { error.context(format_args!("cannot use {named}")) }
        };
        Ok(Box::new(Intensities::new(views, flat, dark).map_err(name_fields)?))
    }
}

/// Compute the line integrals of a volume, which is centred on the origin
#[derive(clap::Args)]
struct Project {
    /// An array file
    #[arg(value_name = "VOLUME")]
    volume: PathBuf,
    /// The scan's geometry
    #[arg(long, value_name = "G.toml")]
    geometry: PathBuf,
    /// The number of views [default: as many as the geometry lists]
    #[arg(long, value_name = "N")]
    views: Option<usize>,
    /// The pixels of a view
    #[arg(long, value_name = "ROWS,COLUMNS", allow_hyphen_values = true, value_parser = parse_lengths::<2>)]
    detector: [usize; 2],
    /// The size of a voxel, in the geometry's unit: one number, or Z,Y,X [default: the file's]
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = parse_spacing)]
    spacing: Option<[f64; 3]>,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Project {
    fn run(self, session: &mut Session) -> Outcome {
        let host = session.open_unlimited_host()?;
        let (scan, reader) = (ScanGeometry::read(&host, &self.geometry)?, session.open_file(&self.volume)?);
        let Some(count) = self.views.or(scan.views()) else {
            return Err(Failure::Usage(format!("{} has a step and no list, so give --views", self.geometry.display())));
        };
        let spacing =
            self.spacing.or(reader.metadata().geometry().map(|geometry| geometry.spacing)).unwrap_or_else(|| {
                note(format_args!(
                    "warning: {} has no spacing, so a voxel is 1 long; --spacing sets it",
                    self.volume.display()
                ));
                [1.0; 3]
            });
        let (writer, [_, shape @ ..]) = (session.create_file(&self.output)?, reader.metadata().series_shape());
        let progress = Progress::new(format!("reading {}", self.volume.display()));
        let device = open_worker(session, 2, count, shape)?;
        let projector = Projector::new(&device, &scan, [count, self.detector[0], self.detector[1]], shape, spacing)?;
        let volume: Volume<f32> = reader.read_volume(&host)?;
        progress.in_shares("projecting");
        let views = projector.project_with_events(volume.view(), |event| show(&progress, event))?;
        files::deliver(Some(writer), views.into_any(), progress)
    }
}
