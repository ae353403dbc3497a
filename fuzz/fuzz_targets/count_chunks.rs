//! Neither chunks nor short reads change a count. The first four bytes choose the settings.
#![no_main]

use std::io::{self, Read};
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use twinpath::{CountOptions, Keywords, Split, WordRule};
use twinpath_fuzz::CPU;

/// The Kelvin sign folds to `k`, so a word may be far longer than its keyword.
const LISTS: [&[&str]; 3] = [
    &["k", "kk"],
    &["k k k", "k'k", "++", ".k", "北京", "北k"],
    &["a", "cat", "café", "οδος", "𐐨", "kkkkkkkkkkkkkkkkk"],
];

static KEYWORDS: LazyLock<Vec<Keywords>> = LazyLock::new(|| {
    let rules = [WordRule::new(), WordRule::new().split(Split::Whitespace).case_sensitive(true)];
    rules.iter().flat_map(|rule| LISTS.map(|list| Keywords::new(list, rule).unwrap())).collect()
});

struct ShortReads<'a>(&'a [u8], usize);

impl Read for ShortReads<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.1);
        self.0.read(&mut buffer[..len])
    }
}

fuzz_target!(|bytes: &[u8]| {
    let Some((&[list, size, step, width], text)) = bytes.split_first_chunk() else { return };
    let (keywords, mut whole) = (&KEYWORDS[usize::from(list) % KEYWORDS.len()], CountOptions::new().streams(1));
    if width < 32 {
        whole = whole.width(usize::from(width) + 1);
    }
    let count = |options: &CountOptions, is_read: bool| {
        let mut counter = CPU.keyword_counter(keywords, options).ok()?;
        let added =
            if is_read { counter.add_reader(ShortReads(text, usize::from(step) + 1)) } else { counter.add(text) };
        Some((added.map_err(|error| error.kind()), counter.counts().unwrap()))
    };
    let (expected, in_chunks) = (count(&whole, false), whole.chunk_size(usize::from(size) + 1));
    assert_eq!(count(&in_chunks, false), expected);
    assert_eq!(count(&in_chunks, true), expected);
});
