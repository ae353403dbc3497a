//! Trains a sigmoid network on a CSV file whose rows are numbers with a label last, and reports its accuracy on a
//! random fifth that it never saw. The data is uploaded once, and stays on the device.
//!
//! ```text
//! cargo run --release --example train -- digits.csv.gz --hidden 64 --batch 32
//! ```

#[path = "train/network.rs"]
mod network;

use std::collections::BTreeSet;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use twinpath::arrow::NewColumn;
use twinpath::arrow::arrow_array::cast::AsArray;
use twinpath::arrow::arrow_array::types::Float32Type;
use twinpath::io::{CsvOptions, OutputFile, TableWriter, write_array};
use twinpath::{Backend, Device, Formula, Matrix, Vector, coordinate, s};

use crate::network::Network;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Trains a sigmoid network on a CSV file with the label last
#[derive(Parser)]
struct Options {
    /// The CSV file, which may be gzipped, or a folder that holds just one
    file: PathBuf,
    /// The sizes of the hidden layers
    #[arg(long, value_delimiter = ',', default_value = "64")]
    hidden: Vec<NonZero<usize>>,
    /// The passes over the training rows
    #[arg(long, default_value_t = 40)]
    epochs: u32,
    /// The rows in a step
    #[arg(long, default_value = "1")]
    batch: NonZero<usize>,
    /// The learning rate, on a step's mean gradient [default: 0.2 times the square root of the batch]
    #[arg(long)]
    rate: Option<f32>,
    /// Decides the held-out rows, the first weights and the order of the rows
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Skips the first row, for a header that is made of numbers
    #[arg(long)]
    header: bool,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, env = "TWINPATH_BACKEND", default_value = "auto")]
    backend: Backend,
    /// The folder for the weights
    #[arg(long, default_value = "weights")]
    out: PathBuf,
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: &Options) -> Outcome {
    let rate = options.rate.unwrap_or(0.2 * (options.batch.get() as f32).sqrt());
    if !(rate > 0.0 && rate.is_finite()) {
        return Err(format!("--rate must be a number above 0, not {rate}").into());
    }
    let table = Table::read(&options.file, options.header)?;
    let (rows, classes) = (table.labels.len(), table.classes.len());
    if table.features == 0 {
        return Err("the file has only one column, and training needs numbers before the label".into());
    }
    if rows < 5 || classes < 2 {
        return Err(format!("training needs 5 rows and 2 classes, but the file has {rows} and {classes}").into());
    }
    if classes > rows / 2 {
        return Err(format!("{rows} rows have {classes} different labels; the last column must be the class").into());
    }
    let unwritable = |error| format!("cannot make the folder {}: {error}", options.out.display());
    std::fs::create_dir_all(&options.out).map_err(unwritable)?;
    let device = options.backend.open()?;
    let mut stdout = std::io::stdout();
    writeln!(stdout, "{rows} rows of {} features in {classes} classes, on {device}", table.features)?;

    let order = device.indices(&shuffled(rows, options.seed)?)?;
    let mut inputs = device.adopt(table.values)?.into_shape((rows, table.features))?.gather(0, &order)?;
    let labels = device.adopt(table.labels)?.gather(0, &order)?;
    let kept = rows - rows / 5;
    let (least, range) = scale(&mut inputs, kept)?;
    let targets = labels.reshape((rows, 1))?.equal(coordinate(classes, 0)).cast::<f32>().eval()?;

    let hidden = options.hidden.iter().map(|size| size.get());
    let sizes: Vec<_> = [table.features].into_iter().chain(hidden).chain([classes]).collect();
    let mut network = Network::new(&device, &sizes, options.seed)?;
    train(&mut network, &inputs, &targets, kept, rate, options)?;
    save(&options.out, &network, [&least, &range], &table.classes)?;
    writeln!(stdout, "saved the weights in {}", options.out.display())?;

    let mut correct = 0;
    for row in kept..rows {
        let guess = network.scores(inputs.row(row)?)?.argmax()?;
        correct += guess.equal(labels.index_axis(0, row)?).sum()?.item()?;
    }
    Ok(writeln!(stdout, "held-out accuracy: {:.1}%", 100.0 * correct as f64 / (rows - kept) as f64)?)
}

#[derive(Debug, PartialEq)]
struct Table {
    /// Row after row.
    values: Vec<f32>,
    /// The numbers in a row.
    features: usize,
    /// For each row, an index into the classes.
    labels: Vec<i64>,
    /// The labels as written, sorted.
    classes: Vec<String>,
}

