//! The bytes of one text file, unpacked.

use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use crate::gzip::Inflater;
use crate::input::RawFile;

pub(super) type Bytes<'a> = Box<dyn Read + Send + 'a>;

/// Enough for every magic number and byte order mark.
const HEAD: usize = 10;

/// An open file, unpacked if it is gzip or zstd, whatever its name.
pub(super) struct Unpacked<'a> {
    pub(super) head: Vec<u8>,
    pub(super) is_packed: bool,
    rest: Bytes<'a>,
}

impl<'a> Unpacked<'a> {
    pub(super) fn of(file: Bytes<'a>) -> io::Result<Self> {
        let source = Self::plain(file)?;
        let unpacked: Bytes<'a> = match source.head[..] {
            [0x1f, 0x8b, 8, ..] => Box::new(Inflater::new(BufReader::with_capacity(64 << 10, source.bytes_from(0)))),
            // pzstd starts with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(source.bytes_from(0))?)
            }
            _ => return Ok(source),
        };
        Ok(Self { is_packed: true, ..Self::plain(unpacked)? })
    }

    /// Unpacks nothing.
    pub(super) fn plain(mut rest: Bytes<'a>) -> io::Result<Self> {
        let mut head = Vec::with_capacity(HEAD);
        if rest.by_ref().take(HEAD as u64).read_to_end(&mut head)? < HEAD {
            // A terminal would wait for a second end of input.
            rest = Box::new(io::empty());
        }
        Ok(Self { head, is_packed: false, rest })
    }

    /// What a file is for which naming an encoding would be no help, and what is.
    pub(super) fn foreign_format(&self) -> Option<&'static str> {
        match self.head[..] {
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some("xz; unpack it, as `xz -dc` does"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y'] => Some("bzip2; unpack it, as `bzip2 -dc` does"),
            [b'P', b'K', 3, 4, ..] => Some("a zip archive; unpack it, as `unzip -p` does"),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32; save it as UTF-8 or UTF-16"),
            _ => None,
        }
    }

    pub(super) fn bytes_from(mut self, start: usize) -> Bytes<'a> {
        self.head.drain(..start);
        Box::new(Cursor::new(self.head).chain(self.rest))
    }
}

pub(super) fn open(path: &Path) -> io::Result<Bytes<'static>> {
    Ok(if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(RawFile::open(path)?) })
}

pub(super) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What errors call a path.
pub(super) fn name(path: &Path) -> &Path {
    if is_stdin(path) { Path::new("standard input") } else { path }
}
