//! The disk cache of compiled kernels.
//!
//! It holds up to 256 MiB, and drops what has gone unused longest. Any number of processes may share it, with no
//! locks: an entry appears whole, by a rename, and is checksummed. A damaged entry is rebuilt. A folder that cannot
//! be written, or on Unix one that other users can write, is not used, and the process warns of that once.

mod entry;
mod private;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::SystemTime;
use std::{env, fs};

use twinpath_core::{Error, ErrorKind, Result};

pub(crate) use entry::Key;

const VARIABLE: &str = "TWINPATH_CACHE_DIR";
const MAX_BYTES: u64 = 256 << 20;
/// Ends the name of an entry that is still being written.
const UNFINISHED: &str = ".part";

/// The cache's folder, which may not exist yet: `TWINPATH_CACHE_DIR`, or else `twinpath` in the user's cache folder
/// (`XDG_CACHE_HOME` or `~/.cache`; `~/Library/Caches` on macOS; `LOCALAPPDATA` on Windows).
///
/// # Errors
/// [`Unavailable`](ErrorKind::Unavailable) if the environment names none of these.
pub fn path() -> Result<PathBuf> {
    if let Some(folder) = env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
        return Ok(folder.into());
    }
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = if cfg!(windows) { "LOCALAPPDATA" } else { "HOME" };
    let caches = if cfg!(windows) {
        absolute(home)
    } else if cfg!(target_os = "macos") {
        absolute(home).map(|home| home.join("Library/Caches"))
    } else {
        absolute("XDG_CACHE_HOME").or_else(|| Some(absolute(home)?.join(".cache")))
    };
    caches.map(|caches| caches.join("twinpath")).ok_or_else(|| {
        let message = format!("the kernel cache has no folder, since {home} names none: set {VARIABLE} to one");
        Error::new(ErrorKind::Unavailable, message)
    })
}

/// Removes the cache's entries, and returns how many there were. The folder and all other files in it stay.
///
/// # Errors
/// Those of [`path`], and [`Io`](ErrorKind::Io) if the folder cannot be listed or an entry cannot be removed.
pub fn clear() -> Result<usize> {
    let folder = path()?;
    let failed = |path: &Path, error: io::Error| {
        Error::with_source(ErrorKind::Io, format!("cannot clear the kernel cache: {}: {error}", path.display()), error)
    };
    let files = match own_files(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        files => files.map_err(|error| failed(&folder, error))?,
    };
    for file in &files {
        remove(&file.path).map_err(|error| failed(&file.path, error))?;
    }
    Ok(files.len())
}

/// The values kept under `key`. Any trouble is a miss, and the write that follows one reports it.
pub(crate) fn read<const N: usize>(key: &Key) -> Option<[Vec<u8>; N]> {
    let mut file = private::open(&path().ok()?, &key.file_name()).ok()?;
    if file.metadata().ok()?.len() > MAX_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let values = entry::decode(key, &bytes)?;
    // Eviction goes by this time. A cache that is read-only still gives hits.
    let _ = file.set_modified(SystemTime::now());
    Some(values)
}

/// Keeps `values` under `key`, if it can.
pub(crate) fn write<const N: usize>(key: &Key, values: [&[u8]; N]) {
    let written = path().map_err(|error| error.to_string()).and_then(|folder| {
        write_in(&folder, &key.file_name(), &entry::encode(key, &values)).map_err(|error| {
            format!("cannot keep kernels in {}: {error}. {VARIABLE} chooses another folder", folder.display())
        })
    });
    if let Err(problem) = written {
        static WARNING: Once = Once::new();
        // `eprintln!` would panic if nobody is reading.
        WARNING.call_once(|| {
            drop(writeln!(io::stderr(), "twinpath: warning: {problem}. Until then each run compiles anew."))
        });
    }
}

fn write_in(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let Some(room) = MAX_BYTES.checked_sub(bytes.len() as u64) else { return Ok(()) };
    private::make_folder(folder)?;
    evict(folder, room)?;
    // There is no sync: an entry that a crash tears fails its checksum.
    let mut file = tempfile::Builder::new().prefix(name).suffix(UNFINISHED).tempfile_in(folder)?;
    file.write_all(bytes)?;
    match file.persist(folder.join(name)) {
        // Another process has cleared the cache meanwhile.
        Err(failure) if failure.error.kind() == io::ErrorKind::NotFound => Ok(()),
        renamed => renamed.map(drop).map_err(|failure| failure.error),
    }
}

/// Removes what has gone unused longest, until at most `room` bytes are left.
fn evict(folder: &Path, room: u64) -> io::Result<()> {
    let mut files = own_files(folder)?;
    files.sort_unstable_by_key(|file| std::cmp::Reverse(file.used));
    let mut total = 0_u64;
    for file in files {
        total = total.saturating_add(file.size);
        if total > room {
            remove(&file.path)?;
        }
    }
    Ok(())
}

struct OwnFile {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

/// The entries, with the unfinished ones that a killed process leaves behind.
fn own_files(folder: &Path) -> io::Result<Vec<OwnFile>> {
    let files = folder.read_dir()?.filter_map(|item| {
        let item = item.ok()?;
        entry::after_file_name(item.file_name().to_str()?)
            .filter(|rest| rest.is_empty() || rest.ends_with(UNFINISHED))?;
        let metadata = item.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(OwnFile { path: item.path(), size: metadata.len(), used: metadata.modified().ok()? })
    });
    Ok(files.collect())
}

/// Succeeds too if another process was quicker.
fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
