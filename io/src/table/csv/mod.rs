//! CSV as people save it.
//!
//! The first rows give the layout. A survey of all rows then gives the types, so that an error comes before any output.
//! Cells stay text until something needs their value.

mod arrays;
mod cells;
mod chunks;
mod decode;
mod header;
mod in_place;
mod layout;
mod names;
mod number;
mod options;
mod rows;
mod scanner;
mod style;
mod survey;
mod table;
mod totals;
mod typing;
mod write;

pub(super) use chunks::Chunk;
pub use options::CsvOptions;
pub(super) use options::{check_decimal, check_delimiter};
pub(super) use rows::Rows;
pub(super) use style::{Guard, Style};
pub(super) use table::{CsvTable, Need};
pub(super) use write::CsvWriter;
