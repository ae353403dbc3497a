//! What the commands on volumes share.

use std::path::Path;

use twinpath::io::ArrayReader;

use crate::failure::{Failure, Outcome};
use crate::session::Session;

pub(super) fn open_volume(session: &Session, path: &Path) -> Outcome<ArrayReader> {
    let reader = session.open_file(path)?;
    if reader.metadata().spatial_axes() == 0 {
        return Err(Failure::Failed(format!("{} is no volume: it has no spatial axes", path.display())));
    }
    Ok(reader)
}

/// A filter widens small voxels to f32.
pub(super) fn filtered_bytes(reader: &ArrayReader) -> u64 {
    reader.bytes().max((reader.shape().iter().product::<usize>() as u64).saturating_mul(4))
}
