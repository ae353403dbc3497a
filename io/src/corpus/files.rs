//! Many text files as UTF-8, for one reader or several.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use twinpath_core::backend::threads::lock;
use twinpath_core::{Error, ErrorKind, Result, Seam};

use super::encoding::Encoding;
use super::listing::files_of;
use super::pieces::{Piece, Pieces};
use super::reader::{Content, Form, TextReader};
use super::source::{self, Bytes, Unpacked};
use crate::error::{failed, reading};

/// A larger file is shared between readers.
const PIECE_BYTES: u64 = 8 << 20;

/// Files and folders as text for a [`KeywordCounter`](twinpath_core::KeywordCounter), through [`readers`](Self::readers).
///
/// It reads each file as a [`TextReader`] does, and gives a NUL after each, so that a file's end ends a match.
/// An error in reading holds a twinpath [`Error`] that names the file.
pub struct TextFiles {
    /// Each with its size, if it has one.
    files: Vec<(PathBuf, Option<u64>)>,
    encoding: Option<Encoding>,
    width: Option<NonZero<usize>>,
    unread: Mutex<Unread>,
}

/// What no reader has taken yet.
#[derive(Default)]
struct Unread {
    next_file: usize,
    /// Of the file before that one.
    pieces: Option<(Pieces, Form)>,
}

/// A file or a piece of one, while it is being read.
struct Part {
    file: usize,
    text: TextReader<'static>,
    /// The rest of a file that is cut between lines.
    sequel: Option<(Piece, Form)>,
}

impl Part {
    fn of_piece(file: usize, piece: Piece, form: Form) -> Self {
        let (position, sequel) = (piece.position, piece.sequel().map(|rest| (rest, form)));
        Self { file, text: TextReader::resume(Box::new(piece), form, position), sequel }
    }
}

impl TextFiles {
    /// Finds the files, and opens each when its turn comes. `-` is standard input.
    ///
    /// A folder stands for every file below it, hidden ones too, and is an error if it has none. Symbolic links in it
    /// are followed, unless they lead back into it or above it.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(files_of(path.as_ref())?);
        }
        Ok(Self { files, encoding: None, width: None, unread: Mutex::default() })
    }

    /// Names the encoding of the files that have no byte order mark. Naming UTF-8 lets invalid bytes and NULs end
    /// words, where they would be an error.
    #[must_use]
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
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

    fn blame(&self, file: usize, error: Error) -> io::Error {
        io::Error::other(reading(source::name(&self.files[file].0))(error))
    }

    fn take_part(&self, shares: bool) -> io::Result<Option<Part>> {
        let mut unread = lock(&self.unread);
        if let Some((piece, form)) = unread.pieces.as_mut().and_then(|(pieces, form)| Some((pieces.next()?, *form))) {
            return Ok(Some(Part::of_piece(unread.next_file - 1, piece, form)));
        }
        let file = unread.next_file;
        let Some((path, len)) = self.files.get(file) else { return Ok(None) };
        *unread = Unread { next_file: file + 1, pieces: None };
        let part = match *len {
            // The other readers wait, or they would find nothing left and end.
            Some(len) if shares && len > PIECE_BYTES => self.open_large(file, len, &mut unread.pieces),
            _ => {
                drop(unread);
                source::open(path).map_err(failed).and_then(|bytes| self.whole(file, bytes))
            }
        };
        part.map(Some).map_err(|error| self.blame(file, error))
    }

    /// Gives the first part, and leaves the others, if the file can be cut.
    fn open_large(&self, file: usize, len: u64, others: &mut Option<(Pieces, Form)>) -> Result<Part> {
        let mut opened = File::open(&self.files[file].0).map_err(failed)?;
        let origin = opened.stream_position().map_err(failed)?;
        let whole = self.whole(file, Box::new(opened.try_clone().map_err(failed)?))?;
        if !whole.text.is_stored_as_utf8() || origin != 0 {
            return Ok(whole);
        }
        let (size, form) = (PIECE_BYTES.next_multiple_of(self.width.map_or(1, NonZero::get) as u64), whole.text.form);
        let (pieces, _) =
            others.insert((Pieces::new(opened, form.mark_len as u64..len, size, self.width.is_none()), form));
        Ok(Part::of_piece(file, pieces.next().expect("there is always a first piece"), form))
    }

    fn whole(&self, file: usize, bytes: Bytes<'static>) -> Result<Part> {
        let content = if self.width.is_some() { Content::Slots } else { Content::Prose };
        Ok(Part {
            file,
            text: TextReader::open(Unpacked::of(bytes).map_err(failed)?, self.encoding, content)?,
            sequel: None,
        })
    }

    /// Gives 0 at the part's end.
    fn read_part(&self, part: &mut Part, buffer: &mut [u8]) -> Result<usize> {
        let count = part.text.read_text(buffer)?;
        match self.width.map(|width| (width, part.text.position, part.text.position % width.get() as u64)) {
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
                    if let Some((rest, form)) = part.sequel {
                        return Err(Seam::new(TextReader::resume(Box::new(rest), form.unchecked(), 0)).into());
                    }
                    buffer[0] = 0;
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
