//! The lines of a header, and the forms of their values.

use std::collections::HashMap;
use std::io::BufRead;
use std::str::FromStr;

use twinpath_core::limits::MAX_NRRD_HEADER_BYTES;
use twinpath_core::{Error, ErrorKind, Result};

use super::names::MAX_DIMENSION;
use crate::error::{excerpt, failed, malformed, unsupported};

#[derive(Default)]
pub(super) struct Fields {
    /// By [`key`].
    values: HashMap<String, String>,
    /// All that was read, in whatever encoding it has.
    pub(super) text: Vec<u8>,
}

/// A name's case and spaces do not matter.
pub(super) fn key(name: &str) -> String {
    name.replace(' ', "").to_ascii_lowercase()
}

pub(super) enum Line<'t> {
    Field(&'t str, &'t str),
    /// The key of a pair of the writer's own.
    Pair(&'t str),
    Comment,
    Other,
}

impl<'t> Line<'t> {
    pub(super) fn of(line: &'t str) -> Self {
        match (line.split_once(":="), line.split_once(':')) {
            _ if line.starts_with('#') => Self::Comment,
            // Such a key may hold a colon.
            (Some((key, _)), _) if !key.contains(": ") => Self::Pair(key),
            (_, Some((name, value))) => Self::Field(name, value.trim()),
            _ => Self::Other,
        }
    }
}

impl Fields {
    /// Reads up to the empty line, which a detached header need not have.
    pub(super) fn read(mut file: impl BufRead) -> Result<Self> {
        match file.fill_buf().map_err(failed)? {
            [] => return Err(malformed("the file is empty")),
            start if !start.iter().zip(b"NRRD").all(|(found, wanted)| found == wanted) => {
                return Err(malformed("this is not a NRRD file: its first bytes differ"));
            }
            _ => {}
        }
        let (mut header, mut fields) = (file.take(MAX_NRRD_HEADER_BYTES as u64), Self::default());
        for number in 1.. {
            let start = fields.text.len();
            header.read_until(b'\n', &mut fields.text).map_err(failed)?;
            if header.limit() == 0 {
                return Err(malformed(format!("the header has no end within {MAX_NRRD_HEADER_BYTES} bytes")));
            }
            let line = String::from_utf8_lossy(&fields.text[start..]);
            let names_data = matches!(Line::of(&line), Line::Field(name, _) if key(name) == "datafile");
            if !(line.ends_with('\n') || names_data || fields.values.contains_key("datafile")) {
                return Err(malformed("the file is cut off inside its header, which has no empty line or `data file`"));
            }
            let line = line.trim_end();
            match Line::of(line) {
                _ if number == 1 => check_version(line)?,
                _ if line.is_empty() => break,
                Line::Comment | Line::Pair(_) => {}
                // The rest of such a header is file names.
                Line::Field(_, value) if names_data && names_several_files(value) => {
                    return Err(unsupported("its data lies in several files; join them, and name that one instead"));
                }
                Line::Field(name, value) => {
                    if fields.values.insert(key(name), value.into()).is_some() {
                        return Err(malformed(format!("the header has the field {} twice", excerpt(name))));
                    }
                }
                Line::Other => {
                    return Err(malformed(format!("line {number} of the header is no field: {}", excerpt(line))));
                }
            }
        }
        Ok(fields)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(&key(name)).map(String::as_str)
    }

    pub(super) fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| malformed(format!("the header lacks `{name}`")))
    }

    pub(super) fn mistake(&self, name: &str, wanted: &str) -> Error {
        malformed(format!("`{name}` must be {wanted}, not {}", excerpt(self.get(name).unwrap_or_default())))
    }

    pub(super) fn number<T: FromStr>(&self, name: &str, wanted: &str) -> Result<Option<T>> {
        self.get(name).map(|value| value.parse().map_err(|_| self.mistake(name, wanted))).transpose()
    }

    /// A field with `count` items, each of which `parse` accepts.
    pub(super) fn list<T>(
        &self,
        name: &str,
        count: usize,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let parsed: Option<Vec<_>> = items(value).take(count + 1).map(parse).collect();
        parsed
            .filter(|list| list.len() == count)
            .map(Some)
            .ok_or_else(|| self.mistake(name, &format!("{count} {what}")))
    }

    /// Whether the first axis holds the two parts of complex numbers.
    pub(super) fn is_complex(&self) -> bool {
        let starts_with = |name, item: &str| {
            self.get(name).and_then(|all| items(all).next()).is_some_and(|first| first.eq_ignore_ascii_case(item))
        };
        starts_with("kinds", "complex")
            && starts_with("sizes", "2")
            && ["float", "double"].iter().any(|name| starts_with("type", name))
    }

    pub(super) fn sizes(&self) -> Result<Vec<usize>> {
        let dimension = self.required("dimension")?.parse().ok().filter(|count| (1..=MAX_DIMENSION).contains(count));
        let dimension = dimension.ok_or_else(|| self.mistake("dimension", &format!("from 1 to {MAX_DIMENSION}")))?;
        let overflows = |item: &&str| item.bytes().all(|byte| byte.is_ascii_digit()) && item.parse::<usize>().is_err();
        if let Some(size) = items(self.required("sizes")?).find(overflows) {
            return Err(Error::new(ErrorKind::TooLarge, format!("the axis length {} overflows", excerpt(size))));
        }
        let positive = |item: &str| item.parse().ok().filter(|&size: &usize| size > 0);
        Ok(self.list("sizes", dimension, "positive whole numbers", positive)?.unwrap_or_default())
    }
}

/// A `LIST`, or a pattern with its first number, its last and its step.
fn names_several_files(value: &str) -> bool {
    let words: Vec<_> = value.split_whitespace().collect();
    let are_numbers = words.iter().skip(1).all(|word| word.parse::<i64>().is_ok());
    are_numbers && (words.first() == Some(&"LIST") || (words.len() >= 4 && words[0].contains('%')))
}

fn check_version(line: &str) -> Result<()> {
    match line.strip_prefix("NRRD") {
        Some("00.01" | "0001" | "0002" | "0003" | "0004" | "0005") => Ok(()),
        _ => Err(unsupported(format!("it starts with {}; NRRD0001 to NRRD0005 are read", excerpt(line)))),
    }
}

/// Words, vectors in parentheses and strings in quotes.
pub(super) fn items(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let end = match rest.chars().next()? {
            '(' => rest.find(')').map(|closer| closer + 1),
            '"' => rest[1..].find('"').map(|closer| closer + 2),
            _ => rest.find(char::is_whitespace),
        };
        let item;
        (item, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(item)
    })
}
