//! twinpath's file formats.
//!
//! A file's extension, in any letter case, chooses its format. Arrays are NumPy's `.npy`, NRRD's `.nrrd` and
//! `.nhdr`, or NIfTI's `.nii` and `.nii.gz`. Pictures are `.png`. With the feature `tables`, a
//! `TableReader` streams Parquet, Arrow IPC and CSV files through expressions.

mod access;
#[cfg(feature = "arrow")]
pub mod arrow;
mod corpus;
mod elements;
mod error;
mod format;
mod gaussian;
mod gzip;
mod input;
mod metadata;
mod nifti;
mod npy;
mod nrrd;
mod operands;
mod output;
mod picture;
mod placement;
mod reader;
#[cfg(feature = "tables")]
mod table;
mod text;
mod volume;
mod writer;

pub use corpus::{Encoding, TextFiles, TextReader, drop_repeats, read_keywords};
#[doc(hidden)]
pub use error::{failed, reading};
pub use metadata::Metadata;
pub use nrrd::NrrdEncoding;
pub use operands::Operands;
pub use output::OutputFile;
pub use picture::{write_png, write_png_to_scale};
pub use reader::{ArrayReader, ReadOptions, read_array};
#[cfg(feature = "tables")]
pub use table::{CsvOptions, TableEvent, TableFormat, TableReader, TableWriter};
pub use volume::{read_volume, write_volume};
pub use writer::{ArrayWriter, write_array};
