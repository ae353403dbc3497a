//! One text as UTF-8, or an error where it is not text.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::{fmt, str};

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use twinpath_core::{Error, Result};

use super::encoding::Encoding;
use super::escapes::{ESCAPE, Escapes};
use super::source::{Bytes, Unpacked};
use crate::error::{failed, malformed};

/// The most that is read at once, so that it is checked while it is in the cache.
const STEP_BYTES: usize = 256 << 10;

/// Lines are numbered this far, which costs a large file nothing.
const NUMBERED_BYTES: u64 = 1 << 20;

/// Gives the text of any reader as UTF-8, for a [`KeywordCounter`](twinpath_core::KeywordCounter).
///
/// It unpacks gzip and zstd. A byte order mark chooses the encoding, else the one that was named, else UTF-8. Bytes
/// that are not text in it, NULs too, are an error, unless UTF-8 was named: then they are passed on, and end words.
/// A terminal's colour codes are dropped.
pub struct TextReader<'a> {
    bytes: Bytes<'a>,
    pub(super) form: Form,
    /// How far into the text it is.
    pub(super) position: u64,
    /// The line feeds so far, while they are counted.
    lines: Option<u64>,
    /// The start of a character that the last read cut.
    cut: Vec<u8>,
    escapes: Escapes,
}

/// What the start of a text tells about all of it.
#[derive(Clone, Copy)]
pub(super) struct Form {
    encoding: &'static encoding_rs::Encoding,
    pub(super) mark_len: usize,
    is_packed: bool,
    is_checked: bool,
    content: Content,
}

