//! Any bytes as a file of keywords, and as a file of text. The first byte chooses the settings.
#![no_main]

use std::collections::HashSet;
use std::io::Read;

use libfuzzer_sys::fuzz_target;
use twinpath::io::{TextFiles, read_keywords};
use twinpath::{Keywords, Split, WordRule};
use twinpath_fuzz::{CPU, file, gzip};

const ENCODINGS: [&str; 8] = ["utf-8", "latin1", "utf-16le", "utf-16be", "shift_jis", "gb18030", "iso-2022-jp", "big5"];

fuzz_target!(|bytes: &[u8]| {
    let Some((&settings, content)) = bytes.split_first() else { return };
    let encoding = ENCODINGS[usize::from(settings & 7)].parse().unwrap();
    let path = if settings & 8 == 0 { file("in.txt", content) } else { file("in.txt", &gzip(content)) };
    let (files, mut text) = (TextFiles::open([&path]).unwrap(), Vec::new());
    let files = if settings & 64 == 0 { files } else { files.encoding(encoding) };
    let is_lenient = settings & (64 | 7) == 64;
    if files.readers(1)[0].read_to_end(&mut text).is_ok() && !is_lenient {
        // One NUL marks the end of the file.
        let text = String::from_utf8(text).unwrap();
        assert!(!text.strip_suffix('\0').unwrap_or(&text).contains('\0'));
    }

    let Ok(names) = read_keywords(&path, encoding) else { return };
    assert!(names.iter().all(|name| !name.is_empty() && name.trim() == name && !name.contains(['\n', '\r', '\0'])));
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len());
    let split = if settings & 16 == 0 { Split::Words } else { Split::Whitespace };
    let Ok(keywords) = Keywords::new(&names, &WordRule::new().split(split).case_sensitive(settings & 32 != 0)) else {
        return;
    };
    // Another spelling may be the only one that can match, but ASCII has no other.
    let counts = CPU.count_keywords(&keywords, names.join("\n")).unwrap();
    assert!(names.iter().zip(counts.iter()).all(|(name, &count)| count > 0 || !name.is_ascii()), "{counts:?}");
});
