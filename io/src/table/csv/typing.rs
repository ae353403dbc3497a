//! Giving each column its type and its decimal mark, or saying why that cannot be done.

use arrow_schema::DataType;
use twinpath_core::{Error, ErrorKind, Result};

use super::layout::Layout;
use super::number::{self, CODE_LIKE, DIGITS, FLOAT, FRACTION, Form, GROUPED, INEXACT, MARKED, NEGATIVE, PADDED};
use super::number::{PAST_I64, PAST_U64};
use super::survey::{Findings, Place};
use crate::error::malformed;
use crate::table::library::quoted;

#[derive(Clone, Debug)]
pub(super) struct Column {
    /// What an expression sees, if one reads the column.
    pub(super) read_as: Option<DataType>,
    /// What it is in a Parquet or Arrow file.
    pub(super) stored_as: DataType,
    pub(super) mark: u8,
    /// Whether it holds numbers that would be misread with the other mark.
    pub(super) depends_on_mark: bool,
}

impl Column {
    pub(super) const TEXT: Self = Self { read_as: None, stored_as: DataType::Utf8, mark: b'.', depends_on_mark: false };
}

pub(super) struct Typing<'a> {
    layout: &'a Layout,
    given_mark: Option<u8>,
    /// Whether some column can only be fractions with points, and with commas.
    has_points: bool,
    has_commas: bool,
    /// Elsewhere `1,2` may be a list.
    are_commas_decimal: bool,
    pub(super) warnings: Vec<String>,
}

impl<'a> Typing<'a> {
    /// Takes the findings of each column, and whether an expression reads it.
    pub(super) fn new<'f>(layout: &'a Layout, columns: impl Iterator<Item = (&'f Findings, bool)>) -> Self {
        let (mut has_points, mut has_commas, mut are_commas_decimal) = (false, false, layout.is_from_spreadsheet());
        for (found, is_read) in columns {
            // `01.02` is a date, and `192.168.100.200` an address.
            match found.proven_mark().filter(|&mark| is_read || found.with(mark).form & (PADDED | FRACTION) == FRACTION)
            {
                Some(b'.') => has_points = true,
                Some(_) => (has_commas, are_commas_decimal) = (true, are_commas_decimal || is_read),
                None => {}
            }
        }
        let given_mark = layout.options.decimal.map(|mark| mark as u8);
        Self { layout, given_mark, has_points, has_commas, are_commas_decimal, warnings: Vec::new() }
    }

    /// The mark for numbers that are added to the file.
    pub(super) fn file_mark(&self) -> u8 {
        let is_comma =
            self.are_commas_decimal && (self.has_commas || (!self.has_points && self.layout.syntax.delimiter == b';'));
        self.given_mark.unwrap_or(if is_comma { b',' } else { b'.' })
    }

    pub(super) fn column(&mut self, name: &String, found: &Findings, is_read: bool) -> Result<Column> {
        let is_numeric = |mark| found.with(mark).misfit.is_none();
        if !self.given_mark.map_or(is_numeric(b'.') || is_numeric(b','), is_numeric) {
            let read_as = is_read.then_some(DataType::Boolean);
            return match found.no_truth {
                None => Ok(Column { read_as, stored_as: DataType::Boolean, ..Column::TEXT }),
                Some(_) if is_read => Err(self.not_numeric(name, found)),
                Some(_) => Ok(Column::TEXT),
            };
        }
        let mark = match (self.given_mark, found.proven_mark(), &found.marked) {
            (None, Some(b','), _) if !self.are_commas_decimal => None,
            (Some(mark), ..) | (_, Some(mark), _) => Some(mark),
            (None, None, None) => Some(b'.'),
            (None, None, Some(place)) => match self.mark_of_others(found.with_point.form & GROUPED != 0, is_read) {
                None if is_read => return Err(ambiguous(name, place)),
                mark => mark,
            },
        };
        mark.map_or(Ok(Column::TEXT), |mark| self.numbers(name, found.with(mark).form, mark, is_read))
    }