impl Form {
    /// For text whose faults another reader reports.
    pub(super) fn unchecked(self) -> Self {
        Self { is_checked: false, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Prose,
    Slots,
    /// Keywords, in which a fault is always an error.
    List,
}

impl<'a> TextReader<'a> {
    /// Reads the first few bytes, which tell how the rest is stored.
    pub fn new(bytes: impl Read + Send + 'a, encoding: Option<Encoding>) -> Result<Self> {
        Self::open(Unpacked::of(Box::new(bytes)).map_err(failed)?, encoding, Content::Prose)
    }

    /// The same for [slots](twinpath_core::CountOptions::width), which are always UTF-8, and padded with NULs.
    pub fn of_slots(bytes: impl Read + Send + 'a, encoding: Option<Encoding>) -> Result<Self> {
        Self::open(Unpacked::of(Box::new(bytes)).map_err(failed)?, encoding, Content::Slots)
    }

    /// Whether the text is stored as UTF-8. If so, and it [has no controls](Self::has_controls), bytes in memory can
    /// be counted where they lie.
    pub fn is_stored_as_utf8(&self) -> bool {
        !self.form.is_packed && self.form.encoding == UTF_8
    }

    /// Whether UTF-8 holds a NUL or an escape sequence.
    pub fn has_controls(bytes: &[u8]) -> bool {
        memchr::memchr2(0, ESCAPE, bytes).is_some()
    }

    pub(super) fn open(source: Unpacked<'a>, named: Option<Encoding>, content: Content) -> Result<Self> {
        if let Some(format) = source.foreign_format() {
            return Err(malformed(format!("it is {format} (the option `encoding` does not help)")));
        }
        let marked = || encoding_rs::Encoding::for_bom(&source.head).unwrap_or((named.unwrap_or_default().0, 0));
        let (encoding, mark_len) = if content == Content::Slots { (UTF_8, 0) } else { marked() };
        let is_checked = encoding != UTF_8 || named != Some(Encoding(UTF_8)) || content == Content::List;
        let form = Form { encoding, mark_len, is_packed: source.is_packed, is_checked, content };
        let mut bytes = source.bytes_from(mark_len);
        if encoding != UTF_8 {
            let decoder = Some(encoding.new_decoder_without_bom_handling());
            bytes = Box::new(Decoded {
                bytes: BufReader::with_capacity(64 << 10, bytes),
                decoder,
                text: Cursor::default(),
            });
        }
        Ok(Self::resume(bytes, form, 0))
    }

    /// For UTF-8 that starts at `position` in a text of this form.
    pub(super) fn resume(bytes: Bytes<'a>, form: Form, position: u64) -> Self {
        Self {
            bytes,
            form,
            position,
            lines: (position < NUMBERED_BYTES).then_some(0),
            cut: Vec::new(),
            escapes: Escapes::Outside,
        }
    }

    /// Gives 0 at the end, which `buffer` must have room to tell.
    pub(super) fn read_text(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let most = buffer.len().min(STEP_BYTES);
        loop {
            let bytes = match self.bytes.read(&mut buffer[..most]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => &mut buffer[..result.map_err(failed)?],
            };
            let has_controls = self.form.content != Content::Slots && Self::has_controls(bytes);
            self.check(bytes, has_controls)?;
            self.position += bytes.len() as u64;
            let has_escapes = has_controls || self.escapes != Escapes::Outside;
            let len = if has_escapes { self.escapes.strip(bytes) } else { bytes.len() };
            if len > 0 || bytes.is_empty() {
                return Ok(len);
            }
        }
    }

    fn check(&mut self, bytes: &[u8], has_controls: bool) -> Result<()> {
        if self.form.is_checked {
            let fault = self.first_fault(bytes, has_controls);
            let text = &bytes[..fault.unwrap_or(bytes.len())];
            let is_numbered = self.position < NUMBERED_BYTES || !self.is_stored_as_utf8();
            let feeds = || memchr::memchr_iter(b'\n', text).count() as u64;
            self.lines = self.lines.filter(|_| is_numbered).map(|lines| lines + feeds());
            if let Some(at) = fault {
                return Err(self.not_text(self.position + at as u64));
            }
        }
        Ok(())
    }

    /// Where `bytes` stop being text. Empty ones are the end.
    fn first_fault(&mut self, bytes: &[u8], has_controls: bool) -> Option<usize> {
        let is_invalid = |bytes: &[u8]| str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some());
        let mut start = 0;
        while !self.cut.is_empty() {
            let Some(&next) = bytes.get(start) else { return bytes.is_empty().then_some(0) };
            self.cut.push(next);
            start += 1;
            if is_invalid(&self.cut) {
                return Some(0);
            } else if str::from_utf8(&self.cut).is_ok() {
                self.cut.clear();
            }
        }
        let valid = start + encoding_rs::Encoding::utf8_valid_up_to(&bytes[start..]);
        let nul = if has_controls { memchr::memchr(0, &bytes[..valid]) } else { None };
        let fault = nul.or(is_invalid(&bytes[valid..]).then_some(valid));
        if fault.is_none() {
            self.cut.extend(&bytes[valid..]);
        }
        fault
    }

    fn not_text(&self, position: u64) -> Error {
        let Form { encoding, mark_len, content, .. } = self.form;
        let place = match self.lines.filter(|_| content != Content::Slots) {
            Some(lines) => format!("line {}", lines + 1),
            None => format!("the part near byte {position}"),
        };
        let advice = match content {
            Content::Slots => "check the width",
            _ if mark_len > 0 => "a byte order mark names that encoding, so check that the file is undamaged",
            _ => "name its encoding with the option `encoding`, such as latin1 or utf-16le",
        };
        let leniency = match encoding == UTF_8 && content != Content::List {
            true => ". With the option `encoding = utf-8`, invalid bytes and NULs end words",
            false => "",
        };
        malformed(format!("{place} is not text in {}; {advice}{leniency}", encoding.name()))
    }
}

/// An error holds a twinpath [`Error`].
impl Read for TextReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() { Ok(0) } else { self.read_text(buffer).map_err(io::Error::other) }
    }
}

impl fmt::Debug for TextReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextReader").field("encoding", &self.form.encoding.name()).finish_non_exhaustive()
    }
}

/// Turns another encoding into UTF-8, and ends with a NUL where that is malformed. The usual U+FFFD would not do, as
/// real text holds it too.
struct Decoded<'a> {
    bytes: BufReader<Bytes<'a>>,
    /// Until the end.
    decoder: Option<Decoder>,
    text: Cursor<String>,
}

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.bytes.fill_buf()?;
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).expect("a buffer is small");
            let (mut text, is_last) = (String::with_capacity(room), bytes.is_empty());
            let (result, taken) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            self.bytes.consume(taken);
            let is_malformed = matches!(result, DecoderResult::Malformed(..));
            text.extend(is_malformed.then_some('\0'));
            self.text = Cursor::new(text);
            self.decoder.take_if(|_| is_last || is_malformed);
        }
        self.text.read(buffer)
    }
}
