//! A file or a pipe to read from, and the decoding of what it holds.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use twinpath_core::DType;

use crate::gzip::{Inflater, MOST_EXPANSION};
use crate::text::Parser;

/// The bytes of the elements, as they come from a file.
pub(crate) enum Input {
    Plain(RawFile),
    /// With the most bytes that it can give, if that is known.
    Gzip(Box<Inflater<RawFile>>, Option<u64>),
    Text(Parser<RawFile>, Option<u64>),
    Bzip2(Box<MultiBzDecoder<RawFile>>),
}

impl Input {
    /// The bytes left, if that is known before reading them.
    pub(crate) fn remaining(&self) -> Option<u64> {
        match self {
            Self::Plain(file) => file.remaining(),
            Self::Gzip(..) | Self::Text(..) | Self::Bzip2(_) => None,
        }
    }

    /// A bound on the bytes left.
    pub(crate) fn most_remaining(&self) -> Option<u64> {
        match self {
            Self::Plain(file) => file.remaining(),
            Self::Gzip(_, most) | Self::Text(_, most) => *most,
            Self::Bzip2(_) => None,
        }
    }

    /// Reads until `bytes` is full or the input ends, and gives the number read.
    pub(crate) fn fill(&mut self, bytes: &mut [u8], threads: usize) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.fill(bytes, threads),
            Self::Gzip(inflater, _) => fill_by(bytes, |rest, _| inflater.read(rest)),
            Self::Text(parser, _) => fill_by(bytes, |rest, _| parser.read(rest)),
            Self::Bzip2(decoder) => fill_by(bytes, |rest, _| decoder.read(rest)),
        }
    }

    /// Passes over some bytes, and tells whether there were so many.
    pub(crate) fn skip(&mut self, count: u64) -> io::Result<bool> {
        match self {
            Self::Plain(file) => file.skip(count),
            Self::Gzip(inflater, _) => discard(inflater, count),
            Self::Text(parser, _) => discard(parser, count),
            Self::Bzip2(decoder) => discard(decoder, count),
        }
    }

    /// Checks what follows the last element, where that is a checksum.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Gzip(inflater, _) => inflater.finish(),
            Self::Bzip2(decoder) => discard(decoder, u64::MAX).map(drop),
            Self::Plain(_) | Self::Text(..) => Ok(()),
        }
    }
}

/// Only [`BufRead`] reads ahead, so plain reads go straight into arrays and take no more of a pipe than they need.
#[derive(Debug)]
pub(crate) struct RawFile {
    file: BufReader<File>,
    position: u64,
    /// Known for a regular file.
    len: Option<u64>,
}

impl RawFile {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"));
        }
        let len = metadata.is_file().then_some(metadata.len());
        // A descriptor that was handed down need not be at its start.
        let position = if len.is_some() { file.stream_position()? } else { 0 };
        Ok(Self { file: BufReader::with_capacity(64 << 10, file), position, len })
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn remaining(&self) -> Option<u64> {
        self.len.map(|len| len.saturating_sub(self.position))
    }

    /// The rest, with gzip undone.
    pub(crate) fn inflated(self) -> Input {
        let most = self.remaining().map(|len| len.saturating_mul(MOST_EXPANSION));
        Input::Gzip(Box::new(Inflater::new(self)), most)
    }

    /// The rest, as numbers in text. Each but the last takes at least a digit and a space.
    pub(crate) fn parsed(self, dtype: DType) -> Input {
        let most = self.remaining().map(|len| len.div_ceil(2).saturating_mul(dtype.size() as u64));
        Input::Text(Parser::new(self, dtype), most)
    }

    pub(crate) fn skip(&mut self, count: u64) -> io::Result<bool> {
        match self.remaining() {
            None => discard(self, count),
            Some(remaining) if remaining < count => Ok(false),
            Some(_) => self.seek_by(count).map(|()| true),
        }
    }

    fn seek_by(&mut self, count: u64) -> io::Result<()> {
        self.position = self.file.seek(io::SeekFrom::Start(self.position + count))?;
        Ok(())
    }

    fn fill(&mut self, bytes: &mut [u8], threads: usize) -> io::Result<usize> {
        match self.len {
            #[cfg(unix)]
            Some(_) if threads > 1 && bytes.len() >= 2 * LEAST_PART => self.fill_in_parts(bytes, threads),
            _ => fill_by(bytes, |rest, _| self.read(rest)),
        }
    }

    /// One thread cannot copy from the page cache as fast as memory goes.
    #[cfg(unix)]
    fn fill_in_parts(&mut self, bytes: &mut [u8], threads: usize) -> io::Result<usize> {
        use std::thread;

        let part_len = bytes.len().div_ceil(threads).next_multiple_of(LEAST_PART);
        let (file, starts) = (self.file.get_ref(), (self.position..).step_by(part_len));
        let filled: usize = thread::scope(|scope| {
            let spawn = |(part, start): (_, u64)| {
                let work = move || fill_by(part, |rest, done| read_at(file, rest, start + done as u64));
                thread::Builder::new().spawn_scoped(scope, work)
            };
            let workers: Vec<_> = bytes.chunks_mut(part_len).zip(starts).map(spawn).collect::<io::Result<_>>()?;
            workers.into_iter().map(|worker| worker.join().expect("reading does not panic")).sum::<io::Result<_>>()
        })?;
        self.seek_by(filled as u64)?;
        Ok(filled)
    }
}

/// Threads may share the file, if none of them reads it in another way.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], position: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, bytes, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, bytes, position);
}

impl Read for RawFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count =
            if self.file.buffer().is_empty() { self.file.get_mut().read(bytes) } else { self.file.read(bytes) }?;
        self.position += count as u64;
        Ok(count)
    }
}

impl BufRead for RawFile {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.file.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.position += count as u64;
        self.file.consume(count);
    }
}

fn discard(input: impl Read, count: u64) -> io::Result<bool> {
    Ok(io::copy(&mut input.take(count), &mut io::sink())? == count)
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
