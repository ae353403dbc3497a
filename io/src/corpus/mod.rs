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
pub use keywords::{drop_repeats, read_keywords};
pub use reader::TextReader;
