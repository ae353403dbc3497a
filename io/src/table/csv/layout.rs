//! Finding the delimiter and the header from the first rows.

use std::iter;

use twinpath_core::{ErrorKind, Result};

use super::chunks::{Chunk, Chunks};
use super::header::{self, Record, Top};
use super::number::is_number;
use super::options::{CsvOptions, check_delimiter};
use super::scanner::{Scanner, Syntax, count_line_breaks, is_line_break};
use crate::error::malformed;
use crate::table::stored::StoredFile;

const SAMPLE_ROWS: usize = 200;

/// In the order of preference.
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(super) struct Layout {
    pub(super) options: CsvOptions,
    pub(super) syntax: Syntax,
    pub(super) encoding: &'static encoding_rs::Encoding,
    pub(super) top: Top,
    /// As typed, and empty where the file has none.
    pub(super) header: Vec<String>,
    /// The columns up to the last that has a name. Without a header, a value in the first rows.
    pub(super) named_width: usize,
    pub(super) header_line: u64,
    pub(super) data_line: u64,
    /// The first line of a title above the header.
    pub(super) title_line: Option<u64>,
    /// The first rows of data.
    sample: Vec<Record>,
}

/// The sample as one delimiter cuts it.
struct Reading {
    syntax: Syntax,
    records: Vec<Record>,
    start: usize,
    top: Result<Top>,
}

impl Layout {
    /// `usual_delimiter` is the one that the file's extension stands for.
    pub(super) fn find(file: &StoredFile, options: CsvOptions, usual_delimiter: u8) -> Result<Self> {
        let mut chunks = Chunks::open(file, &options)?;
        let mut sample_from = |line| chunks.skip_to(line, |_| ()).and_then(|()| chunks.sample(SAMPLE_ROWS as u64));
        let mut sample = sample_from(options.skip_rows.unwrap_or(0).saturating_add(1))?;
        let declared = declared_delimiter(&sample.text);
        if declared.is_some() {
            sample = sample_from(sample.line + 1)?;
        }
        while sample.text.iter().all(u8::is_ascii_whitespace) && !sample.text.is_empty() {
            sample = sample_from(sample.line + count_line_breaks(&sample.text).max(1))?;
        }
        let Reading { mut syntax, mut records, start, top } = match options.delimiter.map(|it| it as u8).or(declared) {
            Some(delimiter) => Reading::new(&sample, delimiter, &options),
            None => choose_delimiter(&sample, &options, usual_delimiter)?,
        };
        let Some(first) = records.get(start) else {
            return Err(malformed(match (options.skip_rows, options.skip_footer) {
                (Some(1..), _) | (_, Some(1..)) => "nothing is left of it after the lines that are skipped",
                _ => "it is empty; a table needs at least a header",
            }));
        };
        let top = first.flaw.clone().map_or(top, Err)?;
        let widest = records[start..].iter().map(Record::width).max().unwrap_or(1);
        let (header, named_width, data_line) = match top {
            Top::Data => (vec![String::new(); widest.max(first.cells.len())], widest, first.line),
            Top::Header => (first.cells.clone(), first.width(), first.next_line),
            Top::ShortHeader => ([&[String::new()], &first.cells[..]].concat(), first.width() + 1, first.next_line),
        };
        let (header_line, title_line) = (first.line, (start > 0).then_some(records[0].line));
        records.drain(..start + usize::from(top != Top::Data));
        // Strings alone may be all in quotes just because they are strings.
        syntax.quotes_everything = header.len() > 1
            && records.iter().all(|record| record.quoted == record.cells.len())
            && records.iter().any(|record| record.numbers() > 0);
        let (encoding, data_line) = (chunks.source.encoding(), data_line.saturating_add(options.skip_after_header));
        let sample = records;
        Ok(Self { options, syntax, encoding, top, header, named_width, header_line, data_line, title_line, sample })
    }

    /// Whether it is saved as by the spreadsheets in which decimal commas are at home.
    pub(super) fn is_from_spreadsheet(&self) -> bool {
        self.syntax.delimiter == b';' || (self.syntax.delimiter != b',' && self.encoding != encoding_rs::UTF_8)
    }

    /// The line of an early row that holds `name`, and so might be the true header.
    pub(super) fn line_holding(&self, name: &str) -> Option<u64> {
        self.sample.iter().find(|record| record.cells.iter().any(|cell| cell == name)).map(|record| record.line)
    }
}

