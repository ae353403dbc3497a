//! Counting keywords in text.

mod characters;
mod chunks;
mod counter;
mod keywords;
mod options;
mod readers;
mod rule;
mod stream;

pub use counter::{Counts, KeywordCounter};
pub use keywords::Keywords;
pub use options::CountOptions;
pub use rule::{Split, WordRule};
