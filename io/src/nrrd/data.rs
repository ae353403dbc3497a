//! Finding the first element: the data's file, the skips and the encoding.

use std::fs;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use twinpath_core::{Error, ErrorKind, Result};

use super::NrrdEncoding;
use super::fields::Fields;
use crate::ReadOptions;
use crate::elements::Stored;
use crate::error::{failed, malformed, unsupported};
use crate::gzip::Inflater;
use crate::input::{Input, RawFile};
use crate::output::folder_of;

/// Where the data of a detached header is written.
pub(crate) fn data_path_for(header: &Path, encoding: NrrdEncoding) -> PathBuf {
    header.with_extension(match encoding {
        NrrdEncoding::Raw => "raw",
        NrrdEncoding::Gzip => "raw.gz",
        NrrdEncoding::Text => "txt",
    })
}

/// A `LIST`, or a pattern with its first number, its last and its step.
pub(super) fn names_several_files(value: &str) -> bool {
    let words: Vec<_> = value.split_whitespace().collect();
    let are_numbers = words.iter().skip(1).all(|word| word.parse::<i64>().is_ok());
    are_numbers && (words.first() == Some(&"LIST") || (words.len() >= 4 && words[0].contains('%')))
}

pub(super) fn open(
    header: RawFile,
    header_path: &Path,
    fields: &Fields,
    stored: &Stored,
    encoding: NrrdEncoding,
    options: &ReadOptions,
) -> Result<Input> {
    let Some(name) = fields.get("data file") else {
        return find_start(header, header_path, fields, stored, encoding);
    };
    let open = || {
        let path = locate(folder_of(header_path), name, options)?;
        let input = find_start(RawFile::open(&path).map_err(failed)?, &path, fields, stored, encoding)?;
        stored.check(&input).map(|()| input)
    };
    open().map_err(|error| error.context(format_args!("its data file {name:?}")))
}

/// A header from elsewhere must not copy the user's other files into a result, so links are followed first.
fn locate(folder: &Path, name: &str, options: &ReadOptions) -> Result<PathBuf> {
    let path = fs::canonicalize(folder.join(name)).map_err(failed)?;
    if !(options.allows_outside_data || path.starts_with(fs::canonicalize(folder).map_err(failed)?)) {
        let message = "it lies outside the header's folder; if you trust the header, allow that with \
                       --allow-outside-data or `ReadOptions::allow_outside_data`";
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    // Opening a pipe could wait for ever.
    if path.is_file() { Ok(path) } else { Err(malformed("it is not a regular file")) }
}

fn find_start(
    mut file: RawFile,
    path: &Path,
    fields: &Fields,
    stored: &Stored,
    encoding: NrrdEncoding,
) -> Result<Input> {
    let lines: u64 = fields.number("line skip", "0 or more")?.unwrap_or(0);
    for line in 0..lines {
        if file.skip_until(b'\n').map_err(failed)? == 0 {
            return Err(malformed(format!("the file is cut off: `line skip` is {lines}, but {line} lines are there")));
        }
    }
    let skip = match fields.get("byte skip") {
        Some("-1") => decoded_len(&file, path, encoding)?.saturating_sub(stored.bytes()),
        _ => fields.number("byte skip", "-1 or more")?.unwrap_or(0),
    };
    // Bytes are skipped after gzip is undone, but before text is read.
    let (is_there, input) = match encoding {
        NrrdEncoding::Raw => (file.skip(skip), Input::Plain(file)),
        NrrdEncoding::Text => (file.skip(skip), file.parsed(stored.dtype.part_type())),
        NrrdEncoding::Gzip => {
            let mut input = file.inflated();
            (input.skip(skip), input)
        }
    };
    if !is_there.map_err(failed)? {
        return Err(malformed(format!("the file is cut off: it ends within the {skip} bytes of `byte skip`")));
    }
    Ok(input)
}

/// The bytes that are left once any compression is undone, for data that is placed from the end.
fn decoded_len(file: &RawFile, path: &Path, encoding: NrrdEncoding) -> Result<u64> {
    match (file.remaining(), encoding) {
        (Some(len), NrrdEncoding::Raw) => Ok(len),
        (Some(_), NrrdEncoding::Gzip) => {
            let mut again = RawFile::open(path).map_err(failed)?;
            again.skip(file.position()).map_err(failed)?;
            io::copy(&mut Inflater::new(again), &mut io::sink()).map_err(failed)
        }
        _ => Err(unsupported("`byte skip: -1` needs raw or gzip data in a regular file")),
    }
}
