//! Keeps other users out, since whoever can write an entry can run code on the GPU.

use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// Makes the folder for this user alone, or checks that nobody else can write the one that is there.
pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    if folder.metadata().is_ok_and(|metadata| !metadata.is_dir()) {
        return Err(io::Error::other("it is not a folder"));
    }
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(folder)?;
    check(&folder.metadata()?)
}

/// Opens a plain file that only this user can have written, in a folder that only this user can write.
pub(super) fn open(folder: &Path, name: &str) -> io::Result<File> {
    check(&folder.metadata()?)?;
    let mut options = OpenOptions::new();
    // Opening a pipe would otherwise wait for a writer.
    #[cfg(unix)]
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    // Windows wants the right to write before it will set a file's time.
    let file = options.read(true).write(cfg!(windows)).open(folder.join(name))?;
    // The folder may have been swapped since it was checked, but the open file cannot be.
    let metadata = file.metadata()?;
    check(&metadata)?;
    if metadata.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

#[cfg(unix)]
fn check(metadata: &Metadata) -> io::Result<()> {
    // SAFETY: this call has no preconditions.
    if metadata.uid() != unsafe { libc::geteuid() } {
        Err(io::Error::other("it belongs to another user"))
    } else if metadata.mode() & 0o022 != 0 {
        Err(io::Error::other("other users can write to it, which `chmod go-w` would stop"))
    } else {
        Ok(())
    }
}

/// Access lists are not read. The default folder inherits a private one from the user's profile.
#[cfg(not(unix))]
fn check(_: &Metadata) -> io::Result<()> {
    Ok(())
}
