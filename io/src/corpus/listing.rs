//! The files that a path stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use twinpath_core::{Error, ErrorKind, Result};
use walkdir::{DirEntry, WalkDir};

use super::source;
use crate::error::{failed, reading};

/// Each with its size, if it has one.
pub(super) fn files_of(path: &Path) -> Result<Vec<(PathBuf, Option<u64>)>> {
    if source::is_stdin(path) {
        return Ok(vec![(path.to_owned(), None)]);
    }
    let metadata = fs::metadata(path).map_err(failed).map_err(reading(path))?;
    if !metadata.is_dir() {
        return Ok(vec![(path.to_owned(), metadata.is_file().then_some(metadata.len()))]);
    }
    let root = path.canonicalize().map_err(failed).map_err(reading(path))?;
    // What lies in the folder is counted under its own name.
    let leads_back = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.path_is_symlink()
            && entry.path().canonicalize().is_ok_and(|target| target.starts_with(&root) || root.starts_with(target))
    };
    let unlisted = |error: walkdir::Error| {
        let place = error.path().unwrap_or(path).to_owned();
        reading(&place)(failed(error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"))))
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| !leads_back(entry))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let len = entry.metadata().map_err(unlisted)?.len();
                files.push((entry.into_path(), Some(len)));
            }
            Err(error) if error.loop_ancestor().is_none() => return Err(unlisted(error)),
            _ => {}
        }
    }
    if files.is_empty() {
        return Err(reading(path)(Error::new(ErrorKind::Empty, "the folder holds no files; check its name")));
    }
    Ok(files)
}
