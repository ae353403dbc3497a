//! Counting keywords in text.

mod characters;
mod chunks;
mod counter;
mod keywords;
mod options;
mod readers;
mod rule;
mod spellings;
mod stream;

pub use chunks::Seam;
pub use counter::{Counts, KeywordCounter};
pub use keywords::Keywords;
pub use options::CountOptions;
pub use rule::{Split, WordRule};
