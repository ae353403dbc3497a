//! Text files as people save them: in folders, compressed, and in any encoding.

mod encoding;
mod escapes;
mod files;
mod keywords;
mod listing;
mod pieces;
mod reader;
mod source;

pub use encoding::Encoding;
pub use files::TextFiles;
pub use keywords::read_keywords;
pub use reader::TextReader;

/// In the alphabets up to Arabic, every other byte of UTF-16 is tiny. Such text often passes for UTF-8.
#[cfg(feature = "tables")]
pub(crate) fn looks_like_utf16(head: &[u8]) -> bool {
    let tiny = |side: usize| head.iter().skip(side).step_by(2).filter(|&&byte| byte < 7).count();
    let (few, many, pairs) = (tiny(0).min(tiny(1)), tiny(0).max(tiny(1)), head.len() / 2);
    pairs >= 2 && many > pairs * 3 / 4 && few <= pairs / 8
}
