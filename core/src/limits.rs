//! The limits on size and nesting. Passing one gives an error that names it, and a later version may raise them.
//!
//! The error's [kind](crate::ErrorKind) is `TooLarge`, but `InvalidArgument` for a setting and `Format` for a part of
//! an array file. An array may have `isize::MAX` bytes if they fit in memory. Text and tables stream, at any length.
//!
//! File formats have limits of their own: NRRD holds up to 16 axes, and NIfTI-1 up to 7 of 32,767 elements each.

/// The most axes that an array may have.
pub const MAX_RANK: usize = 32;

/// The most steps in one expression. Each distinct array, number and operation is a step.
pub const MAX_STEPS: usize = 1024;

/// The deepest that reductions may nest within one expression.
pub const MAX_REDUCTION_DEPTH: usize = 64;

/// The deepest that parentheses, calls and operators may nest in a text expression.
pub const MAX_NESTING: usize = 100;

/// The longest that a text expression may be, in bytes.
pub const MAX_TEXT_BYTES: usize = 65_536;

/// The most weights along one axis of a convolution. It allows a Gaussian with a σ of 8,192 voxels.
pub const MAX_WEIGHTS: usize = 65_537;

/// The most elements in the window of a median, an erosion, a dilation or a dense convolution.
pub const MAX_WINDOW: usize = 1 << 20;

/// The most keywords in one set.
pub const MAX_KEYWORDS: usize = 1 << 24;

/// The longest that a keyword may be, in bytes of UTF-8.
pub const MAX_KEYWORD_BYTES: usize = 1024;

/// The longest run of white space that still joins two words of a keyword, in bytes. A longer one is no error.
pub const MAX_GAP_BYTES: usize = 256;

/// The most streams that text may flow through.
pub const MAX_STREAMS: usize = 64;

/// The largest chunk that text may flow in, in bytes.
pub const MAX_CHUNK_BYTES: usize = 1 << 30;

/// The largest file of keywords, in bytes once it is unpacked. It stops a corpus that was given by mistake.
pub const MAX_KEYWORD_FILE_BYTES: usize = 512 << 20;

/// The most elements from the first offset of ragged segments to the last.
pub const MAX_SEGMENT_SPAN: u64 = 1 << 39;

/// The most threads that a CPU device may have.
pub const MAX_THREADS: usize = 1024;

/// The longest header of a `.npy` file, in bytes.
pub const MAX_NPY_HEADER_BYTES: usize = 1 << 20;

/// The longest header of a NRRD file, in bytes. It allows long tables of diffusion gradients.
pub const MAX_NRRD_HEADER_BYTES: usize = 16 << 20;

/// The most bytes of extensions in a NIfTI file.
pub const MAX_NIFTI_EXTENSION_BYTES: usize = 128 << 20;

/// The longest number in the text of a NRRD file, in bytes. It allows any f64 written out in full.
pub const MAX_NUMBER_BYTES: usize = 2048;

/// The most columns that a table file may have. In Parquet each member of a nested column counts.
pub const MAX_COLUMNS: usize = 1 << 18;

/// The longest row of a CSV file, in bytes of UTF-8. It stops a stray quote from drawing the whole file into memory.
pub const MAX_CSV_ROW_BYTES: usize = 256 << 20;
