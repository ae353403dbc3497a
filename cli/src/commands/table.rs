//! `twinpath table`

use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use twinpath::arrow::NewColumn;
use twinpath::io::{CsvOptions, Encoding, TableEvent, TableFormat, TableReader, TableWriter};
use twinpath::{Backend, Error, ErrorKind, Formula};

use crate::failure::{Failure, Outcome, flag};
use crate::output::note;
use crate::progress::Progress;
use crate::session::Session;

const EXAMPLES: &str = "\
Examples:
  twinpath table in.parquet -e \"c = f32(a) + f32(b)\" -o out.parquet
  twinpath table birds.csv -e 'share = `body mass` / sum(`body mass`)'
  twinpath table birds.csv --where 'wing > 200' --select mass,wing -o large.npy

`twinpath eval --help` lists the operators and functions.";

/// Add computed columns to, or pick rows and columns of, a Parquet, Arrow or CSV file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Table {
    /// A Parquet, Arrow IPC or CSV file, or a folder of Parquet files; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A column to add or replace. It may use those before it
    #[arg(short, long = "expression", value_name = "NAME = EXPR")]
    expressions: Vec<String>,
    /// Keep only the rows where this is true. It may use the new columns
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Keep only these columns, in this order. A name with a comma goes in backquotes
    #[arg(long, value_name = "A,B…")]
    select: Vec<String>,
    /// A .csv, .tsv, .parquet, .arrow or .arrows file, which may be IN, or a .npy matrix of the numeric columns [default: CSV on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// csv, tsv, parquet, arrow, arrows or npy, whatever the extension
    #[arg(long, value_name = "NAME")]
    output_format: Option<TableFormat>,
    /// Take an Arrow stream that lacks the mark at its end
    #[arg(long)]
    unfinished: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    writing: Writing,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading CSV (what is not given is found out)")]
struct Reading {
    /// What stands between values, such as ';' or tab
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<char>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK", value_parser = parse_mark)]
    decimal: Option<char>,
    /// The encoding of a file without a byte order mark, such as windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// The lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// The lines between the header and the data, such as a row of units
    #[arg(long, value_name = "N")]
    skip_after_header: Option<u64>,
    /// The lines below the data, not counting empty ones
    #[arg(long, value_name = "N")]
    skip_footer: Option<u64>,
    /// The first row is data, and the columns are column_1, column_2…
    #[arg(long)]
    no_header: bool,
    /// Quotes are just text
    #[arg(long)]
    no_quotes: bool,
    /// What stands before a quote inside quotes: quote, or backslash as Spark writes
    #[arg(long, value_name = "CHAR", value_parser = parse_escape, conflicts_with = "no_quotes")]
    escape: Option<char>,
    /// Whether the header leaves out the first column, as R's does
    #[arg(long, value_name = "BOOL", conflicts_with = "no_header")]
    row_names: Option<bool>,
    /// A row with too few values gets nulls in its last columns
    #[arg(long)]
    pad_short_rows: bool,
    /// A row of bare delimiters is a row of nulls
    #[arg(long)]
    keep_empty_rows: bool,
    /// A value that stands for null, besides NA and its kin; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    null: Vec<String>,
    /// A column that stays text, even if it holds only numbers; may be repeated
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// A column that is f64, even if that rounds its numbers; may be repeated
    #[arg(long, value_name = "COLUMN")]
    float: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Writing CSV")]
struct Writing {
    /// Write text as it is, with no ' before what a spreadsheet would run
    #[arg(long, conflicts_with = "for_spreadsheet")]
    verbatim: bool,
    /// Put ' before all text that begins with =, +, - or @, such as +4930123
    #[arg(long)]
    for_spreadsheet: bool,
    /// What to put between values [default: a comma, or a tab in .tsv]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    output_delimiter: Option<char>,
    /// The decimal mark for all numbers [default: . in the columns that expressions read or make]
    #[arg(long, value_name = "MARK", value_parser = parse_mark)]
    output_decimal: Option<char>,
}

/// The names between commas, each trimmed, or as it stands in backquotes.
fn names_in(list: &str) -> impl Iterator<Item = String> {
    let mut is_quoted = false;
    let ends_name = move |character| {
        is_quoted ^= character == '`';
        character == ',' && !is_quoted
    };
    list.split(ends_name).map(str::trim).map(|name| {
        match name.strip_prefix('`').and_then(|name| name.strip_suffix('`')) {
            Some(quoted) => quoted.replace("``", "`"),
            None => name.to_owned(),
        }
    })
}

fn parse_delimiter(text: &str) -> Result<char, &'static str> {
    match (text, text.parse::<char>()) {
        ("tab" | "\\t", _) | (_, Ok('\t')) => Ok('\t'),
        ("space" | " ", _) => Ok(' '),
        (_, Ok(delimiter)) if delimiter.is_ascii() && !delimiter.is_alphanumeric() && !"\"\n\r".contains(delimiter) => {
            Ok(delimiter)
        }
        _ => Err("write one character such as ',', ';' or '|', or the word tab or space"),
    }
}

fn parse_mark(text: &str) -> Result<char, &'static str> {
    match text {
        "." | "point" | "dot" => Ok('.'),
        "," | "comma" => Ok(','),
        _ => Err("write . or ,"),
    }
}

