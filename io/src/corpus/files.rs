//! Many text files as UTF-8, for one reader or several.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, str};

use encoding_rs_io::DecodeReaderBytesBuilder;
use twinpath_core::backend::threads::lock;
use twinpath_core::{Error, ErrorKind, Result};
use walkdir::WalkDir;

use super::Encoding;
use super::pieces::{Piece, Pieces};
use super::source::{self, Bytes, Source};
use crate::error::{failed, reading};

/// The bytes at the start of each file that are checked, only so that a warning can name it.
const CHECKED_BYTES: u64 = 1 << 20;

/// A larger file is shared between readers.
const PIECE_BYTES: u64 = 8 << 20;

/// Files and folders as text for a [`KeywordCounter`](twinpath_core::KeywordCounter), through [`readers`](Self::readers).
///
/// It unpacks gzip, decodes each file to UTF-8, and gives a line feed after each, so that a file's end ends a word.
/// An error in reading holds a twinpath [`Error`] that names the file.
pub struct TextFiles {
    /// Each with its size, if it has one.
    files: Vec<(PathBuf, Option<u64>)>,
    encoding: Encoding,
    width: Option<NonZero<usize>>,
    unread: Mutex<Unread>,
    /// Indices of files, or `usize::MAX`.
    first_invalid: AtomicUsize,
    first_unmarked_utf16: AtomicUsize,
}

/// What no reader has taken yet.
#[derive(Default)]
struct Unread {
    next_file: usize,
    /// Of the file before that one.
    pieces: Option<Pieces>,
}

/// A file or a piece of one, while it is being read.
struct Part {
    file: usize,
    text: Bytes,
    /// How far into the file's text it is.
    position: u64,
}

impl Part {
    fn of_piece(file: usize, piece: Piece) -> Self {
        Self { file, position: piece.position, text: Box::new(piece) }
    }
}

impl TextFiles {
    /// Finds the files, and opens each when its turn comes. `-` is standard input. A folder stands for every file
    /// below it, hidden ones too; symbolic links inside it are not followed.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            list(path.as_ref(), &mut files)?;
        }
        Ok(Self {
            files,
            encoding: Encoding::default(),
            width: None,
            unread: Mutex::default(),
            first_invalid: usize::MAX.into(),
            first_unmarked_utf16: usize::MAX.into(),
        })
    }

    /// Sets the encoding of the files that have no byte order mark.
    #[must_use]
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Takes the files as slots of this many bytes: none is decoded, nothing stands between them, and one that the
    /// slots do not divide is an error.
    #[must_use]
    pub fn slots(self, width: NonZero<usize>) -> Self {
        Self { width: Some(width), ..self }
    }

    /// From 1 to `most` readers for [`add_readers`](twinpath_core::KeywordCounter::add_readers), which together give
    /// all the text once. Each takes the next file, or the next lines of a large one, when it needs more.
    ///
    /// A single reader gives the files in order. There is only one if a file is a pipe.
    pub fn readers(&self, most: usize) -> Vec<impl Read + Send + use<'_>> {
        let parts = self.files.iter().map(|&(_, len)| Some(len?.div_ceil(PIECE_BYTES)));
        let count = parts.sum::<Option<u64>>().unwrap_or(1).min(most as u64).max(1);
        (0..count).map(|_| Reader { files: self, shares: count > 1, part: None }).collect()
    }

    /// The size of the files as they are stored, unless one is a pipe.
    pub fn stored_bytes(&self) -> Option<u64> {
        self.files.iter().try_fold(0_u64, |total, &(_, len)| total.checked_add(len?))
    }

    /// The first file so far in which invalid UTF-8 was noticed. Only the start of each is looked at;
    /// [`Counts::invalid_bytes`](twinpath_core::Counts::invalid_bytes) tells for sure whether there was any.
    pub fn first_invalid(&self) -> Option<&Path> {
        self.name(self.first_invalid.load(Relaxed))
    }

    /// The first file so far that was read as UTF-8 but looks like UTF-16 without a byte order mark.
    pub fn first_unmarked_utf16(&self) -> Option<&Path> {
        self.name(self.first_unmarked_utf16.load(Relaxed))
    }

    fn name(&self, file: usize) -> Option<&Path> {
        self.files.get(file).map(|(path, _)| source::name(path))
    }

    fn blame(&self, file: usize, error: Error) -> io::Error {
        io::Error::other(reading(source::name(&self.files[file].0))(error))
    }

    fn take_part(&self, shares: bool) -> io::Result<Option<Part>> {
        let mut unread = lock(&self.unread);
        if let Some(piece) = unread.pieces.as_mut().and_then(Pieces::next) {
            return Ok(Some(Part::of_piece(unread.next_file - 1, piece)));
        }
        let file = unread.next_file;
        let Some((path, len)) = self.files.get(file) else { return Ok(None) };
        *unread = Unread { next_file: file + 1, pieces: None };
        let part = match *len {
            // The other readers wait, or they would find nothing left and end.
            Some(len) if shares && len > PIECE_BYTES => self.open_large(file, len, &mut unread.pieces),
            _ => {
                drop(unread);
                Source::open(path).and_then(|source| self.whole(file, source))
            }
        };
        part.map(Some).map_err(|error| self.blame(file, failed(error)))
    }

    /// Gives the first part, and leaves the others, if the file can be cut.
    fn open_large(&self, file: usize, len: u64, others: &mut Option<Pieces>) -> io::Result<Part> {
        let mut opened = File::open(&self.files[file].0)?;
        let (origin, source) = (opened.stream_position()?, Source::of(Box::new(opened.try_clone()?))?);
        let (encoding, start) = self.encoding_of(file, &source)?;
        if source.is_packed || encoding != encoding_rs::UTF_8 || origin != 0 {
            return self.whole(file, source);
        }
        let size = PIECE_BYTES.next_multiple_of(self.width.map_or(1, NonZero::get) as u64);
        let pieces = others.insert(Pieces::new(opened, start as u64..len, size, self.width.is_none()));
        Ok(Part::of_piece(file, pieces.next().expect("there is always a first piece")))
    }

    fn whole(&self, file: usize, source: Source) -> io::Result<Part> {
        let (encoding, start) = self.encoding_of(file, &source)?;
        let mut text = source.bytes_from(start);
        if encoding != encoding_rs::UTF_8 {
            text = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_sniffing(false).build(text));
        }
        Ok(Part { file, text, position: 0 })
    }

    /// Also gives where the text starts.
    fn encoding_of(&self, file: usize, source: &Source) -> io::Result<(&'static encoding_rs::Encoding, usize)> {
        if self.width.is_some() {
            return Ok((encoding_rs::UTF_8, 0));
        }
        let (encoding, start) = source.byte_order_mark()?.unwrap_or((self.encoding.0, 0));
        if encoding == encoding_rs::UTF_8 && looks_like_utf16(&source.head) {
            self.first_unmarked_utf16.fetch_min(file, Relaxed);
        }
        Ok((encoding, start))
    }

    /// Gives 0 at the part's end.
    fn read_part(&self, part: &mut Part, buffer: &mut [u8]) -> Result<usize> {
        let count = loop {
            match part.text.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result.map_err(failed)?,
            }
        };
        if is_invalid(&buffer[..count.min(CHECKED_BYTES.saturating_sub(part.position) as usize)]) {
            self.first_invalid.fetch_min(part.file, Relaxed);
        }
        part.position += count as u64;
        match self.width.map(|width| (width, part.position, part.position % width.get() as u64)) {
            Some((width, bytes, rest @ 1..)) if count == 0 => Err(Error::new(
                ErrorKind::Shape,
                format!(
                    "slots of {width} bytes do not divide its {bytes} bytes: {rest} are left over; check the width"
                ),
            )),
            _ => Ok(count),
        }
    }
}

