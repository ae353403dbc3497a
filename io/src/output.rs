//! Files that appear whole or not at all.
//!
//! tempfile names and renames them. It has no nameless file that can get a name later, so a kill would leave litter,
//! and it does not follow links or carry over who has access.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use twinpath_core::Result;

use crate::access;
use crate::error::{failed, writing};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A file that is written beside its path, and takes that path in [`commit`](Self::commit).
///
/// Until then the path keeps what it holds, so it may be an input too. Dropping this leaves nothing behind. On Linux
/// file systems that have nameless files, neither does killing the process; elsewhere that leaves a `.twinpath-*.tmp`.
/// A symbolic link is followed. A pipe, a device or an open descriptor such as `/dev/stdout` is written directly.
///
/// The new file gets the permissions and the group of one that it replaces, and on Linux its ACL and other extended
/// attributes. It gets its owner too if root writes it. If the ACL cannot be kept, or a group that has rights of its
/// own, that is an error. A `.nhdr` and its data are two renames, one right after the other.
///
/// Writes are not buffered. A commit waits for the disk only if it replaces a file, so that a crash cannot lose both.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    file: File,
    staging: Staging,
}

#[derive(Debug)]
enum Staging {
    Direct,
    Named {
        temporary: TempPath,
        target: PathBuf,
    },
    #[cfg(target_os = "linux")]
    Nameless {
        target: PathBuf,
    },
}

impl Staging {
    fn target(&self) -> Option<&Path> {
        match self {
            Self::Direct => None,
            Self::Named { target, .. } => Some(target),
            #[cfg(target_os = "linux")]
            Self::Nameless { target } => Some(target),
        }
    }
}

impl OutputFile {
    /// Prepares to write `path`, and fails now if that is not allowed.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, staging) = stage(path).map_err(failed).map_err(writing(path))?;
        Ok(Self { path: path.to_owned(), file, staging })
    }

    /// The path that was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn is_stream(&self) -> bool {
        matches!(self.staging, Staging::Direct)
    }

    /// The bytes that its disk has free, if that is known.
    pub(crate) fn room(&self) -> Option<u64> {
        #[cfg(target_os = "linux")]
        if let Some(disk) = rustix::fs::fstatvfs(&self.file).ok().filter(|disk| !self.is_stream() && disk.f_blocks > 0)
        {
            return Some(disk.f_bfree.saturating_mul(disk.f_frsize));
        }
        None
    }

    /// Puts what was written in place, in one step.
    pub fn commit(self) -> Result<()> {
        Self::commit_all([self])
    }

    /// Does all that needs room on the disk for every file first, and only then renames them, in order.
    pub(crate) fn commit_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let files = Vec::from_iter(files);
        let replaces = files.iter().any(|file| file.staging.target().is_some_and(Path::exists));
        let finish = |Self { path, file, staging }| match finish(file, staging, replaces) {
            Ok(names) => Ok((path, names)),
            Err(error) => Err(writing(&path)(failed(error))),
        };
        for (path, names) in files.into_iter().map(finish).collect::<Result<Vec<_>>>()? {
            let Some((temporary, target)) = names else { continue };
            temporary.persist(target).map_err(|error| failed(error.into())).map_err(writing(&path))?;
        }
        Ok(())
    }
}

/// Closes the file, and gives its temporary name and the one that it is to take.
fn finish(file: File, staging: Staging, replaces: bool) -> io::Result<Option<(TempPath, PathBuf)>> {
    if replaces && staging.target().is_some() {
        file.sync_all()?;
    }
    let names = match staging {
        Staging::Direct => None,
        Staging::Named { temporary, target } => Some((temporary, target)),
        #[cfg(target_os = "linux")]
        Staging::Nameless { target } => Some((make_beside(&target, |name| nameless::link(&file, name))?.1, target)),
    };
    close(file).map(|()| names)
}

/// A network file system may report a full disk only now, and dropping a file ignores that.
#[cfg(unix)]
fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    match unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(unix))]
fn close(_: File) -> io::Result<()> {
    Ok(())
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn stage(path: &Path) -> io::Result<(File, Staging)> {
    let existing = match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder")),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        found => found.ok(),
    };
    let target = follow_links(path)?.filter(|_| existing.as_ref().is_none_or(Metadata::is_file));
    let Some(target) = target else {
        return Ok((OpenOptions::new().append(true).open(path)?, Staging::Direct));
    };
    // A rename would replace even a file that is protected from writing.
    let old = existing.map(|_| OpenOptions::new().write(true).open(&target)).transpose()?;
    let (file, staging) = create_beside(target, old.is_some())?;
    if let Some(old) = old {
        access::carry_over(&old, &file)?;
    }
    Ok((file, staging))
}

/// The name at the end of a chain of links, which need not exist, or `None` for an open descriptor.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = fs::canonicalize(folder_of(&path)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                io::Error::new(error.kind(), format!("the folder {} does not exist", folder_of(&path).display()))
            }
            _ => error,
        })?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            // Absolute, so that a change of the current folder cannot move it.
            Err(_) => return std::path::absolute(path).map(Some),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn create_beside(target: PathBuf, is_replacement: bool) -> io::Result<(File, Staging)> {
    // A replacement is private until it has the old file's permissions. A new file's are left to the umask.
    #[cfg_attr(not(unix), expect(unused_variables))]
    let mode = if is_replacement { 0o600 } else { 0o666 };
    #[cfg(target_os = "linux")]
    if let Some(file) = nameless::create(folder_of(&target), mode) {
        return Ok((file, Staging::Nameless { target }));
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let (file, temporary) = make_beside(&target, |name| options.write(true).create_new(true).open(name))?;
    Ok((file, Staging::Named { temporary, target }))
}

/// Has `make` create a file under an unused name in the target's folder.
fn make_beside<R>(target: &Path, make: impl FnMut(&Path) -> io::Result<R>) -> io::Result<(R, TempPath)> {
    Ok(tempfile::Builder::new().prefix(".twinpath-").suffix(".tmp").make_in(folder_of(target), make)?.into_parts())
}

/// A file with no name vanishes with its process, however that ends.
#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// `None` if the file system has no such files, or there is no `/proc` to name one through.
    pub(super) fn create(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?);
        descriptor_path(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn descriptor_path(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
