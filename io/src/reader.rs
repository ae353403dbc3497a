//! Reading an array file.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use twinpath_core::{AnyArray, DType, Device, Phase, Result, with_element};

use crate::elements::Stored;
use crate::error::{failed, reading};
use crate::format::ArrayFormat;
use crate::input::{Input, RawFile};
use crate::metadata::Metadata;
use crate::{nifti, npy, nrrd};

/// Reads an array file onto a device. See [`ArrayReader`].
pub fn read_array(device: &Device, path: impl AsRef<Path>) -> Result<AnyArray> {
    device.timed(Phase::Read, || ArrayReader::open(path))?.read(device)
}

/// What a file is allowed to do when it is opened.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    allows_outside_data: bool,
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
            let (input, stored, metadata) = match format {
                ArrayFormat::Npy => {
                    let mut input = Input::Plain(file);
                    let stored = npy::read_header(&mut input)?;
                    stored.check_size()?;
                    let metadata = Metadata::default().fitted(&stored.shape);
                    (input, stored, metadata)
                }
                ArrayFormat::Nrrd | ArrayFormat::DetachedNrrd => nrrd::open(file, path, self.allows_outside_data)?,
                ArrayFormat::Nifti | ArrayFormat::GzippedNifti => nifti::open(file)?,
                ArrayFormat::NiftiPair => nifti::open_pair(path)?,
            };
            stored.check(&input)?;
            Ok(ArrayReader { path: path.to_owned(), input, stored, metadata })
        };
        open().map_err(reading(path))
    }
}

/// An array file whose header has been read, so that its type and shape are known before a device is chosen.
///
/// It may be a pipe. A name with no extension, such as `/dev/stdin`, is read as `.npy`.
///
#[doc = include_str!("formats.md")]
pub struct ArrayReader {
    path: PathBuf,
    input: Input,
    pub(crate) stored: Stored,
    metadata: Metadata,
}

impl fmt::Debug for ArrayReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ArrayReader({} {:?} in {:?})", self.dtype(), self.shape(), self.path)
    }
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
        match self.stored.scaling {
            None => self.stored.dtype,
            Some(_) if self.stored.dtype.is_complex() => DType::CF64,
            Some(_) => DType::F64,
        }
    }

    /// The type of the elements in the file, before any scaling.
    pub fn stored_dtype(&self) -> DType {
        self.stored.dtype
    }

    /// The type of a filter's result: f32 or cf32, unless the file stores f64 or cf64.
    pub fn filtered_dtype(&self) -> DType {
        let stored = self.stored.dtype;
        if matches!(stored, DType::F64 | DType::CF32 | DType::CF64) { stored } else { DType::F32 }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }

    /// The geometry, and all else that the header says.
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
        let flat = self.read_part(0..self.stored.len(), device, &mut advance)?;
        if !self.stored.is_fortran_order {
            return flat.into_shape(self.shape());
        }
        Ok(flat.into_shape(Vec::from_iter(self.shape().iter().rev().copied()))?.reversed_axes())
    }

    /// [`read_with_progress`](Self::read_with_progress) for a filter: scaled voxels get the
    /// [`filtered_dtype`](Self::filtered_dtype), and others are left for the filter to convert.
    pub fn read_for_filter(self, device: &Device, advance: impl FnMut(u64)) -> Result<AnyArray> {
        let (dtype, is_scaled) = (self.filtered_dtype(), self.stored.scaling.is_some());
        let array = self.read_with_progress(device, advance)?;
        if !is_scaled || array.dtype() == dtype {
            return Ok(array);
        }
        with_element!(dtype, T => Ok(array.cast::<T>().eval()?.into_any()))
    }

    /// Whether the file has the elements in C order, so that a [part](Self::read_part) of it is one of the array.
    pub fn is_in_c_order(&self) -> bool {
        !self.stored.is_fortran_order
    }

    /// Reads the next elements, in the file's order. The part starts where the last one ended.
    #[doc(hidden)]
    pub fn read_part(
        &mut self,
        part: Range<usize>,
        device: &Device,
        progress: &mut dyn FnMut(u64),
    ) -> Result<AnyArray> {
        let (widening, is_last) = (self.widening(), part.end == self.stored.len());
        let flat = self.stored.read(&mut self.input, part, device, &mut |bytes| progress(bytes * widening));
        let finish = |flat| if is_last { self.stored.finish(&mut self.input).map(|()| flat) } else { Ok(flat) };
        flat.and_then(finish).map_err(reading(&self.path))
    }

    fn widening(&self) -> u64 {
        (self.dtype().size() / self.stored.dtype.size()) as u64
    }
}
