//! Reading text, however it arrives.

use std::io::{self, Read};

use twinpath_io::TextReader;

/// Reads `step` bytes at a time.
fn read(bytes: &[u8], encoding: Option<&str>, step: usize) -> io::Result<Vec<u8>> {
    let mut reader = TextReader::new(bytes, encoding.map(|name| name.parse().unwrap())).unwrap();
    let (mut text, mut buffer) = (Vec::new(), vec![0; step]);
    while let count @ 1.. = reader.read(&mut buffer)? {
        text.extend(&buffer[..count]);
    }
    Ok(text)
}

#[test]
fn where_reads_end_changes_no_verdict() {
    let pieces: [&[u8]; 8] =
        [b"a", b"\0", "é".as_bytes(), "€".as_bytes(), "😀".as_bytes(), b"\xf0\x9f", b"\x80", b"\xed\xa0\x80"];
    for choice in 0..pieces.len().pow(3) {
        let bytes = [b"a line\nof ", pieces[choice % 8], pieces[choice / 8 % 8], pieces[choice / 64]].concat();
        let is_text = str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
        for step in [1, 2, 3, 5, 100] {
            match read(&bytes, None, step) {
                Ok(text) => assert!(is_text && text == bytes, "{bytes:?} by {step}"),
                Err(error) => assert!(!is_text && error.to_string().starts_with("line 2 "), "{bytes:?}: {error}"),
            }
            assert_eq!(read(&bytes, Some("utf-8"), step).unwrap(), bytes);
        }
    }
}

#[test]
fn a_decoded_text_is_whole_or_an_error() {
    let text = "a😀\n".repeat(20_000);
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for step in [3, 1 << 20] {
        assert!(read(&wide, Some("utf-16be"), step).unwrap() == text.as_bytes());
        let error = read(&wide[..wide.len() - 4], Some("utf-16be"), step).unwrap_err();
        assert!(error.to_string().starts_with("line 20000 is not text in UTF-16BE"), "{error}");
    }
}

#[test]
fn colours_vanish_and_other_escape_sequences_end_words() {
    let log = "\x1b[1;31mError\x1b(B\x1b[m con\x1b[01;31m\x1b[Kcat\x1b[m\x1b[K a\x1b[2Cb [31m \x1b[3\né";
    for (encoding, step) in [(None, 1), (None, 100), (Some("utf-8"), 4)] {
        assert_eq!(read(log.as_bytes(), encoding, step).unwrap(), "Error  concat a b [31m \né".as_bytes());
    }
}
