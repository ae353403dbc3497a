//! Finding the delimiter and the header from the first rows.

use std::iter;

use twinpath_core::{Error, Result};

use super::CsvOptions;
use super::chunks::{Chunk, Chunks};
use super::number::is_number;
use super::scanner::{Scanner, Syntax, count_line_breaks, is_line_break};
use crate::error::malformed;
use crate::table::stored::StoredFile;

const SAMPLE_ROWS: usize = 200;

/// In the order of preference.
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(super) struct Layout {
    pub(super) syntax: Syntax,
    /// As typed, and all empty if the file has none.
    pub(super) header: Vec<String>,
    pub(super) header_line: u64,
    pub(super) data_line: u64,
    pub(super) keeps_empty_rows: bool,
    /// Where decimal commas are at home.
    pub(super) is_from_spreadsheet: bool,
    pub(super) warnings: Vec<String>,
    /// The first rows of data.
    sample: Vec<Record>,
    pub(super) has_header: bool,
}

/// A row that is not empty.
struct Record {
    line: u64,
    next_line: u64,
    cells: Vec<String>,
    is_all_quoted: bool,
    /// What is wrong with its quotes. It then counts as one cell.
    flaw: Option<Error>,
}

impl Record {
    /// Without the empty cells at its end.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell.trim().as_bytes())).count()
    }
}

/// The sample as one delimiter cuts it.
struct Reading {
    syntax: Syntax,
    records: Vec<Record>,
    header: usize,
}

impl Layout {
    /// `usual_delimiter` is the one that the file's extension stands for.
    pub(super) fn find(file: &StoredFile, options: &CsvOptions, usual_delimiter: u8) -> Result<Self> {
        let mut chunks = Chunks::open(file, options)?;
        chunks.skip_to(options.skip_rows.unwrap_or(0).saturating_add(1))?;
        let mut sample = chunks.sample(SAMPLE_ROWS as u64)?;
        let declared = declared_delimiter(&sample.text);
        if declared.is_some() {
            chunks.skip_to(sample.line + 1)?;
            sample = chunks.sample(SAMPLE_ROWS as u64)?;
        }
        while sample.text.iter().all(u8::is_ascii_whitespace) && !sample.text.is_empty() {
            chunks.skip_to(sample.line + count_line_breaks(&sample.text).max(1))?;
            sample = chunks.sample(SAMPLE_ROWS as u64)?;
        }
        let mut warnings = Vec::new();
        let Reading { mut syntax, mut records, header } = match options.delimiter.map(|it| it as u8).or(declared) {
            Some(delimiter) => Reading::new(&sample, delimiter, options),
            None => choose_delimiter(&sample, options, usual_delimiter, &mut warnings),
        };
        let Some(first) = records.get(header) else {
            return Err(malformed(match (options.skip_rows, options.skip_footer) {
                (Some(1..), _) | (_, Some(1..)) => "nothing is left of it after the lines that are skipped",
                _ => "it is empty; a table needs at least a header",
            }));
        };
        if let Some(flaw) = &first.flaw {
            return Err(flaw.clone());
        }
        let line = first.line;
        let no_header = options.no_header || (options.optional_header && first.numbers() > 0);
        if header > 0 {
            warnings.push(format!(
                "line {line} is taken as the header, and what is above it is left out; --skip-rows {} confirms that, \
                 and --skip-rows {} takes line {}",
                line - 1,
                records[0].line - 1,
                records[0].line
            ));
        } else if !no_header && options.skip_rows.is_none() && first.numbers() == first.filled() {
            warnings.push(format!(
                "the header on line {line} holds only numbers; add --no-header if it is data, or --skip-rows {} if not",
                line - 1
            ));
        }
        let (names, data_line) = match no_header {
            true => (vec![String::new(); records.iter().map(Record::width).fold(first.cells.len(), usize::max)], line),
            false => (first.cells.clone(), first.next_line),
        };
        records.drain(..header + usize::from(!no_header));
        syntax.quotes_everything = names.len() > 1 && records.iter().all(|record| record.is_all_quoted);
        // Strings alone may be all in quotes just because they are strings.
        syntax.quotes_everything &= records.iter().any(|record| record.numbers() > 0);
        Ok(Self {
            syntax,
            header: names,
            header_line: line,
            data_line: data_line.saturating_add(options.skip_after_header),
            keeps_empty_rows: options.keep_empty_rows,
            is_from_spreadsheet: syntax.delimiter == b';'
                || (syntax.delimiter != b',' && chunks.source.encoding() != encoding_rs::UTF_8),
            warnings,
            sample: records,
            has_header: !no_header,
        })
    }

