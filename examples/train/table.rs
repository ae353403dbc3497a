//! Reading a CSV file of numbers with a label last.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;

use crate::Outcome;

#[derive(Debug, PartialEq)]
pub(crate) struct Table {
    /// Row after row.
    pub(crate) values: Vec<f32>,
    /// The numbers in a row.
    pub(crate) features: usize,
    /// For each row, an index into the classes.
    pub(crate) labels: Vec<i64>,
    /// The labels as written, sorted.
    pub(crate) classes: Vec<String>,
}

impl Table {
    pub(crate) fn read(path: &Path, has_header: bool) -> Outcome<Self> {
        if path.is_dir() {
            let files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
            return match &files[..] {
                [file] if file.is_file() => Self::read(file, has_header),
                _ => Err("this is a folder; name one CSV file".into()),
            };
        }
        Self::parse(&decode(fs::read(path)?)?, has_header)
    }

    /// Rows before the first with a number among its features are a title or a header.
    pub(crate) fn parse(text: &str, has_header: bool) -> Outcome<Self> {
        // The reader would count no lines that end in a lone CR, and no blank ones before a row.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let delimiter = delimiter_of(&text);
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
        let (mut values, mut names, mut width, mut skips) = (Vec::new(), Vec::new(), None, has_header);
        let (mut heading, mut marks) = ((0, 0), [None; 2]);
        for record in builder.from_reader(text.as_bytes()).records() {
            let record = record?;
            let line = record.position().map_or(0, |at| {
                at.line() as usize
                    + text.as_bytes()[at.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count()
            });
            let mut cells: Vec<_> = record.iter().collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let Some((&name, features)) = cells.split_last().filter(|_| !is_comment(&cells)) else { continue };
            let is_heading = width.is_none() && features.iter().all(|cell| number(cell, delimiter).is_none());
            if std::mem::take(&mut skips) || is_heading {
                heading = (line, cells.len());
                continue;
            }
            // Rows that are shorter than their header have lost their labels.
            let (first_line, width) =
                *width.get_or_insert(if heading.1 > cells.len() { heading } else { (line, cells.len()) });
            if cells.len() != width {
                return Err(format!("line {line} has {} values, but line {first_line} has {width}", cells.len()).into());
            }
            for (cell, column) in features.iter().zip(1..) {
                let wrong = || format!("line {line}, column {column}: `{cell}` is not a finite number such as -1234.5");
                values.push(number(cell, delimiter).ok_or_else(wrong)?);
                for (seen, mark) in marks.iter_mut().zip(['.', ',']) {
                    *seen = seen.or(cell.contains(mark).then_some(line));
                }
            }
            names.push((name.to_owned(), line));
        }
        let (_, width) = width.ok_or("no row has numbers and then a label, with commas, semicolons or tabs between")?;
        if let [Some(point), Some(comma)] = marks {
            let problem = format!("line {point} has a point in a number, and line {comma} a comma");
            return Err(format!("{problem}; use one decimal mark, and none for thousands").into());
        }

        let mut lines = BTreeMap::<&str, Vec<usize>>::new();
        names.iter().for_each(|(name, line)| lines.entry(name).or_default().push(*line));
        if let Some((name, lines)) = lines.iter().find(|(_, lines)| lines.len() == 1) {
            eprintln!("warning: only line {} has the label `{name}`; if it is a header, pass --header", lines[0]);
        }
        let classes: Vec<String> = lines.into_keys().map(str::to_owned).collect();
        let labels = names.iter().map(|(name, _)| classes.partition_point(|class| class < name) as i64).collect();
        Ok(Self { values, features: width - 1, labels, classes })
    }
}

/// A row that starts with a spreadsheet's error, such as `#N/A`, is not one.
fn is_comment(cells: &[&str]) -> bool {
    cells[0].starts_with("# ") || (cells[0].starts_with('#') && cells.len() == 1)
}

/// Undoes gzip, and takes UTF-8 or UTF-16 with a byte order mark.
pub(crate) fn decode(mut bytes: Vec<u8>) -> Outcome<String> {
    if bytes.starts_with(&[0x1F, 0x8B]) {
        let packed = std::mem::take(&mut bytes);
        let unpacked = flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes);
        unpacked.map_err(|error| format!("the gzip data is damaged: {error}"))?;
    }
    let wide = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes[2..].as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok().filter(|_| rest.is_empty())
    };
    let text = match bytes[..] {
        [0xFF, 0xFE, ..] => wide(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')),
    };
    Ok(text
        .ok_or("it is not UTF-8 text, or holds a NUL; save it as CSV in UTF-8")?
        .trim_start_matches('\u{FEFF}')
        .to_owned())
}

/// The first of these that most lines hold, since commas may also be decimal marks.
fn delimiter_of(text: &str) -> u8 {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).take(200).collect();
    let is_usual = |&mark: &u8| 2 * lines.iter().filter(|line| line.contains(char::from(mark))).count() > lines.len();
    [b'\t', b';', b'|'].into_iter().find(is_usual).unwrap_or(b',')
}

/// Between semicolons, a comma is a decimal mark. Elsewhere it could as well group thousands.
fn number(cell: &str, delimiter: u8) -> Option<f32> {
    let value = if delimiter == b';' { cell.replacen(',', ".", 1).parse() } else { cell.parse::<f32>() };
    value.ok().filter(|value| value.is_finite())
}
