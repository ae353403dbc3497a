//! Showing a mistake under its position.

use std::ops::Range;

use twinpath_core::{Error, ErrorKind};
use unicode_width::UnicodeWidthStr;

/// Bytes of the text.
pub(crate) type Span = Range<usize>;

/// The most characters shown of a name, and of the text before, in and after a mistake.
const MOST_SHOWN: usize = 36;

/// An error, and the part of the text that caused it.
pub(crate) struct Mistake {
    span: Span,
    error: Error,
}

impl Mistake {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self::caused_by(span, Error::new(ErrorKind::Expression, message))
    }

    pub(crate) fn caused_by(span: Span, error: Error) -> Self {
        Self { span, error }
    }

    pub(crate) fn shown_in(self, text: &str) -> Error {
        Error::new(self.error.kind(), format!("{}{}", self.error, underlined(text, &self.span)))
    }
}

/// What follows a message: the line of `text` in which the span starts, then carets.
pub(crate) fn underlined(text: &str, span: &Span) -> String {
    let line_start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[span.start..].find('\n').map_or(text.len(), |newline| span.start + newline);
    let end = span.end.min(line_end);
    let mut before = tail(&text[line_start..span.start]);
    if text.trim_end().contains('\n') {
        before = format!("line {}: {before}", text[..line_start].matches('\n').count() + 1);
    }
    let (cause, after) = (head(&text[span.start..end]), head(&text[end..line_end]));
    let carets = " ".repeat(before.width()) + &"^".repeat(cause.width().max(1));
    match format!("{before}{cause}{after}").trim_end() {
        "" => String::new(),
        line => format!("\n  {line}\n  {carets}"),
    }
}

fn head(text: &str) -> String {
    match text.char_indices().nth(MOST_SHOWN) {
        Some((cut, _)) => printable(&text[..cut]) + "…",
        None => printable(text),
    }
}

fn tail(text: &str) -> String {
    match text.char_indices().nth_back(MOST_SHOWN) {
        Some((cut, dropped)) => format!("…{}", printable(&text[cut + dropped.len_utf8()..])),
        None => printable(text),
    }
}

/// Tabs and control characters would move the terminal's cursor.
fn printable(text: &str) -> String {
    let shown = |character: char| match character {
        _ if !character.is_control() => character,
        _ if character.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().map(shown).collect()
}

/// A piece of the user's text, fit for a message.
pub fn quoted(text: &str) -> String {
    format!("`{}`", head(text))
}

/// The known name that `name` is most likely a slip for.
pub(crate) fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    // The distance takes quadratic time.
    const MOST_COMPARED: usize = 100;
    let folded = |name: &str| name.chars().take(MOST_COMPARED).flat_map(char::to_lowercase).collect::<String>();
    let name = folded(name);
    let len = name.chars().count();
    let distances = known.into_iter().map(|known| (strsim::osa_distance(&name, &folded(known)), known));
    let (distance, near) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= (len / 3).max(1) && distance < len).then_some(near)
}
