//! What the formats of pictures share.

use std::fmt;

use twinpath_core::{__bail as bail, Error, ErrorKind, Result};

/// What all views of a scan have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Form {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) bits: u8,
    pub(super) is_float: bool,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, columns, bits, is_float } = self;
        write!(f, "{rows}×{columns} pixels of {bits}-bit {}", if *is_float { "floats" } else { "integers" })
    }
}

pub(super) fn malformed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::with_source(ErrorKind::Format, error.to_string(), error)
}

/// The grey of pixels with `samples` each: grey or red, green and blue, and then perhaps an alpha, which is ignored.
pub(super) fn greys(values: Vec<f32>, samples: usize) -> Result<Vec<f32>> {
    if samples == 1 {
        return Ok(values);
    }
    let is_coloured = |pixel: &&[f32]| samples > 2 && (pixel[0] != pixel[1] || pixel[0] != pixel[2]);
    if let Some(pixel) = values.chunks_exact(samples).find(is_coloured) {
        bail!(Format, "it has the colour {:?}, but a view is grey", &pixel[..3]);
    }
    Ok(values.into_iter().step_by(samples).collect())
}