struct Reader<'a> {
    files: &'a TextFiles,
    shares: bool,
    part: Option<Part>,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            // A caller that reads on after an error gets the next part, not this one again.
            let part = self.part.take().map_or_else(|| self.files.take_part(self.shares), |part| Ok(Some(part)))?;
            let Some(mut part) = part else { break };
            match self.files.read_part(&mut part, buffer).map_err(|error| self.files.blame(part.file, error))? {
                0 if self.files.width.is_some() => {}
                0 => {
                    buffer[0] = b'\n';
                    return Ok(1);
                }
                count => {
                    self.part = Some(part);
                    return Ok(count);
                }
            }
        }
        Ok(0)
    }
}

impl fmt::Debug for TextFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextFiles")
            .field("files", &self.files)
            .field("encoding", &self.encoding)
            .finish_non_exhaustive()
    }
}

/// Adds the files that a path stands for, each with its size if it has one.
fn list(path: &Path, files: &mut Vec<(PathBuf, Option<u64>)>) -> Result<()> {
    if source::is_stdin(path) {
        files.push((path.to_owned(), None));
        return Ok(());
    }
    let metadata = fs::metadata(path).map_err(failed).map_err(reading(path))?;
    if !metadata.is_dir() {
        files.push((path.to_owned(), metadata.is_file().then_some(metadata.len())));
        return Ok(());
    }
    let unlisted = |error: walkdir::Error| {
        let place = error.path().unwrap_or(path).to_owned();
        reading(&place)(failed(error.into_io_error().unwrap_or_else(|| io::Error::other("its links form a loop"))))
    };
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.map_err(unlisted)?;
        if entry.file_type().is_file() {
            let len = entry.metadata().map_err(unlisted)?.len();
            files.push((entry.into_path(), Some(len)));
        }
    }
    Ok(())
}

/// Overlooks a character that is cut at either end.
fn is_invalid(bytes: &[u8]) -> bool {
    let cut = bytes.iter().take(3).take_while(|&byte| byte & 0xc0 == 0x80).count();
    str::from_utf8(&bytes[cut..]).is_err_and(|error| error.error_len().is_some())
}

/// In the alphabets up to Arabic, every other byte of UTF-16 is tiny. Such text often passes for UTF-8.
pub(crate) fn looks_like_utf16(head: &[u8]) -> bool {
    let tiny = |side: usize| head.iter().skip(side).step_by(2).filter(|&&byte| byte < 7).count();
    let (few, many, pairs) = (tiny(0).min(tiny(1)), tiny(0).max(tiny(1)), head.len() / 2);
    pairs >= 2 && many > pairs * 3 / 4 && few <= pairs / 8
}
