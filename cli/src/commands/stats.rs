//! `twinpath stats`

use std::num::NonZero;
use std::path::PathBuf;

use serde_json::{Value, json};
use twinpath::{ArrayView, Ordered, Scalar, cast, with_ordered};

use crate::choice;
use crate::failure::Outcome;
use crate::files;
use crate::output::{json_number, print};
use crate::progress::Progress;
use crate::session::Session;

/// Print an array file's shape, type and statistics; NaNs are counted and left out
#[derive(clap::Args)]
pub(crate) struct Stats {
    /// An array file
    file: PathBuf,
    /// Also these quantiles, from 0 to 1
    #[arg(long, value_name = "Q,…", value_delimiter = ',', value_parser = parse_share, allow_hyphen_values = true)]
    quantiles: Vec<f64>,
    /// Also a histogram in so many equal bins, from the least value to the greatest
    #[arg(long, value_name = "BINS")]
    histogram: Option<NonZero<usize>>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("write a number from 0 to 1, such as 0.95")
}

/// A line for each bin, whose bar is as long as its share of the fullest.
fn chart(counts: &[i64], edges: &[f64]) -> String {
    const LONGEST_BAR: i64 = 50;
    let step = edges[1] - edges[0];
    let decimals = (2.0 - step.log10().floor()).max(0.0) as usize;
    let label =
        |edge: &f64| if (1e-6..1e12).contains(&step) { format!("{edge:.decimals$}") } else { format!("{edge:e}") };
    let (labels, most) = (Vec::from_iter(edges.iter().map(label)), counts.iter().copied().fold(1, i64::max));
    let (width, digits) = (labels.iter().map(String::len).fold(0, usize::max), most.to_string().len());
    let line = |(&count, ends): (&i64, &[String])| {
        let bar = "█".repeat(((count * LONGEST_BAR + most - 1) / most) as usize);
        format!("\n{:>width$} to {:>width$}  {count:>digits$} {bar}", ends[0], ends[1]).trim_end().to_owned()
    };
    counts.iter().zip(labels.windows(2)).map(line).collect()
}

impl Stats {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let progress = Progress::new("starting");
        let reader = session.open_file(&self.file)?;
        let spacing = reader.metadata().spacing().map(|spacing| ("spacing", (format!("{spacing:?}"), json!(spacing))));
        let unit = reader.metadata().geometry().and_then(|geometry| geometry.unit.clone());
        let unit = unit.map(|unit| ("unit", (unit.clone(), json!(unit))));
        let (_, arrays) = files::load(session, choice::SUM, vec![reader], &progress)?;
        let (array, stats) = (&arrays[0], arrays[0].stats()?);
        let quantiles = with_ordered!(array.dtype(), T => self.quantiles_of(array.view().into_typed::<T>()?, &stats))?;
        let histogram = self
            .histogram
            .map(|bins| with_ordered!(array.dtype(), T => array.view().into_typed::<T>()?.histogram(bins.get(), None)));
        let histogram =
            histogram.map(|found| found.and_then(|found| Ok((found.counts.into_vec()?, found.edges)))).transpose()?;
        drop(progress);

        // Each figure as text and as JSON.
        let whole = |value: i64| (value.to_string(), json!(value));
        let float = |value: f64| (Scalar::F64(value).to_string(), json_number(value));
        let is_exact_integer = |value: f64| !array.dtype().is_float() && value.abs() < (1_u64 << 53) as f64;
        let like_elements = |value: f64| if is_exact_integer(value) { whole(value as i64) } else { float(value) };
        let figures = [
            ("shape", (format!("{:?}", array.shape()), json!(array.shape()))),
            ("dtype", (array.dtype().to_string(), json!(array.dtype().name()))),
            ("count", whole(stats.count as i64)),
            ("nan", whole(stats.nan as i64)),
            ("min", like_elements(stats.min)),
            ("max", like_elements(stats.max)),
            ("mean", float(stats.mean)),
            ("std", float(stats.std())),
            ("sum", like_elements(stats.sum)),
        ];
        let width = if spacing.is_some() { 8 } else { 7 };
        let mut figures = figures.into_iter().chain(spacing).chain(unit);
        if self.json {
            let quantiles =
                (!quantiles.is_empty()).then(|| ("quantiles", quantiles.into_iter().map(json_number).collect()));
            let histogram = histogram.map(|(counts, edges)| ("histogram", json!({"counts": counts, "edges": edges})));
            let values = figures.map(|(key, (_, value))| (key, value)).chain(quantiles).chain(histogram);
            return print(format_args!("{:#}", Value::from_iter(values)));
        }
        figures.try_for_each(|(key, (text, _))| print(format_args!("{key:<width$}{text}")))?;
        let mut named = self.quantiles.iter().zip(quantiles).map(|(q, value)| (format!("q{q} "), Scalar::F64(value)));
        named.try_for_each(|(key, value)| print(format_args!("{key:<width$}{value}")))?;
        histogram.map_or(Ok(()), |(counts, edges)| print(format_args!("{}", chart(&counts, &edges))))
    }

    /// Of the values that are not NaN.
    fn quantiles_of<T: Ordered>(
        &self,
        values: ArrayView<'_, T>,
        stats: &twinpath::Stats,
    ) -> twinpath::Result<Vec<f64>> {
        let found = match stats.nan {
            _ if self.quantiles.is_empty() || stats.min.is_nan() => return Ok(vec![f64::NAN; self.quantiles.len()]),
            0 => values.quantiles(&self.quantiles),
            _ => values.masked(values.equal(&values))?.quantiles(&self.quantiles),
        };
        Ok(found?.into_vec()?.into_iter().map(cast).collect())
    }
}