impl Table {
    fn read(path: &Path, has_header: bool) -> Outcome<Self> {
        let read = |options: &CsvOptions, columns: &[NewColumn]| {
            let mut batches = Vec::new();
            options.open(path)?.transform(&twinpath::cpu(), columns, TableWriter::to_batches(&mut batches))?;
            twinpath::Result::<_>::Ok(batches)
        };
        // A first reading gives the names, and a second the types that are wanted.
        let options = if has_header { CsvOptions::new().skip_rows(0) } else { CsvOptions::new().optional_header(true) };
        let schema = read(&options, &[])?.first().ok_or("the file has no rows")?.schema();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        let [features @ .., label] = &names[..] else { return Err("the file has no columns".into()) };
        let as_f32 = |&name: &&String| {
            Formula::parse(&format!("f32(`{}`)", name.replace('`', "``"))).map(|cast| NewColumn::new(name, cast))
        };
        let batches = read(&options.text(*label), &features.iter().map(as_f32).collect::<Result<Vec<_>, _>>()?)?;

        let (mut values, mut labels) = (Vec::new(), Vec::new());
        for batch in &batches {
            for label in batch[label].as_string_opt::<i32>().ok_or("the labels are not text")? {
                labels.push(label.ok_or_else(|| format!("row {} has no label", labels.len() + 1))?);
            }
            let (start, first_row) = (values.len(), labels.len() - batch.num_rows() + 1);
            values.resize(labels.len() * features.len(), 0.0);
            for (column, name) in features.iter().enumerate() {
                for (row, value) in batch.column(column).as_primitive::<Float32Type>().iter().enumerate() {
                    let wrong = || format!("row {}: `{name}` is missing or not finite", first_row + row);
                    values[start + row * features.len() + column] =
                        value.filter(|it| it.is_finite()).ok_or_else(wrong)?;
                }
            }
        }
        let classes = Vec::from_iter(BTreeSet::from_iter(&labels).into_iter().map(|&label| label.to_owned()));
        let index = |&label: &&str| classes.partition_point(|class| class.as_str() < label) as i64;
        Ok(Self { values, features: features.len(), labels: labels.iter().map(index).collect(), classes })
    }
}

/// The numbers below `len` in a random order.
fn shuffled(len: usize, seed: u64) -> Outcome<Vec<usize>> {
    Ok(twinpath::cpu().permutation(len, seed)?.into_vec()?.into_iter().map(|index| index as usize).collect())
}

/// Maps each column so that its first `kept` rows run from 0 to 1, and gives what was subtracted and divided by.
fn scale(inputs: &mut Matrix<f32>, kept: usize) -> Outcome<(Vector<f32>, Vector<f32>)> {
    let seen = inputs.slice(s![..kept, ..])?;
    let least = seen.along(0)?.min()?;
    let range = seen.along(0)?.max()? - &least;
    let range = range.clone().greater(0.0).select(range, 1.0).eval()?;
    inputs.update(|value| (value - &least) / &range)?;
    Ok((least, range))
}

/// Learns from the first `rows` rows.
fn train(
    network: &mut Network,
    inputs: &Matrix<f32>,
    targets: &Matrix<f32>,
    rows: usize,
    rate: f32,
    options: &Options,
) -> Outcome {
    let (device, batch): (&Device, _) = (inputs.device(), options.batch.get());
    let progress = ProgressBar::new(u64::from(options.epochs) * rows as u64);
    let orders = (1..=u64::from(options.epochs)).map(|epoch| shuffled(rows, options.seed.wrapping_add(epoch << 32)));
    if batch == 1 {
        let mut step = network.sample_steps(inputs, targets, rate)?;
        for order in orders {
            order?.into_iter().try_for_each(|row| step(row).map(|()| progress.inc(1)))?;
        }
    } else {
        for order in orders {
            for picks in order?.chunks(batch) {
                let picks = device.indices(picks)?;
                network.learn_batch(inputs.gather(0, &picks)?, &targets.gather(0, &picks)?, rate)?;
                progress.inc(picks.len() as u64);
            }
        }
    }
    device.synchronize()?;
    progress.finish_and_clear();
    for layer in &network.layers {
        if !layer.weights.abs().max()?.item()?.is_finite() {
            return Err(format!("the weights overflowed; try a --rate below {rate}").into());
        }
    }
    Ok(())
}

fn save(folder: &Path, network: &Network, [least, range]: [&Vector<f32>; 2], classes: &[String]) -> Outcome {
    for (layer, number) in network.layers.iter().zip(1..) {
        write_array(folder.join(format!("weights-{number}.npy")), &layer.weights)?;
        write_array(folder.join(format!("biases-{number}.npy")), &layer.biases)?;
    }
    write_array(folder.join("input-least.npy"), least)?;
    write_array(folder.join("input-range.npy"), range)?;
    let mut names = csv::Writer::from_writer(OutputFile::create(folder.join("classes.csv"))?);
    classes.iter().try_for_each(|class| names.write_record([class]))?;
    Ok(names.into_inner().map_err(csv::IntoInnerError::into_error)?.commit()?)
}

#[cfg(test)]
#[path = "train/tests.rs"]
mod tests;
