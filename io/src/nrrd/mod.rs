//! NRRD: a text header, with the data after it or in a file of its own.
//!
//! A header lists its axes from the fastest, so they are the reverse of a shape. The two parts of a complex
//! number are one more axis, the fastest, of the kind `complex`.

mod axes;
mod data;
mod fields;
mod names;
mod read;
mod write;

pub(crate) use self::data::data_paths_for;
pub use self::names::NrrdEncoding;
pub(crate) use self::read::open;
pub(crate) use self::write::header;