/// Excel's `sep=;`.
fn declared_delimiter(text: &[u8]) -> Option<u8> {
    let line = text.split(|&byte| is_line_break(byte)).next()?;
    let (word, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&delimiter, rest) = rest.split_first()?;
    let is_all = rest.iter().all(|byte| [delimiter, b'"', b' '].contains(byte));
    check_delimiter(delimiter.into()).ok().filter(|_| word.eq_ignore_ascii_case(b"sep=") && is_all)
}

fn choose_delimiter(sample: &Chunk, options: &CsvOptions, usual: u8) -> Result<Reading> {
    let (mut scored, mut too_wide) = (Vec::new(), None);
    for delimiter in iter::once(usual).chain(DELIMITERS.into_iter().filter(|&delimiter| delimiter != usual)) {
        let reading = Reading::new(sample, delimiter, options);
        let mut flaws = reading.records.iter().filter_map(|record| record.flaw.clone());
        too_wide = too_wide.or(flaws.find(|flaw| flaw.kind() == ErrorKind::TooLarge));
        scored.extend(reading.score().map(|score| (score, reading)));
    }
    scored.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));
    if let [((score, fit), best), ((rival_score, rival_fit), rival), ..] = &scored[..]
        && (score - rival_score < 0.15 && rival_fit >= fit)
    {
        let [best, rival] = [best, rival].map(|reading| char::from(reading.syntax.delimiter));
        return Err(malformed(format!(
            "two delimiters fit; add the option `delimiter = {best:?}` or the option `delimiter = {rival:?}`"
        )));
    }
    if let Some(found) = scored.into_iter().next().map(|(_, best)| Ok(best)).or(too_wide.map(Err)) {
        return found;
    }
    // In one column, a comma in a number is no delimiter.
    let whole = Reading::new(sample, b';', options);
    let with_commas = whole.records.iter().flat_map(|record| &record.cells).filter(|cell| cell.contains(','));
    let are_numbers = with_commas.map(|cell| is_number(cell.as_bytes())).reduce(|all, this| all && this);
    Ok(if are_numbers == Some(true) { whole } else { Reading::new(sample, usual, options) })
}

impl Reading {
    fn new(sample: &Chunk, delimiter: u8, options: &CsvOptions) -> Self {
        let escape = options.escape.unwrap_or('"') as u8;
        let syntax = Syntax { delimiter, escape, has_quotes: !options.no_quotes, quotes_everything: false };
        let (mut scanner, mut records) = (Scanner::new(&sample.text, sample.line, syntax), Vec::new());
        // A wide table's few rows tell enough.
        let mut cells_left = 1_usize << 18;
        while records.len() < SAMPLE_ROWS && (cells_left > 0 || records.len() < 8) {
            let (line, mut cells) = (scanner.line(), Vec::new());
            let Some(scanned) = scanner.row(&mut cells) else { break };
            cells_left = cells_left.saturating_sub(cells.len());
            let typed = || cells.iter().map(|cell| &sample.text[cell.range()]);
            let unquoted = |cell| {
                let mut text = Vec::new();
                syntax.push_unquoted(cell, &mut text);
                String::from_utf8(text).unwrap_or_default()
            };
            let record = Record {
                line,
                next_line: scanner.line(),
                cells: if scanned.is_ok() { typed().map(unquoted).collect() } else { vec!["\"".to_owned()] },
                quoted: typed().take_while(|cell| syntax.inside_quotes(cell).is_some()).count(),
                flaw: scanned.err(),
            };
            records.extend((record.width() > 0).then_some(record));
        }
        let (start, top) = header::find(&records, delimiter, options);
        Self { syntax, records, start, top }
    }

    /// Rises with the share of cells that are numbers, and with that of rows as wide as the header, which comes second.
    /// `None` for one column.
    fn score(&self) -> Option<(f64, f64)> {
        let table = &self.records[self.start + usize::from(matches!(self.top, Ok(Top::ShortHeader)))..];
        let header = table.first().filter(|header| header.cells.len() > 1)?;
        let fitting = table.iter().filter(|row| row.cells.len() >= header.width() && row.width() <= header.cells.len());
        let sum = |count: fn(&Record) -> usize| table.iter().map(count).sum::<usize>() as f64;
        // Commas are common in text, and the other delimiters are not.
        let unsplit = sum(|row| row.cells.iter().map(|cell| cell.matches([';', '\t']).take(8).count()).sum());
        let for_cells = (sum(Record::numbers) - unsplit / 4.0) / sum(Record::filled);
        let for_titles = if self.top.is_ok() { 0.25 } else { 0.6 };
        let fit = fitting.count() as f64 / table.len() as f64;
        Some((fit + for_cells - if self.start > 0 { for_titles } else { 0.0 }, fit))
    }
}
