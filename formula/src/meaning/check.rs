//! The conditions under which an expression has no right answer, and the errors that they give.

use std::error::Error as _;
use std::fmt;
use std::sync::Arc;

use twinpath_core::backend::BinaryOp;
use twinpath_core::graph::Graph;
use twinpath_core::{Error, ErrorKind, Result, Scalar};

use super::operand::{Operand, spread};
use crate::mistake::{Span, quoted, underlined};

#[derive(Clone)]
pub(crate) struct Check<'a> {
    /// Where it fails. `None` is a failure whatever the data.
    pub(crate) failed: Option<Graph<'a>>,
    /// What the message shows of the place that fails. They broadcast to the shape of `failed`.
    pub(crate) values: Vec<Graph<'a>>,
    report: Report,
}

#[derive(Clone)]
enum Report {
    /// The reason has a `{}` for each value.
    Draft { text: Arc<str>, span: Span, reason: String },
    /// A failure among the terms of a reduction, which `where` may yet leave aside.
    Found(Error),
}

/// Where in the data a check has failed.
#[derive(Clone, Debug)]
pub(crate) enum Position {
    /// Counted from 0.
    Row(u64),
    /// Empty for a single value.
    Index(Vec<usize>),
}

impl<'a> Check<'a> {
    pub(crate) fn found(failed: Option<Graph<'a>>, error: &Error) -> Self {
        // With no source, as its position is final.
        Self { failed, values: Vec::new(), report: Report::Found(Error::new(error.kind(), error.to_string())) }
    }

    pub(super) fn only_where(self, matters: &Graph<'a>) -> Result<Self> {
        let failed = self.failed.map_or(Ok(matters.clone()), |failed| failed.binary(BinaryOp::And, matters.clone()))?;
        Ok(Self { failed: Some(failed), ..self })
    }

    /// `values` are those of [`values`](Self::values) at the position.
    pub(crate) fn error(&self, position: Position, values: &[Scalar]) -> Error {
        let (text, span, reason) = match &self.report {
            Report::Draft { text, span, reason } => (text, span, reason),
            Report::Found(error) => return error.clone(),
        };
        let reason = values.iter().fold(reason.clone(), |reason, value| reason.replacen("{}", &value.to_string(), 1));
        let message = format!("{} fails{position}: {reason}{}", quoted(&text[span.clone()]), underlined(text, span));
        position.error(message)
    }
}

/// Collects the checks of one part of a text.
pub(super) struct Checks<'a, 't> {
    pub(super) text: &'t Arc<str>,
    pub(super) span: Span,
    pub(super) list: Vec<Check<'a>>,
}

impl<'a> Checks<'a, '_> {
    /// `reason` has a `{}` for each operand.
    pub(super) fn add(&mut self, mut failed: Option<Graph<'a>>, reason: &str, operands: &[&Operand<'a>]) -> Result<()> {
        let mut pieces = reason.split("{}");
        let (mut reason, mut values) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
        for (operand, piece) in operands.iter().zip(pieces) {
            match operand {
                Operand::Literal(literal) => reason += &literal.alone().to_string(),
                Operand::Typed(value, _) => {
                    failed = Some(match failed {
                        Some(failed) if failed.shape() == value.shape() || value.shape().is_empty() => failed,
                        failed => spread(failed.unwrap_or_else(|| Graph::scalar(true)), value.clone())?,
                    });
                    values.push(value.clone().cast(value.dtype().arithmetic_type())?);
                    reason += "{}";
                }
            }
            reason += piece;
        }
        let report = Report::Draft { text: Arc::clone(self.text), span: self.span.clone(), reason };
        self.list.push(Check { failed, values, report });
        Ok(())
    }
}

/// Few graphs, of which one is true wherever any of the checks fails.
pub(crate) fn alarms<'a>(checks: &[Check<'a>]) -> Vec<Graph<'a>> {
    let mut alarms = Vec::<Graph<'a>>::new();
    for failed in checks.iter().filter_map(|check| check.failed.as_ref()) {
        let last = alarms.last_mut().filter(|last| last.shape() == failed.shape());
        // Only the limit on steps can refuse two bools of one shape.
        match last.map(|last| (last.clone().binary(BinaryOp::Or, failed.clone()), last)) {
            Some((Ok(either), last)) => *last = either,
            _ => alarms.push(failed.clone()),
        }
    }
    alarms
}

/// The error of the first check that fails whatever the data.
pub(crate) fn certain_failure(checks: &[Check<'_>]) -> Option<Error> {
    checks.iter().find(|check| check.failed.is_none()).map(|check| check.error(Position::Index(Vec::new()), &[]))
}

impl Position {
    pub(crate) fn in_shape(mut offset: usize, shape: &[usize]) -> Self {
        let mut index = vec![0; shape.len()];
        for (coordinate, len) in index.iter_mut().zip(shape).rev() {
            (*coordinate, offset) = (offset % len, offset / len);
        }
        Self::Index(index)
    }

    /// A row stays with the error as its source, for callers who know more of where their rows lie.
    fn error(self, message: String) -> Error {
        match self {
            Self::Row(_) => Error::with_source(ErrorKind::Arithmetic, message, self),
            Self::Index(_) => Error::new(ErrorKind::Arithmetic, message),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => write!(f, " in row {} (index {row})", row + 1),
            Self::Index(index) if index.is_empty() => Ok(()),
            Self::Index(index) => write!(f, " at index {index:?}"),
        }
    }
}

impl std::error::Error for Position {}

/// The same error for a batch that has `rows` others before it.
pub fn after_rows(error: Error, rows: u64) -> Error {
    moved(error, |row| Position::Row(rows + row))
}

/// The same error for rows that are the elements of an array, in C order.
pub fn indexed_in(error: Error, shape: &[usize]) -> Error {
    moved(error, |row| Position::in_shape(row as usize, shape))
}

fn moved(error: Error, new: impl FnOnce(u64) -> Position) -> Error {
    let Some(old @ &Position::Row(row)) = error.source().and_then(|source| source.downcast_ref()) else { return error };
    let new = new(row);
    let message = error.to_string().replacen(&old.to_string(), &new.to_string(), 1);
    new.error(message)
}
