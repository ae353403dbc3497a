//! A pass that sees every value before any column gets its type.

use std::fmt;

use super::layout::Layout;
use super::number::{self, Form, INEXACT, LONG, MARKED};
use super::options::CsvOptions;
use super::rows::{Oddities, Rows};
use super::totals::Suspect;
use crate::error::excerpt;

/// A value, and where it is.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// Among the rows of data, from 1.
    pub(super) row: u64,
    line: u64,
    pub(super) value: String,
}

impl Place {
    fn of(rows: &Rows, row: usize, value: &[u8]) -> Self {
        const MOST_KEPT: usize = 256;
        let value = String::from_utf8_lossy(&value[..value.len().min(MOST_KEPT)]).into_owned();
        Self { row: row as u64 + 1, line: rows.line(row), value }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in row {} (line {})", excerpt(&self.value), self.row, self.line)
    }
}

/// A column, as read with one decimal mark.
#[derive(Clone, Debug, Default)]
pub(super) struct Reading {
    pub(super) form: Form,
    /// The first value that is no number.
    pub(super) misfit: Option<Place>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Findings {
    pub(super) with_point: Reading,
    pub(super) with_comma: Reading,
    /// The first value that is neither true nor false.
    pub(super) no_truth: Option<Place>,
    /// The first value that depends on the decimal mark.
    pub(super) marked: Option<Place>,
}

impl Findings {
    pub(super) fn with(&self, mark: u8) -> &Reading {
        if mark == b'.' { &self.with_point } else { &self.with_comma }
    }

    /// The decimal mark that the column alone proves.
    pub(super) fn proven_mark(&self) -> Option<u8> {
        let fits_point = self.with_point.misfit.is_none();
        (fits_point != self.with_comma.misfit.is_none()).then_some(if fits_point { b'.' } else { b',' })
    }

    pub(super) fn fits_both_marks(&self) -> bool {
        self.marked.is_some() && self.with_comma.misfit.is_none() && self.with_point.misfit.is_none()
    }

    fn of(rows: &Rows, column: usize, options: &CsvOptions, checks_floats: bool) -> Self {
        let (mut found, mut scratch) = (Self::default(), Vec::new());
        for row in 0..rows.len() {
            let value = rows.value(row, column);
            if value.is_empty() || options.nulls.iter().any(|null| null.as_bytes() == value) {
                continue;
            }
            let mut read = |reading: &Reading, mark| {
                let form = if reading.misfit.is_none() { number::form(value, mark)? } else { return None };
                let checks_floats = checks_floats && reading.form & INEXACT == 0;
                let limits = (form & LONG != 0).then(|| number::limits(value, mark, form, checks_floats, &mut scratch));
                Some(form | limits.unwrap_or(0))
            };
            let with_point = read(&found.with_point, b'.');
            let with_comma = with_point.filter(|form| form & MARKED == 0).or_else(|| read(&found.with_comma, b','));
            let either = with_point.or(with_comma);
            if either.is_none() && number::is_usual_null(value) {
                continue;
            }
            let place = || Place::of(rows, row, value);
            for (reading, form) in [(&mut found.with_point, with_point), (&mut found.with_comma, with_comma)] {
                match form {
                    Some(form) => reading.form |= form,
                    None => _ = reading.misfit.get_or_insert_with(place),
                }
            }
            if either.is_some_and(|form| form & MARKED != 0) {
                found.marked.get_or_insert_with(place);
            }
            if found.no_truth.is_none() && number::truth(value).is_none() {
                found.no_truth = Some(place());
            }
            if either.is_none() && found.no_truth.is_some() {
                break;
            }
        }
        found
    }

    fn add(&mut self, later: Self, rows_before: u64) {
        let keep_first = |first: &mut Option<Place>, later: Option<Place>| {
            *first = first.take().or(later.map(|place| Place { row: rows_before + place.row, ..place }));
        };
        for (reading, later) in [(&mut self.with_point, later.with_point), (&mut self.with_comma, later.with_comma)] {
            reading.form |= later.form;
            keep_first(&mut reading.misfit, later.misfit);
        }
        keep_first(&mut self.no_truth, later.no_truth);
        keep_first(&mut self.marked, later.marked);
    }
}

/// What is found in a chunk, or in all so far.
pub(super) struct Survey {
    rows: u64,
    /// `None` for a column that was not looked at.
    pub(super) columns: Vec<Option<Findings>>,
    /// The columns up to the last that has a name or a value.
    pub(super) width: usize,
    pub(super) odd: Oddities,
    pub(super) last_line: u64,
    pub(super) suspect: Option<Suspect>,
}

impl Survey {
    /// Looks at the columns that are `wanted`. `checks_floats` also finds out whether f64 holds their digits.
    pub(super) fn of(rows: &Rows, layout: &Layout, wanted: &[bool], checks_floats: bool) -> Self {
        let has_values = |&column: &usize| (0..rows.len()).any(|row| !rows.cell(row, column).is_empty());
        let look_at =
            |column: usize| wanted[column].then(|| Findings::of(rows, column, &layout.options, checks_floats));
        Self {
            rows: rows.len() as u64,
            columns: (0..wanted.len()).map(look_at).collect(),
            width: (layout.named_width..wanted.len()).rfind(has_values).map_or(layout.named_width, |last| last + 1),
            odd: rows.odd,
            last_line: rows.len().checked_sub(1).map_or(0, |last| rows.line(last)),
            suspect: Suspect::among(rows),
        }
    }

    pub(super) fn add(&mut self, later: Self) {
        for (column, later) in self.columns.iter_mut().flatten().zip(later.columns.into_iter().flatten()) {
            column.add(later, self.rows);
        }
        if later.rows > 0 {
            (self.last_line, self.suspect) = (later.last_line, later.suspect);
        }
        self.odd.add(later.odd);
        self.width = self.width.max(later.width);
        self.rows += later.rows;
    }
}
