//! Files that list keywords.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::Path;
use std::str;

use twinpath_core::backend::ByteSize;
use twinpath_core::limits::{MAX_KEYWORD_FILE_BYTES, MAX_KEYWORDS};
use twinpath_core::{Error, ErrorKind, Result};

use super::encoding::Encoding;
use super::reader::{Content, TextReader};
use super::source::{self, Unpacked};
use crate::error::{failed, malformed, reading};

/// Reads one keyword from each line, without the spaces around it. Blank lines and repeats are left out.
///
/// `-` is standard input, and gzip and zstd are unpacked. `list_encoding` applies unless the file has a byte order
/// mark. Bytes that are not text in it are an error, and so is a list that would be another one in UTF-8.
pub fn read_keywords(path: impl AsRef<Path>, list_encoding: Encoding) -> Result<Vec<String>> {
    let path = path.as_ref();
    read_text(path, list_encoding).and_then(|text| distinct_lines(&text)).map_err(reading(source::name(path)))
}

fn read_text(path: &Path, encoding: Encoding) -> Result<String> {
    let (mut bytes, mut text, most) = (Vec::new(), String::new(), MAX_KEYWORD_FILE_BYTES as u64);
    let source = source::open(path).and_then(Unpacked::of).map_err(failed)?;
    source.bytes_from(0).take(most + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > most {
        let message = format!("a list of keywords may have {} at most; check that this is one", ByteSize(most));
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    let source = Unpacked::plain(Box::new(&bytes[..])).map_err(failed)?;
    let mut reader = TextReader::open(source, Some(encoding), Content::List)?;
    let result = reader.read_to_string(&mut text).map_err(|error| error.downcast().unwrap_or_else(failed));

    // An encoding is mostly named for the text's sake, and a list that it garbles would count nothing.
    let is_stray = |character: char| character.is_control() && !is_padding(character);
    let differs = |plain: &str| plain != text && !plain.contains(is_stray);
    if !reader.is_stored_as_utf8() && str::from_utf8(&bytes).is_ok_and(differs) {
        return Err(malformed(format!(
            "it reads as UTF-8, and otherwise in {encoding}; save it as UTF-8 if it is not, and give the option \
             `list_encoding = utf-8`"
        )));
    }
    result.map(|_| text)
}

/// Files that were joined have byte order marks inside, and DOS ends one with Ctrl-Z.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}')
}

fn distinct_lines(text: &str) -> Result<Vec<String>> {
    let mut lines =
        text.split(['\n', '\r']).map(|line| line.trim_matches(is_padding)).filter(|line| !line.is_empty()).peekable();
    let mut keywords = Vec::new();
    while lines.peek().is_some() {
        keywords.extend(lines.by_ref().take(MAX_KEYWORDS));
        drop_repeats(&mut keywords);
        if keywords.len() > MAX_KEYWORDS {
            let message = format!("it lists more than {MAX_KEYWORDS} keywords; count them in several sets");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
    }
    Ok(keywords.into_iter().map(String::from).collect())
}

/// Keeps the first of equal keywords. It sorts their hashes, as a hash set of millions would wait for memory.
#[doc(hidden)]
pub fn drop_repeats(keywords: &mut Vec<&str>) {
    let (hasher, indices) = (RandomState::new(), keywords.len().next_power_of_two() as u64 - 1);
    let mut keys =
        Vec::from_iter((0..).zip(&*keywords).map(|(index, keyword)| hasher.hash_one(keyword) & !indices | index));
    keys.sort_unstable();
    let mut is_repeat = vec![false; keywords.len()];
    for alike in keys.chunk_by(|a, b| a ^ b <= indices) {
        let alike = alike.iter().map(|key| (key & indices) as usize);
        for (place, own) in alike.clone().enumerate() {
            is_repeat[own] = alike.clone().take(place).any(|earlier| keywords[earlier] == keywords[own]);
        }
    }
    let mut is_repeat = is_repeat.into_iter();
    keywords.retain(|_| is_repeat.next() == Some(false));
}
