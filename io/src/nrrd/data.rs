//! Finding the first element: the data's file, the skips and the encoding.

use std::fs;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use bzip2::bufread::MultiBzDecoder;
use twinpath_core::{DType, Error, ErrorKind, Result};

use super::fields::Fields;
use super::names::NrrdEncoding;
use crate::elements::{Stored, count_rest};
use crate::error::{failed, malformed, unsupported};
use crate::input::{Input, RawFile};
use crate::output::folder_of;

/// Where the data of a detached header is written, and the file that this supersedes if the encoding changes.
///
/// Nobody named these files, so they may be replaced only along with a header that names them.
pub(crate) fn data_paths_for(header: &Path, encoding: NrrdEncoding) -> Result<(PathBuf, Option<PathBuf>)> {
    let path_for = |encoding: NrrdEncoding| header.with_extension(encoding.names().1);
    let named = || {
        let fields = Fields::read(RawFile::open(header).ok()?).ok()?;
        let named = fs::canonicalize(folder_of(header).join(fields.get("data file")?)).ok()?;
        NrrdEncoding::ALL.map(path_for).into_iter().find(|path| fs::canonicalize(path).is_ok_and(|path| path == named))
    };
    let (path, old) = (path_for(encoding), header.is_file().then(named).flatten());
    if path.symlink_metadata().is_err() || old.as_ref() == Some(&path) {
        return Ok((path.clone(), old.filter(|old| *old != path)));
    }
    let message = format!(
        "its data would replace {}, which does not belong to it; choose another name or .nrrd, or remove that file",
        path.display()
    );
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

pub(super) fn open(
    header: RawFile,
    header_path: &Path,
    fields: &Fields,
    stored: &Stored,
    encoding: NrrdEncoding,
    allows_outside_data: bool,
) -> Result<Input> {
    let Some(name) = fields.get("data file") else {
        return find_start(header, header_path, fields, stored, encoding);
    };
    let open = || {
        let path = locate(folder_of(header_path), name, allows_outside_data)?;
        let input = find_start(RawFile::open(&path).map_err(failed)?, &path, fields, stored, encoding)?;
        stored.check(&input).map(|()| input)
    };
    open().map_err(|error| error.context(format_args!("its data file {name:?}")))
}

/// A header from elsewhere must not copy the user's other files into a result, so links are followed first.
fn locate(folder: &Path, name: &str, allows_outside_data: bool) -> Result<PathBuf> {
    let path = fs::canonicalize(folder.join(name)).map_err(failed)?;
    if !(allows_outside_data || path.starts_with(fs::canonicalize(folder).map_err(failed)?)) {
        let message = "it lies outside the header's folder; if you trust the header, use \
                       the option `allow_outside_data`";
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
    // Bytes are skipped after compression is undone, but before text is read.
    let [before, after] = if encoding == NrrdEncoding::Text { [skip, 0] } else { [0, skip] };
    let is_there = file.skip(before).map_err(failed)?;
    let mut input = decoded(file, encoding, stored.dtype);
    if !(is_there && input.skip(after).map_err(failed)?) {
        return Err(malformed(format!("the file is cut off: it ends within the {skip} bytes of `byte skip`")));
    }
    Ok(input)
}

fn decoded(file: RawFile, encoding: NrrdEncoding, dtype: DType) -> Input {
    match encoding {
        NrrdEncoding::Raw => Input::Plain(file),
        NrrdEncoding::Gzip => file.inflated(),
        NrrdEncoding::Text => file.parsed(dtype.part_type()),
        NrrdEncoding::Bzip2 => Input::Bzip2(Box::new(MultiBzDecoder::new(file))),
    }
}

/// The bytes that are left once any compression is undone, for data that is placed from the end.
fn decoded_len(file: &RawFile, path: &Path, encoding: NrrdEncoding) -> Result<u64> {
    match (file.remaining(), encoding) {
        (None, _) | (_, NrrdEncoding::Text) => Err(unsupported("`byte skip: -1` needs binary data in a regular file")),
        (Some(len), NrrdEncoding::Raw) => Ok(len),
        (Some(_), _) => {
            let mut again = RawFile::open(path).map_err(failed)?;
            again.skip(file.position()).map_err(failed)?;
            count_rest(&mut decoded(again, encoding, DType::U8))
        }
    }
}
