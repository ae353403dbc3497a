//! Counting keywords in text.

mod characters;
mod chunks;
mod counter;
mod keywords;
mod readers;
mod rule;
mod stream;

pub use counter::{CountOptions, Counts, KeywordCounter};
pub use keywords::Keywords;
pub use rule::{Split, WordRule};
