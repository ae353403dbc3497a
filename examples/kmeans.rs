//! Clusters the rows of a table of numbers, and prints a hash of the result that is the same on every backend.
//!
//! ```text
//! cargo run --release --example kmeans --features tables -- digits.csv.gz --columns 64
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use twinpath::io::{CsvOptions, TableWriter, read_array};
use twinpath::ndarray::{Ix2, NewAxis};
use twinpath::{Backend, Indices, Matrix, Vector, s};

/// Clusters the rows of a table by k-means
#[derive(Parser)]
struct Options {
    /// A CSV, Parquet or Arrow file
    file: PathBuf,
    /// The number of clusters
    #[arg(short, default_value = "10")]
    k: NonZero<usize>,
    /// Use only so many of the numeric columns, as to leave out a label
    #[arg(long)]
    columns: Option<usize>,
    /// Decides the first centres
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, env = "TWINPATH_BACKEND", default_value = "auto")]
    backend: Backend,
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let (device, matrix) = (options.backend.open()?, tempfile::NamedTempFile::with_suffix(".npy")?.into_temp_path());
    let table = CsvOptions::new().optional_header(true).open(&options.file)?;
    table.transform(&twinpath::cpu(), &[], TableWriter::create(&matrix)?)?.iter().for_each(|note| eprintln!("{note}"));
    let all = read_array(&device, &matrix)?.into_dimensionality::<Ix2>()?;
    let points = all.slice(s![.., ..options.columns.unwrap_or(all.ncols())])?.cast::<f32>().eval()?;
    let (rows, k) = (points.nrows(), options.k.get());
    if rows < k || !points.is_finite().all()?.item()? {
        return Err(format!("{k} clusters need at least {k} rows, and no missing values; there are {rows} rows").into());
    }
    let (centres, labels) = kmeans(&points, k, options.seed)?;

    let mut hasher = DefaultHasher::new();
    (centres.to_vec()?.into_iter().map(f32::to_bits).collect::<Vec<_>>(), labels.to_vec()?).hash(&mut hasher);
    println!("{rows} rows on {device}, in clusters of {}", labels.bincount(k)?);
    println!("hash: {:016x}", hasher.finish());
    Ok(())
}

/// The centres, and each point's cluster.
fn kmeans(points: &Matrix<f32>, k: usize, seed: u64) -> twinpath::Result<(Matrix<f32>, Vector<i64>)> {
    const MOST_ROUNDS: usize = 300;
    let device = points.device();
    let firsts = Indices::from_array(device.permutation(points.nrows(), seed)?.slice(s![..k])?)?;
    let (mut centres, mut labels) = (points.gather(0, &firsts)?, device.full(points.nrows(), -1)?);
    for _ in 0..MOST_ROUNDS {
        let offsets = points.slice(s![.., NewAxis, ..])? - &centres;
        let nearest = offsets.square().over(2).sum().over(1).argmin().eval()?.into_dimensionality()?;
        if nearest.equal(&labels).all()?.item()? {
            break;
        }
        labels = nearest;
        let mut sums = device.zeros((k, points.ncols()))?;
        sums.scatter_add(0, &Indices::from_array(&labels)?, points)?;
        let sizes = labels.bincount(k)?.into_shape((k, 1))?;
        centres.update(|old| sizes.greater(0).select(sums / sizes.cast(), old))?;
    }
    Ok((centres, labels))
}

#[test]
fn clear_clusters_are_found_with_the_same_bits_on_every_device() -> twinpath::Result<()> {
    let found = |device: twinpath::Device| {
        let sides = (twinpath::coordinate((900, 1), 0) % 2).cast::<f32>() * 20.0;
        let (centres, labels) = kmeans(&device.eval(twinpath::normal::<f32, _>((900, 5), 1) + sides)?, 2, 0)?;
        twinpath::Result::<_>::Ok((centres.to_vec()?, labels.to_vec()?))
    };
    let (centres, labels) = found(twinpath::cpu())?;
    assert!(labels[0] != labels[1] && labels == labels[..2].repeat(450));
    assert!(centres.iter().all(|centre| centre.abs() < 0.2 || (centre - 20.0).abs() < 0.2));
    assert_eq!(found(twinpath::auto())?, (centres, labels));
    Ok(())
}
