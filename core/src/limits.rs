//! The limits on size and nesting. Passing one gives an error of kind [`TooLarge`](crate::ErrorKind::TooLarge).
//!
//! A later version may raise them.

/// The most axes that an array may have.
pub const MAX_RANK: usize = 32;

/// The most steps in one expression. Each distinct array, number and operation is a step.
pub const MAX_STEPS: usize = 1024;

/// The deepest that parentheses, calls and operators may nest in a text expression.
pub const MAX_NESTING: usize = 100;

/// The longest that a text expression may be, in bytes.
pub const MAX_TEXT_BYTES: usize = 65_536;

/// The most weights along one axis of a convolution. It allows a Gaussian with a σ of 8,192 voxels.
pub const MAX_WEIGHTS: usize = 65_537;

/// The most keywords in one set.
pub const MAX_KEYWORDS: usize = 1 << 24;

/// The longest that a keyword may be, in bytes of UTF-8.
pub const MAX_KEYWORD_BYTES: usize = 1024;

/// The most streams that text may flow through.
pub const MAX_STREAMS: usize = 64;

/// The largest chunk that text may flow in, in bytes.
pub const MAX_CHUNK_BYTES: usize = 1 << 30;