    /// The columns up to the last that has a name. Without a header, those of the first row.
    pub(super) fn named_width(&self) -> usize {
        match self.has_header {
            true => self.header.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1),
            false => self.sample.first().map_or(1, |first| first.width().max(1)),
        }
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
    super::check_delimiter(delimiter.into()).ok().filter(|_| word.eq_ignore_ascii_case(b"sep=") && is_all)
}

fn choose_delimiter(sample: &Chunk, options: &CsvOptions, usual: u8, warnings: &mut Vec<String>) -> Reading {
    let delimiters = iter::once(usual).chain(DELIMITERS.into_iter().filter(|&delimiter| delimiter != usual));
    let readings = delimiters.map(|delimiter| Reading::new(sample, delimiter, options));
    let mut scored: Vec<_> = readings.filter_map(|reading| Some((reading.score()?, reading))).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let mut scored = scored.into_iter();
    let Some((score, best)) = scored.next() else {
        // In one column, a comma in a number is no delimiter.
        let whole = Reading::new(sample, b';', options);
        let with_commas = whole.records.iter().flat_map(|record| &record.cells).filter(|cell| cell.contains(','));
        let are_numbers = with_commas.map(|cell| is_number(cell.as_bytes())).reduce(|all, this| all && this);
        return if are_numbers == Some(true) { whole } else { Reading::new(sample, usual, options) };
    };
    if let Some((_, rival)) = scored.next().filter(|(rival_score, _)| score - rival_score < 0.15) {
        let [best, rival] = [&best, &rival].map(|reading| char::from(reading.syntax.delimiter));
        warnings.push(format!("{best:?} is taken as the delimiter, but {rival:?} fits too; --delimiter settles it"));
    }
    best
}

impl Reading {
    fn new(sample: &Chunk, delimiter: u8, options: &CsvOptions) -> Self {
        let syntax = Syntax { delimiter, has_quotes: !options.no_quotes, quotes_everything: false };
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
                String::from_utf8_lossy(&text).into_owned()
            };
            let record = Record {
                line,
                next_line: scanner.line(),
                cells: if scanned.is_ok() { typed().map(unquoted).collect() } else { vec!["\"".to_owned()] },
                is_all_quoted: typed().all(|cell| syntax.inside_quotes(cell).is_some()),
                flaw: scanned.err(),
            };
            if record.width() > 0 {
                records.push(record);
            }
        }
        let is_settled = options.skip_rows.is_some() || options.no_header;
        Self { syntax, header: if is_settled { 0 } else { find_header(&records).unwrap_or(0) }, records }
    }

    /// Rises with the shares of rows that are as wide as the header and of cells that are numbers. `None` for one column.
    fn score(&self) -> Option<f64> {
        let table = &self.records[self.header.min(self.records.len())..];
        let header = table.first().filter(|header| header.cells.len() > 1)?;
        let fitting = table.iter().filter(|record| (header.width()..=header.cells.len()).contains(&record.cells.len()));
        let sum = |count: fn(&Record) -> usize| table.iter().map(count).sum::<usize>() as f64;
        // Commas are common in text, and the other delimiters are not.
        let unsplit = sum(|record| record.cells.iter().filter(|cell| cell.contains([';', '\t'])).count());
        let for_cells = (sum(Record::numbers) - unsplit / 4.0) / sum(Record::filled);
        Some(fitting.count() as f64 / table.len() as f64 + for_cells - if self.header > 0 { 0.25 } else { 0.0 })
    }
}

/// The first row as wide as the data, if it looks like a header and what is above it like titles and notes.
fn find_header(records: &[Record]) -> Option<usize> {
    let mut widths: Vec<_> = records[records.len() / 2..].iter().map(Record::width).collect();
    widths.sort_unstable();
    let usual = *widths.get(widths.len() / 2)?;
    let is_comment = |record: &Record| {
        record.cells[0].starts_with("# ") && record.cells.len() != records[records.len() - 1].cells.len()
    };
    let index = records.iter().position(|record| record.width() >= usual && !is_comment(record))?;
    let (above, header) = (&records[..index], &records[index]);
    let stands_apart = above.iter().all(|title| title.filled() == 1) || above.last()?.next_line < header.line;
    // Years may be names, but hardly that of the first column.
    let has_names = header.numbers() == 0 || (stands_apart && !is_number(header.cells[0].as_bytes()));
    (has_names && header.flaw.is_none()).then_some(index)
}