fn parse_escape(text: &str) -> Result<char, &'static str> {
    match text {
        "\"" | "quote" => Ok('"'),
        "\\" | "backslash" => Ok('\\'),
        _ => Err("write quote or backslash"),
    }
}

/// arrow-rs panics on some damaged files, and the library makes an error of that, which is all that a user should see.
/// So the report of a panic waits until it is known to be a fault of ours.
fn without_caught_panics<R>(work: impl FnOnce() -> R) -> R {
    static REPORTS: Mutex<String> = Mutex::new(String::new());
    let reports = || REPORTS.lock().unwrap_or_else(PoisonError::into_inner);
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| reports().push_str(&format!("{panic}\n"))));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(usual);
    result.unwrap_or_else(|panic| {
        note(format_args!("{}", reports()));
        panic::resume_unwind(panic)
    })
}

impl Reading {
    fn options(&self) -> CsvOptions {
        let mut options =
            CsvOptions::new().no_header(self.no_header).no_quotes(self.no_quotes).keep_empty_rows(self.keep_empty_rows);
        options = options.pad_short_rows(self.pad_short_rows);
        options = self.row_names.into_iter().fold(options, CsvOptions::row_names);
        options = self.escape.into_iter().fold(options, CsvOptions::escape);
        options = self.float.iter().fold(options, CsvOptions::float);
        options = self.delimiter.into_iter().fold(options, CsvOptions::delimiter);
        options = self.decimal.into_iter().fold(options, CsvOptions::decimal);
        options = self.encoding.into_iter().fold(options, CsvOptions::encoding);
        options = self.skip_rows.into_iter().fold(options, CsvOptions::skip_rows);
        options = self.skip_after_header.into_iter().fold(options, CsvOptions::skip_after_header);
        options = self.skip_footer.into_iter().fold(options, CsvOptions::skip_footer);
        options = self.null.iter().fold(options, CsvOptions::null);
        self.text.iter().fold(options, CsvOptions::text)
    }
}

impl Table {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let columns = self.expressions.iter().map(|text| NewColumn::parse(text)).collect::<Result<Vec<_>, _>>()?;
        let condition = self.condition.as_deref().map(Formula::parse).transpose()?;
        let path = self.output.as_ref().filter(|path| path.as_os_str() != "-");
        let output = self.writer(path)?;
        let mut progress = Some(Progress::new("opening"));
        let mut input = self.reading.options().open(&self.input)?.unfinished(self.unfinished);
        if let Some(threads) = session.threads().and_then(NonZero::new) {
            input = input.threads(threads);
        }
        input = condition.into_iter().fold(input, TableReader::filter);
        if !self.select.is_empty() {
            input = input.select(self.select.iter().flat_map(|list| names_in(list)));
        }
        let bytes = input.stored_bytes();
        // Staging a batch for a GPU takes a thread longer than computing it, and the file's format takes longer still.
        let device = match session.backend()? {
            Backend::Auto => session.open(Backend::Cpu)?,
            named => session.open(named)?,
        };

        let mut warnings = Vec::new();
        let listener = |event: TableEvent<'_>| {
            // The bar would stand among the rows.
            if event == TableEvent::Writing && path.is_none() && io::stdout().is_terminal() {
                progress = None;
            }
            match (event, &progress) {
                (TableEvent::Warning(warning), _) => warnings.push(Error::new(ErrorKind::Format, warning)),
                (TableEvent::Checking, Some(progress)) => progress.moving("checking".into(), bytes),
                (TableEvent::Reducing, Some(progress)) => progress.moving("reducing".into(), bytes),
                (TableEvent::Writing, Some(progress)) => progress.moving("writing".into(), bytes),
                (TableEvent::Advanced(bytes), Some(progress)) => progress.advance(bytes),
                _ => {}
            }
            ControlFlow::Continue(())
        };
        let outcome = without_caught_panics(|| input.transform_with_progress(&device, &columns, output, listener));
        drop(progress);
        warnings.iter().for_each(|warning| note(format_args!("warning: {}", warning.message_with_options(flag))));
        Ok(outcome?)
    }

    fn writer(&self, path: Option<&PathBuf>) -> Outcome<TableWriter<'static>> {
        let mut writer = match (path, self.output_format) {
            (Some(path), None) => TableWriter::create(path)?,
            (Some(path), Some(format)) => TableWriter::create_as(path, format)?,
            (None, format) => TableWriter::new(io::stdout(), format.unwrap_or(TableFormat::Csv)),
        };
        let Writing { verbatim, for_spreadsheet, output_delimiter, output_decimal } = self.writing;
        if !matches!(writer.format(), TableFormat::Csv | TableFormat::Tsv) {
            if for_spreadsheet || output_delimiter.or(output_decimal).is_some() {
                let message = "--for-spreadsheet, --output-delimiter and --output-decimal are for CSV and TSV output";
                return Err(Failure::Usage(message.into()));
            }
            if path.is_none() && io::stdout().is_terminal() {
                return Err(Failure::Usage("that format is not for a terminal; add -o FILE, or a pipe".into()));
            }
        }
        writer = output_delimiter.into_iter().fold(writer, TableWriter::delimiter);
        Ok(output_decimal
            .into_iter()
            .fold(writer, TableWriter::decimal)
            .for_spreadsheet(for_spreadsheet)
            .verbatim(verbatim))
    }
}
