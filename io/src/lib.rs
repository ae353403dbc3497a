//! twinpath's file formats.
//!
//! A file's extension, in any letter case, chooses its format. Arrays are NumPy's `.npy`.

mod elements;
mod error;
mod format;
mod input;
mod npy;
mod output;
mod reader;
mod writer;

pub use output::OutputFile;
pub use reader::{ArrayReader, read_array};
pub use writer::{ArrayWriter, write_array};

/// The bytes that move in one step between a file and a device. Large enough for threads and for a fast transfer.
const CHUNK_BYTES: usize = 32 << 20;

/// Is told the number of bytes of each step as it ends.
type Progress<'p> = &'p mut dyn FnMut(u64);
