//! Files that list keywords.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::str;

use encoding_rs::{DecoderResult, UTF_8};
use twinpath_core::backend::ByteSize;
use twinpath_core::limits::{MAX_KEYWORD_FILE_BYTES, MAX_KEYWORDS};
use twinpath_core::{Error, ErrorKind, Result};

use super::Encoding;
use super::source::{self, Source};
use crate::error::{failed, malformed, reading};

/// Reads one keyword from each line, without the spaces around it. Blank lines and repeats are left out.
///
/// `-` is standard input, and gzip is unpacked. `encoding` applies unless the file has a byte order mark or is plain
/// UTF-8, so a list in UTF-8 can go with text in another encoding.
pub fn read_keywords(path: impl AsRef<Path>, encoding: Encoding) -> Result<Vec<String>> {
    let path = path.as_ref();
    read(path, encoding).map_err(reading(source::name(path)))
}

fn read(path: &Path, encoding: Encoding) -> Result<Vec<String>> {
    let source = Source::open(path).map_err(failed)?;
    let mark = source.byte_order_mark().map_err(failed)?;
    let (mut bytes, most) = (Vec::new(), MAX_KEYWORD_FILE_BYTES as u64);
    source.bytes_from(mark.map_or(0, |(_, len)| len)).take(most + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > most {
        let message = format!("a list of keywords may have {} at most; check that this is one", ByteSize(most));
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    let is_plain = str::from_utf8(&bytes).is_ok_and(|text| !text.contains(is_stray));
    let text = decode(&bytes, mark.map_or(if is_plain { UTF_8 } else { encoding.0 }, |(marked, _)| marked))?;

    // Files that were joined have byte order marks inside, and DOS ends one with Ctrl-Z.
    let is_padding = |character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}');
    let lines = text.split(['\n', '\r']).map(|line| line.trim_matches(is_padding)).filter(|line| !line.is_empty());
    // A set that grows reads all its lines again, in random order.
    let mut seen = HashSet::with_capacity(lines.clone().take(MAX_KEYWORDS + 1).count());
    let keywords: Vec<_> = lines.filter(|&line| seen.insert(line)).take(MAX_KEYWORDS + 1).collect();
    drop(seen);
    if keywords.len() > MAX_KEYWORDS {
        let message = format!("it lists more than {MAX_KEYWORDS} keywords; count them in several sets");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(keywords.into_iter().map(String::from).collect())
}

/// The control characters that show UTF-16 or ISO-2022 being read as UTF-8.
fn is_stray(character: char) -> bool {
    matches!(character, '\0'..='\u{6}' | '\u{1b}')
}

fn decode(bytes: &[u8], encoding: &'static encoding_rs::Encoding) -> Result<String> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let Some(end) = text.find('\0').or((result != DecoderResult::InputEmpty).then_some(text.len())) else {
        return Ok(text);
    };
    let (line, name) = (text[..end].matches('\n').count() + 1, encoding.name());
    Err(malformed(format!(
        "line {line} is not text in {name}; name the file's encoding (--encoding), such as latin1 or utf-16le"
    )))
}
