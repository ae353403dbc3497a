//! Writing an array file.

use std::io::Write;
use std::path::Path;

use twinpath_core::access::Access;
use twinpath_core::{AnyView, ArrayBase, Phase, Result};

use crate::elements::{self, Stored};
use crate::error::{failed, writing};
use crate::format::ArrayFormat;
use crate::output::OutputFile;
use crate::{Progress, npy};

/// Writes an array or a view to a file, which appears whole or not at all. See [`ArrayWriter`].
pub fn write_array<T, D>(path: impl AsRef<Path>, array: &ArrayBase<impl Access, T, D>) -> Result<()> {
    array.device().timed(Phase::Write, || ArrayWriter::create(path))?.write(array)
}

/// An array file that is yet to be written. Creating it first shows a bad path before any long work.
///
/// It is an [`OutputFile`], so the path keeps what it holds until the write has succeeded. A pipe or a device with
/// no extension, such as `/dev/stdout`, gets `.npy`.
#[derive(Debug)]
pub struct ArrayWriter {
    output: OutputFile,
    format: ArrayFormat,
}

impl ArrayWriter {
    /// Checks the extension, and that the file can be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let format = ArrayFormat::of(path).map_err(writing(path));
        let format = if path.extension().is_some() { Ok(format?) } else { format };
        let output = OutputFile::create(path)?;
        let format = if output.is_stream() { format.unwrap_or(ArrayFormat::OF_STREAMS) } else { format? };
        Ok(Self { output, format })
    }

    /// The path that will be written.
    pub fn path(&self) -> &Path {
        self.output.path()
    }

    /// Writes the array in C order, and puts the file in place.
    pub fn write<T, D>(self, array: &ArrayBase<impl Access, T, D>) -> Result<()> {
        self.write_with_progress(array, |_| {})
    }

    /// [`write`](Self::write), telling `advance` the size of each part as it is done. They add up to the bytes of
    /// the elements.
    pub fn write_with_progress<T, D>(
        mut self,
        array: &ArrayBase<impl Access, T, D>,
        mut advance: impl FnMut(u64),
    ) -> Result<()> {
        self.write_content(array.view().into_any(), &mut advance).map_err(writing(self.path()))?;
        array.device().timed(Phase::Write, || self.output.commit())
    }

    fn write_content(&mut self, array: AnyView<'_>, progress: Progress<'_>) -> Result<()> {
        let (dtype, shape) = (array.dtype(), array.shape().to_vec());
        let stored = Stored { dtype, shape, is_big_endian: cfg!(target_endian = "big"), is_fortran_order: false };
        let header = match self.format {
            ArrayFormat::Npy => npy::header(&stored)?,
        };
        self.output.write_all(&header).map_err(failed)?;
        elements::write(&mut self.output, array, progress)
    }
}
