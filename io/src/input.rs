//! A file or a pipe to read from.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Unbuffered, because nearly all of it is read straight into arrays.
#[derive(Debug)]
pub(crate) struct Input {
    file: File,
    position: u64,
    /// Known for a regular file.
    len: Option<u64>,
}

impl Input {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"));
        }
        let len = metadata.is_file().then_some(metadata.len());
        // A descriptor that was handed down need not be at its start.
        let position = if len.is_some() { io::Seek::stream_position(&mut file)? } else { 0 };
        Ok(Self { file, position, len })
    }

    /// The bytes left, if that is known before reading them.
    pub(crate) fn remaining(&self) -> Option<u64> {
        self.len.map(|len| len.saturating_sub(self.position))
    }

    /// Reads until `bytes` is full or the input ends, and gives the number read.
    pub(crate) fn fill(&mut self, bytes: &mut [u8], threads: usize) -> io::Result<usize> {
        let filled = match self.len {
            #[cfg(unix)]
            Some(_) if threads > 1 && bytes.len() >= 2 * LEAST_PART => self.fill_in_parts(bytes, threads)?,
            _ => fill_by(bytes, |rest, _| self.file.read(rest))?,
        };
        self.position += filled as u64;
        Ok(filled)
    }

    /// One thread cannot copy from the page cache as fast as memory goes.
    #[cfg(unix)]
    fn fill_in_parts(&mut self, bytes: &mut [u8], threads: usize) -> io::Result<usize> {
        use std::io::{Seek, SeekFrom};
        use std::os::unix::fs::FileExt;
        use std::thread;

        let part_len = bytes.len().div_ceil(threads).next_multiple_of(LEAST_PART);
        let (file, starts) = (&self.file, (self.position..).step_by(part_len));
        let filled: usize = thread::scope(|scope| {
            let spawn = |(part, start): (_, u64)| {
                let work = move || fill_by(part, |rest, done| file.read_at(rest, start + done as u64));
                thread::Builder::new().spawn_scoped(scope, work)
            };
            let workers: Vec<_> = bytes.chunks_mut(part_len).zip(starts).map(spawn).collect::<io::Result<_>>()?;
            workers.into_iter().map(|worker| worker.join().expect("reading does not panic")).sum::<io::Result<_>>()
        })?;
        self.file.seek(SeekFrom::Start(self.position + filled as u64))?;
        Ok(filled)
    }
}

/// The least that is worth a thread: one huge page.
#[cfg(unix)]
const LEAST_PART: usize = 2 << 20;

/// `read` gets the part that is still empty, and the number of bytes before it.
fn fill_by(bytes: &mut [u8], mut read: impl FnMut(&mut [u8], usize) -> io::Result<usize>) -> io::Result<usize> {
    let mut done = 0;
    while done < bytes.len() {
        match read(&mut bytes[done..], done) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}
