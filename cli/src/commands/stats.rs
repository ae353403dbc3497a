//! `twinpath stats`

use std::path::PathBuf;

use serde_json::{Value, json};
use twinpath::Scalar;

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
    /// Print JSON
    #[arg(long)]
    json: bool,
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
            return print(format_args!("{:#}", Value::from_iter(figures.map(|(key, (_, value))| (key, value)))));
        }
        figures.try_for_each(|(key, (text, _))| print(format_args!("{key:<width$}{text}")))
    }
}
