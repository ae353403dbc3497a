//! Reading an array file.

use std::path::{Path, PathBuf};

use twinpath_core::{AnyArray, DType, Device, Phase, Result};

use crate::elements::Stored;
use crate::error::{failed, reading};
use crate::format::ArrayFormat;
use crate::input::Input;
use crate::npy;

/// Reads an array file onto a device. See [`ArrayReader`].
pub fn read_array(device: &Device, path: impl AsRef<Path>) -> Result<AnyArray> {
    device.timed(Phase::Read, || ArrayReader::open(path))?.read(device)
}

/// An array file whose header has been read, so that its type and shape are known before a device is chosen.
///
/// It may be a pipe. A name with no extension, such as `/dev/stdin`, is read as `.npy`.
#[derive(Debug)]
pub struct ArrayReader {
    path: PathBuf,
    input: Input,
    stored: Stored,
}

impl ArrayReader {
    /// Reads the header, and checks that a regular file holds all that it claims.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let mut input = Input::open(path).map_err(failed)?;
            let format = if path.extension().is_some() { ArrayFormat::of(path)? } else { ArrayFormat::OF_STREAMS };
            let stored = match format {
                ArrayFormat::Npy => npy::read_header(&mut input)?,
            };
            stored.check(&input)?;
            Ok(Self { path: path.to_owned(), input, stored })
        };
        open().map_err(reading(path))
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.stored.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }

    /// The bytes that the array will take on a device.
    pub fn bytes(&self) -> u64 {
        self.stored.bytes()
    }

    /// Reads the elements: straight into the array on the CPU, and through one small buffer for a GPU.
    ///
    /// A file in Fortran order gives an array with those strides.
    pub fn read(self, device: &Device) -> Result<AnyArray> {
        self.read_with_progress(device, |_| {})
    }

    /// [`read`](Self::read), telling `advance` the size of each part as it is done. They add up to
    /// [`bytes`](Self::bytes).
    pub fn read_with_progress(mut self, device: &Device, mut advance: impl FnMut(u64)) -> Result<AnyArray> {
        self.stored.read(&mut self.input, device, &mut advance).map_err(reading(&self.path))
    }
}