    /// For a column of values such as `1.234`, or such as `1,234` if it `has_commas`.
    fn mark_of_others(&self, has_commas: bool, is_read: bool) -> Option<u8> {
        let (is_spreadsheet, is_csv) = (self.layout.is_from_spreadsheet(), self.layout.syntax.delimiter == b',');
        // Beside decimal commas `52.520` may still be a latitude, and beside semicolons `1.2` a section.
        match (self.has_points, self.has_commas) {
            (false, true) => (has_commas && is_read && self.are_commas_decimal).then_some(b','),
            (true, false) if has_commas => (is_read && !is_spreadsheet).then_some(b'.'),
            (true, false) => (is_read || !is_spreadsheet).then_some(b'.'),
            _ => (!has_commas && is_csv).then_some(b'.'),
        }
    }

    fn numbers(&mut self, name: &String, form: Form, mark: u8, is_read: bool) -> Result<Column> {
        let (has, is_float) = (|bits: Form| form & bits != 0, self.layout.options.float_columns.contains(name));
        let is_past_integers = !has(FLOAT) && !is_float && (has(PAST_U64) || (has(PAST_I64) && has(NEGATIVE)));
        if is_read && is_past_integers {
            let message = format!(
                "column {} holds integers past 64 bits; the option `float = {name:?}` rounds them",
                quoted(name)
            );
            return Err(Error::new(ErrorKind::Type, message));
        }
        let data_type = match () {
            () if has(FLOAT) || is_float || !has(DIGITS) => DataType::Float64,
            () if has(PAST_I64) => DataType::UInt64,
            () => DataType::Int64,
        };
        // `100,200` may be a list, and `192.168.100.200` an address.
        let is_doubtful = !has(FRACTION) && (has(CODE_LIKE) || (has(GROUPED) && self.given_mark.is_none()));
        let are_numbers = is_read || is_float || (has(DIGITS) && !is_doubtful && !has(PADDED));
        let is_inexact = has(FLOAT) && has(INEXACT) && !is_float;
        if are_numbers && is_inexact {
            let column = quoted(name);
            self.warnings.push(format!(
                "column {column} is stored as text, to keep its digits; the option `float = {name:?}` rounds them"
            ));
        }
        let is_stored = is_float || (are_numbers && !has(PADDED) && !is_inexact && !is_past_integers);
        let stored_as = if is_stored { data_type.clone() } else { DataType::Utf8 };
        Ok(Column {
            stored_as,
            read_as: is_read.then_some(data_type),
            mark,
            depends_on_mark: are_numbers && has(MARKED),
        })
    }

    /// Blames the value at which the column's last chance was lost.
    fn not_numeric(&self, name: &str, found: &Findings) -> Error {
        let marks = [b'.', b','].into_iter().filter(|&mark| self.given_mark.is_none_or(|given| given == mark));
        let misfits = marks.filter_map(|mark| found.with(mark).misfit.as_ref()).chain(&found.no_truth);
        let place = misfits.max_by_key(|place| place.row).expect("a column of text has a misfit");
        let is_here = |misfit: &Option<Place>| misfit.as_ref().is_some_and(|misfit| misfit.row == place.row);
        let follows_truths =
            is_here(&found.no_truth) && !is_here(&found.with_point.misfit) && found.with_point.misfit.is_some();
        let problem = match (self.given_mark, number::is_number(place.value.as_bytes())) {
            _ if follows_truths => "is neither true nor false, as the values above it are".to_owned(),
            (Some(mark), true) => format!("is no number with the option `decimal = {:?}`", char::from(mark)),
            (None, true) => "has another decimal mark than the values above it; use one mark in a column".to_owned(),
            (_, false) => {
                let units =
                    if place.row == 1 { ". the option `skip_after_header = 1` leaves out a row of units" } else { "" };
                format!("is not a number; correct it, or add the option `null = VALUE` if it stands for none{units}")
            }
        };
        Error::new(ErrorKind::Type, format!("column {}: {place} {problem}", quoted(name)))
    }
}

fn ambiguous(name: &str, place: &Place) -> Error {
    let [point, comma] =
        [b'.', b','].map(|mark| number::parse(place.value.as_bytes(), mark, &mut Vec::new()).unwrap_or(f64::NAN));
    let readings = format!("{point} with the option `decimal = '.'` and {comma} with the option `decimal = ','`");
    malformed(format!("column {}: {place} is {readings}; add the one that is meant", quoted(name)))
}
