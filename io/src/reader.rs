//! Reading an array file.

use std::path::{Path, PathBuf};

use twinpath_core::num_complex::Complex64;
use twinpath_core::{AnyArray, DType, Device, Phase, Result};

use crate::elements::Stored;
use crate::error::{failed, reading};
use crate::format::ArrayFormat;
use crate::input::{Input, RawFile};
use crate::nifti::Scaling;
use crate::{Metadata, nifti, npy, nrrd};

/// Reads an array file onto a device. See [`ArrayReader`].
pub fn read_array(device: &Device, path: impl AsRef<Path>) -> Result<AnyArray> {
    device.timed(Phase::Read, || ArrayReader::open(path))?.read(device)
}

/// What a file is allowed to do when it is opened.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) allows_outside_data: bool,
}

impl ReadOptions {
    /// The options of [`ArrayReader::open`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether a detached NRRD header may name data that is not in its own folder or below. By default it
    /// may not, because a header from a stranger could name any of your files.
    pub fn allow_outside_data(mut self, allow: bool) -> Self {
        self.allows_outside_data = allow;
        self
    }

    /// [`ArrayReader::open`], with these options.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ArrayReader> {
        let path = path.as_ref();
        let open = || {
            let file = RawFile::open(path).map_err(failed)?;
            let format = if path.extension().is_some() { ArrayFormat::of(path)? } else { ArrayFormat::OF_STREAMS };
            let (input, stored, metadata, scaling) = match format {
                ArrayFormat::Npy => {
                    let mut input = Input::Plain(file);
                    let stored = npy::read_header(&mut input)?;
                    let metadata = Metadata { axes: (0..stored.shape.len().min(3)).collect(), ..Metadata::default() };
                    (input, stored, metadata, None)
                }
                ArrayFormat::Nrrd | ArrayFormat::DetachedNrrd => {
                    let (input, stored, metadata) = nrrd::open(file, path, self)?;
                    (input, stored, metadata, None)
                }
                ArrayFormat::Nifti | ArrayFormat::GzippedNifti => nifti::open(file)?,
            };
            stored.check(&input)?;
            Ok(ArrayReader { path: path.to_owned(), input, stored, metadata, scaling })
        };
        open().map_err(reading(path))
    }
}

/// An array file whose header has been read, so that its type and shape are known before a device is chosen.
///
/// It may be a pipe. A name with no extension, such as `/dev/stdin`, is read as `.npy`.
#[derive(Debug)]
pub struct ArrayReader {
    path: PathBuf,
    input: Input,
    stored: Stored,
    metadata: Metadata,
    scaling: Option<Scaling>,
}

impl ArrayReader {
    /// Reads the header, and checks that a regular file can hold all that it claims.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The type of the array's elements. Those of a NIfTI file with a slope or an intercept are scaled in f64.
    pub fn dtype(&self) -> DType {
        match self.scaling {
            None => self.stored.dtype,
            Some(_) if self.stored.dtype.is_complex() => DType::CF64,
            Some(_) => DType::F64,
        }
    }

    /// The type of the elements in the file, before any scaling.
    pub fn stored_dtype(&self) -> DType {
        self.stored.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }

    /// The geometry, and what belongs with it.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The bytes that the array will take on a device.
    pub fn bytes(&self) -> u64 {
        self.stored.bytes().saturating_mul(self.widening())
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
        let widening = self.widening();
        let mut read = || {
            let array = self.stored.read(&mut self.input, device, &mut |bytes| advance(bytes * widening))?;
            self.input.finish().map_err(failed)?;
            let Some(Scaling { slope, intercept }) = self.scaling else { return Ok(array) };
            if array.dtype().is_complex() {
                // The standard scales both parts alike.
                let scaled = array.cast::<Complex64>() * Complex64::from(slope) + Complex64::new(intercept, intercept);
                return Ok(scaled.eval()?.into_any());
            }
            Ok((array.cast::<f64>() * slope + intercept).eval()?.into_any())
        };
        read().map_err(reading(&self.path))
    }

    fn widening(&self) -> u64 {
        (self.dtype().size() / self.stored.dtype.size()) as u64
    }
}
